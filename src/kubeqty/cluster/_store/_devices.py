"""The devices that slices offer and claims have taken. A later version redoes only what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from kubeqty.cluster._rules._devices import classes_by_resource
from kubeqty.cluster._schema._common import NodeSelector
from kubeqty.cluster._schema._devices import Device, ResourceClaim, ResourceSlice
from kubeqty.cluster._schema._kinds import DEVICE_CLAIM, DEVICE_CLASS, SLICE, Content, Kind
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._store import Store

if TYPE_CHECKING:
    from kubeqty.cluster._rules._cel._selector import Input, Projection

PoolKey = tuple[str, str]  # Its driver and its name
Counters = tuple[tuple[tuple[str, ...], int], ...]  # By driver, pool, set and name
Replaced = tuple[str, Content | None, Content | None]  # A key, what it held, and what it now holds


class DeviceGroup:
    """The devices of one pool that the same nodes reach."""

    def __init__(
        self, pool: Pool, node: str, selector: NodeSelector | None, devices: list[Device]
    ) -> None:
        self.pool, self.node, self.selector, self.devices = pool.key, node, selector, devices
        self.is_complete, self.is_invalid = pool.is_complete, pool.is_invalid
        self.uses = tuple([uses_of(pool.key, device) for device in devices])
        self.shareable = sum([1 << n for n, device in enumerate(devices) if device.is_shareable])
        self.has_taints = any(device.taints for device in devices)
        self.views: dict[object, Any] = {}  # What each claim makes of them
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
    """The slices of one driver that have one pool's name. Only their newest generation counts."""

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
        names = [device.name for part in current for device in part.devices]
        sets = [counters.name for part in current for counters in part.counter_sets]
        used = {use.counter_set for part in current for d in part.devices for use in d.consumes}
        # Later releases give no device of such a pool, and earlier ones may.
        has_repeats = len({*names}) < len(names) or len({*sets}) < len(sets)
        self.is_invalid = has_repeats or (self.is_complete and not used <= {*sets})
        by_reach: dict[tuple[str, NodeSelector | None], list[Device]] = {}
        for part in current:
            for device in part.devices:
                holder = part if part.node or part.node_selector or part.all_nodes else device
                if holder.node or holder.node_selector or holder.all_nodes:
                    by_reach.setdefault((holder.node, holder.node_selector), []).append(device)
        self.groups = [DeviceGroup(self, *reach, devices) for reach, devices in by_reach.items()]

    def left(self, taken: Iterable[str]) -> Counters:
        left = self._counters.copy()
        if not left:
            return ()
        in_use = [
            device for group in self.groups for device in group.devices if device.name in taken
        ]
        for device in in_use:
            for key, amount in uses_of(self.key, device):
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
            if not sets:
                physical_devices.append(PhysicalDevice(node, device, frozenset([device.name])))
        for _, members in sorted(parts.items()):
            largest = max(members, key=lambda each: _size(self.key, each[1]))
            names = frozenset(device.name for _, device in members)
            physical_devices.append(PhysicalDevice(*largest, names))
        return physical_devices


class Stock(NamedTuple):
    """A group, as the claims leave it."""

    group: DeviceGroup
    taken: int  # A bit for each device
    left: Counters


class Inventory:
    """The pools, and what claims have taken of them. One that a store holds never changes."""

    def __init__(self) -> None:
        self.pools: dict[PoolKey, Pool] = {}
        self.taken: dict[PoolKey, Counter[str]] = {}  # By the names of the devices
        # By node. Under "" are those of no one node.
        self.stocks: dict[str, tuple[Stock, ...]] = {}

    def copy(self) -> Inventory:
        twin = Inventory()
        twin.pools, twin.taken = self.pools.copy(), self.taken.copy()
        twin.stocks = self.stocks.copy()
        return twin

    def replace_slices(self, changes: Iterable[Replaced[ResourceSlice]]) -> None:
        slices: dict[PoolKey, dict[str, ResourceSlice]] = {}
        for name, old, new in changes:
            for part in filter(None, (old, new)):
                key = part.driver, part.pool
                if key not in slices:
                    slices[key] = self.pools[key].slices.copy() if key in self.pools else {}
                slices[key].pop(name, None)
            if new:
                slices[new.driver, new.pool][name] = new

        for key, parts in slices.items():
            before = self.pools.pop(key, None)
            if parts:
                self.pools[key] = Pool(key, parts)
            self._restock(key, before.groups if before else [])

    def replace_claims(self, changes: Iterable[Replaced[ResourceClaim]]) -> set[str]:
        """Returns the nodes whose stocks have changed."""
        taken: dict[PoolKey, Counter[str]] = {}
        for _, old, new in changes:
            for claim, sign in (old, -1), (new, 1):
                for key, device in _taken_by(claim):
                    if key not in taken:
                        taken[key] = self.taken.pop(key, Counter()).copy()
                    taken[key][device] += sign

        nodes: set[str] = set()
        for key, counts in taken.items():
            if names := +counts:
                self.taken[key] = names
            nodes |= self._restock(key, [])
        return nodes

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

    def _restock(self, key: PoolKey, old_groups: list[DeviceGroup]) -> set[str]:
        pool, taken = self.pools.get(key), self.taken.get(key, Counter())
        groups, left = (pool.groups, pool.left(taken)) if pool else ([], ())
        nodes = {group.node for group in old_groups + groups}
        for node in nodes:
            stocks = [stock for stock in self.stocks.pop(node, ()) if stock.group.pool != key]
            stocks += [Stock(g, _bits(g, taken), left) for g in groups if g.node == node]
            if stocks:
                self.stocks[node] = tuple(sorted(stocks, key=lambda stock: stock.group.pool))
        return nodes


def _built_inventory(store: Store) -> Inventory:
    inventory = Inventory()
    inventory.replace_claims((key, None, new) for key, new in store.contents(DEVICE_CLAIM).items())
    inventory.replace_slices((key, None, new) for key, new in store.contents(SLICE).items())
    return inventory


def _patched_inventory(last: Inventory, store: Store, changes: Changes) -> Inventory:
    def replaced(kind: Kind[Content]) -> list[Replaced[Content]]:
        return [(k, changes.before(kind, k), store.content(kind, k)) for k in changes.keys(kind)]

    inventory = last.copy()
    inventory.replace_slices(replaced(SLICE))
    inventory.replace_claims(replaced(DEVICE_CLAIM))
    return inventory


def _served_resources(store: Store) -> dict[str, str]:
    classes = store.contents(DEVICE_CLASS)
    # A server drops the field while its gate is off, so a class that it has stored shows it is on.
    has_gate = store.release.serves_extended or any(
        device_class.extended_resource and store.uid(DEVICE_CLASS, name)
        for name, device_class in classes.items()
    )
    return classes_by_resource(classes) if has_gate else {}


INVENTORY = Derived([SLICE, DEVICE_CLAIM], _built_inventory, _patched_inventory)
# The resources that a DeviceClass serves on a node that has none of them, with that class
SERVED_RESOURCES = Derived([DEVICE_CLASS], _served_resources)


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
    if not names:
        return 0
    return sum([1 << n for n, device in enumerate(group.devices) if device.name in names])


def _taken_by(claim: ResourceClaim | None) -> list[tuple[PoolKey, str]]:
    results = claim.allocation.devices if claim and claim.allocation else ()
    return [((each.driver, each.pool), each.device) for each in results if not each.is_admin]
