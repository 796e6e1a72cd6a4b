"""The table's rows for a node."""

from __future__ import annotations

from typing import NamedTuple

from kubeqty.cluster._schema._common import (
    Amounts,
    Condition,
    Taint,
)
from kubeqty.cluster._schema._rows import (
    AMOUNTS,
    FLAG,
    LABELS,
    TEXT,
    TIME,
    message,
    row,
)


@message
class NodeFields(NamedTuple):
    """What is one node's own."""

    name: str = row("metadata.name", (1, 1), TEXT)
    uid: str = row("metadata.uid", (1, 5), TEXT)
    created: int | None = row("metadata.creationTimestamp", (1, 8, 1), TIME)


@message
class NodeResources(NamedTuple):
    capacity: Amounts = row("status.capacity", (3, 1), AMOUNTS)
    allocatable: Amounts = row("status.allocatable", (3, 2), AMOUNTS)


@message
class Readiness(NamedTuple):
    cordoned: bool = row("spec.unschedulable", (2, 4), FLAG)
    taints: tuple[Taint, ...] = row("spec.taints", (2, 5), [Taint])
    conditions: tuple[Condition, ...] = row(
        "status.conditions", (3, 4), [Condition], only=("Ready",)
    )


@message
class NodeLabels(NamedTuple):
    labels: dict[str, str] = row("metadata.labels", (1, 11), LABELS)
