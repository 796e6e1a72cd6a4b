"""A report for a terminal. Laid out by hand, since Rich takes seconds over 5,000 rows."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import click

from kubeqty._cli._terminal import counted, printable
from kubeqty._cli._views import View
from kubeqty._values._resources import describe_count, is_bytes

MOST_LISTED = 20

_BAR = 8
_FREE = 9
_PODS = 9
_FIGURES = 2 * (_BAR + 6 + _FREE + 2) + _PODS  # All of a node's line but its name.
_HEADLINE = ("cpu", "memory", "pods")


def render(view: View) -> str:
    report = view.report
    width = max(shutil.get_terminal_size().columns, 80)
    sections = [
        _nodes(view.rows, width) if view.subject == "node" else _groups(view),
        _listed("Pods on nodes that do not exist", _missing(report), width),
        _listed("Pending pods", _pending(report), width),
        _listed("Problems", [": ".join(each.values()) for each in report["problems"]], width),
        _totals(report),
    ]
    text = "\n\n".join(filter(None, ("\n".join(map(str.rstrip, lines)) for lines in sections)))
    return text if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else click.unstyle(text)


def _nodes(rows: dict[str, dict[str, Any]], width: int) -> Iterator[str]:
    names = {name: printable(name) for name in rows}
    room = min(max(map(len, ["NODE", *names.values()])) + 2, width - _FIGURES)
    headings = "".join(f"{name:<{_BAR + 6}}{'FREE':>{_FREE}}  " for name in ("CPU", "MEMORY"))
    yield click.style(_beside("NODE", room, f"{headings}{'PODS':>{_PODS}}"), bold=True)
    for name, row in rows.items():
        pods = f"{row['requested'].get('pods', 0)}/{row['allocatable'].get('pods', 0)}"
        figures = f"{_gauge(row, 'cpu')}  {_gauge(row, 'memory')}  {pods:>{_PODS}}"
        yield _beside(names[name], room, figures)
        if states := _states(row):
            yield click.style(f"{'':<{room}}{', '.join(states)}", fg="yellow")
        for resource, requested in row["requested"].items():
            # Every node has disk, and it is worth a line only when some is asked for.
            idle = not requested and (resource == "ephemeral-storage" or not row["free"][resource])
            if resource not in _HEADLINE and not idle:
                yield f"{'':<{room}}{_gauge(row, resource)}  {printable(resource)}"


def _beside(name: str, room: int, figures: str) -> str:
    """A long name is never cut: it takes a line of its own."""
    return f"{name:<{room}}{figures}" if len(name) < room else f"{name}\n{'':<{room}}{figures}"


def _states(row: dict[str, Any]) -> list[str]:
    flags = {"cordoned": not row["schedulable"], "not ready": not row["ready"]}
    return [state for state, holds in (flags | {"uncertain": row["uncertain"]}).items() if holds]


def _gauge(row: dict[str, Any], resource: str) -> str:
    return f"{_bar(row, resource)} {_short(resource, row['free'].get(resource, 0)):>{_FREE}}"


def _bar(row: dict[str, Any], resource: str) -> str:
    requested, offered = row["requested"].get(resource, 0), row["allocatable"].get(resource, 0)
    percent = 100 * requested // offered if offered else 1000 if requested else 0
    filled = min(max((percent * _BAR + 50) // 100, requested > 0), _BAR)
    colour = "green" if percent < 70 else "yellow" if percent < 90 else "red"
    figure = "over" if percent > 999 else f"{percent}%" if offered else "-"
    bar = click.style("█" * filled, fg=colour) + click.style("░" * (_BAR - filled), dim=True)
    return f"{bar} {figure:>4}"


def _short(resource: str, count: int) -> str:
    """Bytes are always in binary units, so that a column can be compared by eye."""
    if not is_bytes(resource) or abs(count) < 1024:
        return describe_count(resource, count) if resource == "cpu" else str(count)
    power = min((abs(count).bit_length() - 1) // 10, 6)
    places = 2 if abs(count) < 10 * 1024**power else 1
    digits, rest = divmod(abs(count) * 10**places, 1024**power)
    figure = str(Decimal(f"{digits}e-{places}")).rstrip("0").rstrip(".")
    return f"{'~' if rest else ''}{'-' if count < 0 else ''}{figure}{'KMGTPE'[power - 1]}i"


def _groups(view: View) -> Iterator[str]:
    by_label = view.subject != "namespace"
    columns = ("requested", "allocatable", "free") if by_label else ("requested", "limits")
    yield click.style(f"BY {printable(view.subject)}", bold=True)
    cells = [["", "", *map(str.upper, columns)]]
    for name, row in view.rows.items():
        size = f", {counted(row['nodes'], 'node')}" if by_label else ""
        cells += [[f"{printable(name) or '(empty)'}{size}"], *_resource_rows(row, columns, "  ")]
    yield from _aligned(cells)


def _totals(report: dict[str, Any]) -> Iterator[str]:
    columns = ("requested", "allocatable", "free", "limits")
    heading = [f"TOTAL, {counted(len(report['nodes']), 'node')}", "", *map(str.upper, columns)]
    return _aligned([heading, *_resource_rows(report["totals"], columns, "")])


def _resource_rows(
    row: dict[str, Any], columns: tuple[str, ...], indent: str
) -> Iterator[list[str]]:
    for resource in sorted({*row["requested"], *row["limits"]}, key=_headline_first):
        # Within a group, what it neither has nor asks for is noise.
        if not indent or any(row[column].get(resource) for column in columns):
            bar = _bar(row, resource) if "allocatable" in row else ""
            amounts = [_cell(row[column], resource) for column in columns]
            yield [indent + printable(resource), bar, *amounts]


def _headline_first(resource: str) -> tuple[bool, str]:
    return resource not in _HEADLINE, resource


def _cell(amounts: dict[str, int], resource: str) -> str:
    return _short(resource, amounts[resource]) if resource in amounts else "-"


def _aligned(cells: list[list[str]]) -> Iterator[str]:
    """Under a heading, two columns of text and then figures. A row of one cell is a title."""
    full_rows = [row for row in cells if len(row) > 1]
    widths = [max(map(_width, column)) for column in zip(*full_rows, strict=True)]
    for index, row in enumerate(cells):
        gaps = (" " * (width - _width(cell)) for width, cell in zip(widths, row, strict=False))
        line = "  ".join(
            cell + gap if column < 2 else gap + cell
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        )
        yield line if index else click.style(line, bold=True)


def _width(cell: str) -> int:
    return len(click.unstyle(cell))


def _missing(report: dict[str, Any]) -> list[str]:
    return [
        f"{name}: {_amounts(each['requested'])}" for name, each in report["missing_nodes"].items()
    ]


def _pending(report: dict[str, Any]) -> list[str]:
    lines = []
    for group in report["pending"]:
        wishes = [f"{key}={value}" for key, value in group["node_selector"].items()]
        wishes += ["node affinity"] if group["node_affinity"] is not None else []
        where = f"; needs {', '.join(wishes)}" if wishes else ""
        lines.append(f"{group['count']} {group['status']}: {_amounts(group['requests'])}{where}")
    return lines


def _amounts(counts: dict[str, int]) -> str:
    return (
        " ".join(f"{name}={_short(name, count)}" for name, count in counts.items()) or "no requests"
    )


def _listed(title: str, entries: list[str], width: int) -> Iterator[str]:
    if entries:
        yield click.style(title.upper(), bold=True)
    for entry in entries[:MOST_LISTED]:
        yield from textwrap.wrap(
            printable(entry), width, subsequent_indent="  ", break_on_hyphens=False
        )
    if len(entries) > MOST_LISTED:
        yield f"and {len(entries) - MOST_LISTED:,} more, which -o json shows"
