"""The devices of Dynamic Resource Allocation, as reports list them."""

from collections.abc import Iterable
from functools import lru_cache

from kubeqty.cluster._schema._kinds import DEVICE_CLASS
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._store._devices import INVENTORY, SERVED_RESOURCES
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._report_types import DeviceCount

Counts = list[DeviceCount]


def devices_on(store: Store, node: Node | None) -> Counts:
    """With no node, those of the pools that span nodes. The list must not be changed."""
    inventory = INVENTORY.of(store)
    if (node.key if node else "") not in inventory.stocks:
        return []
    counts = inventory.counts(node.key if node else "")
    in_use = {driver for (driver, _), (total, free) in counts.items() if free < total}
    shown = [
        (driver, product, total, free)
        for (driver, product), (total, free) in sorted(counts.items())
        if driver in in_use or not (node and _has_a_plugin(store, node, driver))
    ]
    return _listed(*shown)


@lru_cache(maxsize=256)
def _listed(*counts: tuple[str, str, int, int]) -> Counts:
    """Like nodes share one list, so a report finds it in the processor's cache."""
    return [
        DeviceCount(driver=driver, product=product, total=total, free=free)
        for driver, product, total, free in counts
    ]


def total_of_devices(parts: Iterable[Counts], without: Iterable[Counts] = ()) -> Counts:
    totals: dict[tuple[str, str], DeviceCount] = {}
    for lists, sign in (parts, 1), (without, -1):
        for each in [each for counts in lists for each in counts]:
            key = each["driver"], each["product"]
            total = totals.setdefault(key, {**each, "total": 0, "free": 0})
            total["total"] += sign * each["total"]
            total["free"] += sign * each["free"]
    return [totals[key] for key in sorted(totals) if totals[key]["total"]]


def taken_on(store: Store, node: Node) -> Footprint:
    """Without the requests that a DeviceClass serves, which count among the devices."""
    pods = store.pods_on(node.key)
    asked = pods.footprint.other_requests
    lacking = asked and [name for name in asked if "/" in name and not node.allocatable.get(name)]
    if not lacking:
        return pods.footprint
    served, taken = SERVED_RESOURCES.of(store), pods.footprint.copy()
    for pod in pods.pods():
        for name in lacking:
            if name in served or (pod.claims.data and pod.claims.value().extended):
                taken.forgo(name, pod.footprint)
    return taken


def _has_a_plugin(store: Store, node: Node, driver: str) -> bool:
    """The driver gpu.nvidia.com offers the same devices as the plugin for nvidia.com/gpu does."""
    kind, _, domain = driver.partition(".")
    named = store.content(DEVICE_CLASS, driver)
    names = f"{domain}/{kind}", named.extended_resource if named else ""
    return any(node.allocatable.get(name) for name in names)
