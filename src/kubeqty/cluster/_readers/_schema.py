"""The fields that kubeqty reads from JSON, YAML and decoded objects. msgspec skips the rest.

A `Block` is read later, if at all. From JSON it is `msgspec.Raw`: bytes that can key a cache.
"""

from __future__ import annotations

from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct, field

from kubeqty.cluster._records import Condition

Block = TypeVar("Block")
Scalar = str | int | float | bool | None  # What people may leave unquoted where text is meant.

_ABSENT: Any = None


class Fields(Struct, rename="camel", gc=False):
    pass


class Metadata(Fields, Generic[Block]):
    name: str | None = None
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | int | None = None
    deletion_timestamp: Block = _ABSENT
    labels: Block = _ABSENT
    next_page: str | None = field(default=None, name="continue")


class Container(Fields, Generic[Block]):
    name: str | None = None
    resources: Block = _ABSENT
    restart_policy: str | None = None


class Spec(Fields, Generic[Block]):
    init_containers: list[Container[Block]] | None = None
    containers: list[Container[Block]] | None = None
    node_selector: Block = _ABSENT
    node_name: str | None = None
    affinity: Block = _ABSENT
    scheduler_name: str | None = None
    tolerations: Block = _ABSENT
    overhead: Block = _ABSENT
    scheduling_gates: list[Any] | None = None
    resources: Block = _ABSENT
    # Of a node:
    unschedulable: bool | None = None
    taints: Block = _ABSENT


class ContainerStatus(Fields, Generic[Block]):
    name: str | None = None
    allocated_resources: Block = _ABSENT
    resources: Block = _ABSENT


class Status(Fields, Generic[Block]):
    phase: str | None = None
    conditions: Block = _ABSENT
    init_container_statuses: list[ContainerStatus[Block]] | None = None
    container_statuses: list[ContainerStatus[Block]] | None = None
    # Of a node:
    allocatable: Block = _ABSENT
    node_info: Block = _ABSENT


class Object(Fields, Generic[Block]):
    """A pod, a node, a list or a watch event: which, only its fields can tell."""

    kind: str | None = None
    api_version: str | None = None
    metadata: Metadata[Block] | None = None
    spec: Spec[Block] | None = None
    status: Status[Block] | None = None
    items: list[Object[Block]] | None = None
    type: str | None = None
    object: Object[Block] | None = None
    # No real value passes. A dump of the client's to_dict() fails here, and is then respelled.
    snake_case: Literal["never"] = field(default="never", name="api_version")


class Faulty(Object[Any]):
    """An object that does not have these types, with as much of it as could be read."""

    plain: Any = None
    path: str = ""
    message: str = ""


class Taint(Fields):
    """Also a toleration, which adds the operator."""

    key: str | None = None
    operator: str | None = None
    value: Scalar = None
    effect: str | None = None


class Expression(Fields):
    key: str | None = None
    operator: str | None = None
    values: list[Scalar] | None = None


class Term(Fields):
    match_expressions: list[Expression] | None = None
    match_fields: list[Expression] | None = None


class NodeSelector(Fields):
    node_selector_terms: list[Term] | None = None


class NodeAffinity(Fields):
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None


class Affinity(Fields):
    node_affinity: NodeAffinity | None = None


CONDITIONS = list[Condition] | None
LABELS = dict[str, Scalar] | None
TAINTS = list[Taint] | None
AFFINITY = Affinity | None

NO_METADATA: Metadata[Any] = Metadata()
NO_SPEC: Spec[Any] = Spec()
NO_STATUS: Status[Any] = Status()
