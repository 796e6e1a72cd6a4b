"""From the outcomes of several workloads to a Placement."""

from __future__ import annotations

from typing import Any

from kubeqty._values._resources import from_counts
from kubeqty.cluster._questions._answers import Placed, Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._doubts import note_split_claims, unchecked_of
from kubeqty.cluster._questions._outcome import Outcome, store_after
from kubeqty.cluster._scheduling._simulation import Simulation


def placement_of(
    simulation: Simulation, grouped: list[list[Outcome]], asker: Asker[State], **more: Any
) -> Placement[State]:
    """`more` has other fields of the Placement, and `unchecked` the doubts of no one workload."""
    outcomes = [outcome for group in grouped for outcome in group]
    note_split_claims(simulation, outcomes)
    workloads = [_placed(simulation, each, asker.assume) for each in grouped]
    doubts = [name for each in workloads for name in each.unchecked] + more.pop("unchecked", [])
    unchecked = [name for name in dict.fromkeys(doubts) if name not in asker.assume]
    placement: Placement[State] = Placement(workloads, unchecked, **more)
    vars(placement)["_make_state"] = lambda: asker.make_state(store_after(simulation, outcomes))
    return placement


def grouped_by_name(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Pods of one template are placed apart if anything tells them apart, but told together."""
    groups: dict[tuple[Any, ...], list[Outcome]] = {}
    for each in outcomes:
        key = each.demand.name, *each.demand.pod.footprint.requests().items()
        groups.setdefault(key, []).append(each)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def _placed(simulation: Simulation, outcomes: list[Outcome], assume: frozenset[str]) -> Placed:
    nodes: dict[str, int] = {}
    for each in outcomes:
        for node, count in each.counts.items():
            name = simulation.table.names[node]
            nodes[name] = nodes.get(name, 0) + count
    short = [each for each in outcomes if each.placed < each.wanted]
    doubts = [name for each in outcomes for name in unchecked_of(simulation, each, assume)]
    return Placed(
        outcomes[0].demand.name,
        sum([each.wanted for each in outcomes]),
        sum(nodes.values()),
        dict(sorted(nodes.items())),
        from_counts(outcomes[0].demand.pod.footprint.stated_requests()),
        _reason(short[-1]) if short else "",
        list(dict.fromkeys(doubts)),
    )


def _reason(outcome: Outcome) -> str:
    parts = [outcome.admission, outcome.reason]
    if outcome.evicted:
        parts.append(f"{outcome.evicted:,} would be preempted by a later workload")
    if count := outcome.demand.old_pods:
        pods = "1 pod" if count == 1 else f"{count:,} pods"
        parts.append(f"it updates {pods}, whose template is taken to have changed")
    return "; ".join(filter(None, parts))
