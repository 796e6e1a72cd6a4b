"""The shape of a report, for type checkers. Each of these is a plain dict."""

from typing import Any, TypedDict

from kubeqty._values._scheduler_units import SchedulerUnits


class Requested(TypedDict):
    requested: SchedulerUnits


class Held(Requested):
    limits: SchedulerUnits


class DeviceCount(TypedDict):
    driver: str
    product: str
    total: int
    free: int


class Room(Held):
    allocatable: SchedulerUnits
    free: SchedulerUnits
    devices: list[DeviceCount]


class Totals(Room):
    available: SchedulerUnits


class NodeEntry(Room):
    schedulable: bool
    ready: bool
    uncertain: bool
    virtual: bool
    taints: list[dict[str, str]]
    usage: SchedulerUnits | None


class PendingEntry(TypedDict):
    status: str
    count: int
    requests: SchedulerUnits
    node_selector: dict[str, str]
    node_affinity: list[dict[str, Any]] | None
    tolerations: list[dict[str, str]]
    scheduler: str
    examples: list[str]


class Report(TypedDict):
    version: int
    kubernetes: str
    units: dict[str, str]
    totals: Totals
    nodes: dict[str, NodeEntry]
    missing_nodes: dict[str, Requested]
    namespaces: dict[str, Held]
    pending: list[PendingEntry]
    problems: list[dict[str, str]]
    warnings: list[str]
