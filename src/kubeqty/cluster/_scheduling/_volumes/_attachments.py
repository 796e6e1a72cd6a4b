"""The disks that each node has attached, and how many more each driver lets it have."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

from kubeqty.cluster._rules._volumes import (
    CLAIM,
    IN_TREE,
    VOLUME,
    claim_key,
    claim_keys,
    class_of,
    disk_of,
    driver_of,
    uses_claims,
)
from kubeqty.cluster._scheduling._nodes._kernel import Column, column_of, kernel
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._groups import grouped
from kubeqty.cluster._store._store import VACANT, Store, changed_keys

ATTACHMENT = "VolumeAttachment"
UNLIMITED = 2**50

Disk = tuple[str, str]  # Its driver and its handle

_KINDS = (CLAIM, VOLUME, ATTACHMENT, "CSINode", "StorageClass")


class NodeDisks(NamedTuple):
    limits: dict[str, int]  # By driver
    users: dict[Disk, int]  # How many of the node's pods use each
    attached: frozenset[Disk]  # A disk stays attached for a while after its last pod has left.

    def free(self, driver: str) -> int:
        if driver not in self.limits:
            return UNLIMITED
        disks = self.attached.union(self.users)
        return min(self.limits[driver], UNLIMITED) - [each[0] for each in disks].count(driver)


NO_LIMITS = NodeDisks({}, {}, frozenset())


class Attachments:
    """It never changes, but for its cache of columns."""

    def __init__(self) -> None:
        self.by_node: dict[str, NodeDisks] = {}  # Of those that have a limit
        self.drivers: frozenset[str] = frozenset()  # Those that have had one on some node
        self._names: list[str] = []
        self._columns: dict[str, Column] = {}

    def column(self, driver: str) -> Column:
        """How many more disks each node takes. It must not be changed."""
        if driver not in self._columns:
            free = [self.by_node.get(name, NO_LIMITS).free(driver) for name in self._names]
            self._columns = self._columns | {driver: column_of(free)}
        return self._columns[driver]

    def redone(self, simulation: Simulation, names: set[str]) -> Attachments:
        table, twin = simulation.table, copy.copy(self)
        twin.by_node, twin._names = self.by_node.copy(), table.names
        is_extended = table.names is self._names or table.names[: len(self._names)] == self._names
        names = names.union(table.names[len(self._names) :] if is_extended else ())
        room = column_of([UNLIMITED] * (len(table.names) - len(self._names)))
        columns = self._columns.items() if is_extended else ()
        twin._columns = {driver: column + room for driver, column in columns}  # type: ignore[operator]
        for name in names:
            twin.by_node.pop(name, None)
            if name in table.rows:
                twin.by_node[name] = disks = _disks_on(simulation, name)
                if not twin.drivers.issuperset(disks.limits):
                    twin.drivers = twin.drivers.union(disks.limits)
                for driver, column in twin._columns.items():
                    column[table.rows[name]] = disks.free(driver)
        return twin


def attachments_of(simulation: Simulation, drivers: Iterable[str] = ()) -> Attachments:
    """The columns of these drivers are made for the store, so that its later versions get them."""
    stored = _of_store(simulation.store)
    for driver in stored.drivers.intersection(drivers):
        stored.column(driver)
    last, seen, table = simulation.trackers.get(Attachments) or (stored, 0, None)
    names = {key for kind, key in simulation.touched[seen:] if kind in ("Node", "CSINode")}
    is_current = not names and (last._names is simulation.table.names or table is simulation.table)
    now: Attachments = last if is_current else last.redone(simulation, names)
    simulation.trackers[Attachments] = now, len(simulation.touched), simulation.table
    return now


def disks_of(simulation: Simulation, pod: Pod) -> set[Disk]:
    disks = set()
    for volume in pod.claims.value().volumes if uses_claims(pod) else ():
        key = claim_key(pod, volume)
        claim = key and simulation.content(CLAIM, key)
        if not claim:
            inline = [driver for source, driver in IN_TREE.items() if getattr(volume, source)]
            disks |= {(driver, f"{pod.key}/{volume.name}") for driver in inline}
        elif bound := claim.volume_name and simulation.content(VOLUME, claim.volume_name):
            disks.add(disk_of(bound))
        elif storage := simulation.content("StorageClass", class_of(claim) or ""):
            disks.add((driver_of(storage), key))
    return disks


def attachments_on(simulation: Simulation, node: str) -> dict[str, Any]:
    keys = grouped(simulation.store, ATTACHMENT, _node_of).get(node, ())
    return {key: each for key in keys if (each := simulation.content(ATTACHMENT, key))}


def _node_of(filed: ApiObject) -> list[str]:
    return [filed.content.node] if filed.content else []


def _disks_on(simulation: Simulation, name: str) -> NodeDisks:
    installed = simulation.content("CSINode", name)
    drivers = installed.drivers if installed else ()
    limits = {each.name: each.limit for each in drivers if each.limit is not None}
    if not limits:
        return NO_LIMITS
    users: dict[Disk, int] = {}
    for pod in simulation.pods_on(simulation.table.rows[name]):
        for disk in disks_of(simulation, pod) if pod.claims.data else ():
            users[disk] = users.get(disk, 0) + 1
    attached = [
        (each.driver, volume.handle)
        for each in attachments_on(simulation, name).values()
        if (volume := simulation.content(VOLUME, each.volume_name)) and volume.driver
    ]
    return NodeDisks(limits, users, frozenset(attached))


def _of_store(store: Store) -> Attachments:
    if Attachments not in store.cache:
        simulation = Simulation(store)
        now = [store.pods_by_node, store.nodes, *(store.objects.get(each, {}) for each in _KINDS)]
        before, last = store.lasting.get(Attachments) or ([{}] * len(now), Attachments())
        found = last.redone(simulation, set(_changed_nodes(simulation, before, now)))
        store.cache[Attachments], store.lasting[Attachments] = found, (now, found)
    attachments: Attachments = store.cache[Attachments]
    return attachments


def _changed_nodes(simulation: Simulation, before: list[Any], now: list[Any]) -> Iterable[str]:
    pods, nodes, claims, volumes, attachments, installed, classes = (
        [] if old is new else changed_keys(old, new) for old, new in zip(before, now, strict=True)
    )
    if classes or len(claims) + len(volumes) > len(simulation.table.names):
        return [*simulation.table.names, *nodes]
    for name in pods:
        old, new = (set(each[0].get(name, VACANT).pods()) for each in (before, now))
        nodes += [name] * any(map(uses_claims, old ^ new))
    for version in before, now:
        refs = [
            each.content.claim for each in map(version[3].get, volumes) if each and each.content
        ]
        claims += [f"{each.namespace}/{each.name}" for each in refs if each]
        nodes += [
            name for each in map(version[4].get, attachments) if each for name in _node_of(each)
        ]
    users = kernel.mask_of(node for key in claims for node in simulation.users_of(claim_keys, key))
    return nodes + installed + [simulation.table.names[node] for node in kernel.nodes_in(users)]
