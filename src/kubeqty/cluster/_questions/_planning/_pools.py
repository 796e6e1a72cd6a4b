"""A cluster's pools, and the kinds of node in each. No node's health changes a kind's name."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import compress

from kubeqty._errors import quote
from kubeqty._values._resources import describe_count
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._nodes import is_control_plane
from kubeqty.cluster._rules._taints import is_startup
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._devices import INVENTORY
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._node_rows import is_available
from kubeqty.packing._node_type import read_cost

ACCELERATOR = re.compile(r"/.*(gpu|tpu|neuron|gaudi)$")

# Nodes of one pool that differ in such a label are of different kinds.
_KIND_LABEL = re.compile(r"(^|/)(zone|region|arch|os|instance-type|capacity-?type|gke-spot)$", re.I)
_ALIKE_WITHIN = 50  # Machines of one model differ in memory by up to one part in so many.


@dataclass(eq=False)
class NodeKind:
    """The nodes of one pool that are of one size, and alike in zone, architecture and the like."""

    pool: str
    like_machines: list[Node]  # The pool's nodes of this size, in any zone
    devices: Amounts  # The most extended resources that one of those offers
    best: Node  # The one with the most DRA devices
    nodes: list[Node] = field(default_factory=list)
    healthy: list[Node] = field(default_factory=list)
    name: str = ""
    price: Decimal = Decimal()
    is_priced: bool = False  # Or else the price only follows its size


def node_kinds(
    store: Store, key: str, cost: Mapping[str, object] | None, unsettled: Collection[str]
) -> list[NodeKind]:
    """The `unsettled` nodes are not healthy. The control plane is in no pool."""
    pools: dict[str, list[Node]] = {}
    for node in TABLE.of(store).nodes:
        if key in node.labels and not is_control_plane(node):
            pools.setdefault(node.labels[key], []).append(node)

    kinds, taken = [], set(pools)
    for pool, nodes in sorted(pools.items()):
        # A label such as node-role.kubernetes.io/worker has no value, and names the pool itself.
        stem = pool or key.rpartition("/")[2]
        stem = key if not pool and stem in pools else stem
        found = [kind for like in _by_size(nodes) for kind in _kinds(store, pool, like, unsettled)]
        for name, kind in zip(_names(stem, found, taken), found, strict=True):
            if cost is None:
                price: object = _price_by_size(store, kind)
            elif (price := cost.get(name, cost.get(pool, cost.get(stem)))) is None:
                raise unpriced(pool)
            kind.name, kind.is_priced = name, cost is not None
            kind.price = read_cost(f"the cost of {name}", price)
        kinds += found
    return kinds


def unpriced(pool: str) -> ValueError:
    rule = "a type's own cost is a price too, so give every pool one in cost"
    return ValueError(f"cost has no price for the pool {quote(pool)}, and others have one; {rule}")


def _soundest(store: Store, nodes: list[Node]) -> tuple[Amounts, Node]:
    """The amounts are one node's, since GPUs that are partitioned differently must not add up."""
    names = sorted(filter(is_extended, {name for node in nodes for name in node.allocatable}))
    offers = [{name: node.allocatable.get(name, 0) for name in names} for node in nodes]
    most = max(offers, key=lambda each: (sum(map(bool, each.values())), sum(each.values())))
    return most, max(nodes, key=lambda node: _device_count(store, node))


def _device_count(store: Store, node: Node) -> int:
    inventory = INVENTORY.of(store)
    counts = inventory.counts(node.key).values() if node.key in inventory.stocks else ()
    return sum(total for total, _ in counts)


def _by_size(nodes: list[Node]) -> list[list[Node]]:
    sizes: list[list[Node]] = []
    for node in sorted(nodes, key=_size):
        size = _size(node)
        for machines in reversed(sizes):
            if all(map(_is_alike, _size(machines[0]), size)):
                machines.append(node)
                break
        else:
            sizes.append([node])
    return sizes


def _size(node: Node) -> list[int]:
    return [node.allocatable.get("cpu", 0), node.allocatable.get("memory", 0)]


def _is_alike(one: int, other: int) -> bool:
    return abs(one - other) * _ALIKE_WITHIN <= one


def _kinds(
    store: Store, pool: str, machines: list[Node], unsettled: Collection[str]
) -> list[NodeKind]:
    kinds: dict[object, NodeKind] = {}
    soundest = _soundest(store, machines)
    for node in machines:
        labels = tuple(_kind_labels(node).items())
        kind = kinds.get(labels) or kinds.setdefault(labels, NodeKind(pool, machines, *soundest))
        kind.nodes.append(node)
        is_settled = node.key not in unsettled and not any(map(is_startup, node.taints))
        if is_settled and is_available(store, node):
            kind.healthy.append(node)
    return list(kinds.values())


def _kind_labels(node: Node) -> dict[str, str]:
    return dict(sorted([each for each in node.labels.items() if tells_kinds_apart(each[0])]))


tells_kinds_apart = lru_cache(maxsize=1024)(_KIND_LABEL.search)


def _names(pool: str, kinds: list[NodeKind], taken: set[str]) -> list[str]:
    """The pool's name, followed by whatever tells its kinds apart.

    A node that has yet to get its labels or report its size is of no kind, and renames none.
    """
    labels = [_kind_labels(kind.nodes[0]) for kind in kinds]
    most = max(map(len, labels))
    counts = [
        bool(kind.healthy or (len(own) == most and any(_size(kind.nodes[0]))))
        for kind, own in zip(kinds, labels, strict=True)
    ]
    counted = list(compress(labels, counts))
    if len(counted) < 2:
        return [pool] * len(kinds)
    stems = [
        (pool, *dict.fromkeys(v for k, v in own.items() if any(e.get(k) != v for e in counted)))
        for own in labels
    ]
    uses, names = Counter(compress(stems, counts)), []
    for stem, kind, is_counted in zip(stems, kinds, counts, strict=True):
        size = [describe_count("cpu", _size(kind.nodes[0])[0]) + "cpu"] if uses[stem] > 1 else []
        name = first = "/".join([*stem, *size]).replace("~", "")
        for number in range(2, len(taken) + 3) if is_counted else ():
            if name in taken:
                name = f"{first}/{number}"
        taken.update([name] if is_counted else [])
        names.append(name)
    return names


def _price_by_size(store: Store, kind: NodeKind) -> Decimal:
    """One for a CPU or for 8Gi, and 20 for an accelerator, which is roughly how clouds charge."""
    accelerators = sum(count for name, count in kind.devices.items() if ACCELERATOR.search(name))
    counts = INVENTORY.of(store).counts(kind.best.key).items()
    accelerators = accelerators or sum(
        total
        for (driver, _), (total, _) in counts
        if ACCELERATOR.search(f"/{driver.split('.')[0]}")
    )
    cpu, memory = _size(kind.like_machines[0])
    return Decimal(f"{max((cpu + memory * 1000 // 2**33 + 5) // 10 + 2000 * accelerators, 1)}e-2")
