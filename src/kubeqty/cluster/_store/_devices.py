"""The devices that slices offer and claims have taken. A later version redoes only what changed."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from kubeqty.cluster._rules._devices import DEVICE_CLAIM, SLICE, classes_by_resource
from kubeqty.cluster._schema._common import NodeSelector
from kubeqty.cluster._schema._devices import Device, ResourceClaim, ResourceSlice
from kubeqty.cluster._store._store import Store, changed_keys

if TYPE_CHECKING:
    from kubeqty.cluster._rules._cel._selector import Input, Projection

PoolKey = tuple[str, str]  # Its driver and its name
Counters = tuple[tuple[tuple[str, ...], int], ...]  # By driver, pool, set and name


class DeviceGroup:
    """The devices of one pool that the same nodes reach."""

    def __init__(
        self, pool: Pool, node: str, selector: NodeSelector | None, devices: list[Device]
    ) -> None:
        self.pool, self.node, self.selector, self.devices = pool.key, node, selector, devices
        self.is_complete = pool.is_complete
        self.uses = tuple([uses_of(pool.key, device) for device in devices])
        self.shareable = sum([1 << n for n, device in enumerate(devices) if device.is_shareable])
        self.has_taints = any(device.taints for device in devices)
        self.remembered: dict[Any, Any] = {}  # What each claim makes of them
        self._inputs: dict[Projection, dict[Input, int]] = {}

    def __len__(self) -> int:
        return len(self.devices)

    def inputs(self, projection: Projection) -> dict[Input, int]:
        """What a selector reads of the devices, each with a bit for those that give it."""
        inputs = self._inputs.get(projection)
        if inputs is None:
            inputs = {}
            for index, device in enumerate(self.devices):
                given = projection.input_of(self.pool[0], device)
                inputs[given] = inputs.get(given, 0) | 1 << index
            kept = self._inputs if len(self._inputs) < 32 else {}
            self._inputs = kept | {projection: inputs}
        return inputs


class PhysicalDevice(NamedTuple):
    """A device, or one that stands for all the partitions that overlap it."""

    node: str
    device: Device
    names: frozenset[str]  # If any of these is taken, it is not free.


class Pool:
    def __init__(self, key: PoolKey, slices: dict[str, ResourceSlice]) -> None:
        self.key, self.slices = key, slices
        newest = max(each.generation for each in slices.values())
        current = [slices[name] for name in sorted(slices) if slices[name].generation == newest]
        self.is_complete = len(current) == (current[0].slice_count or 1)
        self._counters: dict[tuple[str, ...], int] = {
            (*key, each.name, name): value or 0
            for part in current
            for each in part.counter_sets
            for name, value in each.counters
        }
        by_reach: dict[tuple[str, NodeSelector | None], list[Device]] = {}
        for part in current:
            for device in part.devices:
                holder = part if part.node or part.node_selector or part.all_nodes else device
                if holder.node or holder.node_selector or holder.all_nodes:
                    by_reach.setdefault((holder.node, holder.node_selector), []).append(device)
        self.groups = [DeviceGroup(self, *reach, devices) for reach, devices in by_reach.items()]

    def left(self, taken: Iterable[str]) -> Counters:
        left = self._counters.copy()
        for group in self.groups if left else ():
            for device in group.devices:
                for key, amount in uses_of(self.key, device) if device.name in taken else ():
                    left[key] = left.get(key, 0) - amount
        return tuple(left.items())

    @cached_property
    def physical_devices(self) -> list[PhysicalDevice]:
        devices = [(group.node, device) for group in self.groups for device in group.devices]
        used: Counter[tuple[str, ...]] = Counter()
        for _, device in devices:
            used.update(dict(uses_of(self.key, device)))
        overlapping = {
            key[2] for key, amount in used.items() if amount > self._counters.get(key, 0)
        }
        parts: dict[str, list[tuple[str, Device]]] = {}
        physical_devices = []
        for node, device in devices:
            sets = overlapping.intersection(each.counter_set for each in device.consumes)
            for name in sets:
                parts.setdefault(name, []).append((node, device))
            physical_devices += (
                [] if sets else [PhysicalDevice(node, device, frozenset([device.name]))]
            )
        for _, members in sorted(parts.items()):
            largest = max(members, key=lambda each: _size(self.key, each[1]))
            physical_devices.append(
                PhysicalDevice(*largest, frozenset(device.name for _, device in members))
            )
        return physical_devices


class Stock(NamedTuple):
    """A group, as the claims leave it."""

    group: DeviceGroup
    taken: int  # A bit for each device
    left: Counters


class Inventory:
    """It never changes."""

    def __init__(self) -> None:
        self.pools: dict[PoolKey, Pool] = {}
        self.taken: dict[PoolKey, Counter[str]] = {}  # By the names of the devices
        self.stocks: dict[
            str, tuple[Stock, ...]
        ] = {}  # By node. Under "" are those of no one node.

    def after(self, kind: str, changes: Iterable[tuple[str, Any, Any]]) -> Inventory:
        """Each change has the key of a slice or a claim, what that held, and what it now holds."""
        twin = copy.copy(self)
        twin.pools, twin.taken, twin.stocks = (
            self.pools.copy(),
            self.taken.copy(),
            self.stocks.copy(),
        )
        changed = twin._with_slices(changes) if kind == SLICE else twin._with_claims(changes)
        for key in changed:
            groups = twin.pools[key].groups if key in twin.pools else []
            old = self.pools[key].groups if key in self.pools else []
            taken = twin.taken.get(key, Counter())
            left = twin.pools[key].left(taken) if groups else ()
            for node in {each.node for each in old + groups}:
                stocks = [each for each in twin.stocks.pop(node, ()) if each.group.pool != key]
                stocks += [Stock(s, _bits(s, taken), left) for s in groups if s.node == node]
                if stocks:
                    twin.stocks[node] = tuple(sorted(stocks, key=lambda each: each.group.pool))
        return twin

    def counts(self, node: str) -> dict[tuple[str, str], list[int]]:
        """By driver and product, how many whole devices there are and how many of them are free."""
        counts: dict[tuple[str, str], list[int]] = {}
        for key in dict.fromkeys(each.group.pool for each in self.stocks.get(node, ())):
            taken = self.taken.get(key, ())
            for whole in self.pools[key].physical_devices:
                if whole.node == node:
                    count = counts.setdefault((key[0], product_of(key[0], whole.device)), [0, 0])
                    count[0] += 1
                    count[1] += whole.names.isdisjoint(taken)
        return counts

    def _with_slices(self, changes: Iterable[tuple[str, Any, Any]]) -> Iterable[PoolKey]:
        slices: dict[PoolKey, dict[str, ResourceSlice]] = {}
        for name, old, new in changes:
            for each in filter(None, (old, new)):
                key = each.driver, each.pool
                if key not in slices:
                    slices[key] = self.pools.pop(key).slices.copy() if key in self.pools else {}
                slices[key].pop(name, None)
            if new:
                slices[new.driver, new.pool][name] = new
        self.pools |= {key: Pool(key, each) for key, each in slices.items() if each}
        return slices

    def _with_claims(self, changes: Iterable[tuple[str, Any, Any]]) -> Iterable[PoolKey]:
        taken: dict[PoolKey, Counter[str]] = {}
        for _, old, new in changes:
            for claim, sign in (old, -1), (new, 1):
                for key, device in _taken_by(claim):
                    if key not in taken:
                        taken[key] = self.taken.pop(key, Counter()).copy()
                    taken[key][device] += sign
        self.taken |= {key: names for key, each in taken.items() if (names := +each)}
        return taken


NO_DEVICES = Inventory()


def inventory_of(store: Store) -> Inventory:
    """The store must be frozen."""
    if not store.objects.get(SLICE):
        return NO_DEVICES
    now = [store.objects.get(kind, {}) for kind in (SLICE, DEVICE_CLAIM)]
    before, inventory = store.lasting.get(Inventory) or ([dict[str, Any]()] * 2, NO_DEVICES)
    for kind, old, new in zip((SLICE, DEVICE_CLAIM), before, now, strict=True):
        if old is not new and (keys := changed_keys(old, new)):
            changes = [
                (key, old.get(key) and old[key].content, store.content(kind, key)) for key in keys
            ]
            inventory = inventory.after(kind, changes)
    store.lasting[Inventory] = now, inventory
    found: Inventory = inventory
    return found


def served_resources(store: Store) -> dict[str, str]:
    """The resources that a DeviceClass serves on a node that has none of them, with that class."""
    filed = store.objects.get("DeviceClass") if store.release.serves_extended else None
    if not filed:
        return {}
    before, served = store.lasting.get("served", (None, {}))
    if before is not filed:
        served = classes_by_resource({name: e.content for name, e in filed.items() if e.content})
        store.lasting["served"] = filed, served
    found: dict[str, str] = served
    return found


def uses_of(pool: PoolKey, device: Device) -> Counters:
    return tuple(
        ((*pool, each.counter_set, name), value or 0)
        for each in device.consumes
        for name, value in each.counters
    )


def product_of(driver: str, device: Device) -> str:
    names = "productName", f"{driver}/productName"
    return next((each.text or "" for each in device.attributes if each.name in names), "")


def _size(pool: PoolKey, device: Device) -> tuple[int, int]:
    """One that spans several whole devices stands for none of them."""
    return -len(device.consumes), sum(amount for _, amount in uses_of(pool, device))


def _bits(group: DeviceGroup, names: Counter[str]) -> int:
    return (
        sum([1 << n for n, each in enumerate(group.devices) if each.name in names]) if names else 0
    )


def _taken_by(claim: ResourceClaim | None) -> list[tuple[PoolKey, str]]:
    results = claim.allocation.devices if claim and claim.allocation else ()
    return [((each.driver, each.pool), each.device) for each in results if not each.is_admin]
