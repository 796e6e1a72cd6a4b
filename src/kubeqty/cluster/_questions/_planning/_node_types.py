"""Node types, copied from the nodes that a cluster already has."""

from __future__ import annotations

import re
from collections.abc import Mapping

from kubeqty._errors import quote, warn
from kubeqty._values._resources import from_counts
from kubeqty.cluster._questions._planning._new_nodes import lasting_taints, own_pods
from kubeqty.cluster._questions._planning._pools import NodeKind, node_kinds, soundest
from kubeqty.cluster._questions._planning._type_devices import listed_devices
from kubeqty.cluster._rules._selector_text import label_key_of
from kubeqty.cluster._rules._taints import is_startup
from kubeqty.cluster._scheduling._filter import HOSTNAME
from kubeqty.cluster._scheduling._volumes._attachments import disks_of
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import CSI_NODE
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._selection import total_of
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType

_OWN_LABEL = re.compile(r"(^|[/.-])(hostname|instance-id|node-id)$")


def node_types(
    store: Store, by: str, cost: Mapping[str, object] | None, now: float
) -> list[NodeType]:
    kinds = node_kinds(store, by, cost, now)
    if not kinds:
        warn(f"no node has the {by}, so there is no node type")
    for pool in sorted({each.pool for each in kinds} - {e.pool for e in kinds if e.healthy}):
        is_starting = any(each.starting for each in kinds if each.pool == pool)
        aside = ", though one is starting" if is_starting else ""
        warn(f"the pool {quote(pool)} has no healthy node to copy{aside}")
    return types_of(store, kinds, by)


def types_of(store: Store, kinds: list[NodeKind], by: str) -> list[NodeType]:
    return [_type_of(store, each, label_key_of(by)) for each in kinds if each.healthy]


def _type_of(store: Store, kind: NodeKind, key: str) -> NodeType:
    """A label or a taint that only some of its nodes have cannot be promised of a new one."""
    first = kind.healthy[0]
    common = set(first.labels.items())
    for node in kind.healthy:
        common &= node.labels.items()
    labels = {
        label: value
        for label, value in first.labels.items()
        if (label, value) in common and label != HOSTNAME
        if label == key or not (_OWN_LABEL.search(label) or value == first.key)
    }
    # A node that has yet to be initialized may not have been given its pool's taints.
    given = {node.taints for node in kind.like_machines if node.ready}
    others = [each for each in given if not any(map(is_startup, each))]
    taints = [each._asdict() for each in lasting_taints(first) if all(each in t for t in others)]
    most, best = soundest(store, kind.like_machines)
    return NodeType(
        kind.name,
        from_counts(_room(store, kind.healthy, most)),
        kind.price,
        labels=labels,
        taints=taints,
        pool=kind.pool,
        devices=listed_devices(store, best.key, own_pods(store, best)),
        volume_limits=_volume_limits(store, kind.healthy),
        cost_is_size=not kind.is_priced,
    )


def _room(store: Store, nodes: list[Node], devices: Amounts) -> Amounts:
    """The fullest one's, since a young one may lack its own pods. Devices are a sound one's."""

    def room_of(node: Node) -> Amounts:
        used, offered = total_of(own_pods(store, node)), node.allocatable | devices
        return {name: max(offered[name] - used.request(name), 0) for name in sorted(offered)}

    order = "cpu", "memory", "pods"
    return min(map(room_of, nodes), key=lambda room: [room.get(name, 0) for name in order])


def _volume_limits(store: Store, nodes: list[Node]) -> dict[str, int]:
    """Less the disks of each node's own pods."""
    limits: dict[str, int] = {}
    for node in nodes:
        if installed := store.content(CSI_NODE, node.key):
            disks = {disk for pod in own_pods(store, node) for disk in disks_of(store, pod)}
            for name, _, limit in installed.drivers:
                if limit is not None:
                    left = limit - sum(driver == name for driver, _ in disks)
                    limits[name] = max(min(left, limits.get(name, left)), 0)
    return dict(sorted(limits.items()))
