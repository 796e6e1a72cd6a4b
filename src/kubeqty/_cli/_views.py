"""A report's rows: by node, by namespace or by a node label."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from kubeqty.cluster import ClusterState
from kubeqty.cluster._report import build_report

COLUMNS = ("allocatable", "requested", "limits", "free")


def _sum(entries, column):
    total = Counter()
    for entry in entries:
        total.update(entry[column])
    return dict(sorted(total.items()))


NO_LABEL = "<none>"  # Not a valid label value, so it cannot be mistaken for one.


class View(NamedTuple):
    report: dict[str, Any]
    subject: str  # "node", "namespace" or "label:KEY"
    rows: dict[str, dict[str, Any]]


def view_of(state: ClusterState, by: str | None) -> View:
    with state._ledger.lock:  # One moment, for both, while a watcher writes.
        report = build_report(state._ledger)
        nodes = dict(state._ledger.nodes)
    if by is None:
        return View(report, "node", report["nodes"])
    if by == "namespace":
        return View(report, by, report["namespaces"])
    members: dict[str, list[dict[str, Any]]] = {}
    for name, entry in report["nodes"].items():
        value = nodes[name].labels.get(by.removeprefix("label:"), NO_LABEL)
        members.setdefault(value, []).append(entry)
    groups = {
        value: {"nodes": len(each), **{column: _sum(each, column) for column in COLUMNS}}
        for value, each in sorted(members.items())
    }
    return View(report | {"group_by": by, "groups": groups}, by, groups)
