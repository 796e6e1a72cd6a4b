"""kubeqty pods"""

from __future__ import annotations

from typing import Any

import click

from kubeqty._cli import _data, _options
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._table import Column, headings_of, lines_of, narrowed, text_column, width_of
from kubeqty._cli._terminal import (
    amount,
    complain,
    counted,
    has_a_screen,
    has_headers,
    headline_first,
    screen_width,
    show,
)
from kubeqty._cli._watch import follow
from kubeqty.cluster import ClusterState, PodState

Entry = dict[str, Any]

_PLAIN = ("namespace", "name", "node", "status", "workload", "priority")
_SIDES = ("requests", "limits", "usage")
_DETAILS = ("phase", "ready", "created", "ip", "annotations")
_NARROWEST_POD, _NARROWEST_NODE = 32, 18


@click.command()
@_options.files
@_options.only_namespace
@_options.all_namespaces
@click.option("--node", metavar="NAME", help="Only this node's.")
@click.option("-l", "--selector", metavar="SELECTOR", help="Only the pods with these labels.")
@click.option("--pending", is_flag=True, help="Only the pods that have no node.")
@click.option("--sort", metavar="RESOURCE", help="The largest requests first.")
@_options.usage
@_options.annotation
@_options.watch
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
    annotations: tuple[str, ...],
    watch: bool,
    output: str,
    **source: Any,
) -> None:
    """List unfinished pods, with what the scheduler counts for each.

    FILEs hold nodes and pods, as for `report`. With none, read the live cluster. With -n or -l,
    the server is asked for those pods alone.
    """

    def entries_in(state: ClusterState) -> list[Entry]:
        status = "pending" if pending else None
        chosen = state.pods.where(node=node, namespace=namespace, selector=selector, status=status)
        entries = [_entry(pod, output) for pod in chosen.values()]
        if sort is not None:
            resource = _options.resource_to_sort_by(sort, state.report()["units"])
            entries.sort(key=lambda each: -each["requests"].get(resource, 0))
        return entries

    def lines(entries: list[Entry]) -> list[str]:
        if output in _data.FORMS:
            return [_data.text_of({"pods": entries}, output, is_one_of_many=watch)]
        if output == "csv":
            return [_csv(entries, _SIDES if usage else _SIDES[:2])]
        return _table(entries, usage)

    reading = {"policies": False, "usage": usage, "annotations": annotations}
    reading |= {"namespace": namespace, "selector": selector}
    if watch:
        follow(files, source, output, lambda now, _: lines(entries_in(now)), **reading)
        return
    state = read_cluster(files, source, **reading)
    entries = entries_in(state)
    if node is not None and not entries and state.nodes and node not in state.nodes:
        complain(f"there is no node {node}")
    if namespace and not (entries or selector or state.pods.where(namespace=namespace)):
        complain(f"the namespace {namespace} has no unfinished pod")
    if usage and entries and not any(each["usage"] for each in entries):
        complain("no pod has a sample of usage")
    show(lines(entries))


def _entry(pod: PodState, output: str) -> Entry:
    """It has only what this output shows, since the rest would have to be decoded."""
    entry = {key: getattr(pod, key) for key in _PLAIN}
    if output in _data.FORMS:
        entry |= {"uid": pod.uid, "labels": pod.labels, "message": pod.message}
    for side in _SIDES:
        held = getattr(pod, side)
        entry[side] = None if held is None else held.to_scheduler_units()
    if output != "table":
        entry |= {key: getattr(pod, key) for key in _DETAILS}
    if output in _data.FORMS:
        entry["containers"] = [
            vars(each) | {side: getattr(each, side).to_scheduler_units() for side in _SIDES[:2]}
            for each in pod.containers
        ]
    return entry


def _resources(entries: list[Entry], side: str) -> list[str]:
    names = {"cpu", "memory"}.union(*(each[side] or () for each in entries))
    return sorted(names, key=headline_first)


def _csv(entries: list[Entry], sides: tuple[str, ...]) -> str:
    columns = [(side, name) for side in sides for name in _resources(entries, side)]
    details = [_data.flattened(each, _DETAILS) for each in entries]
    more = list(dict.fromkeys([*_DETAILS[:-1], *(key for each in details for key in each)]))
    rows = [
        [each[key] for key in _PLAIN]
        + [None if each[side] is None else each[side].get(name, 0) for side, name in columns]
        + list(map(cells.get, more))
        for each, cells in zip(entries, details, strict=True)
    ]
    return _data.csv_of([[*_PLAIN, *map(".".join, columns), *more], *rows])


def _table(entries: list[Entry], usage: bool) -> list[str]:
    """The last line has the totals."""

    def figures(heading: str, side: str, name: str) -> Column:
        counts = [(each[side] or {}).get(name) for each in entries]
        known = [count for count in counts if count is not None]
        counts.append(sum(known) if known else None)
        return Column(heading, ["-" if count is None else amount(name, count) for count in counts])

    names = [f"{each['namespace']}/{each['name']}" for each in entries]
    pods = text_column("POD", [*names, f"TOTAL, {counted(len(entries), 'pod')}"])
    amounts = []
    for name, heading in headings_of(_resources(entries, "requests")).items():
        amounts.append(figures(heading, "requests", name))
        if usage and name in ("cpu", "memory"):
            amounts.append(figures("USED", "usage", name))
    nodes = text_column("NODE", [*map(_place, entries), ""])
    workloads = text_column("WORKLOAD", [*(entry["workload"] for entry in entries), ""])
    columns = [pods, *amounts, nodes, workloads]
    notes = []
    if width_of(columns) > screen_width():
        columns = _fitted(pods, amounts, nodes) if has_a_screen() else columns[:-1]
        if left_out := [each.heading for each in amounts[len(columns) - 2 :]]:
            notes = [f"A wider screen or -o csv shows {', '.join(left_out[:4])}"]
    return lines_of(columns) + notes if has_headers() else lines_of(columns)[:-1]


def _fitted(pods: Column, amounts: list[Column], nodes: Column) -> list[Column]:
    """The node's name gives way first, then the pod's, and then the last amounts."""

    def excess() -> int:
        return width_of([pods, *amounts, nodes]) - screen_width()

    least = min(pods.width, _NARROWEST_POD) + min(nodes.width, _NARROWEST_NODE)
    while len(amounts) > 2 and excess() > pods.width + nodes.width - least:
        amounts = amounts[:-1]
    nodes = narrowed(nodes, max(nodes.width - excess(), _NARROWEST_NODE))
    return [narrowed(pods, max(pods.width - excess(), _NARROWEST_NODE)), *amounts, nodes]


def _place(entry: Entry) -> str:
    status = "" if entry["status"] == "bound" else f"({entry['status']})"
    return f"{entry['node'] or ''} {status}".strip()
