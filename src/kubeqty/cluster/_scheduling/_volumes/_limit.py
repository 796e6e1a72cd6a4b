"""A driver attaches only so many disks to a node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from kubeqty.cluster._rules._volumes import CLAIM, VOLUME, claim_keys, disk_of, driver_of
from kubeqty.cluster._scheduling._filters._filter import (
    NO_LIMIT,
    PLENTY,
    Filter,
    Fixed,
    Refusal,
    Refusals,
    Share,
)
from kubeqty.cluster._scheduling._nodes._index import PodIndex, look_up
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._scheduling._volumes._attachments import (
    ATTACHMENT,
    NO_LIMITS,
    Attachments,
    Disk,
    NodeDisks,
    attachments_of,
    disks_of,
)
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._groups import may_hold_more


def volume_limit(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    """One for each driver."""
    simulation, store = question.simulation, question.simulation.store
    own: Counter[str] = Counter()
    shared: dict[str, set[Disk]] = {}
    for each in claims:
        disk = (driver_of(each.storage) if each.storage else "", each.key)
        disk = disk_of(each.volume) if each.volume else disk
        own[disk[0]] += each.is_own
        shared.setdefault(disk[0], set()).update(() if each.is_own else [disk])
    drivers = sorted(filter(None, own))
    if not drivers:
        return []
    attachments = attachments_of(simulation, drivers)
    limited = [each for each in drivers if each in attachments.drivers]
    if may_hold_more(store, "CSINode") or (limited and _has_unknown_disks(simulation)):
        question.doubts["volumes"] = None
    missing = [_without_driver(simulation, each) for each in drivers]
    limits = [VolumeLimit(question, attachments, each, own[each], shared[each]) for each in limited]
    return [*filter(None, missing), *limits]


def _has_unknown_disks(simulation: Simulation) -> bool:
    store = simulation.store
    if any(may_hold_more(store, kind) for kind in (ATTACHMENT, CLAIM, VOLUME)):
        return True
    named = look_up(store, PodIndex.named, claim_keys) if store.lacks(CLAIM) else []
    return not all(store.content(CLAIM, key) for key in named)


def _without_driver(simulation: Simulation, driver: str) -> Filter | None:
    """A node that is only planned is taken to get the driver."""
    settings = simulation.content("CSIDriver", driver)
    if not (settings and settings.must_be_installed):
        return None
    installed = [
        name
        for name, filed in simulation.store.objects.get("CSINode", {}).items()
        if filed.content and any(each.name == driver for each in filed.content.drivers)
    ]
    nodes = simulation.table.mask_of(simulation.store.nodes.keys() - installed)
    return Fixed([(Refusal("volume_limit", f"lacks the driver {driver}"), nodes)])


class VolumeLimit(Filter):
    def __init__(
        self, question: Question, attachments: Attachments, driver: str, own: int, shared: set[Disk]
    ) -> None:
        """Each replica needs so many disks of its `own`. They all use the `shared` ones."""
        self._pod, self._simulation = question.pod, question.simulation
        self._by_node, self._free = attachments.by_node, attachments.column(driver)[:]
        self._driver, self._own, self._shared = driver, own, shared
        self._users: dict[int, dict[Disk, int]] = {}  # Of the nodes where pods were counted
        self._refusal = Refusal("volume_limit", f"can attach no more volumes of {driver}", True)

    def refusals(self, among: Mask) -> Refusals:
        tight = kernel.below(self._free, self._own + len(self._shared), among)
        if self._shared and tight:
            tight = kernel.mask_of(node for node in kernel.nodes_in(tight) if not self.admits(node))
        return [(self._refusal, tight)] if tight else []

    def admits(self, node: int) -> bool:
        wanted = self._own + self._missing(node)
        return not wanted or wanted <= self._free[node]

    def room(self, node: int) -> int:
        return (self._free[node] - self._missing(node)) // self._own if self._own else NO_LIMIT

    def rooms(self, most: Counts) -> Counts:
        if not self._own or self._shared:
            return super().rooms(most) if self._own else most
        free, own = self._free, self._own
        return {node: min(room, free[node] // own) for node, room in most.items()}

    def count(self, pod: Pod, node: int, sign: int) -> None:
        disks = self._shared if pod is self._pod else disks_of(self._simulation, pod)
        self._free[node] -= sign * self._own if pod is self._pod else 0
        held = self._disks_on(node)
        for disk in disks if self._driver in held.limits else ():
            if disk[0] == self._driver:
                users = self._users.setdefault(node, held.users.copy())
                before = users.get(disk, 0)
                users[disk] = before + sign
                if disk not in held.attached:
                    self._free[node] -= (users[disk] > 0) - (before > 0)

    def shares(self, node: int) -> dict[Hashable, Share]:
        free = min(max(self._free[node], 0), PLENTY)
        return {("volumes", self._driver): Share(self._own + len(self._shared), free)}

    def _disks_on(self, node: int) -> NodeDisks:
        return self._by_node.get(self._simulation.table.names[node], NO_LIMITS)

    def _missing(self, node: int) -> int:
        """How many of the shared disks no pod of the node uses."""
        if not self._shared:
            return 0
        users = self._users.get(node) or self._disks_on(node).users
        return sum([users.get(disk, 0) <= 0 for disk in self._shared])
