"""Node types, copied from the nodes that a cluster already has."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

from kubeqty._errors import quote, warn
from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import amount_of, from_counts
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, local_capacities
from kubeqty.cluster._questions._planning._pools import NodeKind, node_kinds
from kubeqty.cluster._questions._planning._starting import (
    Starting,
    could_be,
    own_pods,
    runs_only_daemons,
    starting_nodes,
)
from kubeqty.cluster._questions._planning._type_devices import listed_devices
from kubeqty.cluster._rules._selector_text import label_key_of
from kubeqty.cluster._rules._taints import is_passing, is_startup
from kubeqty.cluster._rules._volumes import capacity_of, class_of
from kubeqty.cluster._scheduling._filter import HOSTNAME
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._attachments import disks_of
from kubeqty.cluster._scheduling._volumes._offers import CAPACITIES
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import CSI_NODE, VOLUME
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._selection import total_of
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._node_rows import is_available
from kubeqty.packing import NodeType

_OWN_LABEL = re.compile(r"(^|[/.-])(hostname|instance-id|node-id)$")
_TPU_TOPOLOGY = re.compile(r"[0-9]{1,4}(x[0-9]{1,4}){1,2}")


class Pools:
    """A cluster's pools: the kinds of node in each, the types copied from those, and who starts.

    The `known` types give prices where `cost` does not, and tell what a young node still lacks.
    """

    def __init__(
        self,
        store: Store,
        by: str,
        cost: Mapping[str, object] | None,
        known: list[NodeType],
        asker: Asker[Any],
    ) -> None:
        self.by, self.key, self._store, self.asker = by, pool_key(by), store, asker
        prices = prices_of(self.key, known, cost)
        young = {name for name, node in store.nodes.items() if asker.is_young(node)}
        self.kinds, self.starting = node_kinds(store, self.key, prices, young), Starting()
        if young:
            templates = list(map(NodeTemplate, known))
            models = [self._with_a_model(kind, templates) for kind in self.kinds]
            templates += [NodeTemplate(_type_of(store, k, self.key)) for k in models if k.healthy]
            self.starting = starting_nodes(store, templates, asker)
            self.kinds = node_kinds(store, self.key, prices, self.starting)
        self.of_node = {node.key: kind for kind in self.kinds for node in kind.nodes}
        self._known = known

    @cached_property
    def copied(self) -> dict[NodeKind, NodeType]:
        return {kind: _type_of(self._store, kind, self.key) for kind in self.kinds if kind.healthy}

    @cached_property
    def atomic(self) -> set[str]:
        """The pools that lose all of their nodes or none."""
        pools = {pool_of(self.key, known) for known in self._known if known.group_size > 1}
        return pools | {kind.pool for kind in self.kinds if _group_size(kind.like_machines) > 1}

    def members(self, pool: str) -> list[str]:
        return [node.key for kind in self.kinds if kind.pool == pool for node in kind.nodes]

    def _with_a_model(self, kind: NodeKind, known: list[NodeTemplate]) -> NodeKind:
        """With no type and only young nodes, the one that has got furthest shows what they lack."""
        if not all(map(self.asker.is_young, kind.like_machines)):
            return kind
        unknown = [node for node in kind.nodes if not any(could_be(node, own) for own in known)]
        ready = [node for node in unknown if is_available(self._store, node)]
        at_work = [n for n in ready if not (n.taints and runs_only_daemons(self._store, n.key))]
        return replace(kind, healthy=sorted(at_work, key=lambda node: len(node.labels))[-1:])


def node_types(
    store: Store, by: str, cost: Mapping[str, object] | None, asker: Asker[Any]
) -> list[NodeType]:
    pools = Pools(store, by, cost, [], asker)
    if not pools.kinds:
        warn(f"no node has the {by}, so there is no node type")
    starting = {pools.of_node[name].pool for name in pools.starting.keys() & pools.of_node}
    for pool in sorted({kind.pool for kind in pools.kinds} - {kind.pool for kind in pools.copied}):
        aside = ", though one is starting" if pool in starting else ""
        warn(f"the pool {quote(pool)} has no healthy node to copy{aside}")
    return list(pools.copied.values())


def pool_key(by: str) -> str:
    if not (key := label_key_of(by)):
        raise ValueError(f"by must be label:KEY, not {quote(by)}")
    return key


def pool_of(key: str, node_type: NodeType) -> str:
    return node_type.labels.get(key, node_type.pool or node_type.name)


def prices_of(
    key: str, types: list[NodeType], cost: Mapping[str, object] | None
) -> dict[str, object] | None:
    """By the name of a pool or of a type. A pool's is that of its dearest type."""
    if not (cost is None or isinstance(cost, Mapping)):
        raise TypeError(f"cost must be a mapping of pools to prices, not {quote(cost)}")
    prices: dict[str, object] = {}
    for known in sorted(types, key=lambda known: known.cost):
        if not known.cost_is_size and pool_of(key, known) not in (cost or ()):
            prices |= {known.name: known.cost, pool_of(key, known): known.cost}
    return None if cost is None and not prices else prices | dict(cost or {})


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
    lasting = [taint for taint in sorted(first.taints) if not is_passing(taint)]
    taints = [taint._asdict() for taint in lasting if all(taint in held for held in others)]
    return NodeType(
        kind.name,
        from_counts(_room(store, kind.healthy, kind.devices)),
        kind.price,
        labels=labels,
        taints=taints,
        group_size=_group_size(kind.like_machines),
        pool=kind.pool,
        devices=listed_devices(store, kind.best.key, own_pods(store, kind.best.key)),
        volume_limits=_volume_limits(store, kind.healthy),
        cost_is_size=not kind.is_priced,
        storage=_storage(store, kind.healthy),
    )


def _room(store: Store, nodes: list[Node], devices: Amounts) -> Amounts:
    """The fullest one's, since a young one may lack its own pods. Devices are a sound one's."""

    def room_of(node: Node) -> Amounts:
        used, offered = total_of(own_pods(store, node.key)), node.allocatable | devices
        return {name: max(offered[name] - used.request(name), 0) for name in sorted(offered)}

    order = "cpu", "memory", "pods"
    return min(map(room_of, nodes), key=lambda room: [room.get(name, 0) for name in order])


def _volume_limits(store: Store, nodes: list[Node]) -> dict[str, int]:
    """Less the disks of each node's own pods."""
    limits: dict[str, int] = {}
    for node in nodes:
        if installed := store.content(CSI_NODE, node.key):
            disks = {disk for pod in own_pods(store, node.key) for disk in disks_of(store, pod)}
            for name, _, limit in installed.drivers:
                if limit is not None:
                    left = limit - sum(driver == name for driver, _ in disks)
                    limits[name] = max(min(left, limits.get(name, left)), 0)
    return dict(sorted(limits.items()))


def _storage(store: Store, nodes: list[Node]) -> dict[str, Quantity]:
    """What the roomiest reports, with the volumes that were made of it."""
    simulation, storage = Simulation(store), {}
    for class_name in sorted(CAPACITIES.of(store)):
        left = local_capacities(simulation, class_name)
        if own := [node.key for node in nodes if node.key in left]:
            roomiest = max(own, key=left.__getitem__)
            volumes = [v for v in store.contents(VOLUME).values() if class_of(v) == class_name]
            alone = simulation.table.mask_of([roomiest])
            local = [
                volume for volume in volumes if simulation.reached_by(volume.affinity) == alone
            ]
            used = sum(map(capacity_of, local))
            storage[class_name] = amount_of("storage", left[roomiest] + used)
    return storage


def _group_size(machines: list[Node]) -> int:
    """A multi-host TPU slice has the chips of its topology, such as 2x4x4."""
    topology = machines[0].labels.get("cloud.google.com/gke-tpu-topology", "")
    if not _TPU_TOPOLOGY.fullmatch(topology):
        return 1
    chips = max([node.allocatable.get("google.com/tpu", 0) for node in machines])
    return max(prod(map(int, topology.split("x"))) // chips, 1) if chips else 1
