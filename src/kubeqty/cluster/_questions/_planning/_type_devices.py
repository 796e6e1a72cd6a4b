"""A node's devices as a node type lists them, and back."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import amount_of
from kubeqty.cluster._rules._cel._functions import A_LIST
from kubeqty.cluster._rules._devices import device_keys, extended_keys
from kubeqty.cluster._schema._devices import (
    Amount,
    Attribute,
    Consumption,
    CounterSet,
    Device,
    ResourceSlice,
)
from kubeqty.cluster._schema._kinds import DEVICE_CLAIM
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import INVENTORY
from kubeqty.cluster._store._store import Store

_ID = re.compile(r"(uuid|guid|serial(number)?|mac(address)?|(^|/)id)$", re.I)


def listed_devices(store: Store, node: str, own_pods: list[Pod]) -> list[dict[str, Any]]:
    """Less those of its `own_pods`. An id that only one device has is not promised of a new one."""
    inventory, held, listed = INVENTORY.of(store), _held_by(store, own_pods), []
    for group, _, _ in inventory.stocks.get(node, ()):
        driver = group.pool[0]
        uses = Counter(a for device in group.devices for a in device.attributes)
        free = [device for device in group.devices if (*group.pool, device.name) not in held]
        alike = Counter(
            (
                tuple(
                    a for a in sorted(device.attributes) if uses[a] > 1 or not _ID.search(a.name)
                ),
                tuple(sorted(device.capacity)),
                device.consumes,
            )
            for device in free
        )
        for (attributes, capacity, consumes), count in alike.items():
            entry = {"driver": driver, "count": count, "capacity": _texts(capacity)}
            scalars = [attribute for attribute in attributes if attribute[1:] != A_LIST]
            entry["attributes"] = {attribute.name: _plain(attribute) for attribute in scalars}
            listed.append(entry | {"consumes": {name: _texts(used) for name, used in consumes}})

        counters: dict[str, dict[str, str]] = {}
        taken = [device.name for device in group.devices if device not in free]
        for (*_, counter_set, name), left in inventory.pools[group.pool].left(taken):
            counters.setdefault(counter_set, {}).update(_texts([Amount(name, max(left, 0))]))
        if counters:
            listed.append({"driver": driver, "count": 0, "counters": counters})
    return listed


def _texts(amounts: Iterable[Amount]) -> dict[str, str]:
    return {name: str(amount_of(name, nanos or 0)) for name, nanos in amounts}


def _amounts(texts: dict[str, str]) -> tuple[Amount, ...]:
    return tuple(Amount(name, Quantity(text).nanos) for name, text in texts.items())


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
    devices: dict[str, list[Device]] = {}
    counters: dict[str, dict[str, CounterSet]] = {}
    for entry in listed:
        attributes = tuple(_attribute(*pair) for pair in entry["attributes"].items())
        consumes, shared = entry.get("consumes", {}), entry.get("counters", {})
        uses = [Consumption(name, _amounts(used)) for name, used in consumes.items()]
        like = Device("", attributes, _amounts(entry["capacity"]), tuple(uses))
        own = devices.setdefault(entry["driver"], [])
        numbers = range(len(own), len(own) + entry["count"])
        own += [like._replace(name=f"device-{number}") for number in numbers]
        sets = {name: CounterSet(name, _amounts(held)) for name, held in shared.items()}
        counters.setdefault(entry["driver"], {}).update(sets)
    return [
        ResourceSlice(driver, devices=tuple(own), counter_sets=(*counters[driver].values(),))
        for driver, own in devices.items()
        if own
    ]


def _plain(attribute: Attribute) -> Any:
    if attribute.version is not None:
        return {"version": attribute.version}
    return next((each for each in attribute[1:] if each is not None), "")


def _attribute(name: str, value: Any) -> Attribute:
    if isinstance(value, dict):
        return Attribute(name, version=value["version"])
    return Attribute(name, **{{bool: "flag", int: "integer", str: "text"}[type(value)]: value})
