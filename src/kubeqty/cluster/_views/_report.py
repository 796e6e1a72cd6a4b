"""From a store to plain JSON data, in an order that does not depend on the input's."""

from typing import Any

from kubeqty._values._resources import is_bytes
from kubeqty._values._scheduler_units import SchedulerUnits, let_yaml_dump
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._schema._records import Footprint, Problem
from kubeqty.cluster._store._garbage import collector_paused
from kubeqty.cluster._store._store import FORBIDDEN, PENDING, Store
from kubeqty.cluster._views._node_rows import NODE_ROWS
from kubeqty.cluster._views._pending import pending_entries
from kubeqty.cluster._views._report_types import Held, Report

VERSION = 1


@collector_paused
def build_report(store: Store) -> Report:
    report = report_without_nodes(store)
    report["nodes"] = NODE_ROWS.of(store).entries()
    return report


def report_without_nodes(store: Store) -> Report:
    let_yaml_dump()
    totals = NODE_ROWS.of(store).totals()
    namespaces = {name: _held(used) for name, used in sorted(store.namespaces.items())}
    pending = pending_entries(store)
    resources = {"cpu", "memory", "pods"}.union(
        totals["free"],
        *[entry["requested"] | entry["limits"] for entry in namespaces.values()],
        *[entry["requests"] for entry in pending],
    )
    return {
        "version": VERSION,
        "kubernetes": store.release.name,
        "units": {name: unit_of(name) for name in sorted(resources)},
        "totals": totals,
        "nodes": {},
        "missing_nodes": {
            name: {"requested": SchedulerUnits(store.pods_on(name).footprint.requests())}
            for name in sorted(set(store.pods_by_node).difference(store.nodes))
            if name != PENDING and store.pods_on(name).footprint.pods
        },
        "namespaces": namespaces,
        "pending": pending,
        "problems": [problem._asdict() for problem in sorted(_problems(store))],
        "warnings": warnings_of(store),
    }


def _held(total: Footprint) -> Held:
    return {"requested": SchedulerUnits(total.requests()), "limits": SchedulerUnits(total.limits())}


def _problems(store: Store) -> list[Problem]:
    holders: list[Any] = [*store.bad_pods.values()]
    if store.had_bad_objects:
        holders += store.nodes.values()
        for objects in store.objects.values():
            holders += objects.values()
    return [*store.stray_problems, *[each.problem for each in holders if each.problem]]


def warnings_of(store: Store) -> list[str]:
    warnings = [store.release.warning, *store.pages.warnings()]
    if files := store.unread_files():
        first = IngestError(files[0].message, files[0].object, "", files[0].field)
        others = f" with {len(files) - 1:,} more" if files[1:] else ""
        warnings.append(f"a file was left out{others}, so every answer is in doubt: {first}")
    if store.nodes and not store.pods_by_node:
        warnings.append("the state has no pods, running or pending, so every node counts as empty")
    if store.pods_by_node and not store.nodes and not store.reading.is_scoped:
        warnings.append(
            "the state has pods but no nodes; `kubectl get nodes,pods -A -o json` gives both"
        )
    if kinds := sorted(kind for kind, notice in store.notices.items() if notice == FORBIDDEN):
        warnings.append(
            f"no {', '.join(kinds)} could be read (403 Forbidden), so an answer that needs one is "
            "in doubt; the role needs to list and watch these"
        )
    notices = sorted(each for each in store.notices.values() if each != FORBIDDEN)
    return [warning for warning in warnings + notices if warning]


def unit_of(name: str) -> str:
    return "millicores" if name == "cpu" else "bytes" if is_bytes(name) else "count"
