"""From a ledger to plain JSON data, in an order that does not depend on the input's."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict

from kubeqty._resources import is_bytes
from kubeqty.cluster._ledger import Ledger
from kubeqty.cluster._records import NOTHING, Amounts, Demand, Expression, Node, Term

VERSION = 1
COLUMNS = ("allocatable", "requested", "limits", "free")


def build_report(ledger: Ledger) -> dict[str, Any]:
    nodes = {name: node_entry(ledger, node) for name, node in sorted(ledger.nodes.items())}
    namespaces = {
        name: {"requested": _sorted(used.requests), "limits": _sorted(used.limits)}
        for name, used in sorted(ledger.by_namespace.items())
    }
    pending = [_pending_entry(demand, count) for demand, count in ledger.pending.items()]
    pending.sort(key=lambda entry: (-entry["count"], json.dumps(entry)))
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
            name: {"requested": _sorted(ledger.by_node[name].requests)}
            for name in sorted(ledger.by_node.keys() - nodes.keys())
        },
        "namespaces": namespaces,
        "pending": pending,
        "problems": [asdict(problem) for problem in sorted(problems)],
    }


def node_entry(ledger: Ledger, node: Node) -> dict[str, Any]:
    """Whatever the node offers or its pods ask for has a `requested` and a `free`, zero or not."""
    offered = node.allocatable
    used: Amounts = ledger.by_node.get(node.key, NOTHING)
    requested = _sorted(dict.fromkeys(offered, 0) | used.requests)
    limits = dict.fromkeys(requested, 0)
    limits.pop("pods", None)
    return {
        "allocatable": _sorted(offered),
        "requested": requested,
        "limits": _sorted(limits | used.limits),
        "free": {name: offered.get(name, 0) - amount for name, amount in requested.items()},
        "schedulable": node.schedulable,
        "ready": node.ready,
        "uncertain": ledger.is_uncertain(node),
    }


def add_up(entries: Iterable[dict[str, Any]]) -> dict[str, dict[str, int]]:
    totals: dict[str, dict[str, int]] = {column: {} for column in COLUMNS}
    for entry in entries:
        for column, total in totals.items():
            for name, amount in entry[column].items():
                total[name] = total.get(name, 0) + amount
    return {column: _sorted(total) for column, total in totals.items()}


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
