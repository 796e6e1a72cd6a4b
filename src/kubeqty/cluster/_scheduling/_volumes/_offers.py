"""The storage that is still to be had: free volumes, and the capacity that drivers report."""

from __future__ import annotations

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty.cluster._rules._selectors import Label, telling_labels
from kubeqty.cluster._rules._volumes import capacity_of, class_of, is_free_for, largest_volume
from kubeqty.cluster._scheduling._nodes._kernel import (
    Mask,
    changed,
    column_of,
    first_in,
    has,
    kernel,
    only,
    without,
)
from kubeqty.cluster._scheduling._nodes._selecting import matched_by
from kubeqty.cluster._scheduling._simulation import Simulation, Tracker
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._kinds import STORAGE_CAPACITY, VOLUME, Kind
from kubeqty.cluster._schema._storage import (
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
)
from kubeqty.cluster._store._groups import Groups

Offer = tuple[int, str]  # A size, and the name of the volume or of the report


class Offers:
    """Some amounts of storage, by the nodes that reach them."""

    def __init__(self, simulation: Simulation) -> None:
        self._local: dict[int, list[Offer]] = {}  # Each list has the smallest first.
        self._shared: dict[Mask, list[Offer]] = {}
        self._largest = column_of([-1] * len(simulation.table.nodes))

    def change(self, offer: Offer, reach: Mask, *, is_added: bool) -> None:
        is_local = reach.bit_count() == 1
        lists, key = (self._local, first_in(reach)) if is_local else (self._shared, reach)
        offers = lists.setdefault(key, [])
        if is_added:
            insort(offers, offer)
        else:
            del offers[bisect_left(offers, offer)]
        if is_local:  # In bytes, since nano-units would not fit a column.
            largest = offers[-1][0] // NANOS_PER_UNIT if offers else -1
            self._largest = changed(self._largest, key, largest)
        if not offers:
            del lists[key]

    def local_nodes(self, size: int) -> Mask:
        """Those that alone reach an offer of this size or more."""
        if not self._local:
            return 0
        whole, fraction = divmod(size, NANOS_PER_UNIT)
        if fraction:
            return kernel.mask_of([n for n, offers in self._local.items() if offers[-1][0] >= size])
        every = only(len(self._largest)) - 1
        return without(every, kernel.below(self._largest, whole, every))

    def shared_reaches(self, size: int) -> list[Mask]:
        return [reach for reach, offers in self._shared.items() if offers[-1][0] >= size]

    def nodes(self, size: int) -> Mask:
        return reduce(or_, self.shared_reaches(size), self.local_nodes(size))

    def at(self, node: int, size: int) -> Iterator[str]:
        """The names of those that the node reaches, of this size or more. Smallest first."""
        lists = [offers for reach, offers in self._shared.items() if has(reach, node)]
        lists.append(self._local.get(node, []))
        large_enough = [islice(offers, bisect_left(offers, (size, "")), None) for offers in lists]
        return (name for _, name in heapq.merge(*large_enough))


class FreeStorage(Tracker):
    """The offers for each class, and for each shape of claim, that has been asked about."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._volumes: dict[_Shape, Offers] = {}
        self._shapes: dict[tuple[str, Label], list[_Shape]] = {}
        self._capacities: dict[str, Offers] = {}

    def volumes(self, claim: PersistentVolumeClaim) -> Offers:
        """The free ones that suit the claim, whatever their size."""
        name = class_of(claim) or ""
        modes = claim.access_modes, claim.volume_mode
        shape = _Shape(name, *modes, claim.attributes_class, claim.selector)
        if shape not in self._volumes:
            self._volumes[shape] = Offers(self.simulation)
            for label in telling_labels(claim.selector) if claim.selector else [None]:
                self._shapes.setdefault((name, label), []).append(shape)
                for key in _UNCLAIMED.of(self.simulation.store).get((name, label), ()):
                    self._count_volume(shape, key, self.simulation.content(VOLUME, key), True)
        return self._volumes[shape]

    def capacities(self, class_name: str) -> Offers:
        simulation = self.simulation
        if class_name not in self._capacities:
            self._capacities[class_name] = Offers(simulation)
            stored = CAPACITIES.of(simulation.store).get(class_name, ())
            for key in {*stored, *simulation.replaced(STORAGE_CAPACITY)}:
                report = simulation.content(STORAGE_CAPACITY, key)
                if report and report.class_name == class_name:
                    self._count_capacity(key, report, True)
        return self._capacities[class_name]

    def replace(self, kind: Kind[Any], key: str, before: object) -> None:
        for content, is_added in (before, False), (self.simulation.content(kind, key), True):
            if isinstance(content, CSIStorageCapacity) and content.class_name in self._capacities:
                self._count_capacity(key, content, is_added)
            elif isinstance(content, PersistentVolume):
                for group in _groups_if_unclaimed(key, content):
                    for shape in self._shapes.get(group, ()):
                        self._count_volume(shape, key, content, is_added)

    def _count_volume(
        self, shape: _Shape, name: str, volume: PersistentVolume | None, is_added: bool
    ) -> None:
        if volume and is_free_for(volume, PersistentVolumeClaim(**shape._asdict())):
            offer, reach = (capacity_of(volume), name), self.simulation.reached_by(volume.affinity)
            self._volumes[shape].change(offer, reach, is_added=is_added)

    def _count_capacity(self, key: str, report: CSIStorageCapacity, is_added: bool) -> None:
        offer = (largest_volume(report), key)
        reach = matched_by(self.simulation.table, report.topology)
        self._capacities[report.class_name].change(offer, reach, is_added=is_added)


class _Shape(NamedTuple):
    """What a claim asks of a volume, besides its size."""

    class_name: str
    access_modes: tuple[str, ...]
    volume_mode: str
    attributes_class: str
    selector: Selector | None


def _groups_if_unclaimed(key: str, volume: PersistentVolume) -> list[tuple[str, Label]]:
    labels: list[Label] = [] if volume.claim else [*volume.labels.items(), None]
    return [(class_of(volume) or "", label) for label in labels]


_UNCLAIMED = Groups(VOLUME, _groups_if_unclaimed)
CAPACITIES = Groups(STORAGE_CAPACITY, lambda _, report: [report.class_name])
