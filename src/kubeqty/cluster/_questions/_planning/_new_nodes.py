"""What a node of some type will be once it is ready, and which nodes are on their way there."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count

from kubeqty._errors import quote
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._planning._type_devices import slices_of
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._status import stays_on_its_node
from kubeqty.cluster._rules._taints import EFFECTS, is_passing, is_startup
from kubeqty.cluster._scheduling._filter import HOSTNAME
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Amounts, Taint
from kubeqty.cluster._schema._devices import ResourceSlice
from kubeqty.cluster._schema._kinds import CSI_NODE, SLICE
from kubeqty.cluster._schema._nodes import NodeFields, NodeLabels
from kubeqty.cluster._schema._pods import Claims
from kubeqty.cluster._schema._records import Footprint, Node, Pod, Standing, lazy_of
from kubeqty.cluster._schema._storage import CSINode, NodeDriver
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._devices import INVENTORY
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType

POD_SLOTS = 110  # The kubelet's default
STARTING_SECONDS = 15 * 60


class NodeTemplate:
    """A node type in the scheduler's terms."""

    def __init__(self, node_type: NodeType) -> None:
        self.type, self.cost = node_type, Fraction(node_type.cost)
        self.room: Amounts = {"pods": POD_SLOTS, **node_type.resources.to_scheduler_units()}
        self.labels = {key: value for key, value in node_type.labels.items() if key != HOSTNAME}
        self.slices = slices_of(node_type.devices)
        self.taints = tuple(_taint(node_type.name, each) for each in node_type.taints)

    def node(self, name: str) -> Node:
        labels = lazy_of(NodeLabels(self.labels | {HOSTNAME: name}))
        return Node(
            name,
            lazy_of(NodeFields()),
            {},
            dict(sorted(self.room.items())),
            labels,
            Standing(self.taints, conditions={"Ready": "True"}),
        )

    def equip(self, simulation: Simulation, name: str) -> None:
        """Give a node of this type what it reports some time after it has started."""
        if (
            self.type.volume_limits
            and not (simulation.content(CSI_NODE, name) or CSINode()).drivers
        ):
            drivers = [NodeDriver(key, (), limit) for key, limit in self.type.volume_limits.items()]
            simulation.put(CSI_NODE, name, CSINode(tuple(drivers)))
        for each in self.slices_lacking(simulation.store, name):
            simulation.put(SLICE, f"{name}:{each.driver}", each._replace(pool=name, node=name))

    def slices_lacking(self, store: Store, name: str) -> list[ResourceSlice]:
        stocks = INVENTORY.of(store).stocks.get(name, ()) if self.slices else ()
        return [
            each for each in self.slices if each.driver not in [s.group.pool[0] for s in stocks]
        ]

    def names(self, used: set[str]) -> Iterator[str]:
        """Valid as a node's name and as a label's value. Each is added to `used`."""
        stem = re.sub("[^a-z0-9]+", "-", self.type.name.lower())[:45].strip("-") or "node"
        for number in count(1):
            if (name := f"{stem}-new-{number}") not in used:
                used.add(name)
                yield name


def add_nodes(simulation: Simulation, new: dict[str, NodeTemplate]) -> list[int]:
    """An idle node, which the store has and the simulation has removed, comes back as it is."""
    held = simulation.store.nodes
    nodes = [held.get(name) or each.node(name) for name, each in new.items()]
    for name, each in new.items():
        each.equip(simulation, name)
    return simulation.add_nodes(nodes) if nodes else []


def _taint(type_name: str, written: dict[str, str]) -> Taint:
    taint = Taint(written.get("key", ""), written.get("value", ""), written.get("effect", ""))
    if (
        not taint.key
        or taint.effect not in EFFECTS
        or written.keys() - {*Taint._fields, "timeAdded"}
    ):
        raise ValueError(
            f"node type {quote(type_name)}: the taint {quote(written)} needs a key, perhaps a "
            f"value, and an effect of {', '.join(EFFECTS)}"
        )
    return taint


def names_in_use(store: Store) -> set[str]:
    hostnames = [node.labels.get(HOSTNAME, "") for node in store.nodes.values()]
    return {*store.nodes, *store.pods_by_node, *hostnames}


def own_pods(store: Store, node: Node) -> list[Pod]:
    """The DaemonSet and mirror pods, which every node like this one has."""
    pods = _selection.readable(store.pods_on(node.key).pods())
    return [
        pod for pod in pods if not pod.status.terminating and stays_on_its_node(pod.labels.value())
    ]


def weightless(pod: Pod) -> Pod:
    """A copy that has its labels and its ports, and takes no room."""
    copy = pod.copy()
    copy.footprint, copy.claims = Footprint(), lazy_of(Claims())
    copy.footprint.has_host_ports = pod.footprint.has_host_ports
    return copy


def is_young(node: Node, now: float) -> bool:
    created = node.created
    return created is not None and now - created < STARTING_SECONDS


def lacks_devices(node: Node, expected: Amounts) -> bool:
    """A device plugin reports some time after its node is ready."""
    return any(
        is_extended(name) and not node.allocatable.get(name) for name in expected if expected[name]
    )


def devices_lacking(
    store: Store, demand: Demand, among: Iterable[str]
) -> Iterator[tuple[Node, str]]:
    """For a pod that asks for devices: each node that it may go to, and what that has none of."""
    asked = [*filter(is_extended, demand.pod.footprint.requests())]
    if not (asked or demand.pod.claims.value().devices):
        return
    simulation = Simulation(store)
    nodes = wanted_nodes(demand.question(simulation)) & simulation.table.mask_of(among)
    for node in map(simulation.table.nodes.__getitem__, kernel.nodes_in(nodes)):
        if asked:
            yield node, ", ".join([name for name in asked if not node.allocatable.get(name)])
        else:
            yield node, "" if node.key in INVENTORY.of(store).stocks else "devices"


def starting_as(
    store: Store, node: Node, templates: list[NodeTemplate], now: float
) -> NodeTemplate | None:
    """The type that a starting node counts as, or None for any other node."""
    if not is_young(node, now):
        return None

    def excess(template: NodeTemplate) -> int:
        """In how many of its resources the type promises more than the node has reported."""
        return sum(
            0 < node.allocatable.get(name, 0) < room
            for name, room in template.room.items()
            if name != "pods"
        )

    def closeness(each: NodeTemplate) -> tuple[int, ...]:
        size = [each.room.get(name, 0) for name in ("cpu", "memory")]
        return len(each.labels), -excess(each), *size, not lacks_devices(node, each.room)

    matching = [
        each
        for each in templates
        # A type with no labels has only its size to be known by.
        if (each.labels.items() <= node.labels.items() if each.labels else not excess(each))
    ]
    found = max(matching, key=closeness, default=None)
    if found is None or not node.ready or any(map(is_startup, node.taints)):
        return found
    is_lacking = lacks_devices(node, found.room) or found.slices_lacking(store, node.key)
    return found if found.labels and is_lacking else None


def once_started(store: Store, node: Node, template: NodeTemplate) -> Node:
    """A type's room is what is left beside the node's own pods."""
    allocatable = template.room.copy()
    for name, amount in _selection.total_of(own_pods(store, node)).requests().items():
        allocatable[name] = allocatable.get(name, 0) + amount
    kept = [each for each in node.taints if not is_startup(each)]
    taints = tuple(dict.fromkeys([*kept, *template.taints]))
    return node.changed(taints, node.schedulable, dict(sorted(allocatable.items())))


def lasting_taints(node: Node) -> tuple[Taint, ...]:
    return tuple(sorted(each for each in node.taints if not is_passing(each)))
