"""From the outcomes of several workloads to a Placement."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from kubeqty._values._resources import from_counts
from kubeqty.cluster._questions._answers import Placed, Placement, State
from kubeqty.cluster._questions._outcome import Outcome, store_after
from kubeqty.cluster._questions._unchecked import unchecked_of
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store


def placement_of(
    simulation: Simulation,
    grouped: list[list[Outcome]],
    make_state: Callable[[Store], State],
    lost: Iterable[str] = (),
) -> Placement[State]:
    outcomes = [outcome for group in grouped for outcome in group]
    unchecked = dict.fromkeys(name for each in outcomes for name in unchecked_of(simulation, each))
    workloads = [_placed(simulation, each) for each in grouped]
    placement: Placement[State] = Placement(workloads, [*unchecked], sorted(lost))
    vars(placement)["_make_state"] = lambda: make_state(store_after(simulation, outcomes))
    return placement


def grouped_by_name(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Pods of one template are placed apart if a selector tells them apart, but told together."""
    groups: dict[object, list[Outcome]] = {}
    for each in sorted(outcomes, key=lambda each: each.demand.name):
        key = each.demand.name, *each.demand.pod.footprint.requests().items()
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def _placed(simulation: Simulation, outcomes: list[Outcome]) -> Placed:
    nodes: dict[str, int] = {}
    for each in outcomes:
        for node, count in each.counts.items():
            name = simulation.table.names[node]
            nodes[name] = nodes.get(name, 0) + count
    short = [each for each in outcomes if each.placed < each.wanted]
    return Placed(
        outcomes[0].demand.name,
        sum(each.wanted for each in outcomes),
        sum(nodes.values()),
        dict(sorted(nodes.items())),
        from_counts(outcomes[0].demand.pod.footprint.stated_requests()),
        "; ".join(filter(None, (short[-1].admission, short[-1].reason))) if short else "",
    )
