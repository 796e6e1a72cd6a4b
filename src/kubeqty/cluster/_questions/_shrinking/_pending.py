"""The room that pending pods have now, which no removal may take from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from kubeqty.cluster._questions._answers import Cause
from kubeqty.cluster._questions._demand import Demand, Sizes, demands_of
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._plan import displaced_pods, pods_needing_nodes
from kubeqty.cluster._questions._planning._new_nodes import devices_lacking, is_young
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._shrinking._keeps import Keep, needed_by
from kubeqty.cluster._rules._controllers import successor_of
from kubeqty.cluster._scheduling._alike import label_keys_read
from kubeqty.cluster._scheduling._cycle import unschedule
from kubeqty.cluster._scheduling._nodes._kernel import Mask, without
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._selection import readable
from kubeqty.cluster._store._store import Store

Awaited = Iterator[tuple[int, Keep]]


class Pending:
    """The pods that wait for a node. It places them as a plan does, before that buys anything."""

    def __init__(self, store: Store, now: float, min_priority: int) -> None:
        simulation = Simulation(store)
        pods = [pod for pod in pods_needing_nodes(store) if pod.priority >= min_priority]
        self.has_pods = bool(pods)
        self._displaced = [pod for pod in displaced_pods(store) if pod.priority >= min_priority]
        pods += self._displace(simulation)
        sizes = Sizes(node.allocatable for node in simulation.table.nodes)
        demands = sizes.largest_first(demands_of(pods, label_keys_read(simulation, pods)))
        outcomes = [Outcome(each, len(each.pods), len(each.pods)) for each in demands]
        Scheduler(simulation).place_all(outcomes, _usable(simulation))
        self._placed = [(each.demand, each.placed) for each in outcomes if each.placed]
        self.awaited: dict[int, Keep] = {}  # The nodes that the others are waiting for
        if short := [each for each in outcomes if each.missing]:
            self.awaited |= _yet_to_report(simulation, short, now)
            self.awaited |= _being_vacated(simulation, short)

    def _displace(self, simulation: Simulation) -> list[Pod]:
        """Evict those that are still where they were, and return their successors."""
        pods = [pod for pod in self._displaced if not simulation.has_moved(pod)]
        for pod in pods:
            for node in simulation.places(pod):
                unschedule(simulation, pod, node)
        return list(map(successor_of, pods))

    def squeezed_out(self, simulation: Simulation) -> tuple[Demand | None, int]:
        """The first that has lost room, and how many were tried. The simulation stays as it is."""
        mark, among, scheduler = simulation.mark(), _usable(simulation), Scheduler(simulation)
        moved = {pod.key for pod in self._displaced if simulation.has_moved(pod)}
        self._displace(simulation)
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
        return next((e.demand for e in reversed(outcomes) if e.missing), None), len(outcomes)


def _usable(simulation: Simulation) -> Mask:
    return without(simulation.staying, simulation.table.down)


def _yet_to_report(simulation: Simulation, short: list[Outcome], now: float) -> Awaited:
    """With no sound node to compare it with, only a pod tells that a young one lacks devices."""
    store, table = simulation.store, simulation.table
    young = [node.key for node in table.nodes if is_young(node, now)]
    for each in short if young else ():
        if all(lacking for _, lacking in devices_lacking(store, each.demand, table.names)):
            for node, lacking in devices_lacking(store, each.demand, young):
                words = f"it is starting, and has yet to report any {lacking}"
                yield table.rows[node.key], Keep(Cause.STARTING, words)


def _being_vacated(simulation: Simulation, short: list[Outcome]) -> Awaited:
    """Where they will fit once the terminating pods are gone. This changes the simulation."""
    leaving = [pod for pod in simulation.store.pods.values() if pod.status.terminating]
    for pod in readable(leaving):
        for node in list(simulation.places(pod)):
            unschedule(simulation, pod, node)
    before = [each.counts.copy() for each in short]
    if leaving:
        Scheduler(simulation).place_all(short, _usable(simulation))
    for each, counts in zip(short, before, strict=True):
        for node, _ in each.counts.items() - counts.items():
            yield node, needed_by(each.demand.pod.key)
