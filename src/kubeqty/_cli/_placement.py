"""A placement, as the commands show it."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import click

from kubeqty._cli import _data, _doubts
from kubeqty._cli._table import Column, lines_of, text_column, width_of
from kubeqty._cli._terminal import counted, is_tall, listed, screen_width, show, wrapped
from kubeqty.cluster import ClusterState, Placed, Placement, Workload


def drained(
    state: ClusterState, nodes: Sequence[str], deletes_data: bool, assume: Sequence[str]
) -> tuple[Placement, list[str]]:
    """With the next step for each thing that stands in the way."""
    found, advice = state.drain(*nodes, delete_emptydir_data=deletes_data, assume=assume), []
    by_budget = found.blocked
    if found.blocked and not deletes_data:
        by_budget = state.drain(*nodes, delete_emptydir_data=True, assume=["tight"]).blocked
    if found.blocked.items() - by_budget.items():
        advice.append("To delete that data, add --delete-emptydir-data")
    if by_budget:
        advice.append(
            "A budget allows more once more of its pods are ready, or once it is relaxed."
        )
    if found.lost:
        advice.append(
            "Make the lost pods again elsewhere; kubectl drain deletes them with --force."
        )
    if any(placed.placed < placed.wanted for placed in found.workloads):
        advice.append("Add nodes first, or drain fewer at once.")
    return found, advice


def answer(found: Placement, workloads: list[Workload], output: str, advice: list[str]) -> int:
    """Show it, with what is wrong before the workloads that are fine. Returns the exit status."""
    if output in _data.FORMS:
        show([_data.text_of(as_data(found, workloads) | {"notes": []}, output)])
    elif is_tall(len(found.workloads) + 8):
        rows = sorted(found.workloads, key=lambda placed: placed.placed == placed.wanted)
        show([*verdict(found), *remarks(found, workloads), *advice, *table(rows)])
    else:
        show([*verdict(found), *table(found.workloads), *remarks(found, workloads), *advice])
    return _doubts.status(bool(replace(found, unchecked=[])), found.unchecked)


def verdict(placement: Placement) -> Iterator[str]:
    wanted = sum(each.wanted for each in placement.workloads)
    placed = sum(each.placed for each in placement.workloads)
    parts = []
    if wanted:
        parts.append(f"{placed:,} of {counted(wanted, 'pod')} can be placed")
    elif not (placement.lost or placement.blocked):
        parts.append("No pod needs a node")
    if placed < wanted:
        parts.append(f"{wanted - placed:,} would have no node")
    for pods, fate in (placement.lost, "would be lost"), (placement.blocked, "cannot be evicted"):
        if pods:
            subject = f"{len(pods):,} more" if parts else counted(len(pods), "pod")
            parts.append(f"{subject} {fate}")
    if placement.refused:
        parts.append(f"{counted(len(placement.refused), 'claim')} would be refused")
    if placement.unchecked:
        parts.append("the answer is in doubt")
    yield from wrapped(f"{'; '.join(parts)}.")
    if evicted := placement.evicted:
        victims = counted(len(evicted), "pod")
        words = f"This would EVICT {victims} of lower priority: {listed(evicted)}"
        yield from (click.style(line, fg="red", bold=True) for line in wrapped(words))


def table(workloads: list[Placed]) -> list[str]:
    columns = [
        text_column("WORKLOAD", [each.name for each in workloads]),
        Column("WANTED", [str(each.wanted) for each in workloads]),
        Column("PLACED", [str(each.placed) for each in workloads]),
    ]
    if not any(each.reason for each in workloads):
        return lines_of(columns) if workloads else []
    whole = [*columns, text_column("WHY NOT", [each.reason for each in workloads])]
    if not sys.stdout.isatty() or width_of(whole) <= screen_width():
        return lines_of(whole)
    # A terminal would break the long rows in the middle of words.
    rows = lines_of(columns)
    lines = rows[: -len(workloads)]
    for row, each in zip(rows[len(lines) :], workloads, strict=True):
        lines += [row, *wrapped(each.reason, "  ")]
    return lines


def remarks(placement: Placement, workloads: list[Workload]) -> Iterator[str]:
    if placement.lost:
        lost = ", ".join(placement.lost)
        yield from wrapped(f"Lost, since nothing is known to make them again: {lost}")
    for each in workloads:
        yield from wrapped(f"Note: {each.name}: {each.note}") if each.note else ()
    by_cause: dict[str, list[str]] = {}
    for pod, cause in placement.blocked.items():
        by_cause.setdefault(cause, []).append(pod)
    for cause, pods in by_cause.items():
        yield from wrapped(f"Blocked: {listed(pods)}, since {cause}")
    for claim, cause in placement.refused.items():
        yield from wrapped(f"Refused: {claim}: {cause}")
    if tight := [each.name for each in placement.workloads if "tight" in each.unchecked]:
        yield from wrapped(f"May be left pending: a pod of {listed(tight)}")
    resources = [name for each in placement.workloads for name in each.requests]
    yield from _doubts.lines(placement.unchecked, resources)


def as_data(placement: Placement, workloads: list[Workload]) -> dict[str, object]:
    notes = {each.name: each.note for each in workloads}
    return {
        "fits": bool(placement),
        "workloads": [
            vars(each)
            | {"requests": each.requests.to_scheduler_units(), "note": notes.get(each.name, "")}
            for each in placement.workloads
        ],
        "lost": placement.lost,
        "evicted": placement.evicted,
        "blocked": placement.blocked,
        "refused": placement.refused,
        "unchecked": placement.unchecked,
    }
