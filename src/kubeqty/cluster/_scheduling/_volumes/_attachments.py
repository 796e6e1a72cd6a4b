"""The disks that each node has attached, and how many more each driver lets it have."""

from __future__ import annotations

from typing import Any, NamedTuple

from kubeqty.cluster._rules._volumes import (
    IN_TREE,
    claim_key,
    claim_keys,
    class_of,
    disk_of,
    driver_of,
    uses_claims,
)
from kubeqty.cluster._scheduling._nodes._kernel import Column, column_of, kernel
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._scheduling._simulation import Simulation, Tracker, add_count
from kubeqty.cluster._scheduling._volumes._claims import CLAIM_USERS
from kubeqty.cluster._schema._kinds import (
    ATTACHMENT,
    CLAIM,
    CSI_NODE,
    NODE,
    POD,
    STORAGE_CLASS,
    VOLUME,
    Kind,
)
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import CSINode, VolumeAttachment
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._groups import Groups
from kubeqty.cluster._store._selection import readable, with_claims
from kubeqty.cluster._store._store import Store

UNLIMITED = 2**50

Disk = tuple[str, str]  # Its driver and its handle
Objects = Store | Simulation


class NodeDisks(NamedTuple):
    """The disks of one node."""

    free: dict[str, int]  # For each driver that has a limit
    users: dict[Disk, int]  # How many of the node's pods use each
    attached: frozenset[Disk]  # A disk stays attached for a while after its last pod has left.
    keys: frozenset[str]  # Of the claims and volumes that were looked for


NO_LIMITS = NodeDisks({}, {}, frozenset(), frozenset())


def disks_of(objects: Objects, pod: Pod) -> set[Disk]:
    disks = set()
    for volume in pod.claims.value().volumes:
        key = claim_key(pod, volume)
        claim = objects.content(CLAIM, key)
        if claim is None:
            inline = [driver for source, driver in IN_TREE.items() if getattr(volume, source)]
            disks |= {(driver, f"{pod.key}/{volume.name}") for driver in inline}
        elif bound := objects.content(VOLUME, claim.volume_name):
            disks.add(disk_of(bound))
        elif storage := objects.content(STORAGE_CLASS, class_of(claim) or ""):
            disks.add((driver_of(storage), key))
    return disks


def attachments_on(objects: Objects, store: Store, node: str) -> dict[str, VolumeAttachment]:
    keys = _BY_NODE.of(store).get(node, ())
    return {key: held for key in keys if (held := objects.content(ATTACHMENT, key))}


def _disks_on(objects: Objects, store: Store, node: str, pods: dict[Pod, int]) -> NodeDisks:
    installed = objects.content(CSI_NODE, node) or CSINode()
    drivers = installed.drivers
    free = {name: min(limit, UNLIMITED) for name, _, limit in drivers if limit is not None}
    if not free:
        return NO_LIMITS

    users: dict[Disk, int] = {}
    keys: set[str] = set()
    for pod in filter(uses_claims, pods):
        for disk in disks_of(objects, pod):
            add_count(users, disk, pods[pod])
        keys.update(claim_keys(pod))
    keys.update([claim.volume_name for key in keys if (claim := objects.content(CLAIM, key))])

    attached = set()
    for attachment in attachments_on(objects, store, node).values():
        keys.add(attachment.volume_name)
        volume = objects.content(VOLUME, attachment.volume_name)
        if volume and volume.driver:
            attached.add((attachment.driver, volume.handle))

    for driver, _ in attached.union(users):
        if driver in free:
            free[driver] -= 1
    return NodeDisks(free, users, frozenset(attached), frozenset(keys))


class StoredDisks:
    """The disks of each node of a store. It never changes, but for its cache of columns."""

    def __init__(self, store: Store, known: dict[str, NodeDisks] | None = None) -> None:
        """`known` has the nodes that need not be worked out again."""
        self._names = TABLE.of(store).names
        self.by_node = known or {}
        for name in store.nodes.keys() - self.by_node.keys():
            pods = dict.fromkeys(readable(with_claims(store.pods_on(name).pods())), 1)
            self.by_node[name] = _disks_on(store, store, name, pods)
        self._columns: dict[str, list[int]] = {}

    def free(self, driver: str) -> list[int]:
        if driver not in self._columns:
            free = [self.by_node[name].free.get(driver, UNLIMITED) for name in self._names]
            self._columns = self._columns | {driver: free}  # Other threads may be reading it.
        return self._columns[driver]

    def patched(self, store: Store, changes: Changes) -> StoredDisks:
        if changes.keys(STORAGE_CLASS):
            return StoredDisks(store)
        went, came = changes.pods()
        stale = {pod.node for pod in filter(uses_claims, went + came)}
        stale.update(changes.keys(NODE), changes.keys(CSI_NODE))
        for key in changes.keys(ATTACHMENT):
            versions = changes.before(ATTACHMENT, key), store.content(ATTACHMENT, key)
            stale.update([attachment.node for attachment in versions if attachment])
        if keys := {*changes.keys(CLAIM), *changes.keys(VOLUME)}:
            stale |= {
                name for name, disks in self.by_node.items() if not keys.isdisjoint(disks.keys)
            }
        if not stale:
            return self

        known = self.by_node.copy()
        for name in stale:
            known.pop(name, None)
        return StoredDisks(store, known)


class Attachments(Tracker):
    """The disks of each node. One that has changed is worked out again when it is next read."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._stored = STORED_DISKS.of(simulation.store)
        self._own: dict[int, NodeDisks] = {}
        self._columns: dict[str, Column] = {}
        added = range(len(simulation.store.nodes), len(simulation.table.nodes))
        self._stale = {*simulation.changed_nodes(), *added}
        for kind in CLAIM, ATTACHMENT, CSI_NODE:
            for key in simulation.replaced(kind):
                self.replace(kind, key, None)

    def on(self, node: int) -> NodeDisks:
        """As it was at the last call of `free`."""
        return self._own.get(node) or self._stored.by_node[self.simulation.table.names[node]]

    def free(self, driver: str) -> Column:
        """How many more disks each node takes. The column is the caller's own."""
        simulation, names = self.simulation, self.simulation.table.names
        for node in self._stale:
            disks = _disks_on(simulation, simulation.store, names[node], simulation.pods_on(node))
            self._own[node] = disks
            for name, column in self._columns.items():
                column[node] = disks.free.get(name, UNLIMITED)
        self._stale = set()

        if driver not in self._columns:
            stored = self._stored.free(driver)
            self._columns[driver] = column_of(stored + [0] * (len(names) - len(stored)))
            for node, disks in self._own.items():
                self._columns[driver][node] = disks.free.get(driver, UNLIMITED)
        return self._columns[driver][:]

    def bind(self, pod: Pod, node: int, count: int) -> None:
        if uses_claims(pod):
            self._stale.add(node)

    def replace(self, kind: Kind[Any], key: str, before: object) -> None:
        """A simulation changes a volume only together with its claim, and changes no class."""
        simulation = self.simulation
        if kind is CLAIM:
            self._stale.update(simulation.users_of(CLAIM_USERS, key))
        elif kind is CSI_NODE:
            self._stale.update(kernel.nodes_in(simulation.table.mask_of([key])))
        elif kind is ATTACHMENT and (stored := simulation.store.content(ATTACHMENT, key)):
            self._stale.update(kernel.nodes_in(simulation.table.mask_of([stored.node])))


STORED_DISKS = Derived(
    [POD, NODE, CLAIM, VOLUME, ATTACHMENT, CSI_NODE, STORAGE_CLASS],
    StoredDisks,
    StoredDisks.patched,
)
_BY_NODE = Groups(ATTACHMENT, lambda _, attachment: [attachment.node])
