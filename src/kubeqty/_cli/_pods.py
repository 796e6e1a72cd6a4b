"""kubeqty pods"""

from __future__ import annotations

from typing import Any

import click

from kubeqty._cli import _csv, _options
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._table import Column, headings_of, lines_of, text_column, width_of
from kubeqty._cli._terminal import (
    amount,
    complain,
    counted,
    headline_first,
    screen_width,
    show,
    show_json,
)
from kubeqty.cluster import PodState

Entry = dict[str, Any]

_PLAIN = ("namespace", "name", "node", "status", "workload", "priority")
_SIDES = ("requests", "limits", "usage")


@click.command()
@_options.files
@click.option("-n", "--namespace", metavar="NAME", help="Only this namespace's. [default: all]")
@click.option("-A", "--all-namespaces", is_flag=True, expose_value=False, hidden=True)  # A habit
@click.option("--node", metavar="NAME", help="Only this node's.")
@click.option("-l", "--selector", metavar="SELECTOR", help="Only the pods with these labels.")
@click.option("--pending", is_flag=True, help="Only the pods that have no node.")
@click.option("--sort", metavar="RESOURCE", help="The largest requests first.")
@_options.usage
@_options.output("csv")
@_options.cluster
def pods(
    files: tuple[str, ...],
    namespace: str | None,
    node: str | None,
    selector: str | None,
    pending: bool,
    sort: str | None,
    usage: bool,
    output: str,
    **source: Any,
) -> None:
    """List unfinished pods, with what the scheduler counts for each.

    FILEs hold nodes and pods, as for `report`. With none, read the live cluster.
    """
    state = read_cluster(files, source, usage=usage)
    status = "pending" if pending else None
    chosen = state.pods.where(node=node, namespace=namespace, selector=selector, status=status)
    entries = list(map(_entry, chosen.values()))
    if node is not None and not entries and node not in state.nodes:
        complain(f"there is no node {node}")
    if namespace is not None and not entries and not state.pods.where(namespace=namespace):
        complain(f"the namespace {namespace} has no unfinished pod")
    if usage and entries and not any(each["usage"] for each in entries):
        complain("no pod has a sample of usage")
    if sort is not None:
        resource = _options.resource_to_sort_by(sort, state.report()["units"])
        entries.sort(key=lambda each: -each["requests"].get(resource, 0))
    if output == "json":
        show_json({"pods": entries})
    elif output == "csv":
        _show_csv(entries, _SIDES if usage else _SIDES[:2])
    else:
        show(_table(entries, usage))


def _entry(pod: PodState) -> Entry:
    entry = {key: getattr(pod, key) for key in (*_PLAIN, "uid", "labels", "message")}
    for side in _SIDES:
        held = getattr(pod, side)
        entry[side] = None if held is None else held.to_scheduler_units()
    return entry


def _resources(entries: list[Entry], side: str) -> list[str]:
    names = {"cpu", "memory"}.union(*(each[side] or () for each in entries))
    return sorted(names, key=headline_first)


def _show_csv(entries: list[Entry], sides: tuple[str, ...]) -> None:
    columns = [(side, name) for side in sides for name in _resources(entries, side)]
    rows = [
        [each[key] for key in _PLAIN]
        + [None if each[side] is None else each[side].get(name, 0) for side, name in columns]
        for each in entries
    ]
    _csv.show([[*_PLAIN, *map(".".join, columns)], *rows])


def _table(entries: list[Entry], usage: bool) -> list[str]:
    """The last line has the totals."""

    def figures(heading: str, side: str, name: str) -> Column:
        counts = [(each[side] or {}).get(name) for each in entries]
        known = [count for count in counts if count is not None]
        counts.append(sum(known) if known else None)
        return Column(heading, ["-" if count is None else amount(name, count) for count in counts])

    names = [f"{each['namespace']}/{each['name']}" for each in entries]
    columns = [text_column("POD", [*names, f"TOTAL, {counted(len(entries), 'pod')}"])]
    for name, heading in headings_of(_resources(entries, "requests")).items():
        columns.append(figures(heading, "requests", name))
        columns += [figures("USED", "usage", name)] * (usage and name in ("cpu", "memory"))
    columns.append(text_column("NODE", [*map(_place, entries), ""]))
    workloads = text_column("WORKLOAD", [*(each["workload"] for each in entries), ""])
    return lines_of(columns + [workloads] * (width_of([*columns, workloads]) <= screen_width()))


def _place(entry: Entry) -> str:
    status = "" if entry["status"] == "bound" else f"({entry['status']})"
    return f"{entry['node'] or ''} {status}".strip()
