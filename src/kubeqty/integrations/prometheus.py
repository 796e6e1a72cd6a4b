"""A cluster's state as Prometheus metrics, through prometheus-client."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from kubeqty._errors import quote
from kubeqty._extras import require_extra
from kubeqty.cluster._views._node_rows import NODE_ROWS

require_extra("prometheus", "prometheus_client", "yaml")

from prometheus_client import registry
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.utils import floatToGoString

from kubeqty.cluster import ClusterState, Watcher
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._node_rows import NodeRow
from kubeqty.cluster._views._report import report_without_nodes, unit_of

__all__ = ["Collector"]

Sample = tuple[tuple[str, ...], float]  # The values of its labels, and its own

_UNITS = {"millicores": "core", "bytes": "byte", "count": "integer"}  # As kube-state-metrics has
_AMOUNT = ("resource", "unit")
_OF_A_NODE = ("driver", "node", "product")
# Each family's labels, in the sorted order in which they are written, and its meaning.
_OF_NODES = {
    "node_allocatable": (("node", *_AMOUNT), "What the node offers to pods."),
    "node_requested": (("node", *_AMOUNT), "What the node's pods request."),
    "node_limits": (("node", *_AMOUNT), "The sum of the limits of the node's pods."),
    "node_free": (("node", *_AMOUNT), "Allocatable less requested."),
    "node_usage": (("node", *_AMOUNT), "What the metrics API last measured on the node."),
    "node_available": (
        ("node",),
        "1 if the node is ready, and not cordoned, uncertain or virtual.",
    ),
    "node_devices": (_OF_A_NODE, "The node's devices of Dynamic Resource Allocation."),
    "node_devices_free": (_OF_A_NODE, "Those of them that no claim has."),
}
_OTHERS = {
    "stale": ((), "1 if changes may have been missed."),
    "namespace_requested": (("namespace", *_AMOUNT), "What the namespace's bound pods request."),
    "namespace_limits": (
        ("namespace", *_AMOUNT),
        "The sum of the limits of the namespace's bound pods.",
    ),
    "pending_requested": (
        ("resource", "status", "unit"),
        "What pods with no node request. The resource `pods` counts them.",
    ),
    "devices": (("driver", "product"), "All devices, with those of pools that span nodes."),
    "devices_free": (("driver", "product"), "Those of them that no claim has."),
    "problems": ((), "Objects that could not be read."),
}
_FAMILIES: dict[str, tuple[tuple[str, ...], str]] = {**_OTHERS, **_OF_NODES}


class Collector(registry.Collector):
    """Gauges of a `Watcher` or a `ClusterState`, for `REGISTRY.register`. No pod has a series."""

    def __init__(self, watcher: Watcher | ClusterState) -> None:
        if not isinstance(watcher, Watcher | ClusterState):
            raise TypeError(f"expected a Watcher or a ClusterState, not {quote(watcher)}")
        self._source = watcher
        self._lines: dict[NodeRow, list[bytes]] = {}  # Of each node, for each of its families

    def describe(self) -> list[GaugeMetricFamily]:
        """Each family, with no sample, so that registering reads no state."""
        return [_family(name, []) for name in _FAMILIES]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The gauges of this moment, with cpu in cores and memory in bytes."""
        others, rows = self._now()
        yield from (_family(name, samples) for name, samples in others.items())
        by_node = [_samples_of_node(name, row) for name, row in (rows or {}).items()]
        for index, name in enumerate(() if rows is None else _OF_NODES):
            yield _family(name, [sample for each in by_node for sample in each[index]])

    def text(self) -> bytes:
        """What prometheus-client's `generate_latest` writes for these gauges, many times faster.

        It keeps the text of each node until that node changes.
        """
        (others, rows), known = self._now(), self._lines
        self._lines = lines = {
            row: known.get(row) or list(map(_lines, _OF_NODES, _samples_of_node(name, row)))
            for name, row in (rows or {}).items()
        }
        parts = [_heading(name) + _lines(name, samples) for name, samples in others.items()]
        for index, name in enumerate(() if rows is None else _OF_NODES):
            parts += [_heading(name), *[each[index] for each in lines.values()]]
        return b"".join(parts)

    def _now(self) -> tuple[dict[str, list[Sample]], dict[str, NodeRow] | None]:
        """The samples of no node, and the nodes. A watcher has none until it is entered."""
        source = self._source
        is_stale = isinstance(source, Watcher) and source.health.stale
        stale: dict[str, list[Sample]] = {"stale": [((), is_stale)]}
        state = source._state if isinstance(source, Watcher) else source
        if state is None:
            return stale, None
        store = state._store.frozen()
        return stale | _other_samples(store), NODE_ROWS.of(store).by_name


def _samples_of_node(name: str, row: NodeRow) -> list[list[Sample]]:
    """For each of _OF_NODES."""
    columns = row.allocatable, row.requested, row.limits, row.free, row.usage or {}
    devices: list[list[Sample]] = [
        [((each["driver"], name, each["product"]), each[key]) for each in row.devices]
        for key in ("total", "free")
    ]
    return [*[_amounts(name, each) for each in columns], [((name,), row.is_available)], *devices]


def _other_samples(store: Store) -> dict[str, list[Sample]]:
    report: dict[str, Any] = dict(report_without_nodes(store))
    found = {
        f"namespace_{column}": [
            sample
            for name, entry in report["namespaces"].items()
            for sample in _amounts(name, entry[column])
        ]
        for column in ("requested", "limits")
    }
    pending = [
        ((resource, status, unit), value)
        for status, total in _pending(report).items()
        for (_, resource, unit), value in _amounts(status, total)
    ]
    for name, key in ("devices", "total"), ("devices_free", "free"):
        found[name] = [((e["driver"], e["product"]), e[key]) for e in report["totals"]["devices"]]
    return found | {"pending_requested": [*pending], "problems": [((), len(report["problems"]))]}


def _pending(report: dict[str, Any]) -> dict[str, Counter[str]]:
    totals = {status: Counter(pods=0) for status in ("gated", "unschedulable", "waiting")}
    for group in report["pending"]:
        for name, amount in (group["requests"] | {"pods": 1}).items():
            totals[group["status"]][name] += group["count"] * amount
    return totals


def _amounts(key: str, amounts: Mapping[str, int]) -> list[Sample]:
    return [
        ((key, name, _UNITS[unit_of(name)]), count / 1000 if name == "cpu" else count)
        for name, count in amounts.items()
    ]


def _family(name: str, samples: list[Sample]) -> GaugeMetricFamily:
    labels, meaning = _FAMILIES[name]
    family = GaugeMetricFamily(f"kubeqty_{name}", meaning, labels=labels)
    for values, value in samples:
        family.add_metric(values, value)
    return family


def _heading(name: str) -> bytes:
    return f"# HELP kubeqty_{name} {_FAMILIES[name][1]}\n# TYPE kubeqty_{name} gauge\n".encode()


def _lines(name: str, samples: list[Sample]) -> bytes:
    pairs = ",".join([f'{label}="%s"' for label in _FAMILIES[name][0]])
    form = f"kubeqty_{name}{pairs and f'{{{pairs}}}'} %s\n"
    number: Any = floatToGoString
    lines = [form % (*map(_escaped, values), number(value)) for values, value in samples]
    return "".join(lines).encode()


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
