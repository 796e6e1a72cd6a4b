"""A driver attaches only so many disks to a node."""

from collections import Counter
from collections.abc import Hashable

from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._filter import (
    NO_LIMIT,
    PLENTY,
    Coupling,
    Filter,
    Fixed,
    Limiting,
    Rationed,
    Share,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._scheduling._volumes._attachments import Attachments, Disk, disks_of
from kubeqty.cluster._scheduling._volumes._claims import CLAIM_USERS, VolumeClaim
from kubeqty.cluster._schema._kinds import ATTACHMENT, CLAIM, CSI_DRIVER, CSI_NODE, VOLUME
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import coverage, lacks_any
from kubeqty.cluster._store._groups import Groups


def volume_limit(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    """One for each driver."""
    own = Counter[str]()
    shared: dict[str, set[Disk]] = {}
    for wanted in claims:
        driver, handle = wanted.disk
        shared.setdefault(driver, set())
        if wanted.is_own:
            own[driver] += 1
        else:
            shared[driver].add((driver, handle))
    drivers = sorted(filter(None, shared))
    if not drivers:
        return []

    simulation, store = question.simulation, question.simulation.store
    limited = [driver for driver in drivers if _has_a_limit(simulation, driver)]
    may_be_fuller = bool(limited) and simulation.cached(_has_unknown_disks)
    if may_be_fuller or coverage(store, CSI_NODE).may_hide_some:
        question.doubts.append(Doubt.VOLUMES)
    missing = [simulation.cached(_without_driver, driver) for driver in drivers]
    limits = [VolumeLimit(question, driver, own[driver], shared[driver]) for driver in limited]
    return [*filter(None, missing), *limits]


def _has_a_limit(simulation: Simulation, driver: str) -> bool:
    return (driver, True) in _BY_DRIVER.of(simulation.store) or bool(simulation.replaced(CSI_NODE))


def _has_unknown_disks(simulation: Simulation) -> bool:
    store = simulation.store
    if any(coverage(store, kind).may_hide_some for kind in (ATTACHMENT, CLAIM, VOLUME)):
        return True
    return not coverage(store, CLAIM).is_whole and lacks_any(store, CLAIM, CLAIM_USERS.of(store))


def _without_driver(simulation: Simulation, driver: str) -> Filter | None:
    """A node that is only planned is taken to get the driver."""
    store = simulation.store
    settings = store.content(CSI_DRIVER, driver)
    if not (settings and settings.must_be_installed):
        return None
    groups = _BY_DRIVER.of(store)
    installed = groups.get((driver, True), {}) | groups.get((driver, False), {})
    nodes = simulation.table.mask_of(store.nodes.keys() - installed)
    return Fixed([(Refusal(Reason.VOLUME_LIMIT, f"lacks the driver {driver}"), nodes)])


class VolumeLimit(Limiting, Rationed):
    """The limit of one driver."""

    def __init__(self, question: Question, driver: str, own: int, shared: set[Disk]) -> None:
        """Each replica needs so many disks of its `own`. They all use the `shared` ones."""
        self._pod, self._simulation = question.pod, question.simulation
        self._attachments = question.simulation.tracker(Attachments)
        self._free = self._attachments.free(driver)
        self._driver, self._own, self._shared = driver, own, shared
        self._users: dict[int, dict[Disk, int]] = {}  # Of the nodes where pods were counted
        words = f"can attach no more volumes of {driver}"
        self._refusal = Refusal(Reason.VOLUME_LIMIT, words, is_mendable=True)

    def refusals(self, among: Mask) -> Refusals:
        full = kernel.below(self._free, self._own + len(self._shared), among)
        if self._shared and full:
            full = kernel.mask_of([node for node in kernel.nodes_in(full) if not self.admits(node)])
        return in_order(among, [(self._refusal, full)])

    def admits(self, node: int) -> bool:
        wanted = self._own + self._missing(node)
        return not wanted or wanted <= self._free[node]

    def room(self, node: int) -> int:
        return (self._free[node] - self._missing(node)) // self._own if self._own else NO_LIMIT

    def rooms(self, most: Counts) -> Counts:
        if not self._own:
            return most
        if self._shared:
            return super().rooms(most)
        free, own = self._free, self._own
        return {node: min(room, free[node] // own) for node, room in most.items()}

    def count(self, pod: Pod, node: int, count: int) -> None:
        held = self._attachments.on(node)
        if self._driver not in held.free:
            return
        if pod is self._pod:
            self._free[node] -= count * self._own
        for disk in self._shared if pod is self._pod else disks_of(self._simulation, pod):
            users = self._users.setdefault(node, held.users.copy())
            before = users.get(disk, 0)
            users[disk] = before + count
            if disk[0] == self._driver and disk not in held.attached:
                self._free[node] -= (users[disk] > 0) - (before > 0)

    def coupling(self) -> Coupling:
        return Coupling.NEVER

    def shares(self, node: int) -> dict[Hashable, Share]:
        free = min(max(self._free[node], 0), PLENTY)
        return {("volumes", self._driver): Share(self._own + len(self._shared), free)}

    def _missing(self, node: int) -> int:
        """How many of the shared disks no pod of the node uses."""
        if not self._shared:
            return 0
        users = self._users.get(node) or self._attachments.on(node).users
        return sum([users.get(disk, 0) <= 0 for disk in self._shared])


# By the name of each driver, and whether that has a limit there
_BY_DRIVER = Groups(
    CSI_NODE, lambda _, node: [(driver.name, driver.limit is not None) for driver in node.drivers]
)
