"""From a ledger to plain JSON data, in an order that does not depend on the input's."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from msgspec.structs import asdict

from kubeqty._backend import use_compiled
from kubeqty._resources import is_bytes
from kubeqty.cluster._ledger import Ledger
from kubeqty.cluster._records import Demand, Expression, Node, Term

VERSION = 1
COLUMNS = ("allocatable", "requested", "limits", "free")


def build_report(ledger: Ledger) -> dict[str, Any]:
    nodes = {name: node_entry(ledger, node) for name, node in sorted(ledger.nodes.items())}
    by_namespace = ledger.by_namespace
    namespaces = {
        name: {
            "requested": _sorted(by_namespace.requests(name)),
            "limits": _sorted(by_namespace.limits(name)),
        }
        for name in sorted(by_namespace.names())
    }
    pending = [
        _pending_entry(*group) for group in sorted(ledger.pending.items(), key=_largest_first)
    ]
    problems = [
        *ledger.pod_problems,
        *ledger.unfiled_problems,
        *(node.problem for node in ledger.nodes.values() if node.problem),
    ]
    totals = add_up(nodes.values())
    resources = {"cpu", "memory", "pods"}.union(
        totals["free"],
        *(amounts for entry in namespaces.values() for amounts in entry.values()),
        *(entry["requests"] for entry in pending),
    )
    return {
        "version": VERSION,
        "units": {name: _unit(name) for name in sorted(resources)},
        "totals": totals,
        "nodes": nodes,
        "missing_nodes": {
            name: {"requested": _sorted(ledger.by_node.requests(name))}
            for name in sorted(ledger.by_node.names() - nodes.keys())
        },
        "namespaces": namespaces,
        "pending": pending,
        "problems": [asdict(problem) for problem in sorted(problems)],
    }


def node_entry(ledger: Ledger, node: Node) -> dict[str, Any]:
    """Whatever the node offers or its pods ask for has a `requested` and a `free`, zero or not."""
    offered: dict[str, int] = node.allocatable
    used: dict[str, int] = ledger.by_node.requests(node.key)
    limited: dict[str, int] = ledger.by_node.limits(node.key)
    allocatable, requested, limits, free = {}, {}, {}, {}
    for name in sorted({*offered, *used, *limited}):
        if name in offered:
            allocatable[name] = offered[name]
        requested[name] = used.get(name, 0)
        free[name] = offered.get(name, 0) - requested[name]
        if name != "pods":
            limits[name] = limited.get(name, 0)
    return {
        "allocatable": allocatable,
        "requested": requested,
        "limits": limits,
        "free": free,
        "schedulable": node.schedulable,
        "ready": node.ready,
        "uncertain": ledger.is_uncertain(node),
    }


def add_up(entries: Collection[dict[str, Any]]) -> dict[str, dict[str, int]]:
    return {column: _sum([entry[column] for entry in entries]) for column in COLUMNS}


def _sum(parts: list[dict[str, int]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total.get(name, 0) + amount
    return _sorted(total)


def _largest_first(group: tuple[Demand, int]) -> tuple[object, ...]:
    demand, count = group
    # The flag keeps an affinity from being compared with None.
    return -count, demand.status, demand.requests, demand.placement.node_affinity is None, demand


def _pending_entry(demand: Demand, count: int) -> dict[str, Any]:
    placement = demand.placement
    terms = placement.node_affinity
    return {
        "status": demand.status,
        "count": count,
        "requests": dict(demand.requests),
        "node_selector": dict(placement.node_selector),
        "node_affinity": None if terms is None else [_term_entry(term) for term in terms],
        "tolerations": [_without_empty(asdict(each)) for each in placement.tolerations],
        "scheduler": placement.scheduler,
    }


def _term_entry(term: Term) -> dict[str, Any]:
    def entries(expressions: tuple[Expression, ...]) -> list[dict[str, Any]]:
        return [_without_empty(asdict(each) | {"values": [*each.values]}) for each in expressions]

    return _without_empty(
        {"matchExpressions": entries(term.expressions), "matchFields": entries(term.fields)}
    )


def _unit(name: str) -> str:
    return "millicores" if name == "cpu" else "bytes" if is_bytes(name) else "count"


def _sorted(amounts: dict[str, int]) -> dict[str, int]:
    return {name: amounts[name] for name in sorted(amounts)}


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}


use_compiled(__name__)
