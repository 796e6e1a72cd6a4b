"""One node, as users see it. Its amounts become objects only when they are first read."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts, from_nano_units
from kubeqty.cluster._rules._accounting import rounded_up
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._schema._rows import time_of
from kubeqty.cluster._store._samples import node_usage
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._device_counts import Counts, devices_on, taken_on
from kubeqty.cluster._views._lazy_fields import LazyFields, none
from kubeqty.cluster._views._node_rows import amounts_of


@public
@dataclass(frozen=True)
class NodeState(LazyFields):
    """One node, at the moment it was looked up."""

    allocatable: Resources
    """What the node offers to pods."""
    requested: Resources
    """What its pods request, and under `pods` how many there are."""
    limits: Resources
    """The sum of its pods' limits."""
    free: Resources
    """Allocatable less requested, which may be below zero."""
    labels: dict[str, str]
    """The node's labels."""
    taints: list[dict[str, str]]
    """Each taint's `key`, `value` and `effect`."""
    schedulable: bool
    """False if the node is cordoned."""
    ready: bool
    """Whether its Ready condition is true."""
    uncertain: bool
    """Whether the node, or one of its pods, could not be read."""
    name: str = field(default="", compare=False)
    """The node's name. Two nodes that differ in nothing else are equal."""
    capacity: Resources = field(default_factory=Resources)
    """All that the machine has, before the system's share is set aside."""
    usage: Resources | None = None
    """What the metrics API last measured, or None if there is no sample."""
    virtual: bool = field(default_factory=bool)
    """Whether it is labelled `type=virtual-kubelet`. Such a node does not count as available."""
    created: datetime | None = field(default_factory=none)
    """When it was created, in UTC, or None if it does not say."""
    provider_id: str = field(default_factory=str)
    """Its `spec.providerID`, by which its cloud knows it, or ""."""
    addresses: dict[str, str] = field(default_factory=dict)
    """The first address of each type, such as "InternalIP"."""
    conditions: dict[str, str] = field(default_factory=dict)
    """The status of each condition: "True", "False" or "Unknown"."""
    annotations: dict[str, str] = field(default_factory=dict)
    """Those of its annotations whose keys the state was asked to keep."""
    devices: list[dict[str, Any]] = field(default_factory=list)
    """Its DRA devices: the `driver`, the `product`, the `total` and how many are `free`."""


def node_state(store: Store, node: Node) -> NodeState:
    used = node_usage(store, node.key) if store.objects else None
    return NodeState._reading(
        _Source(
            node, taken_on(store, node).copy(), devices_on(store, node) if store.objects else []
        ),
        name=node.key,
        schedulable=node.schedulable,
        ready=node.ready,
        uncertain=store.is_uncertain(node),
        usage=used and from_nano_units(used),
    )


class _Source(NamedTuple):
    node: Node
    taken: Footprint
    counts: Counts

    def allocatable(self) -> Resources:
        return from_counts(self.node.allocatable)

    def requested(self) -> Resources:
        return from_counts(amounts_of(self.node.allocatable, self.taken)[0])

    def limits(self) -> Resources:
        return from_counts(amounts_of(self.node.allocatable, self.taken)[1])

    def free(self) -> Resources:
        return from_counts(amounts_of(self.node.allocatable, self.taken)[2])

    def capacity(self) -> Resources:
        return from_counts(rounded_up(self.node.capacity))

    def labels(self) -> dict[str, str]:
        return self.node.labels.copy()

    def taints(self) -> list[dict[str, str]]:
        return [each._asdict() for each in self.node.taints]

    def virtual(self) -> bool:
        return self.node.is_virtual

    def created(self) -> datetime | None:
        return time_of(self.node.created)

    def provider_id(self) -> str:
        return self.node.own.value().provider_id

    def addresses(self) -> dict[str, str]:
        return self.node.own.value().first_addresses()

    def conditions(self) -> dict[str, str]:
        return self.node.conditions.copy()

    def annotations(self) -> dict[str, str]:
        return self.node.own.value().annotations.copy()

    def devices(self) -> Counts:
        return [each.copy() for each in self.counts]
