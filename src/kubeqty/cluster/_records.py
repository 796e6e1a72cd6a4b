"""What every reader yields, whatever the encoding. No record is changed once it is made."""

from __future__ import annotations

from typing import dataclass_transform

from msgspec import Struct


@dataclass_transform(frozen_default=True, order_default=True)  # Tells mypy what is inherited.
class Record(Struct, frozen=True, order=True, gc=False):
    pass


class Amounts(Record):
    """In nano-units within a PodResources, and in scheduler units once a pod is counted."""

    requests: dict[str, int]
    limits: dict[str, int]


class Usage(Record):
    """A pod's Amounts in the form that _totals.py adds up."""

    packed: int
    others: Amounts | None


class Container(Record):
    name: str
    restart_policy: str
    resources: Amounts


class ContainerStatus(Record):
    resources: Amounts
    allocated: dict[str, int]


class PodResources(Record):
    """All that the accounting rules read of a pod."""

    containers: list[Container]
    init_containers: list[Container]
    statuses: dict[str, ContainerStatus]  # By container name; only those that have `resources`.
    pod_level: Amounts
    overhead: dict[str, int]
    resize_pending_reason: str


class Condition(Record):
    type: str | None = None
    status: str | bool | None = None
    reason: str | None = None


class Taint(Record):
    key: str
    value: str
    effect: str


class Toleration(Record):
    key: str
    operator: str
    value: str
    effect: str


class Expression(Record):
    key: str
    operator: str
    values: tuple[str, ...]


class Term(Record):
    expressions: tuple[Expression, ...]
    fields: tuple[Expression, ...]


class Placement(Record):
    """Where a pod may go."""

    node_selector: tuple[tuple[str, str], ...]
    node_affinity: tuple[Term, ...] | None
    tolerations: tuple[Toleration, ...]
    scheduler: str


class Demand(Record):
    """What pending pods share when they are alike."""

    status: str
    requests: tuple[tuple[str, int], ...]
    placement: Placement


class Problem(Record):
    object: str
    field: str
    message: str


class Pod(Record):
    key: str  # namespace/name
    uid: str
    namespace: str
    node: str
    # What the pod adds to the ledger: a use of its node, a demand for one, or nothing.
    effect: Usage | Demand | Problem | None


class Node(Record):
    key: str  # name
    uid: str
    allocatable: dict[str, int]
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    schedulable: bool
    ready: bool
    problem: Problem | None = None


class Deletion(Record):
    of: Pod | Node


class Skipped(Record):
    kind: str


class Position(Record):
    """Where a list or a watch can go on from."""

    version: str
    next_page: str = ""
    list_of: str = ""


# A Problem stands alone when its object has no kind or no name to be filed under.
Change = Pod | Node | Deletion | Problem | Skipped | Position

NOTHING = Amounts({}, {})
