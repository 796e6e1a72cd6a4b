"""One try at a plan. It places every pod afresh, with all its nodes present.

That is because a new node can change what a spread allows elsewhere.
"""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from kubeqty.cluster._questions._demand import Demand, Sizes
from kubeqty.cluster._questions._outcome import Outcome, admit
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
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._filters._per_node_limit import limited_to
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, without
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import PENDING, Store

Allotment = dict[Demand, Counter[str]]  # How many pods each node should take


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
        self.down: Mask = without(table.down, starting)
        pods = [each.pod for each in demands]
        self.daemons = Daemons(simulation, pods, without(table.every, table.down | starting))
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


class Trial(NamedTuple):
    """Some new nodes, and what came of the demands with them."""

    new: dict[str, NodeTemplate]  # An idle node is there only if this has it.
    bought: dict[str, NodeTemplate]  # The others of those
    simulation: Simulation
    usable: Mask
    outcomes: list[Outcome]  # In the order of the demands
    short: list[Outcome]  # Those that another node might help, in the order of their placing

    def rank(self) -> tuple[int, Fraction, int]:
        """The best sorts first."""
        costs = [each.cost * count for each, count in Counter(self.bought.values()).items()]
        return sum(each.missing for each in self.short), sum(costs, Fraction()), len(self.bought)

    def allotment(self) -> Allotment:
        names = self.simulation.table.names
        return {
            each.demand: Counter({names[node]: count for node, count in each.counts.items()})
            for each in self.outcomes
        }


def try_nodes(setting: Setting, new: dict[str, NodeTemplate], allotment: Allotment) -> Trial:
    simulation = _with_nodes(setting, new)
    scheduler, usable = Scheduler(simulation), without(simulation.nodes, setting.down)
    outcomes = {demand: admit(simulation, demand) for demand in setting.demands}
    scheduler.place_all(
        [outcomes[demand] for demand in setting.ordered if demand.is_daemon], usable
    )

    others = [outcomes[demand] for demand in setting.ordered if not demand.is_daemon]
    allotted = [outcome for outcome in others if allotment.get(outcome.demand)]
    while sum([_place_as_allotted(simulation, outcome, allotment) for outcome in allotted]):
        allotted = [outcome for outcome in allotted if outcome.missing and outcome.may_fit_later]
    scheduler.place_all(others, usable)

    bought = {name: template for name, template in new.items() if name not in setting.idle}
    short = [outcome for outcome in others if outcome.missing]
    return Trial(new, bought, simulation, usable, list(outcomes.values()), short)


def _place_as_allotted(simulation: Simulation, outcome: Outcome, allotment: Allotment) -> int:
    rows, demand = simulation.table.rows, outcome.demand
    allotted = Counter({rows[name]: count for name, count in allotment[demand].items()})
    limits = allotted - Counter(outcome.counts)
    placer = placer_for(demand.question(simulation), kernel.mask_of(limits))
    placer.add_filter(limited_to(demand.pod, limits))
    placer.fill()
    outcome.bind(placer)
    outcome.may_fit_later = placer.waits_for_others()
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
