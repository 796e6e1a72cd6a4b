"""A report for a terminal: a line for each row, in as much detail as the screen's width allows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import click

from kubeqty._cli._table import GAP, Column, headings_of, lines_of, text_column, width_of
from kubeqty._cli._terminal import (
    HEADLINE,
    amount,
    amounts,
    counted,
    has_headers,
    headline_first,
    is_tall,
    listed,
    printable,
    screen_width,
    wrapped,
)
from kubeqty._cli._views import (
    NO_LABEL,
    OF_NODES,
    View,
    name_of,
    states_of,
    troubles_of,
    with_devices,
)
from kubeqty.cluster import PodState

MOST_RESOURCES = 16
MOST_PENDING, MOST_OTHERS = 10, 3
BAR = 8

Row = dict[str, Any]


class _Detail(NamedTuple):
    bars: bool
    words: bool  # A node's state in words, and not in letters
    percentages: bool


_DETAILS = [_Detail(True, True, True), _Detail(False, True, True), _Detail(False, False, True)]
_LEAST_DETAIL = _Detail(False, False, False)


def lines(view: View, height: int | None = None) -> list[str]:
    """With a `height`, the rows give way to the trouble and the totals."""
    report, troubles = view.report, _troubles(view)
    if view.subject == "node" and not view.wish.sort and is_tall(len(view.rows) + 8):
        first = [name for names in troubles.values() for name in names]
        view = view._replace(rows=dict.fromkeys(first, Row()) | view.rows)
    rows, notes = _rows(view, troubles)
    if not has_headers():
        return rows
    missing = [
        f"{name}: {amounts(each['requested'])}" for name, each in report["missing_nodes"].items()
    ]
    trouble = [f"{len(names):,} {state}: {listed(names)}" for state, names in troubles.items()]
    pods = dict(view.state.pods.where(status="pending").items())  # This needs no index of all pods.
    pending = [_pending(pods, group) for group in report["pending"][: MOST_PENDING + 1]]
    pending += [""] * (len(report["pending"]) - len(pending))
    problems = [": ".join(each.values()) for each in report["problems"]]
    lists = [
        *_listed("PODS ON NODES THAT DO NOT EXIST", missing, MOST_OTHERS),
        *_listed("PENDING PODS", pending, MOST_PENDING),
        *_listed("PROBLEMS", problems, MOST_OTHERS),
        *_listed("NODES IN TROUBLE", trouble if is_tall(len(report["nodes"]) + 8) else [], 6),
    ]
    totals = ["", *_totals(report)]
    whole = rows + notes + lists + totals
    if height is None or len(whole) <= height:
        return whole

    count = counted(sum(group["count"] for group in report["pending"]), "pending pod")
    top = [*map(_cut, trouble[:3]), *map(_cut, pending[:2]), *notes[:1]][: height // 4]
    totals = totals[: max(height // 3, 1)]
    rows = rows[: max(height - len(top) - len(totals) - 1, 1)]
    hidden = f"and {len(view.rows) + 1 - len(rows):,} more rows (see --sort and -l); {count}"
    return [*rows, hidden, *top, *totals][: max(height, 1)]


def _troubles(view: View) -> dict[str, list[str]]:
    """The nodes in each bad state, with the worst state first."""
    found: dict[str, list[str]] = {"not ready": []}
    for name, node in view.state.nodes.where(selector=view.wish.selector).items():
        for state in troubles_of(node):
            found.setdefault(state, []).append(name)
    for state, key, bad in ("uncertain", "uncertain", True), ("cordoned", "schedulable", False):
        found[state] = [name for name, row in view.report["nodes"].items() if row[key] is bad]
    return {state: names for state, names in found.items() if names}


def _rows(view: View, troubles: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """The table, and what must be said of it."""
    rows = [with_devices(row, by_product=False) for row in view.rows.values()]
    width = screen_width()
    nameless = "(empty)" if ":" in view.subject else NO_LABEL
    heading = view.subject if ":" in view.subject else view.subject.upper()
    cells = [f"{name or nameless}{_size(row)}" for name, row in view.rows.items()]
    names = text_column(heading, cells)
    resources = _resources_that_matter(rows)
    headings = headings_of(resources)

    def shown(detail: _Detail) -> list[str]:
        """Where little fits, devices come before pod slots."""
        if detail.percentages or view.columns != OF_NODES:
            return resources
        return sorted(resources, key=lambda name: name not in HEADLINE[:2] and "/" not in name)

    @cache
    def columns_of(resource: str, detail: _Detail) -> list[Column]:
        return list(_columns(view, rows, resource, headings[resource], detail))

    states, own = _states(view, troubles), list(_own_columns(view, troubles))

    def columns_for(detail: _Detail, count: int) -> list[Column]:
        columns = [each for name in shown(detail)[:count] for each in columns_of(name, detail)]
        columns += own
        texts = [
            ", ".join(each) if detail.words else "".join(s[0] for s in each) for each in states
        ]
        marks = [click.style(text, fg="yellow") if text else "" for text in texts]
        heading = "STATE" if detail.words else ""
        return [*columns, Column(heading, marks, True)] if any(marks) else columns

    # Devices outlast the percentages, which outlast disk and huge pages.
    essential = sum(name in HEADLINE or "/" in name for name in resources)
    choices = [(detail, len(resources)) for detail in _DETAILS]
    choices += [(_DETAILS[-1], count) for count in range(len(resources) - 1, essential - 1, -1)]
    choices += [(_LEAST_DETAIL, count) for count in range(essential, 1, -1)]
    for detail, count in choices:
        columns = columns_for(detail, count)
        if _few_are_long(names, width - width_of(columns)):
            break
    notes = []
    if not detail.words and (marks := {mark for marks in states for mark in marks}):
        notes.append(", ".join(f"{mark[0]}: {mark}" for mark in sorted(marks)))
    if count < len(resources):
        hidden = ", ".join(shown(detail)[count:][:4])
        notes += wrapped(f"A wider screen or -o csv shows {hidden}")[:2]
    room = width - width_of(columns) - len(GAP)
    if rows and "provider_id" in rows[0]:  # As with kubectl, a wide table may pass the screen.
        addresses = [row["addresses"].get("InternalIP", "-") for row in rows]
        columns.append(text_column("INTERNAL-IP", addresses))
        columns.append(text_column("PROVIDER-ID", [row["provider_id"] or "-" for row in rows]))
    return lines_of([names, *columns], room), notes


def _states(view: View, troubles: dict[str, list[str]]) -> list[list[str]]:
    """Of each node. Kubernetes marks one that is in trouble with taints too."""
    if view.subject != "node":
        return []
    states = {name: states_of(row) for name, row in view.rows.items()}
    for state, names in troubles.items():
        for name in names:
            if state not in states[name]:
                states[name].append(state)
    for name, row in view.rows.items():
        is_tainted = any(taint["effect"] != "PreferNoSchedule" for taint in row["taints"])
        if is_tainted and states[name] in ([], ["virtual"]):
            states[name].append("tainted")
    return list(states.values())


def _own_columns(view: View, troubles: dict[str, list[str]]) -> Iterator[Column]:
    """Those that stay, however narrow the screen is."""
    for key in view.wish.labels:
        values = [row["labels"][key] or "-" for row in view.rows.values()]
        yield text_column(key.rpartition("/")[2].upper(), values)
    if key := view.wish.label:
        nodes = [view.state.nodes[name] for name in troubles.get("not ready", ())]
        unready = Counter([node.labels.get(key, NO_LABEL) for node in nodes])
        sizes = {pool: row["nodes"] for pool, row in view.rows.items()}
        yield Column("READY", [f"{size - unready[pool]}/{size}" for pool, size in sizes.items()])


def _few_are_long(names: Column, room: int) -> bool:
    """A few long names take lines of their own, rather than every other row's detail."""
    long = sum(len(name) + len(GAP) > room for name in names.cells)
    are_few = long <= min(MOST_OTHERS, len(names.cells) // 10)
    return are_few and len(names.heading) + len(GAP) <= room


def _size(row: Row) -> str:
    return f", {counted(row['nodes'], 'node')}" if "nodes" in row else ""


def _resources_that_matter(rows: list[Row]) -> list[str]:
    """Every node has disk, which is worth a column only when some is asked for."""
    names = set(HEADLINE)
    for row in rows:
        names.update(name for name, count in row["requested"].items() if count)
        offered = row.get("allocatable", {})
        names.update(name for name, count in offered.items() if count and "/" in name)
    return sorted(names, key=headline_first)[:MOST_RESOURCES]


def _columns(
    view: View, rows: list[Row], resource: str, heading: str, detail: _Detail
) -> Iterator[Column]:
    is_main = resource in ("cpu", "memory")
    if view.columns != OF_NODES:
        yield Column(heading, [_held(row, resource) for row in rows])
        if any(row.get("pending", {}).get(resource) for row in rows):
            yield Column("PENDING", [_figure(row, "pending", resource) for row in rows])
        if is_main and detail.words:
            yield Column("LIMIT", [_figure(row, "limits", resource) for row in rows])
    elif not detail.percentages:
        title = f"FREE {heading[:3] if is_main else heading}"
        yield Column(title, [_figure(row, "free", resource) for row in rows])
    elif is_main:
        yield Column(heading, [_gauge(row, resource, detail.bars) for row in rows])
        yield Column("FREE", [_figure(row, "free", resource) for row in rows])
    elif view.report["units"].get(resource) == "bytes":
        yield Column(f"REQ {heading}", [_gauge(row, resource, False) for row in rows])
    else:
        yield Column(f"REQ {heading}", [_fraction(row, resource) for row in rows])
    if is_main and view.wish.usage:
        partial = [">" if row.get("unsampled") and row["usage"] else "" for row in rows]
        used = [_figure(row, "usage", resource) for row in rows]
        yield Column("USED", [mark + cell for mark, cell in zip(partial, used, strict=True)])


def _figure(row: Row, column: str, resource: str) -> str:
    count = (row[column] or {}).get(resource)
    return "-" if count is None else amount(resource, count)


def _held(row: Row, resource: str) -> str:
    count = row["requested"].get(resource, 0) - row.get("pending", {}).get(resource, 0)
    return amount(resource, count) if count else "-"


def _fraction(row: Row, resource: str) -> str:
    requested, offered = row["requested"].get(resource, 0), row["allocatable"].get(resource, 0)
    if not (requested or offered):
        return "-"
    return f"{amount(resource, requested)}/{amount(resource, offered)}"


def _gauge(row: Row, resource: str, has_bar: bool) -> str:
    requested, offered = row["requested"].get(resource, 0), row["allocatable"].get(resource, 0)
    percent = 100 * requested // offered if offered else 1000 if requested else 0
    return _drawn(percent, requested > 0, offered > 0, has_bar)


@lru_cache(maxsize=1024)
def _drawn(percent: int, is_used: bool, is_offered: bool, has_bar: bool) -> str:
    colour = "green" if percent < 70 else "yellow" if percent < 90 else "red"
    figure = "over" if percent > 999 else f"{percent}%" if is_offered else "-"
    if not has_bar:
        return figure if colour == "green" else click.style(figure, fg=colour)
    filled = min(max((percent * BAR + 50) // 100, is_used), BAR)
    bar = click.style("█" * filled, fg=colour) + click.style("░" * (BAR - filled), dim=True)
    return f"{bar} {figure:>4}"


def _totals(report: Row) -> list[str]:
    totals, width = with_devices(report["totals"], by_product=True), screen_width()
    in_play = [name for name in totals["free"] if any(totals[c].get(name) for c in OF_NODES)]
    every = sorted(in_play or totals["free"], key=headline_first)
    resources = every[:MOST_RESOURCES]
    names = text_column(f"TOTAL, {counted(len(report['nodes']), 'node')}", resources)
    figures = [
        Column(column.upper(), [_figure(totals, column, name) for name in resources])
        for column in ("requested", "allocatable", "free", "available", "limits")
    ]
    for count, has_bar in (5, True), (5, False), (4, False):
        gauges = Column("", [_gauge(totals, name, has_bar) for name in resources])
        columns = [gauges, *figures[:count]]
        if width_of([names, *columns]) <= width:
            break
    table = lines_of([names, *columns], width - width_of(columns) - len(GAP))
    if every != resources:
        table.append(f"and {len(every) - len(resources):,} more, which -o json shows")
    return table


def _pending(pods: dict[str, PodState], group: Row) -> str:
    wishes = [f"{key}={value}" for key, value in group["node_selector"].items()]
    wishes += ["node affinity"] if group["node_affinity"] is not None else []
    where = f"; needs {', '.join(wishes)}" if wishes else ""
    names = list(dict.fromkeys(name_of(pods[key]) for key in group["examples"]))
    owner = names[0] + (" and others" if names[1:] else "")
    return f"{owner}, {group['count']} {group['status']}: {amounts(group['requests'])}{where}"


def _listed(title: str, entries: list[str], most: int) -> Iterator[str]:
    if entries:
        yield from ("", click.style(title, bold=True))
    yield from map(_cut, entries[:most])
    if len(entries) > most:
        yield f"and {len(entries) - most:,} more, which -o json shows"


def _cut(entry: str) -> str:
    text, width = printable(entry), screen_width()
    return text if len(text) <= width else f"{text[: width - 3]}..."
