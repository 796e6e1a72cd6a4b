"""The table's rows for Dynamic Resource Allocation: devices, their classes, and claims on them."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import Amounts, NodeSelector, Taint, Toleration
from kubeqty.cluster._schema._rows import (
    AMOUNTS,
    FLAG,
    INTEGER,
    MAP_KEY,
    PRESENT,
    QUANTITY,
    SCALAR,
    TEXT,
    TIME,
    message,
    row,
)


@message
class Attribute(NamedTuple):
    """One of its four values is set."""

    name: str = row(MAP_KEY, 1, TEXT)
    integer: int | None = row("int", (2, 2), INTEGER, optional=True)
    flag: bool | None = row("bool", (2, 3), FLAG, optional=True)
    text: str | None = row("string", (2, 4), SCALAR, optional=True)
    version: str | None = row("version", (2, 5), SCALAR, optional=True)


@message
class Amount(NamedTuple):
    """A capacity or a counter, in nano-units."""

    name: str = row(MAP_KEY, 1, TEXT)
    value: int | None = row("value", (2, 1, 1), QUANTITY)


@message
class CounterSet(NamedTuple):
    name: str = row("name", 1, TEXT)
    counters: tuple[Amount, ...] = row("counters", 2, [Amount])


@message
class Consumption(NamedTuple):
    counter_set: str = row("counterSet", 1, TEXT)
    counters: tuple[Amount, ...] = row("counters", 2, [Amount])


@message
class Device(NamedTuple):
    name: str = row("name", 1, TEXT)
    attributes: tuple[Attribute, ...] = row("attributes", 2, [Attribute])
    capacity: tuple[Amount, ...] = row("capacity", 3, [Amount])
    consumes: tuple[Consumption, ...] = row("consumesCounters", 4, [Consumption])
    node: str = row("nodeName", 5, TEXT)
    node_selector: NodeSelector | None = row("nodeSelector", 6, NodeSelector)
    all_nodes: bool = row("allNodes", 7, FLAG)
    taints: tuple[Taint, ...] = row("taints", 8, [Taint])
    binds_to_node: bool = row("bindsToNode", 9, FLAG)
    is_shareable: bool = row("allowMultipleAllocations", 12, FLAG)


@message
class ResourceSlice(NamedTuple):
    driver: str = row("spec.driver", (2, 1), TEXT)
    pool: str = row("spec.pool.name", (2, 2, 1), TEXT)
    generation: int = row("spec.pool.generation", (2, 2, 2), INTEGER)
    slice_count: int = row("spec.pool.resourceSliceCount", (2, 2, 3), INTEGER)
    node: str = row("spec.nodeName", (2, 3), TEXT)
    node_selector: NodeSelector | None = row("spec.nodeSelector", (2, 4), NodeSelector)
    all_nodes: bool = row("spec.allNodes", (2, 5), FLAG)
    devices: tuple[Device, ...] = row("spec.devices", (2, 6), [Device])
    counter_sets: tuple[CounterSet, ...] = row("spec.sharedCounters", (2, 8), [CounterSet])


@message
class DeviceSelector(NamedTuple):
    expression: str = row("cel.expression", (1, 1), TEXT)


@message
class DeviceClass(NamedTuple):
    created: int | None = row("metadata.creationTimestamp", (1, 8, 1), TIME, decides=False)
    selectors: tuple[DeviceSelector, ...] = row("spec.selectors", (2, 1), [DeviceSelector])
    extended_resource: str = row("spec.extendedResourceName", (2, 4), TEXT)


@message
class ExactRequest(NamedTuple):
    class_name: str = row("deviceClassName", 1, TEXT)
    selectors: tuple[DeviceSelector, ...] = row("selectors", 2, [DeviceSelector])
    mode: str = row("allocationMode", 3, TEXT)
    number: int = row("count", 4, INTEGER)
    is_admin: bool = row("adminAccess", 5, FLAG)
    tolerations: tuple[Toleration, ...] = row("tolerations", 6, [Toleration])
    capacity: Amounts = row("capacity.requests", (7, 1), AMOUNTS)


@message
class Alternative(NamedTuple):
    name: str = row("name", 1, TEXT)
    class_name: str = row("deviceClassName", 2, TEXT)
    selectors: tuple[DeviceSelector, ...] = row("selectors", 3, [DeviceSelector])
    mode: str = row("allocationMode", 4, TEXT)
    number: int = row("count", 5, INTEGER)
    tolerations: tuple[Toleration, ...] = row("tolerations", 6, [Toleration])
    capacity: Amounts = row("capacity.requests", (7, 1), AMOUNTS)


@message
class DeviceRequest(NamedTuple):
    name: str = row("name", 1, TEXT)
    exactly: ExactRequest | None = row("exactly", 2, ExactRequest)
    alternatives: tuple[Alternative, ...] = row("firstAvailable", 3, [Alternative])


@message
class DeviceConstraint(NamedTuple):
    requests: tuple[str, ...] = row("requests", 1, [TEXT])
    match: str = row("matchAttribute", 2, TEXT)
    distinct: str = row("distinctAttribute", 3, TEXT)


@message
class DeviceClaim(NamedTuple):
    requests: tuple[DeviceRequest, ...] = row("requests", 1, [DeviceRequest])
    constraints: tuple[DeviceConstraint, ...] = row("constraints", 2, [DeviceConstraint])


@message
class Allocated(NamedTuple):
    driver: str = row("driver", 2, TEXT)
    pool: str = row("pool", 3, TEXT)
    device: str = row("device", 4, TEXT)
    is_admin: bool = row("adminAccess", 5, FLAG)


@message
class Allocation(NamedTuple):
    devices: tuple[Allocated, ...] = row("devices.results", (1, 1), [Allocated])
    node_selector: NodeSelector | None = row("nodeSelector", 3, NodeSelector)


@message
class Consumer(NamedTuple):
    resource: str = row("resource", 3, TEXT)
    name: str = row("name", 4, TEXT)


@message
class ResourceClaim(NamedTuple):
    terminating: bool = row("metadata.deletionTimestamp", (1, 9), PRESENT)
    wanted: DeviceClaim | None = row("spec.devices", (2, 1), DeviceClaim)
    allocation: Allocation | None = row("status.allocation", (3, 1), Allocation)
    consumers: tuple[Consumer, ...] = row("status.reservedFor", (3, 2), [Consumer])


@message
class ResourceClaimTemplate(NamedTuple):
    wanted: DeviceClaim | None = row("spec.spec.devices", (2, 2, 1), DeviceClaim)


@message
class TaintedDevices(NamedTuple):
    """What is left empty matches any."""

    driver: str = row("driver", 2, TEXT)
    pool: str = row("pool", 3, TEXT)
    device: str = row("device", 4, TEXT)


@message
class DeviceTaintRule(NamedTuple):
    devices: TaintedDevices | None = row("spec.deviceSelector", (2, 1), TaintedDevices)
    taint: Taint | None = row("spec.taint", (2, 2), Taint)
