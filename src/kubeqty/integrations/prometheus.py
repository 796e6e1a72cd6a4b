"""A cluster's state as Prometheus metrics, through prometheus-client."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from kubeqty._errors import quote
from kubeqty._extras import require_extra

require_extra("prometheus", "prometheus_client", "yaml")

from prometheus_client import registry
from prometheus_client.core import GaugeMetricFamily

from kubeqty.cluster import ClusterState, Watcher

__all__ = ["Collector"]

_UNITS = {"millicores": "core", "bytes": "byte", "count": "integer"}  # As kube-state-metrics has
_OF_NODES = {
    "allocatable": "What the node offers to pods.",
    "requested": "What the node's pods request.",
    "limits": "The sum of the limits of the node's pods.",
    "free": "Allocatable less requested.",
    "usage": "What the metrics API last measured on the node.",
}
_OF_NAMESPACES = {
    "requested": "What the namespace's bound pods request.",
    "limits": "The sum of the limits of the namespace's bound pods.",
}


class Collector(registry.Collector):
    """Gauges of a `Watcher` or a `ClusterState`, for `REGISTRY.register`. No pod has a series."""

    def __init__(self, watcher: Watcher | ClusterState) -> None:
        if not isinstance(watcher, Watcher | ClusterState):
            raise TypeError(f"expected a Watcher or a ClusterState, not {quote(watcher)}")
        self._source = watcher

    def describe(self) -> list[GaugeMetricFamily]:
        """Each family, with no sample, so that registering reads no state."""
        families = Collector(ClusterState()).collect()
        return [GaugeMetricFamily(each.name, each.documentation) for each in families]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The gauges of this moment, with cpu in cores and memory in bytes."""
        health = self._source.health if isinstance(self._source, Watcher) else None
        is_stale = health is not None and health.stale
        yield GaugeMetricFamily("kubeqty_stale", "1 if changes may have been missed.", is_stale)
        try:
            report = self._source.report()
        except RuntimeError:  # The watcher has not been entered.
            return
        for column, meaning in _OF_NODES.items():
            yield _amounts(report, "node", report["nodes"], column, meaning)
        for column, meaning in _OF_NAMESPACES.items():
            yield _amounts(report, "namespace", report["namespaces"], column, meaning)

        meaning = "1 if the node is ready, and not cordoned, uncertain or virtual."
        available = GaugeMetricFamily("kubeqty_node_available", meaning, labels=["node"])
        for name, node in report["nodes"].items():
            available.add_metric(
                [name],
                node["ready"]
                and node["schedulable"]
                and not (node["uncertain"] or node["virtual"]),
            )
        yield available
        meaning = "What pods with no node request. The resource `pods` counts them."
        yield _amounts(report, "status", _pending(report), "requested", meaning, "pending")
        meaning = "Objects that could not be read."
        yield GaugeMetricFamily("kubeqty_problems", meaning, len(report["problems"]))


def _pending(report: dict[str, Any]) -> dict[str, Any]:
    totals = {status: Counter(pods=0) for status in ("gated", "unschedulable", "waiting")}
    for group in report["pending"]:
        for name, amount in (group["requests"] | {"pods": 1}).items():
            totals[group["status"]][name] += group["count"] * amount
    return {status: {"requested": total} for status, total in totals.items()}


def _amounts(
    report: dict[str, Any],
    label: str,
    rows: dict[str, Any],
    column: str,
    meaning: str,
    subject: str = "",
) -> GaugeMetricFamily:
    name = f"kubeqty_{subject or label}_{column}"
    family = GaugeMetricFamily(name, meaning, labels=[label, "resource", "unit"])
    for key, row in rows.items():
        for resource, count in (row[column] or {}).items():
            unit = _UNITS[report["units"].get(resource, "count")]
            family.add_metric([key, resource, unit], count / 1000 if unit == "core" else count)
    return family
