"""Each request must be within what is free, and a pod slot must be left."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from functools import partial
from typing import Any

from kubeqty._values._resources import describe_count
from kubeqty.cluster._scheduling._filters._filter import (
    Filter,
    Refusal,
    Refusals,
    Share,
)
from kubeqty.cluster._scheduling._nodes._kernel import (
    WORD_LIMIT,
    Mask,
    Need,
    changed,
    column_of,
    first_in,
    kernel,
)
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE, FREE
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._schema._records import Footprint, Pod
from kubeqty.cluster._store._devices import served_resources
from kubeqty.cluster._store._selection import total_of


class ResourcesFit(Filter):
    def __init__(self, question: Question) -> None:
        self._simulation = simulation = question.simulation
        requests = question.pod.footprint.requests()
        self._resources = list(requests)
        self.needs: list[Need] = [
            (simulation.column((FREE, name)), amount) for name, amount in requests.items()
        ]
        self._served: Collection[str] = ()
        if question.pod.footprint.other_requests and not question.skips_scheduler:
            self._served = served_resources(simulation.store).keys() & requests
        for name in self._served:  # Where a node has none, the filter of devices decides.
            index, offered = (
                self._resources.index(name),
                simulation.table.column((ALLOCATABLE, name)),
            )
            free, amount = self.needs[index]
            either = [left if has else WORD_LIMIT for left, has in zip(free, offered, strict=True)]
            self.needs[index] = column_of(either), amount
        self._is_own = False  # Until a pod is counted, the columns are the simulation's.

    def refusals(self, among: Mask) -> Refusals:
        refusals = []
        for name, (free, amount) in zip(self._resources, self.needs, strict=True):
            if nodes := kernel.below(free, amount, among):
                # The amounts are copied, since the column may change before the words are read.
                short = free[:] if nodes & nodes - 1 else {first_in(nodes): free[first_in(nodes)]}
                detail = partial(_shortfall, name, short, amount)
                refusals.append(
                    (Refusal(f"insufficient:{name}", f"insufficient {name}", True, detail), nodes)
                )
        return refusals

    def passing(self, among: Mask) -> Mask:
        for free, amount in self.needs:
            among ^= kernel.below(free, amount, among)
        return among

    def admits(self, node: int) -> bool:
        for free, amount in self.needs:  # noqa: SIM110 (a generator costs more than the tests)
            if free[node] < amount:
                return False
        return True

    def room(self, node: int) -> int:
        return min([free[node] // amount for free, amount in self.needs])

    def count(self, pod: Pod, node: int, sign: int) -> None:
        self._take(pod.footprint, node, sign)

    def count_all(self, pods: dict[Pod, int], node: int, sign: int) -> None:
        if max(pods.values(), default=1) > 1:
            return super().count_all(pods, node, sign)
        return self._take(total_of(list(pods)), node, sign)

    def shares(self, node: int) -> dict[Hashable, Share]:
        pairs = zip(self._resources, self.needs, strict=True)
        return {name: Share(amount, max(free[node], 0)) for name, (free, amount) in pairs}

    def lacks(self, node: int) -> dict[str, int]:
        pairs = zip(self._resources, self.needs, strict=True)
        return {name: amount - free[node] for name, (free, amount) in pairs if free[node] < amount}

    def offering(self, among: Mask, *, enough: bool) -> Mask:
        """The nodes that have enough of each resource when they are empty, or else any at all."""
        for name, (_, amount) in zip(self._resources, self.needs, strict=True):
            allocatable = self._simulation.table.column((ALLOCATABLE, name))
            if name not in self._served:
                among ^= kernel.below(allocatable, amount if enough else 1, among)
        return among

    def _take(self, footprint: Footprint, node: int, sign: int) -> None:
        needs = self.needs
        if not self._is_own:
            needs[:], self._is_own = [(free[:], amount) for free, amount in needs], True
        for index, (free, amount) in enumerate(needs):
            if taken := footprint.request(self._resources[index]):
                needs[index] = changed(free, node, free[node] - sign * taken), amount


def _shortfall(resource: str, free: Any, amount: int, node: int) -> str:
    return f"{describe_count(resource, amount - free[node])} short"
