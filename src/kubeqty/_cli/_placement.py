"""A placement, as the commands show it."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from kubeqty._cli._table import Column, lines_of, text_column, width_of
from kubeqty._cli._terminal import (
    counted,
    screen_width,
    unchecked,
    wrapped,
)
from kubeqty.cluster import Placed, Placement, Workload


def verdict(placement: Placement) -> str:
    wanted = sum(each.wanted for each in placement.workloads)
    placed = sum(each.placed for each in placement.workloads)
    left = f"; {wanted - placed:,} would have no node" * (placed < wanted)
    lost = f"; {len(placement.lost):,} more would be lost" * bool(placement.lost)
    return f"{placed:,} of {counted(wanted, 'pod')} can be placed{left}{lost}."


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
        yield from wrapped(
            f"Lost, since no controller would make them again: {', '.join(placement.lost)}"
        )
    for each in workloads:
        yield from wrapped(f"Note: {each.name}: {each.note}") if each.note else ()
    yield from unchecked(
        placement.unchecked, [name for each in placement.workloads for name in each.requests]
    )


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
        "unchecked": placement.unchecked,
    }
