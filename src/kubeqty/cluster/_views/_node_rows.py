"""What a report says of each node, and the totals. A later version redoes only what changed."""

from __future__ import annotations

import copy
from typing import Any

from kubeqty._values._scheduler_units import SchedulerUnits
from kubeqty.cluster._rules._accounting import rounded_up
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import (
    DEVICE_CLAIM,
    DEVICE_CLASS,
    NODE,
    NODE_METRICS,
    POD,
    SLICE,
)
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._devices import INVENTORY
from kubeqty.cluster._store._samples import node_usage
from kubeqty.cluster._store._store import Store, changed_keys
from kubeqty.cluster._views._device_counts import Counts, devices_on, taken_on, total_of_devices
from kubeqty.cluster._views._report_types import NodeEntry, Totals

AMOUNTS = ("allocatable", "requested", "limits", "free")

_Units = SchedulerUnits  # Compiled, this name needs no lookup.
_USUAL: dict[str, Any] = dict.fromkeys(AMOUNTS)
_USUAL |= {"schedulable": True, "ready": True, "uncertain": False, "virtual": False}
_USUAL |= {"taints": None, "usage": None, "devices": None}


class NodeRow:
    """What a report says of one node. It never changes."""

    def __init__(self, store: Store, node: Node, devices: Counts | None) -> None:
        """It counts the node's devices, unless they are given."""
        self.taken, self.allocatable = taken_on(store, node), node.allocatable
        self.devices = devices_on(store, node) if devices is None else devices
        self.requested, self.limits, self.free = amounts_of(node.allocatable, self.taken)
        used = node_usage(store, node.key) if store.objects else None
        self.usage = used and rounded_up(used)
        self.schedulable, self.ready, self.taints = node.schedulable, node.ready, node.taints
        self.uncertain, self.virtual = store.is_uncertain(node), node.is_virtual
        self.is_available = is_available(store, node)

    def entry(self) -> dict[str, Any]:
        """A user may change it, so it shares nothing."""
        entry = _USUAL.copy()  # A copy is quicker to write over than an empty dict is to fill.
        entry["allocatable"] = _units(self.allocatable)
        entry["requested"] = _units(self.requested)
        entry["limits"] = _units(self.limits)
        entry["free"] = _units(self.free)
        entry["taints"] = [{"key": k, "value": v, "effect": e} for k, v, e in self.taints]
        entry["devices"] = [each.copy() for each in self.devices]
        if not self.is_available:
            entry["schedulable"], entry["ready"] = self.schedulable, self.ready
            entry["uncertain"], entry["virtual"] = self.uncertain, self.virtual
        if self.usage is not None:
            entry["usage"] = _units(self.usage)
        return entry


class NodeRows:
    """The rows of all nodes, and their totals. It never changes, so threads may share one."""

    def __init__(self, store: Store) -> None:
        self._stocks, self._offered = INVENTORY.of(store).stocks, _offered(store)
        self._taken, self._available = Footprint(), Amounts()
        self._remote = devices_on(store, None)
        devices: Counts | None = None if self._stocks else []
        self.by_name = {
            name: NodeRow(store, store.nodes[name], devices) for name in sorted(store.nodes)
        }
        for row in self.by_name.values():
            _count(row, 1, self._taken, self._available)
        self._devices = total_of_devices([row.devices for row in self.by_name.values()])

    def patched(self, store: Store, changes: Changes) -> NodeRows:
        if changes.keys(DEVICE_CLASS):
            return NodeRows(store)
        twin = copy.copy(self)
        twin._stocks, twin.by_name = INVENTORY.of(store).stocks, self.by_name.copy()
        twin._taken, twin._available = self._taken.copy(), self._available.copy()
        restocked = set(changes.keys(NODE))  # The others keep their devices.
        if twin._stocks is not self._stocks:
            restocked.update(changed_keys(self._stocks, twin._stocks))

        is_sorted = True
        for name in restocked.union(changes.keys(POD), changes.keys(NODE_METRICS)):
            if name in self.by_name:
                _count(self.by_name[name], -1, twin._taken, twin._available)
            if name in store.nodes:
                is_sorted &= name in self.by_name
                devices = None if name in restocked else self.by_name[name].devices
                twin.by_name[name] = row = NodeRow(store, store.nodes[name], devices)
                _count(row, 1, twin._taken, twin._available)
            else:
                twin.by_name.pop(name, None)

        old = [self.by_name[name].devices for name in restocked if name in self.by_name]
        new = [twin.by_name[name].devices for name in restocked if name in twin.by_name]
        twin._devices = total_of_devices([self._devices, *new], without=old)
        if "" in restocked:
            twin._remote = devices_on(store, None)
        if changes.keys(NODE):
            twin._offered = _offered(store)
        if not is_sorted:
            twin.by_name = {name: twin.by_name[name] for name in sorted(twin.by_name)}
        return twin

    def entries(self) -> dict[str, NodeEntry]:
        return _entries(self.by_name)

    def totals(self) -> Totals:
        requested, limits, free = amounts_of(self._offered, self._taken)
        available = {name: self._available.get(name, 0) for name in free}
        return {
            "allocatable": _units(self._offered),
            "requested": _units(requested),
            "limits": _units(limits),
            "free": _units(free),
            "available": _units(available),
            "devices": total_of_devices([self._remote, self._devices]),
        }


NODE_ROWS = Derived(
    [NODE, POD, NODE_METRICS, SLICE, DEVICE_CLAIM, DEVICE_CLASS], NodeRows, NodeRows.patched
)


def amounts_of(offered: Amounts, footprint: Footprint) -> tuple[Amounts, Amounts, Amounts]:
    """What is requested, limited and free, for every resource in play."""
    beyond = footprint.names_beyond(offered)
    free = offered.copy()
    if beyond:
        free = {name: offered.get(name, 0) for name in sorted([*offered, *beyond])}
    requested, limits = free.copy(), {}
    for name, amount in free.items():
        requested[name] = asked = footprint.request(name)
        if name != "pods":
            limits[name] = footprint.limit(name)
        if asked:
            free[name] = amount - asked
    return requested, limits, free


def is_available(store: Store, node: Node) -> bool:
    return node.ready and node.schedulable and not (store.is_uncertain(node) or node.is_virtual)


def _units(amounts: Amounts) -> SchedulerUnits:
    """Compiled, this is quicker than a call of the class."""
    units = _Units.__new__(_Units)
    units |= amounts
    return units


def _entries(rows: dict[str, NodeRow]) -> dict[str, Any]:
    entries: dict[str, Any] = rows.copy()
    for name, row in rows.items():
        entries[name] = row.entry()
    return entries


def _count(row: NodeRow, sign: int, taken: Footprint, available: Amounts) -> None:
    taken.add(row.taken, sign)
    if row.is_available:
        for name, amount in row.free.items():
            if amount > 0:
                available[name] = available.get(name, 0) + sign * amount


def _offered(store: Store) -> Amounts:
    """Like nodes share one dict of amounts."""
    shared: dict[int, Amounts] = {}
    counts: dict[int, int] = {}
    for node in store.nodes.values():
        key = id(node.allocatable)
        shared[key], counts[key] = node.allocatable, counts.get(key, 0) + 1
    total: Amounts = {}
    for key, amounts in shared.items():
        for name, amount in amounts.items():
            total[name] = total.get(name, 0) + counts[key] * amount
    return dict(sorted(total.items()))
