"""The room that pending pods and manifests have now, which no removal may take from them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, Sizes, demands_of
from kubeqty.cluster._questions._outcome import Outcome, admit
from kubeqty.cluster._questions._planning._needs import (
    displaced_pods,
    pods_needing_nodes,
    terminating_pods,
    unschedule_all,
    why_not_buy,
)
from kubeqty.cluster._questions._planning._starting import SIZE
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._shrinking._keeps import Keep, needed_by
from kubeqty.cluster._questions._updates import updates_of
from kubeqty.cluster._scheduling._alike import label_keys_read
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._kernel import Mask, has, only
from kubeqty.cluster._scheduling._nodes._table import FREE
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store


class Pending:
    """The pods that wait for a node. It places them as a plan does, before that buys anything."""

    def __init__(
        self, store: Store, asked: list[Demand], hopeless: Collection[str], asker: Asker[Any]
    ) -> None:
        """The `hopeless` gangs cannot be completed, and so hold no room."""
        simulation, least = Simulation(store), asker.min_priority
        self._displaced = [pod for pod in displaced_pods(store) if pod.priority >= least]
        pods = [pod for pod in pods_needing_nodes(store) if pod.priority >= least]
        pods += unschedule_all(simulation, self._displaced)
        new = [update for update in updates_of(simulation, asked, by_gangs=True) if not update.old]
        parts = [part for update in new for part in update.parts if not part.is_daemon]
        keys = label_keys_read(simulation, pods + [part.pod for part in parts])
        demands = demands_of(pods, keys) + parts
        demands = [demand for demand in demands if not (hopeless and demand.gang in hopeless)]
        self.has_pods = bool(demands or asked)

        demands = Sizes(node.allocatable for node in simulation.table.nodes).largest_first(demands)
        outcomes = [admit(simulation, demand) for demand in demands]
        Scheduler(simulation).place_all(outcomes, simulation.usable)
        self._placed = [(outcome.demand, outcome.placed) for outcome in outcomes if outcome.placed]
        short = [outcome for outcome in outcomes if outcome.missing]
        self.awaited = dict(_being_vacated(simulation, short))
        worthy = [o for o in short if o.missing and not why_not_buy(simulation, o.demand, 0, asker)]
        self.unplaced = {outcome.demand: outcome.missing for outcome in worthy}
        self._could_hold = {demand: _could_hold(simulation, demand) for demand in self.unplaced}

    def squeezed_out(self, simulation: Simulation) -> tuple[Demand | None, int]:
        """The first that has lost room, and how many were tried. The simulation stays as it is."""
        mark, among, scheduler = simulation.mark(), simulation.usable, Scheduler(simulation)
        moved = {pod.key for pod in self._displaced if simulation.has_moved(pod)}
        unschedule_all(simulation, [pod for pod in self._displaced if pod.key not in moved])
        outcomes = []
        for demand, count in self._placed:
            if moved and demand.pod.node:  # A removal has found them a node already.
                demand = replace(demand, pods=[pod for pod in demand.pods if pod.key not in moved])
                count = min(count, len(demand.pods))
            outcomes.append(outcome := Outcome(demand, count, count))
            scheduler.place(outcome, among)
            if outcome.missing and not outcome.may_fit_later:
                break
        else:
            scheduler.place_all(outcomes, among)
        simulation.undo(mark)
        return next((o.demand for o in reversed(outcomes) if o.missing), None), len(outcomes)

    def taken_by_emptied(
        self, simulation: Simulation, node: int, left: dict[Demand, int]
    ) -> dict[Demand, int]:
        """How many of those that are left a drained node takes. The simulation stays as it is."""
        mark, scheduler, outcomes = simulation.mark(), Scheduler(simulation), []
        able = [demand for demand in left if left[demand] and has(self._could_hold[demand], node)]
        for demand in able:
            if _has_room(simulation, demand, node):
                outcomes.append(outcome := Outcome(demand, left[demand], left[demand]))
                scheduler.place(outcome, only(node))
        scheduler.place_all([outcome for outcome in outcomes if outcome.may_fit_later], only(node))
        simulation.undo(mark)
        return {outcome.demand: outcome.placed for outcome in outcomes if outcome.placed}


def _has_room(simulation: Simulation, demand: Demand, node: int) -> bool:
    """For its CPU and memory. This spares most demands the filters, once the first has the node."""
    request = demand.pod.footprint.request
    return all(
        simulation.column((FREE, name))[node] >= request(name) for name in SIZE if request(name)
    )


def _could_hold(simulation: Simulation, demand: Demand) -> Mask:
    placer = placer_for(demand.question(simulation), simulation.usable)
    return placer.fitting.offering(placer.verdicts().passing_for_good(placer.among), enough=True)


def _being_vacated(simulation: Simulation, short: list[Outcome]) -> Iterator[tuple[int, Keep]]:
    """Where they will fit once the terminating pods are gone. This changes the simulation."""
    before = [outcome.counts.copy() for outcome in short]
    if short and unschedule_all(simulation, terminating_pods(simulation.store)):
        Scheduler(simulation).place_all(short, simulation.usable)
    for outcome, counts in zip(short, before, strict=True):
        for node, _ in outcome.counts.items() - counts.items():
            yield node, needed_by(outcome.demand.pod.key)
