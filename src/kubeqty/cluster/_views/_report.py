"""From a store to plain JSON data, in an order that does not depend on the input's."""

from __future__ import annotations

import gc
from collections.abc import Collection
from typing import Any

from kubeqty._values._resources import is_bytes
from kubeqty._values._scheduler_units import SchedulerUnits, let_yaml_dump
from kubeqty.cluster._rules._status import status_of
from kubeqty.cluster._schema._common import Expression, NodeTerm
from kubeqty.cluster._schema._pods import Constraints
from kubeqty.cluster._schema._records import Footprint, Pod, Problem
from kubeqty.cluster._store._store import FORBIDDEN, PENDING, Store
from kubeqty.cluster._views._node_rows import rows_of

VERSION = 1
EXAMPLES = 3


def build_report(store: Store) -> dict[str, Any]:
    report, rows = report_without_nodes(store), rows_of(store)
    # Left on, the collector would walk these many new dicts again and again, and free none.
    collects = gc.isenabled()
    gc.disable()
    try:
        report["nodes"] = rows.entries()
    finally:
        if collects:
            gc.enable()
    return report


def report_without_nodes(store: Store) -> dict[str, Any]:
    let_yaml_dump()
    totals = rows_of(store).totals()
    namespaces = {
        name: requested_and_limits(used) for name, used in sorted(store.namespaces.items())
    }
    pending = _pending_entries(store.pods_on(PENDING).pods())
    resources = {"cpu", "memory", "pods"}.union(
        totals["free"],
        *[amounts for entry in namespaces.values() for amounts in entry.values()],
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
            for name in sorted([name for name in store.pods_by_node if name not in store.nodes])
            if name != PENDING and store.pods_on(name).footprint.pods
        },
        "namespaces": namespaces,
        "pending": pending,
        "problems": [problem._asdict() for problem in sorted(_problems(store))],
        "warnings": warnings_of(store),
    }


def requested_and_limits(total: Footprint) -> dict[str, SchedulerUnits]:
    return {"requested": SchedulerUnits(total.requests()), "limits": SchedulerUnits(total.limits())}


def _problems(store: Store) -> list[Problem]:
    holders: list[Any] = [*store.bad_pods.values(), *store.nodes.values()]
    holders += [each for filed in store.filed.values() for each in filed.values()]
    return [*store.unfiled_problems, *[each.problem for each in holders if each.problem]]


def warnings_of(store: Store) -> list[str]:
    warnings = [store.release.warning, *store.pages.warnings()]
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


def _pending_entries(pods: Collection[Pod]) -> list[dict[str, Any]]:
    wishes: dict[object, int] = {}  # Each section of constraints is looked into once,
    by_shape: dict[object, list[str]] = {}  # and each pair of sections.
    distinct: dict[tuple[Any, ...], int] = {}
    groups: dict[tuple[Any, ...], list[str]] = {}
    for pod in pods:
        if pod.problem is not None or pod.status.terminating:
            continue
        shape = pod.resources, pod.constraints
        if shape not in by_shape:
            if pod.constraints not in wishes:
                wished = _wishes(pod.constraints.value())
                wishes[pod.constraints] = distinct.setdefault(wished, len(distinct))
            requests = pod.footprint.stated_requests()
            key = status_of(pod), tuple(requests.items()), wishes[pod.constraints]
            by_shape[shape] = groups.setdefault(key, [])
        by_shape[shape].append(pod.key)
    wished_by = list(distinct)
    ordered = [
        (-len(keys), status, requests, wished_by[number], keys)
        for (status, requests, number), keys in groups.items()
    ]
    return [_pending_entry(*group[1:]) for group in sorted(ordered)]


def _wishes(constraints: Constraints) -> tuple[Any, ...]:
    """In one form, so that pods that are alike compare equal."""
    affinity = constraints.node_affinity
    explicit = {
        each if each.operator else each._replace(operator="Equal")
        for each in constraints.tolerations
    }
    return (
        affinity is None,
        constraints.node_selector,
        () if affinity is None else affinity.terms,
        tuple([tuple(_without_empty(each._asdict()).items()) for each in sorted(explicit)]),
        constraints.scheduler or "default-scheduler",
    )


def _pending_entry(status: str, requests: Any, wishes: Any, keys: list[str]) -> dict[str, Any]:
    lacks_affinity, selector, terms, tolerations, scheduler = wishes
    return {
        "status": status,
        "count": len(keys),
        "requests": SchedulerUnits(requests),
        "node_selector": dict(selector),
        "node_affinity": None if lacks_affinity else [_term_entry(term) for term in terms],
        "tolerations": [dict(each) for each in tolerations],
        "scheduler": scheduler,
        "examples": sorted(keys)[:EXAMPLES],
    }


def _term_entry(term: NodeTerm) -> dict[str, Any]:
    return _without_empty(
        {"matchExpressions": _entries(term.expressions), "matchFields": _entries(term.fields)}
    )


def _entries(expressions: tuple[Expression, ...]) -> list[dict[str, Any]]:
    return [_without_empty(each._asdict() | {"values": [*each.values]}) for each in expressions]


def unit_of(name: str) -> str:
    return "millicores" if name == "cpu" else "bytes" if is_bytes(name) else "count"


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
