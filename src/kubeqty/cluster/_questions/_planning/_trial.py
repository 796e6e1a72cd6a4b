"""One try at a plan. It places every pod afresh, with all its nodes present.

That is because a new node can change what a spread allows elsewhere.
"""

from __future__ import annotations

from collections import Counter
from fractions import Fraction

from kubeqty.cluster._questions._demand import Demand, Sizes
from kubeqty.cluster._questions._outcome import Outcome, admit, bind, place_all
from kubeqty.cluster._questions._planning._daemons import Daemons
from kubeqty.cluster._questions._planning._new_nodes import (
    NodeTemplate,
    add_nodes,
    devices_lacking,
    is_young,
    once_started,
    own_pods,
    starting_as,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import PENDING, Store

Allotment = dict[int, Counter[str]]  # By a demand's id: how many of its pods each node should take


class Setting:
    """What all trials share. Its store has each starting node as that will be once it is ready."""

    def __init__(
        self, store: Store, templates: list[NodeTemplate], demands: list[Demand], now: float
    ) -> None:
        self.starting = {
            name: template
            for name, node in store.nodes.items()
            if (template := starting_as(store, node, templates, now))
        }
        self._young = [name for name, node in store.nodes.items() if is_young(node, now)]
        started = [
            once_started(store, store.nodes[name], each) for name, each in self.starting.items()
        ]
        self.store = store.after([*started]) if started else store
        awaited = {pod.status.nominated_node for pod in store.pods_on(PENDING).pods()}
        # Starting nodes that have no pod yet. An earlier plan may have bought them for these pods.
        self.idle = {
            node.key: self.starting[node.key]
            for node in sorted(started, key=lambda node: node.key)
            if node.schedulable
            and not store.is_uncertain(node)
            and {*node.taints} == {*self.starting[node.key].taints}
            and len(own_pods(store, node)) == store.pods_on(node.key).footprint.pods
            and node.key not in awaited
        }
        simulation = Simulation(self.store)
        table, starting = simulation.table, simulation.table.mask_of(self.starting)
        self.down: Mask = table.not_ready & ~starting
        pods = [each.pod for each in demands]
        self.daemons = Daemons(simulation, pods, table.every & ~table.not_ready & ~starting)
        offers = [node.allocatable for node in table.nodes] + [each.room for each in templates]
        self.demands, self.ordered = demands, Sizes(offers).largest_first(demands)

    def awaited_by(self, demand: Demand) -> str:
        """If no type has the devices that it asks for, a young node may yet report them."""
        if not self._young:
            return ""
        for node, lacking in devices_lacking(self.store, demand, self._young):
            if lacking:
                return f"node {node.key} is starting, and has yet to report any {lacking}"
        return ""


class Trial:
    def __init__(
        self, setting: Setting, new: dict[str, NodeTemplate], allotment: Allotment
    ) -> None:
        """An idle node is there only if `new` has it. It is then added just as a bought one is."""
        self.new = new
        self.bought = {name: each for name, each in new.items() if name not in setting.idle}
        self.simulation = simulation = _with_nodes(setting, new)
        self.usable = simulation.nodes & ~setting.down
        outcomes = {id(demand): admit(simulation, demand) for demand in setting.demands}
        self.outcomes = list(outcomes.values())  # In the order of the demands
        self._ordered = [outcomes[id(demand)] for demand in setting.ordered]
        daemons = [each for each in self._ordered if each.demand.wanted is None]
        place_all(simulation, daemons, self.usable)
        allotted = [
            each for each in self._ordered[len(daemons) :] if allotment.get(id(each.demand))
        ]
        while allotted:
            placed = [
                self._place_as_allotted(each, allotment[id(each.demand)]) for each in allotted
            ]
            allotted = [
                each for each in allotted if each.missing and each.may_relent and any(placed)
            ]
        place_all(simulation, self._ordered[len(daemons) :], self.usable)
        # Those that another node might help, in the order in which they are placed
        self.short = [each for each in self._ordered[len(daemons) :] if each.missing]

    def rank(self) -> tuple[int, Fraction, int]:
        """The best sorts first."""
        costs = [each.cost * count for each, count in Counter(self.bought.values()).items()]
        return sum(each.missing for each in self.short), sum(costs, Fraction()), len(self.bought)

    def allotment(self) -> Allotment:
        names = self.simulation.table.names
        return {
            id(each.demand): Counter({names[node]: count for node, count in each.counts.items()})
            for each in self.outcomes
        }

    def _place_as_allotted(self, outcome: Outcome, allotted: Counter[str]) -> int:
        rows = self.simulation.table.rows
        limits = +(
            Counter({rows[name]: n for name, n in allotted.items()}) - Counter(outcome.counts)
        )
        placer = Placer(outcome.demand.question(self.simulation), kernel.mask_of(limits))
        placer.limit_to(limits)
        placer.fill()
        bind(outcome, placer)
        return placer.placed


def _with_nodes(setting: Setting, new: dict[str, NodeTemplate]) -> Simulation:
    simulation, store = Simulation(setting.store), setting.store
    busy = {
        simulation.table.rows[name]: setting.starting[name]
        for name in setting.starting.keys() - setting.idle.keys()
    }
    for name in setting.idle:
        simulation.remove_node(simulation.table.rows[name])
    for node, template in busy.items():
        template.equip(simulation, simulation.table.names[node])
    added = dict(zip(add_nodes(simulation, new), new.values(), strict=True))
    for name in new.keys() & setting.idle.keys():
        for pod in store.pods_on(name).pods():
            simulation.add_pods(pod, simulation.table.rows[name])
    setting.daemons.send_to(simulation, added | busy)
    return simulation
