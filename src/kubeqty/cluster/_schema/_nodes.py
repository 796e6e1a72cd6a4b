"""The table's rows for a node."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import Amounts, Taint
from kubeqty.cluster._schema._rows import (
    AMOUNTS,
    ASKED,
    FLAG,
    LABELS,
    PRESENT,
    SCALAR,
    TEXT,
    TIME,
    message,
    row,
)

KEEPING_MARKS = (
    "cluster-autoscaler.kubernetes.io/scale-down-disabled",
    "karpenter.sh/do-not-disrupt",
)


@message
class Address(NamedTuple):
    type: str = row("type", 1, TEXT)
    address: str = row("address", 2, SCALAR)


@message
class NodeCondition(NamedTuple):
    """It has no message, so that most nodes share one section."""

    type: str = row("type", 1, TEXT)
    status: str = row("status", 2, SCALAR)


@message
class NodeFields(NamedTuple):
    """What is one node's own."""

    name: str = row("metadata.name", (1, 1), TEXT)
    uid: str = row("metadata.uid", (1, 5), TEXT)
    created: int | None = row("metadata.creationTimestamp", (1, 8, 1), TIME)
    provider_id: str = row("spec.providerID", (2, 3), TEXT)
    addresses: tuple[Address, ...] = row("status.addresses", (3, 5), [Address])
    annotations: dict[str, str] = row("metadata.annotations", (1, 12), LABELS, only=ASKED)

    def first_addresses(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for kind, address in self.addresses:
            found.setdefault(kind, address)
        return found


@message
class NodeResources(NamedTuple):
    capacity: Amounts = row("status.capacity", (3, 1), AMOUNTS)
    allocatable: Amounts = row("status.allocatable", (3, 2), AMOUNTS)


@message
class Readiness(NamedTuple):
    cordoned: bool = row("spec.unschedulable", (2, 4), FLAG)
    taints: tuple[Taint, ...] = row("spec.taints", (2, 5), [Taint])
    conditions: tuple[NodeCondition, ...] = row("status.conditions", (3, 4), [NodeCondition])
    terminating: bool = row("metadata.deletionTimestamp", (1, 9), PRESENT)
    # A report needs this one label, and so need not decode each node's others.
    type_label: dict[str, str] = row("metadata.labels", (1, 11), LABELS, only=("type",))


@message
class NodeLabels(NamedTuple):
    labels: dict[str, str] = row("metadata.labels", (1, 11), LABELS)
    marks: dict[str, str] = row("metadata.annotations", (1, 12), LABELS, only=KEEPING_MARKS)
