"""Emptying nodes, and placing their pods elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._demand import Demand, Sizes, demands_of
from kubeqty.cluster._questions._outcome import Outcome, place_all
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._rules._status import controller_of, stays_on_its_node
from kubeqty.cluster._scheduling._groups import label_keys_read
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._store import Store


class Drained(NamedTuple):
    outcomes: list[Outcome]
    lost: list[str]


def drain(
    store: Store, names: Iterable[str], make_state: Callable[[Store], State]
) -> Placement[State]:
    simulation = Simulation(store)
    nodes = [_row_of(simulation, name) for name in names]
    outcomes, lost = empty(simulation, list(dict.fromkeys(nodes)))
    placement = placement_of(simulation, grouped_by_name(outcomes), make_state, lost)
    placement.unchecked.append("disruptionBudgets")
    return placement


def empty(simulation: Simulation, nodes: list[int]) -> Drained:
    evicted: list[Pod] = []
    lost: list[Pod] = []
    for node in nodes:
        simulation.cordon(node)
        for pod in simulation.pods_on(node):
            labels = pod.labels.value()
            if stays_on_its_node(labels):
                continue
            simulation.remove_pod(pod, node)
            if pod.status.terminating:  # Its controller has already made its successor.
                continue
            (evicted if controller_of(labels) else lost).append(pod)
    sizes = Sizes(simulation.table.nodes[node].allocatable for node in nodes)
    outcomes = [
        Outcome(each, len(each.pods), len(each.pods))
        for each in _demands(simulation, evicted, sizes)
    ]
    place_all(simulation, outcomes, simulation.nodes & ~simulation.draining)
    return Drained(outcomes, [pod.key for pod in lost])


def _demands(simulation: Simulation, pods: list[Pod], sizes: Sizes) -> list[Demand]:
    """Largest first. Only pods of one size can be alike."""
    runs = [list(run) for _, run in groupby(sorted(pods, key=sizes.of), sizes.of)]
    keys = label_keys_read(simulation, pods) if len(runs) < len(pods) else set()
    return [demand for run in runs for demand in demands_of(run, keys)]


def _row_of(simulation: Simulation, name: str) -> int:
    node = simulation.store.nodes.get(name) if isinstance(name, str) else None
    if node is None:
        raise ValueError(f"the state has no node {quote(name)}")
    if simulation.store.is_uncertain(node):
        raise ValueError(f"node {name} cannot be drained: it or one of its pods could not be read")
    return simulation.table.rows[name]
