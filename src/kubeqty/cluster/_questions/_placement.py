"""From the outcomes of several workloads to a Placement."""

from collections.abc import Hashable, Iterable
from typing import Any

from kubeqty._values._resources import from_counts
from kubeqty.cluster._questions._answers import Placed, Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._doubts import (
    names_of,
    not_assumed,
    note_split_claims,
    unchecked_of,
)
from kubeqty.cluster._questions._outcome import Outcome, left_over, store_after
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._refusals import Reason, nearest_of
from kubeqty.cluster._scheduling._simulation import Simulation, add_count


def placement_of(
    simulation: Simulation,
    grouped: list[list[Outcome]],
    asker: Asker[State],
    doubts: Iterable[Doubt] = (),
    **fields: Any,
) -> Placement[State]:
    """It adds each outcome's last doubts to that. `doubts` are those of no one workload."""
    outcomes = [outcome for group in grouped for outcome in group]
    note_split_claims(simulation, outcomes)
    workloads = [_placed(simulation, group, asker.assume) for group in grouped]
    names = [name for placed in workloads for name in placed.unchecked]
    names += names_of(not_assumed(doubts, asker.assume))
    placement: Placement[State] = Placement(workloads, list(dict.fromkeys(names)), **fields)
    vars(placement)["_make_state"] = lambda: asker.make_state(store_after(simulation, outcomes))
    return placement


def grouped_by_name(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Pods of one template are placed apart if anything tells them apart, but told together."""
    groups: dict[Hashable, list[Outcome]] = {}
    for outcome in outcomes:
        key = outcome.demand.name, *outcome.demand.pod.footprint.requests().items()
        groups.setdefault(key, []).append(outcome)
    return sorted(groups.values(), key=lambda group: group[0].demand.name)


def _placed(simulation: Simulation, outcomes: list[Outcome], assume: frozenset[Doubt]) -> Placed:
    nodes: dict[str, int] = {}
    doubts: list[Doubt] = []
    for outcome in outcomes:
        doubts += unchecked_of(simulation, outcome, assume)
        for node, count in outcome.counts.items():
            add_count(nodes, simulation.table.names[node], count)
    short = left_over(outcomes)
    short.sort(key=lambda outcome: bool(outcome.reason or outcome.admission))
    return Placed(
        outcomes[0].demand.name,
        sum([outcome.wanted for outcome in outcomes]),
        sum(nodes.values()),
        dict(sorted(nodes.items())),
        from_counts(outcomes[0].demand.pod.footprint.stated_requests()),
        _reason(short[-1]) if short else "",
        names_of(dict.fromkeys(doubts)),
        _cause(short[-1]) if short else "",
    )


def _cause(outcome: Outcome) -> str:
    """Of the filters' refusals, that of the nodes which came nearest."""
    if outcome.cause:
        return outcome.cause
    if outcome.demand.is_stalled:
        return "rollout"
    if outcome.admission:
        return Reason.ADMISSION.code if outcome.demand.refusal else "quota"
    if not outcome.missing:
        return "priority"
    return nearest_of(outcome.refusals).code if outcome.refusals else "insufficient:pods"


def _reason(outcome: Outcome) -> str:
    parts = [outcome.admission, outcome.reason]
    if outcome.evicted:
        parts.append(f"{outcome.evicted:,} would be preempted by a later workload")
    if count := outcome.demand.old_pods:
        pods = "1 pod" if count == 1 else f"{count:,} pods"
        parts.append(f"it updates {pods}, whose template is taken to have changed")
    return "; ".join(filter(None, parts))
