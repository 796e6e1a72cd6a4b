"""From a store to plain JSON data, in an order that does not depend on the input's."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from kubeqty._values._resources import is_bytes
from kubeqty._values._scheduler_units import SchedulerUnits, let_yaml_dump
from kubeqty.cluster._rules._accounting import rounded_up
from kubeqty.cluster._rules._status import status_of
from kubeqty.cluster._schema._common import Amounts, Expression, NodeTerm
from kubeqty.cluster._schema._pods import Constraints
from kubeqty.cluster._schema._records import Footprint, Node, Pod, Problem
from kubeqty.cluster._store._samples import node_usage
from kubeqty.cluster._store._store import PENDING, Store

VERSION = 1
EXAMPLES = 3
AMOUNTS = ("allocatable", "requested", "limits", "free")


def build_report(store: Store) -> dict[str, Any]:
    let_yaml_dump()
    nodes = {name: _node_entry(store, store.nodes[name]) for name in sorted(store.nodes)}
    namespaces = {
        name: requested_and_limits(used) for name, used in sorted(store.namespaces.items())
    }
    pending = _pending_entries(store.pods_on(PENDING).pods())
    totals = _totals(store, nodes)
    resources = {"cpu", "memory", "pods"}.union(
        totals["free"],
        *[amounts for entry in namespaces.values() for amounts in entry.values()],
        *[entry["requests"] for entry in pending],
    )
    return {
        "version": VERSION,
        "kubernetes": store.release.name,
        "units": {name: _unit(name) for name in sorted(resources)},
        "totals": totals,
        "nodes": nodes,
        "missing_nodes": {
            name: {"requested": SchedulerUnits(store.pods_on(name).footprint.requests())}
            for name in sorted(store.pods_by_node.keys() - nodes.keys())
            if name != PENDING and store.pods_on(name).footprint.pods
        },
        "namespaces": namespaces,
        "pending": pending,
        "problems": [problem._asdict() for problem in sorted(_problems(store))],
        "warnings": _warnings(store),
    }


def amounts_of(offered: Amounts, footprint: Footprint) -> tuple[Amounts, Amounts, Amounts, Amounts]:
    """The AMOUNTS of a node, or of a sum. All but the first name every resource in play."""
    beyond = footprint.names_beyond(offered)
    # A copy is quicker to write over than an empty dict is to fill.
    free = (
        {name: offered.get(name, 0) for name in sorted([*offered, *beyond])}
        if beyond
        else offered.copy()
    )
    requested, limits = free.copy(), free.copy()
    for name, amount in free.items():
        requested[name] = asked = footprint.request(name)
        limits[name] = footprint.limit(name)
        if asked:
            free[name] = amount - asked
    limits.pop("pods", None)
    return offered.copy(), requested, limits, free


def requested_and_limits(total: Footprint) -> dict[str, SchedulerUnits]:
    return {"requested": SchedulerUnits(total.requests()), "limits": SchedulerUnits(total.limits())}


def taints_of(node: Node) -> list[dict[str, str]]:
    return [{"key": each.key, "value": each.value, "effect": each.effect} for each in node.taints]


def is_available(store: Store, node: Node) -> bool:
    return node.ready and node.schedulable and not (store.is_uncertain(node) or node.is_virtual)


def _node_entry(store: Store, node: Node) -> dict[str, Any]:
    taken = store.pods_on(node.key).footprint
    allocatable, requested, limits, free = amounts_of(node.allocatable, taken)
    used = node_usage(store, node.key) if store.filed else None
    return {
        "allocatable": SchedulerUnits(allocatable),
        "requested": SchedulerUnits(requested),
        "limits": SchedulerUnits(limits),
        "free": SchedulerUnits(free),
        "schedulable": node.schedulable,
        "ready": node.ready,
        "uncertain": store.is_uncertain(node),
        "virtual": node.is_virtual,
        "taints": taints_of(node),
        "usage": used and SchedulerUnits(rounded_up(used)),
    }


def _totals(store: Store, entries: dict[str, Any]) -> dict[str, Amounts]:
    taken = Footprint()
    allocatable: Amounts = {}
    available: Amounts = {}
    for node in store.nodes.values():
        taken.add(store.pods_on(node.key).footprint, 1)
        for name, amount in node.allocatable.items():
            allocatable[name] = allocatable.get(name, 0) + amount
        if is_available(store, node):
            free = entries[node.key]["free"]
            for name, amount in free.items():
                if amount > 0:
                    available[name] = available.get(name, 0) + amount
    columns = amounts_of({name: allocatable[name] for name in sorted(allocatable)}, taken)
    totals = dict(zip(AMOUNTS, columns, strict=True))
    totals["available"] = {name: available.get(name, 0) for name in totals["free"]}
    return {column: SchedulerUnits(amounts) for column, amounts in totals.items()}


def _problems(store: Store) -> list[Problem]:
    holders: list[Any] = [*store.bad_pods.values(), *store.nodes.values()]
    holders += [each for filed in store.filed.values() for each in filed.values()]
    return [*store.unfiled_problems, *[each.problem for each in holders if each.problem]]


def _warnings(store: Store) -> list[str]:
    warnings = [store.release.warning, *store.pages.warnings()]
    if store.nodes and not store.pods_by_node:
        warnings.append("the state has no pods, running or pending, so every node counts as empty")
    if store.pods_by_node and not store.nodes:
        warnings.append(
            "the state has pods but no nodes; `kubectl get nodes,pods -A -o json` gives both"
        )
    return [warning for warning in warnings + sorted(store.notices.values()) if warning]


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


def _unit(name: str) -> str:
    return "millicores" if name == "cpu" else "bytes" if is_bytes(name) else "count"


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
