"""What a node of some type will be once it is ready, and how many more may be added."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._questions._planning._type_devices import slices_of
from kubeqty.cluster._rules._taints import EFFECTS
from kubeqty.cluster._rules._volumes import largest_volume
from kubeqty.cluster._scheduling._filter import HOSTNAME, NO_LIMIT
from kubeqty.cluster._scheduling._nodes._kernel import first_in
from kubeqty.cluster._scheduling._nodes._selecting import matched_by
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._offers import CAPACITIES
from kubeqty.cluster._schema._common import Amounts, Selector, Taint
from kubeqty.cluster._schema._devices import ResourceSlice
from kubeqty.cluster._schema._kinds import CSI_NODE, SLICE, STORAGE_CAPACITY
from kubeqty.cluster._schema._nodes import NodeFields, NodeLabels
from kubeqty.cluster._schema._records import Node, Standing, lazy_of
from kubeqty.cluster._schema._storage import CSINode, CSIStorageCapacity, NodeDriver
from kubeqty.cluster._store._devices import INVENTORY
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType

POD_SLOTS = 110  # The kubelet's default


class Cap(NamedTuple):
    """A bound on what the new nodes of some types add up to."""

    cause: str  # As `Placed.cause`
    name: str  # Of the type, the pool or the resource
    left: int


class NodeTemplate:
    """A node type in the scheduler's terms."""

    def __init__(self, node_type: NodeType) -> None:
        self.type, self.cost = node_type, Fraction(node_type.cost)
        self.room: Amounts = {"pods": POD_SLOTS, **node_type.resources.to_scheduler_units()}
        self.labels = {key: value for key, value in node_type.labels.items() if key != HOSTNAME}
        self.slices = slices_of(node_type.devices)
        self.taints = tuple(_taint(node_type.name, written) for written in node_type.taints)
        self.caps: dict[Cap, int] = {}  # With what one node takes of each
        if node_type.max_nodes is not None:
            self.caps[Cap("max_nodes", node_type.name, node_type.max_nodes)] = 1

    def node(self, name: str) -> Node:
        labels = lazy_of(NodeLabels(self.labels_of({HOSTNAME: name})))
        standing = Standing(self.taints, conditions={"Ready": "True"})
        allocatable = dict(sorted(self.room.items()))
        return Node(name, lazy_of(NodeFields()), {}, allocatable, labels, standing)

    def labels_of(self, own: dict[str, str]) -> dict[str, str]:
        return {"kubernetes.io/os": "linux"} | self.labels | own

    def equip(self, simulation: Simulation, name: str) -> None:
        """Give a node of this type what it reports some time after it has started."""
        installed = simulation.content(CSI_NODE, name) or CSINode()
        if self.type.volume_limits and not installed.drivers:
            drivers = [NodeDriver(key, (), limit) for key, limit in self.type.volume_limits.items()]
            simulation.put(CSI_NODE, name, CSINode(tuple(drivers)))
        for part in self.slices_lacking(simulation.store, name):
            simulation.put(SLICE, f"{name}:{part.driver}", part._replace(pool=name, node=name))
        for class_name, size in self.type.storage.items():
            if name not in simulation.cached(local_capacities, class_name):
                report = CSIStorageCapacity(Selector(((HOSTNAME, name),)), class_name, size.nanos)
                simulation.put(STORAGE_CAPACITY, f"{name}/{class_name}", report)

    def slices_lacking(self, store: Store, name: str) -> list[ResourceSlice]:
        stocks = INVENTORY.of(store).stocks.get(name, ()) if self.slices else ()
        drivers = {stock.group.pool[0] for stock in stocks}
        return [part for part in self.slices if part.driver not in drivers]

    def names(self, used: set[str], word: str = "new") -> Iterator[str]:
        """Valid as a node's name and as a label's value. Each is added to `used`."""
        stem = re.sub("[^a-z0-9]+", "-", self.type.name.lower())[:45].strip("-") or "node"
        for number in count(1):
            if (name := f"{stem}-{word}-{number}") not in used:
                used.add(name)
                yield name

    def allowance(self, spent: Counter[Cap]) -> tuple[int, Cap | None]:
        """How many more may be added, in whole groups, and the cap that allows fewest."""
        group = self.type.group_size
        counts = [
            (max(cap.left - spent[cap], 0) // n // group * group, cap)
            for cap, n in self.caps.items()
        ]
        return min(counts, default=(NO_LIMIT, None))


def spent_on(templates: Iterable[NodeTemplate]) -> Counter[Cap]:
    spent = Counter[Cap]()
    for template, nodes in Counter(templates).items():
        spent.update({cap: nodes * amount for cap, amount in template.caps.items()})
    return spent


def add_nodes(simulation: Simulation, new: dict[str, NodeTemplate]) -> list[int]:
    """An idle node, which the store has and the simulation has removed, comes back as it is."""
    held = simulation.store.nodes
    for name, template in new.items():
        template.equip(simulation, name)
    nodes = [held.get(name) or new[name].node(name) for name in new]
    return simulation.add_nodes(nodes) if nodes else []


def with_nodes(store: Store, new: dict[str, NodeTemplate]) -> Store:
    simulation = Simulation(store)
    return simulation.store_after([]) if add_nodes(simulation, new) else store


def local_capacities(simulation: Simulation, class_name: str) -> dict[str, int]:
    """By the name of each node that has a capacity to itself."""
    found = {}
    for report in CAPACITIES.of(simulation.store).get(class_name, {}).values():
        nodes = matched_by(simulation.table, report.topology)
        name = simulation.table.names[first_in(nodes)] if nodes.bit_count() == 1 else ""
        if name and report.topology and name in dict(report.topology.labels).values():
            found[name] = report.capacity or largest_volume(report)
    return found


def names_in_use(store: Store) -> set[str]:
    return {*store.nodes, *store.pods_by_node, *TABLE.of(store).domains(HOSTNAME).members}


def _taint(type_name: str, written: dict[str, str]) -> Taint:
    taint = Taint(written.get("key", ""), written.get("value", ""), written.get("effect", ""))
    has_more = written.keys() - {*Taint._fields, "timeAdded"}
    if has_more or not taint.key or taint.effect not in EFFECTS:
        raise ValueError(
            f"node type {quote(type_name)}: the taint {quote(written)} needs a key, perhaps a "
            f"value, and an effect of {', '.join(EFFECTS)}"
        )
    return taint
