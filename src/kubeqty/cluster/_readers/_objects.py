"""From one decoded pod or node to its record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from kubeqty._backend import use_compiled
from kubeqty._errors import quote
from kubeqty._scanner import plain_nanos
from kubeqty.cluster import _accounting
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._readers import _assemble, _schema
from kubeqty.cluster._readers._assemble import DEFAULT_NAMESPACE, RESIZE_PENDING
from kubeqty.cluster._readers._decoded import convert
from kubeqty.cluster._readers._schema import NO_METADATA, NO_SPEC, NO_STATUS, Faulty, Object
from kubeqty.cluster._records import (
    NOTHING,
    Amounts,
    Condition,
    Container,
    ContainerStatus,
    Expression,
    Node,
    Placement,
    Pod,
    PodResources,
    Problem,
    Taint,
    Term,
    Toleration,
    Usage,
)

CACHE_ENTRIES = 8192
CACHE_KEY_SIZE = 4096

# Numbers with a point stay text, since a float would lose digits.
PLAIN_JSON = msgspec.json.Decoder(float_hook=str)

_Raw = msgspec.Raw
_decode = PLAIN_JSON.decode
_encode = msgspec.json.Encoder().encode
# Every node has these blocks, and convert() works out its type anew on each call.
_USUAL_FORMS: dict[object, msgspec.json.Decoder[Any]] = {
    _schema.CONDITIONS: msgspec.json.Decoder(list[Condition]),
    _schema.LABELS: msgspec.json.Decoder(dict[str, str]),
}


class ObjectReader:
    """Pods of one workload write their resources alike, so each spelling is worked out once."""

    def __init__(self) -> None:
        self._usages: dict[bytes, Usage] = {}
        self._resizing: dict[bytes, None] = {}
        self._placements: dict[bytes, Placement] = {}

    def pod(self, item: Object[Any], from_json: bool) -> Pod:
        metadata = item.metadata or NO_METADATA
        spec = item.spec or NO_SPEC
        status = item.status or NO_STATUS
        namespace = metadata.namespace or DEFAULT_NAMESPACE
        name, uid, node = metadata.name or "", metadata.uid or "", spec.node_name or ""
        try:
            _check(item, name)
            if from_json:
                key = _resources_key(spec, status)
                used = self._usages.get(key) or self._new_usage(item, key)
            else:
                used = _accounting.usage(pod_resources(item))
            effect: Any = None
            if not _accounting.is_finished(status.phase):
                if node:
                    effect = used
                elif not _plain(metadata.deletion_timestamp):
                    where = self._placement(spec, from_json)
                    gated = bool(spec.scheduling_gates)
                    effect = _accounting.demand(used, where, gated, _conditions(status))
        except BadField as bad:
            return _assemble.bad_pod(namespace, name, uid, node, bad)
        return Pod(f"{namespace}/{name}", uid, namespace, node, effect)

    def node(self, item: Object[Any]) -> Node | Problem:
        metadata = item.metadata or NO_METADATA
        spec = item.spec or NO_SPEC
        status = item.status or NO_STATUS
        name, uid = metadata.name or "", metadata.uid or ""
        try:
            _check(item, name)
            allocatable = _amounts(_plain(status.allocatable), "status.allocatable")
            labels = _labels(metadata.labels, "metadata.labels")
            conditions = _conditions(status)
            taints = [
                Taint(each.key or "", _text(each.value), each.effect or "")
                for each in _typed(spec.taints, _schema.TAINTS, "spec.taints") or ()
            ]
        except BadField as bad:
            return _assemble.bad_node(name, uid, bad)
        cordoned = bool(spec.unschedulable)
        return _assemble.node(name, uid, allocatable, labels, taints, cordoned, conditions)

    def _new_usage(self, item: Object[Any], key: bytes) -> Usage:
        """Conditions are slow to decode, so only a pod that is resizing has one in its key."""
        if key in self._resizing:
            known = self._usages.get(
                key + _resize_pending_reason(item.status or NO_STATUS).encode() + b"."
            )
            if known:
                return known
        resources = pod_resources(item)
        if _accounting.is_resizing(resources):
            _remember(self._resizing, key, None)
            key += resources.resize_pending_reason.encode() + b"."
        used: Usage = _remember(self._usages, key, _accounting.usage(resources))
        return used

    def _placement(self, spec: _schema.Spec[Any], from_json: bool) -> Placement:
        blocks = spec.node_selector, spec.affinity, spec.tolerations, spec.scheduler_name
        key = _encode(blocks) if from_json else None
        known = self._placements.get(key) if key else None
        return known or _remember(self._placements, key, pod_placement(spec))


def _check(item: Object[Any], name: str) -> None:
    if type(item) is Faulty:
        raise BadField(item.path, item.message)
    if not name:
        raise _assemble.no_name()


def _remember(cache: dict[bytes, Any], key: bytes | None, value: Any) -> Any:
    if key and len(key) <= CACHE_KEY_SIZE:
        if len(cache) >= CACHE_ENTRIES:
            cache.clear()
        cache[key] = value
    return value


def _resources_key(spec: _schema.Spec[Any], status: _schema.Status[Any]) -> bytes:
    """All that pod_resources() reads, but for the conditions."""
    return _encode(
        (
            spec.containers,
            spec.init_containers,
            spec.resources,
            spec.overhead,
            status.container_statuses,
            status.init_container_statuses,
        )
    )


def pod_resources(item: Object[Any]) -> PodResources:
    spec = item.spec or NO_SPEC
    status = item.status or NO_STATUS
    seen: list[tuple[Any, Amounts]] = []
    containers = _containers(spec.containers, "spec.containers", seen)
    init_containers = _containers(spec.init_containers, "spec.initContainers", seen)
    statuses: dict[str, ContainerStatus] = {}
    _add_statuses(statuses, status.container_statuses, "status.containerStatuses", seen)
    _add_statuses(statuses, status.init_container_statuses, "status.initContainerStatuses", seen)
    try:
        pod_level = _requirements(spec.resources, seen) or NOTHING
    except BadField as bad:
        raise bad.within("spec") from None
    overhead = _amounts(_plain(spec.overhead), "spec.overhead")
    pod = PodResources(containers, init_containers, statuses, pod_level, overhead, "")
    if _accounting.is_resizing(pod):
        return msgspec.structs.replace(pod, resize_pending_reason=_resize_pending_reason(status))
    return pod


def _conditions(status: _schema.Status[Any]) -> list[Condition]:
    return _typed(status.conditions, _schema.CONDITIONS, "status.conditions") or []


def _resize_pending_reason(status: _schema.Status[Any]) -> str:
    for condition in _conditions(status):
        if condition.type == RESIZE_PENDING:
            return condition.reason or ""
    return ""


def _containers(
    written: list[_schema.Container[Any]] | None, path: str, seen: list[tuple[Any, Amounts]]
) -> list[Container]:
    containers: list[Container] = []
    try:
        for each in written or ():
            resources = _requirements(each.resources, seen) or NOTHING
            containers.append(Container(each.name or "", each.restart_policy or "", resources))
    except BadField as bad:
        raise bad.within(f"{path}[{len(containers)}]") from None
    return containers


def _add_statuses(
    statuses: dict[str, ContainerStatus],
    written: list[_schema.ContainerStatus[Any]] | None,
    path: str,
    seen: list[tuple[Any, Amounts]],
) -> None:
    for index, each in enumerate(written or ()):
        try:
            resources = _requirements(each.resources, seen)
            if resources is not None:
                allocated = _amounts(_plain(each.allocated_resources), "allocatedResources")
                statuses[each.name or ""] = ContainerStatus(resources, allocated)
        except BadField as bad:
            raise bad.within(f"{path}[{index}]") from None


def _requirements(block: Any, seen: list[tuple[Any, Amounts]]) -> Amounts | None:
    if type(block) is _Raw:
        for earlier, amounts in seen:  # A status mostly repeats its container's spec.
            if block == earlier:
                return amounts
    written = _plain(block)
    if written is None:
        return None
    _expect_mapping(written, "resources")
    amounts = Amounts(
        _amounts(written.get("requests"), "resources.requests"),
        _amounts(written.get("limits"), "resources.limits"),
    )
    if len(seen) < 8:
        seen.append((block, amounts))
    return amounts


def _amounts(written: Any, path: str) -> dict[str, int]:
    amounts: dict[str, int] = {}
    if written is None:
        return amounts
    _expect_mapping(written, path)
    try:
        for name, value in written.items():
            if not isinstance(name, str):
                raise BadField("", f"a resource name is text, not {quote(name)}")
            if value is not None:
                nanos = plain_nanos(value)
                amounts[name] = _assemble.unusual_amount(name, value) if nanos is None else nanos
    except BadField as bad:
        raise bad.within(path) from None
    return amounts


def _expect_mapping(value: object, path: str) -> None:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise BadField(path, f"expected `object`, got {quote(value)}")


def pod_placement(spec: _schema.Spec[Any]) -> Placement:
    tolerations = [
        Toleration(each.key or "", each.operator or "", _text(each.value), each.effect or "")
        for each in _typed(spec.tolerations, _schema.TAINTS, "spec.tolerations") or ()
    ]
    selector = _labels(spec.node_selector, "spec.nodeSelector")
    return _assemble.placement(selector, _terms(spec), tolerations, spec.scheduler_name or "")


def _terms(spec: _schema.Spec[Any]) -> list[Term] | None:
    affinity = _typed(spec.affinity, _schema.AFFINITY, "spec.affinity")
    if affinity is None or affinity.node_affinity is None:
        return None
    required = affinity.node_affinity.required_during_scheduling_ignored_during_execution
    if required is None:
        return None
    return [
        Term(_expressions(term.match_expressions), _expressions(term.match_fields))
        for term in required.node_selector_terms or ()
    ]


def _expressions(written: list[_schema.Expression] | None) -> tuple[Expression, ...]:
    return tuple(
        Expression(each.key or "", each.operator or "", tuple(map(_text, each.values or ())))
        for each in written or ()
    )


def _labels(block: Any, path: str) -> dict[str, str]:
    labels = _typed(block, _schema.LABELS, path) or {}
    return {key: _text(value) for key, value in labels.items()}


def _text(value: object) -> str:
    if type(value) is str:
        return value
    return "" if value is None else str(value).lower() if type(value) is bool else str(value)


def _typed(block: Any, expected: Any, path: str) -> Any:
    if block is None:
        return None
    if type(block) is _Raw and (decoder := _USUAL_FORMS.get(expected)):
        try:
            return decoder.decode(block)
        except msgspec.DecodeError:
            pass
    return convert(_plain(block), expected, path)


def _plain(block: Any) -> Any:
    if type(block) is not _Raw:
        return block
    try:
        return _decode(block)
    except msgspec.DecodeError as error:  # Skipping a number does not check its size.
        raise BadField("", str(error)) from None


use_compiled(__name__)
