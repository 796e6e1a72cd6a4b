"""One try at a plan. It places every pod afresh, with all its nodes present.

That is because a new node can change what a spread allows elsewhere.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from kubeqty.cluster._questions._demand import Demand, Sizes
from kubeqty.cluster._questions._outcome import Outcome, admit
from kubeqty.cluster._questions._planning._daemons import Daemons
from kubeqty.cluster._questions._planning._new_nodes import (
    Cap,
    NodeTemplate,
    add_nodes,
    names_in_use,
    spent_on,
    with_nodes,
)
from kubeqty.cluster._questions._planning._starting import Starting, once_started, runs_only_daemons
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._filters._per_node_limit import limited_to
from kubeqty.cluster._scheduling._nodes._kernel import kernel, without
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import PENDING, Store

Allotment = dict[Demand, Counter[str]]  # How many pods each node should take


class Setting(NamedTuple):
    """What a plan starts from. In its store, each starting node is as it will be once ready."""

    store: Store
    templates: list[NodeTemplate]
    starting: Starting
    spent: Counter[Cap]  # On the nodes that the plan has added to the store

    @classmethod
    def of(
        cls,
        store: Store,
        templates: list[NodeTemplate],
        starting: Starting,
        ordered: Mapping[NodeTemplate, int],
    ) -> Setting:
        typed = {name: template for name, template in starting.items() if template}
        started = [once_started(store, store.nodes[name], typed[name]) for name in typed]
        used = names_in_use(store) if ordered else set()
        coming = {
            name: own
            for own, count in ordered.items()
            for name in islice(own.names(used, "ordered"), count)
        }
        if nodes := started + [template.node(name) for name, template in coming.items()]:
            store = store.after([*nodes])
        simulation, starting = Simulation(store), starting | coming
        for name, template in starting.items():
            if template:
                template.equip(simulation, name)
        store = simulation.store_after([]) if simulation.mark() else store
        # In an order of their own, so that the caller's changes nothing
        cheapest_first = sorted(templates, key=lambda own: (own.cost, own.type.name))
        return cls(store, cheapest_first, starting, Counter())

    def with_nodes(self, bought: dict[str, NodeTemplate]) -> Setting:
        spent = self.spent + spent_on(bought.values())
        return self._replace(store=with_nodes(self.store, bought), spent=spent)


class Task:
    """Some demands in a setting. It holds what all their trials share."""

    def __init__(self, setting: Setting, demands: list[Demand]) -> None:
        self.setting, self.demands, store = setting, demands, setting.store
        self.starting = {name: own for name, own in sorted(setting.starting.items()) if own}
        awaited = {pod.status.nominated_node for pod in store.pods_on(PENDING).pods()}
        # Starting nodes that have no pod yet. An earlier plan may have bought them for these pods.
        self.idle = {
            name: template
            for name, template in self.starting.items()
            if store.nodes[name].taints == template.taints
            and not store.is_uncertain(store.nodes[name])
            if store.nodes[name].schedulable
            and runs_only_daemons(store, name)
            and name not in awaited
        }
        simulation = Simulation(store)
        table = simulation.table
        settled = without(table.every, table.down | table.mask_of(setting.starting))
        self.daemons = Daemons(simulation, [demand.pod for demand in demands], settled)
        offers = [node.allocatable for node in table.nodes]
        offers += [template.room for template in setting.templates]
        self.ordered = Sizes(offers).largest_first(demands)


class Trial(NamedTuple):
    """Some new nodes, and what came of the demands with them."""

    new: dict[str, NodeTemplate]  # An idle node is there only if this has it.
    bought: dict[str, NodeTemplate]  # The others of those
    simulation: Simulation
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


def try_nodes(task: Task, new: dict[str, NodeTemplate], allotment: Allotment) -> Trial:
    simulation = _with_nodes(task, new)
    scheduler, usable = Scheduler(simulation), simulation.usable
    outcomes = {demand: admit(simulation, demand) for demand in task.demands}
    scheduler.place_all([outcomes[demand] for demand in task.ordered if demand.is_daemon], usable)

    others = [outcomes[demand] for demand in task.ordered if not demand.is_daemon]
    allotted = [outcome for outcome in others if allotment.get(outcome.demand)]
    while sum([_place_as_allotted(simulation, outcome, allotment) for outcome in allotted]):
        allotted = [outcome for outcome in allotted if outcome.missing and outcome.may_fit_later]
    scheduler.place_all(others, usable)

    bought = {name: template for name, template in new.items() if name not in task.idle}
    short = [outcome for outcome in others if outcome.missing]
    return Trial(new, bought, simulation, list(outcomes.values()), short)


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


def _with_nodes(task: Task, new: dict[str, NodeTemplate]) -> Simulation:
    simulation, store = Simulation(task.setting.store), task.setting.store
    rows = simulation.table.rows
    busy = {rows[name]: task.starting[name] for name in task.starting.keys() - task.idle.keys()}
    for name in task.idle:
        simulation.remove_node(rows[name])
    added = dict(zip(add_nodes(simulation, new), new.values(), strict=True))
    for name in new.keys() & task.idle.keys():
        for pod in store.pods_on(name).pods():
            simulation.add_pods(pod, simulation.table.rows[name])
    task.daemons.send_to(simulation, added | busy)
    return simulation
