"""The node must reach each bound volume, and must be able to get one for each other claim."""

from collections import ChainMap, Counter
from collections.abc import Hashable, Iterator, MutableMapping
from typing import NamedTuple

from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty.cluster._rules._volumes import class_of
from kubeqty.cluster._scheduling._filter import (
    NO_LIMIT,
    Coupling,
    Filter,
    Fixed,
    Limiting,
    NodeByNode,
    Rationed,
    Reserving,
    Share,
)
from kubeqty.cluster._scheduling._nodes._kernel import (
    EVERY,
    WORD_LIMIT,
    Mask,
    has,
    kernel,
    only,
    without,
)
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order, refused_by
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim
from kubeqty.cluster._scheduling._volumes._sources import VolumeSource
from kubeqty.cluster._scheduling._volumes._zone import reach_of
from kubeqty.cluster._schema._kinds import STORAGE_CAPACITY
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import SELECTED_NODE


class Grant(NamedTuple):
    """What one claim gets."""

    source: VolumeSource
    volume: str = ""  # One that exists. Otherwise a new one is made,
    capacity: str = ""  # perhaps from this reported capacity.


Run = tuple[list[Grant], int]  # What one replica gets, and how many get the same
Spent = MutableMapping[str, int]  # Of each volume and each capacity, by its key


def volume_binding(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    simulation = question.simulation
    out_of_reach = [
        (_unreached(wanted), without(simulation.table.every, reach_of(simulation, wanted.volume)))
        for wanted in claims
        if wanted.volume and wanted.volume.affinity
    ]
    unbound = [VolumeSource(question, wanted) for wanted in claims if not wanted.volume]
    if unbound:
        return [VolumeBinding(question, out_of_reach, unbound)]
    return [Fixed(out_of_reach)] if out_of_reach else []


class VolumeBinding(Limiting, NodeByNode, Reserving, Rationed):
    """Gives volumes to a pod's unbound claims.

    A node is looked at by itself only where claims or replicas compete for what it reaches.
    """

    def __init__(
        self, question: Question, out_of_reach: Refusals, unbound: list[VolumeSource]
    ) -> None:
        self._pod, self._simulation = question.pod, question.simulation
        self._out_of_reach, self._adds_up = out_of_reach, question.adds_up_storage
        self._sources, self._replicas = sorted(unbound, key=_order), question.replicas
        self._spent: Spent = {}
        self._chosen: dict[int, list[Run]] = {}
        self._contested = self._limited() if len(unbound) > 1 else 0

    def refusals(self, among: Mask) -> Refusals:
        refusals = in_order(among, self._refusals_of_each_claim())
        found: dict[Refusal, list[int]] = {}
        for node in kernel.nodes_in(without(among & self._contested, refused_by(refusals))):
            if refusal := self._serve(node, 1, ChainMap({}, self._spent))[1]:
                found.setdefault(refusal, []).append(node)
        refusals += [(refusal, kernel.mask_of(nodes)) for refusal, nodes in found.items()]
        return in_order(among, self._out_of_reach) + refusals  # The scheduler gives both.

    def roughly_passing(self, among: Mask) -> Mask:
        return without(among, refused_by(self._out_of_reach + self._refusals_of_each_claim()))

    def room(self, node: int) -> int:
        if not has(self._limited(), node):
            return NO_LIMIT
        runs, _ = self._serve(node, NO_LIMIT, ChainMap({}, self._spent))
        return sum([count for _, count in runs])

    def rooms(self, most: Counts) -> Counts:
        limited = kernel.nodes_in(kernel.mask_of(most) & self._limited())
        return most | {node: min(most[node], self.room(node)) for node in limited}

    def count(self, pod: Pod, node: int, count: int) -> None:
        if pod is not self._pod or count <= 0:
            return
        runs, _ = self._serve(node, count, self._spent)
        self._contested |= self._limited() if self.coupling() is Coupling.ALWAYS else only(node)
        for grants, times in runs:
            self._chosen.setdefault(node, []).append((grants, times))
            for source, volume, _ in grants:
                if not source.wanted.is_own:  # The other replicas find it bound.
                    elsewhere = without(EVERY, source.reach_after(node, volume))
                    self._out_of_reach.append((_unreached(source.wanted), elsewhere))
                    self._sources.remove(source)

    def coupling(self) -> Coupling:
        if any(source.couples_nodes for source in self._sources):
            return Coupling.ALWAYS
        is_sharing = not all(source.wanted.is_own for source in self._sources)
        return Coupling.FIRST_REPLICA if is_sharing else Coupling.NEVER

    def reserve(self, pod: Pod, node: int) -> None:
        grants, times = self._chosen[node].pop(0)
        if times > 1:
            self._chosen[node].insert(0, (grants, times - 1))
        for source, volume, capacity in grants:
            source.reserve(pod, node, volume, capacity)

    def shares(self, node: int) -> dict[Hashable, Share]:
        shares: dict[Hashable, Share] = {}
        for source in self._sources:
            is_each_pods = source.wanted.is_own or self._replicas == 1
            if source.capacities and is_each_pods and not source.couples_nodes:
                name = "storage", class_of(source.wanted.claim)
                free = sum([self._left(key, {}) for key in source.capacities.at(node, 0)])
                amount = source.size // NANOS_PER_UNIT + shares.get(name, Share(0, 0)).amount
                shares[name] = Share(amount or 1, min(free // NANOS_PER_UNIT, WORD_LIMIT))
        return shares

    def _limited(self) -> Mask:
        """The nodes where some claim could run out of volumes."""
        endless = self._simulation.table.every
        for source in self._sources:
            endless &= source.endless
        return without(self._simulation.table.every, endless)

    def _refusals_of_each_claim(self) -> Refusals:
        """Those that hold even where nothing competes."""
        every, refusals = self._simulation.table.every, []
        for source in self._sources:
            refusals.append((_unbindable(source), without(every, source.selected)))
        for source in self._sources:
            needs_a_new_one = without(every, source.with_volumes)
            refusals.append((_unbindable(source), without(needs_a_new_one, source.provisioned)))
            refusals.append((_full(source), without(needs_a_new_one, source.with_capacity)))
        return refusals

    def _serve(self, node: int, most: int, spent: Spent) -> tuple[list[Run], Refusal | None]:
        """Volumes for up to so many more replicas on one node, and why not for all."""
        volumes = {source: source.volumes.at(node, source.size) for source in self._sources}
        runs: list[Run] = []
        while most:
            grants = []
            for source, names in volumes.items():
                grant = self._grant(source, node, names, spent)
                if isinstance(grant, Refusal):
                    return runs, grant
                grants.append(grant)
            times = 1 + self._repeat(grants, most - 1, spent)
            runs.append((grants, times))
            most -= times
            volumes = {source: names for source, names in volumes.items() if source.wanted.is_own}
        return runs, None

    def _grant(
        self, source: VolumeSource, node: int, volumes: Iterator[str], spent: Spent
    ) -> Grant | Refusal:
        for name in volumes:
            if name not in spent:
                spent[name] = source.size
                return Grant(source, volume=name)
        if not has(source.provisioned, node):
            return _unbindable(source)
        if source.capacities is None:
            return Grant(source)
        for key in source.capacities.at(node, source.size):
            if key not in spent or not self._adds_up or self._left(key, spent) >= source.size:
                spent[key] = spent.get(key, 0) + source.size
                return Grant(source, capacity=key)
        return _full(source)

    def _repeat(self, grants: list[Grant], most: int, spent: Spent) -> int:
        """Give the same to as many more replicas as can have it, and return how many that is."""
        if any(grant.volume or not grant.source.wanted.is_own for grant in grants):
            return 0
        sizes = Counter[str]()
        for grant in grants:
            if grant.capacity:
                sizes[grant.capacity] += grant.source.size
        times = min([most, *(self._left(key, spent) // size for key, size in sizes.items())])
        for key, size in sizes.items():
            spent[key] += times * size
        return times

    def _left(self, key: str, spent: Spent) -> int:
        report = self._simulation.content(STORAGE_CAPACITY, key)
        if report is None or report.capacity is None:
            return NO_LIMIT**3
        return max(report.capacity - spent.get(key, 0), 0)


def _order(source: VolumeSource) -> tuple[bool, int]:
    return SELECTED_NODE not in source.wanted.claim.marks, source.size


def _unreached(wanted: VolumeClaim) -> Refusal:
    return Refusal(Reason.VOLUME_AFFINITY, f"cannot reach the volume of the claim {wanted.name}")


def _unbindable(source: VolumeSource) -> Refusal:
    return Refusal(Reason.VOLUME_BINDING, f"can get no volume for the claim {source.wanted.name}")


def _full(source: VolumeSource) -> Refusal:
    words = f"has too little storage for the claim {source.wanted.name}"
    return Refusal(Reason.VOLUME_CAPACITY, words)
