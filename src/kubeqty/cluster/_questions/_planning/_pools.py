"""Node types, made from the nodes that a cluster already has."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

from kubeqty._errors import quote
from kubeqty._values._resources import describe_count, from_counts
from kubeqty.cluster._questions._planning._new_nodes import (
    is_young,
    lacks_devices,
    lasting_taints,
    own_pods,
)
from kubeqty.cluster._rules._selector_text import label_key_of
from kubeqty.cluster._rules._taints import is_startup
from kubeqty.cluster._scheduling._filters._filter import HOSTNAME
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._selection import total_of
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._node_rows import is_available
from kubeqty.packing import NodeType

# Nodes of one pool that differ in such a label are of different kinds. Another label that differs
# between them cannot be promised of a new node, and is dropped.
_KIND_LABEL = re.compile(r"(^|/)(zone|region|arch|os|instance-type|capacity-?type|gke-spot)$", re.I)
_OWN_LABEL = re.compile(r"(^|[/.-])(hostname|instance-id|node-id)$")
_ACCELERATOR = re.compile(r"/.*(gpu|tpu|neuron|gaudi)$")
_ALIKE_WITHIN = 50  # Machines of one model differ in memory by up to one part in so many.


def node_types(
    store: Store, by: str, cost: Mapping[str, object] | None, now: float
) -> list[NodeType]:
    key = label_key_of(by)
    if not key:
        raise ValueError(f"by must be label:KEY, not {quote(by)}")
    pools: dict[str, list[Node]] = {}
    for _, node in sorted(store.nodes.items()):
        if key in node.labels:
            pools.setdefault(node.labels[key], []).append(node)
    if not pools:
        warnings.warn(f"no node has the {by}, so there is no node type", stacklevel=3)
    types = []
    taken = set(pools)
    for pool, nodes in sorted(pools.items()):
        kinds = _kinds(_healthy(store, nodes, now))
        if not kinds:
            warnings.warn(f"the pool {quote(pool)} has no healthy node to copy", stacklevel=3)
        # A label such as node-role.kubernetes.io/worker has no value, and names the pool itself.
        stem = pool or key.rpartition("/")[2]
        stem = key if not pool and stem in pools else stem
        for name, kind in zip(_names(stem, kinds, taken), kinds, strict=True):
            if cost is not None and name not in cost and pool not in cost:
                raise ValueError(f"cost has no price for the pool {quote(pool)}")
            price = (
                _by_size(kind[0].allocatable) if cost is None else cost.get(name, cost.get(pool))
            )
            types.append(_type_of(store, name, kind, price, key))
    return types


def _healthy(store: Store, nodes: list[Node], now: float) -> list[Node]:
    available = [
        node
        for node in nodes
        if is_available(store, node) and not any(map(is_startup, node.taints))
    ]
    devices: dict[int, Amounts] = {}  # What the pool's nodes with so many CPUs have
    for node in nodes:
        offered = {name: amount for name, amount in node.allocatable.items() if amount}
        devices.setdefault(offered.get("cpu", 0), {}).update(offered)
    return [
        node
        for node in available
        if not (
            is_young(node, now) and lacks_devices(node, devices[node.allocatable.get("cpu", 0)])
        )
    ]


def _kinds(nodes: list[Node]) -> list[list[Node]]:
    groups: dict[object, list[list[Node]]] = {}
    for node in sorted(nodes, key=_size):
        exact = {name: amount for name, amount in node.allocatable.items() if amount}
        for name in "cpu", "memory", "ephemeral-storage":
            exact.pop(name, None)
        key = *exact.items(), lasting_taints(node), *_kind_labels(node).items()
        kinds = groups.setdefault(key, [])
        for kind in reversed(kinds):
            if all(map(_is_alike, _size(kind[0]), _size(node))):
                kind.append(node)
                break
        else:
            kinds.append([node])
    return [kind for kinds in groups.values() for kind in kinds]


def _size(node: Node) -> list[int]:
    return [node.allocatable.get(name, 0) for name in ("cpu", "memory", "ephemeral-storage")]


def _is_alike(one: int, other: int) -> bool:
    return abs(one - other) * _ALIKE_WITHIN <= one


def _kind_labels(node: Node) -> dict[str, str]:
    return {key: value for key, value in sorted(node.labels.items()) if _KIND_LABEL.search(key)}


def _names(pool: str, kinds: list[list[Node]], taken: set[str]) -> list[str]:
    """The pool's name, followed by whatever tells its kinds apart."""
    if len(kinds) == 1:
        return [pool]
    labels = [_kind_labels(kind[0]) for kind in kinds]
    stems = [
        [
            pool,
            *dict.fromkeys(v for k, v in own.items() if any(each.get(k) != v for each in labels)),
        ]
        for own in labels
    ]
    uses = Counter(map(tuple, stems))
    names = []
    for stem, kind in zip(stems, kinds, strict=True):
        size = [describe_count("cpu", _size(kind[0])[0]) + "cpu"] * (uses[tuple(stem)] > 1)
        name = first = "/".join(stem + size).replace("~", "")
        for number in range(2, len(taken) + 3):
            if name in taken:
                name = f"{first}/{number}"
        taken.add(name)
        names.append(name)
    return names


def _type_of(store: Store, name: str, nodes: list[Node], price: object, key: str) -> NodeType:
    """Its room is that of the node with least, since a young one may not have its own pods yet."""
    rooms = []
    for node in nodes:
        used = total_of(own_pods(store, node))
        rooms.append(
            {each: max(all_ - used.request(each), 0) for each, all_ in node.allocatable.items()}
        )
    room = min(
        rooms, key=lambda each: (each.get("cpu", 0), each.get("memory", 0), each.get("pods", 0))
    )
    first = nodes[0]
    labels = {
        label: value
        for label, value in first.labels.items()
        if label != HOSTNAME
        and (label == key or not (_OWN_LABEL.search(label) or value == first.key))
        and all(node.labels.get(label) == value for node in nodes)
    }
    taints = [each._asdict() for each in lasting_taints(first)]
    return NodeType(name, from_counts(room), price, None, labels, taints)  # type: ignore[arg-type]


def _by_size(allocatable: Amounts) -> Decimal:
    """One for a CPU or for 8Gi, and 20 for an accelerator, which is roughly how clouds charge."""
    accelerators = sum(count for name, count in allocatable.items() if _ACCELERATOR.search(name))
    thousandths = allocatable.get("cpu", 0) + allocatable.get("memory", 0) * 1000 // 2**33
    return Decimal(f"{max((thousandths + 5) // 10 + 2000 * accelerators, 1)}e-2")
