"""A node's devices as a node type lists them, and back."""

from __future__ import annotations

from collections import Counter
from typing import Any

from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import amount_of
from kubeqty.cluster._rules._devices import device_keys, extended_keys
from kubeqty.cluster._schema._devices import Amount, Attribute, Device, ResourceSlice
from kubeqty.cluster._schema._kinds import DEVICE_CLAIM
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import INVENTORY
from kubeqty.cluster._store._store import Store


def listed_devices(store: Store, node: str, own_pods: list[Pod]) -> list[dict[str, Any]]:
    """Less those of its `own_pods`.

    What differs in each device of a driver, such as its id, cannot be promised of a new one.
    """
    inventory, held = INVENTORY.of(store), _held_by(store, own_pods)
    by_driver: dict[str, list[Device]] = {}
    taken: set[int] = set()
    for key in dict.fromkeys(each.group.pool for each in inventory.stocks.get(node, ())):
        for each in inventory.pools[key].physical_devices:
            if each.node == node:
                by_driver.setdefault(key[0], []).append(each.device)
                if any((*key, name) in held for name in each.names):
                    taken.add(id(each.device))
    listed = []
    for driver, devices in by_driver.items():
        uses = Counter(each for device in devices for each in device.attributes)
        kept = {each.name for each, count in uses.items() if count > 1 or len(devices) == 1}
        alike = Counter(
            (
                tuple(e for e in sorted(d.attributes) if e.name in kept or e.name == "productName"),
                tuple(sorted(d.capacity)),
            )
            for d in devices
            if id(d) not in taken
        )
        listed += [
            {
                "driver": driver,
                "count": count,
                "attributes": {each.name: _plain(each) for each in attributes},
                "capacity": {name: str(amount_of(name, nanos or 0)) for name, nanos in capacity},
            }
            for (attributes, capacity), count in alike.items()
        ]
    return listed


def _held_by(store: Store, pods: list[Pod]) -> set[tuple[str, ...]]:
    keys = [key for pod in pods for key in device_keys(pod) + extended_keys(pod)]
    return {
        (each.driver, each.pool, each.device)
        for key in keys
        if (claim := store.content(DEVICE_CLAIM, key)) and claim.allocation
        for each in claim.allocation.devices
        if not each.is_admin
    }


def slices_of(listed: list[dict[str, Any]]) -> list[ResourceSlice]:
    """One for each driver. They have no pool or node yet."""
    by_driver: dict[str, list[Device]] = {}
    for each in listed:
        attributes = tuple(_attribute(*pair) for pair in each["attributes"].items())
        capacity = tuple(
            Amount(name, Quantity(text).nanos) for name, text in each["capacity"].items()
        )
        devices = by_driver.setdefault(each["driver"], [])
        numbers = range(len(devices), len(devices) + each["count"])
        devices += [Device(f"device-{number}", attributes, capacity) for number in numbers]
    return [
        ResourceSlice(driver, devices=tuple(each)) for driver, each in by_driver.items() if each
    ]


def _plain(attribute: Attribute) -> Any:
    if attribute.version is not None:
        return {"version": attribute.version}
    return next((each for each in attribute[1:] if each is not None), "")


def _attribute(name: str, value: Any) -> Attribute:
    if isinstance(value, dict):
        return Attribute(name, version=value["version"])
    return Attribute(name, **{{bool: "flag", int: "integer", str: "text"}[type(value)]: value})
