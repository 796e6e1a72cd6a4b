"""Pods and nodes as Arrow tables. A mapping becomes a column for each key, such as `free.cpu`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from itertools import accumulate
from typing import Any

from kubeqty._errors import in_field
from kubeqty._extras import require_extra
from kubeqty._parsing._messages import overflow_error
from kubeqty._parsing._units import INT64_MAX
from kubeqty.cluster._rules._accounting import rounded_up
from kubeqty.cluster._rules._status import is_ready, status_of, workload_of
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._records import Node, Pod
from kubeqty.cluster._store._samples import node_usage, pod_usage
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._device_counts import devices_on, taken_on
from kubeqty.cluster._views._node_rows import AMOUNTS, amounts_of
from kubeqty.cluster._views._pod_state import containers_of

_ALWAYS = ("cpu", "memory")


def of_pods(pods: list[Pod], store: Store) -> Any:
    workloads = {labels: workload_of(labels.value()) for labels in {pod.labels for pod in pods}}
    shapes = {pod.resources: pod for pod in pods}
    footprints = {pod.footprint for pod in pods}
    amounts = {each: (each.stated_requests(), each.limits()) for each in footprints}
    ready = {shape: is_ready(pod) for shape, pod in shapes.items()}
    owns, table = [pod.own() for pod in pods], _Table()
    table.add("namespace", "string", [pod.namespace for pod in pods])
    table.add("name", "string", [pod.name for pod in pods])
    table.add("uid", "string", [own.uid for own in owns])
    table.add("node", "string", [pod.node or None for pod in pods])
    table.add("status", "string", list(map(status_of, pods)))
    table.add("workload", "string", [workloads[pod.labels] for pod in pods])
    table.add("priority", "int64", [pod.priority for pod in pods])
    table.add_amounts("requests", [amounts[pod.footprint][0] for pod in pods])
    table.add_amounts("limits", [amounts[pod.footprint][1] for pod in pods])
    table.add_amounts("usage", [rounded_up(pod_usage(store, pod.key) or {}) for pod in pods])
    table.add("phase", "string", [pod.status.phase for pod in pods])
    table.add("ready", "bool_", [ready[pod.resources] for pod in pods])
    table.add_times("created", [own.created for own in owns])
    table.add("ip", "string", [own.ip or None for own in owns])
    table.add_texts("annotations", [own.annotations for own in owns], store.reading.annotations)
    by_shape = {shape: _containers(pod) for shape, pod in shapes.items()}
    containers, inner = [each for pod in pods for each in by_shape[pod.resources]], _Table()
    inner.add("name", "string", [each[0] for each in containers])
    inner.add("state", "string", [each[1] for each in containers])
    inner.add_amounts("requests", [each[2] for each in containers])
    inner.add_amounts("limits", [each[3] for each in containers])
    table.add_lists("containers", inner, [len(by_shape[pod.resources]) for pod in pods])
    return table.finished()


def of_nodes(nodes: list[Node], store: Store) -> Any:
    owns, table = [node.own.value() for node in nodes], _Table()
    table.add("name", "string", [node.key for node in nodes])
    table.add("schedulable", "bool_", [node.schedulable for node in nodes])
    table.add("ready", "bool_", [node.ready for node in nodes])
    table.add("uncertain", "bool_", [store.is_uncertain(node) for node in nodes])
    table.add("virtual", "bool_", [node.is_virtual for node in nodes])
    table.add_amounts("capacity", [rounded_up(node.capacity) for node in nodes])
    rows = [amounts_of(node.allocatable, taken_on(store, node)) for node in nodes]
    table.add_amounts("allocatable", [node.allocatable for node in nodes])
    for index, prefix in enumerate(AMOUNTS[1:]):
        table.add_amounts(prefix, [row[index] for row in rows])
    table.add_amounts("usage", [rounded_up(node_usage(store, node.key) or {}) for node in nodes])
    table.add_times("created", [own.created for own in owns])
    table.add("provider_id", "string", [own.provider_id or None for own in owns])
    table.add_texts("addresses", [own.first_addresses() for own in owns])
    table.add_texts("conditions", [node.conditions for node in nodes])
    table.add_texts("annotations", [own.annotations for own in owns], store.reading.annotations)
    devices, inner = [devices_on(store, node) for node in nodes], _Table()
    kinds = {"driver": "string", "product": "string", "total": "int64", "free": "int64"}
    for key, kind in kinds.items():
        inner.add(key, kind, [dict(each)[key] for counts in devices for each in counts])
    table.add_lists("devices", inner, list(map(len, devices)))
    return table.finished()


def _containers(pod: Pod) -> list[tuple[str, str, Amounts, Amounts]]:
    return [
        (
            each.name,
            each.state,
            each.requests.to_scheduler_units(),
            each.limits.to_scheduler_units(),
        )
        for each in containers_of(pod)
    ]


class _Table:
    def __init__(self) -> None:
        require_extra("arrow", "nanoarrow")
        self._arrow = import_module("nanoarrow")
        self._columns: dict[str, Any] = {}

    def add(self, name: str, kind: str, values: list[Any]) -> None:
        self._columns[name] = self._arrow.c_array(values, getattr(self._arrow, kind)())

    def add_amounts(self, prefix: str, rows: Sequence[Amounts]) -> None:
        absent = None if prefix == "usage" else 0  # What was not sampled is unknown, not zero.
        for name in sorted({*_ALWAYS}.union(*rows)):
            values = [row.get(name, absent) for row in rows]
            largest = max(filter(None, values), key=abs, default=0)
            if abs(largest) > INT64_MAX:
                raise in_field(f"{prefix}.{name}", largest, overflow_error(largest, "units"))
            self.add(f"{prefix}.{name}", "int64", values)

    def add_texts(
        self, prefix: str, rows: Sequence[Mapping[str, str]], always: Iterable[str] = ()
    ) -> None:
        for key in sorted({*always}.union(*rows)):
            self.add(f"{prefix}.{key}", "string", [row.get(key) for row in rows])

    def add_times(self, name: str, seconds: list[int | None]) -> None:
        arrow = self._arrow
        valid = arrow.c_buffer([each is not None for each in seconds], arrow.bool_())
        values = arrow.c_buffer([each or 0 for each in seconds], arrow.int64())
        schema = arrow.timestamp("s", "UTC")
        self._columns[name] = arrow.c_array_from_buffers(schema, len(seconds), [valid, values])

    def add_lists(self, name: str, items: _Table, sizes: list[int]) -> None:
        arrow, child = self._arrow, items._struct()
        offsets = arrow.c_buffer([0, *accumulate(sizes)], arrow.int32())
        self._columns[name] = arrow.c_array_from_buffers(
            arrow.list_(child.schema), len(sizes), [None, offsets], children=[child]
        )

    def finished(self) -> Any:
        return self._arrow.Array(self._struct())

    def _struct(self) -> Any:
        arrow, children = self._arrow, list(self._columns.values())
        fields = {name: child.schema for name, child in self._columns.items()}
        schema = arrow.struct(fields, nullable=False)
        return arrow.c_array_from_buffers(schema, len(children[0]), [None], children=children)
