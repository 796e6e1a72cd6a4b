"""Each request must be within what is free, and a pod slot must be left."""

from collections.abc import Collection, Hashable
from functools import partial

from kubeqty._values._resources import describe_count
from kubeqty.cluster._scheduling._filter import Coupling, Fitting, Rationed, Share
from kubeqty.cluster._scheduling._nodes._kernel import (
    WORD_LIMIT,
    Column,
    Mask,
    changed,
    column_of,
    first_in,
    kernel,
    without,
)
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE, FREE
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals
from kubeqty.cluster._schema._records import Footprint, Pod
from kubeqty.cluster._store._devices import SERVED_RESOURCES
from kubeqty.cluster._store._selection import total_of


class ResourcesFit(Fitting, Rationed):
    """The pod's requests, each with the column of what is free of it."""

    def __init__(self, question: Question) -> None:
        self._simulation = simulation = question.simulation
        footprint = question.pod.footprint
        self._requests = requests = footprint.requests()
        self.needs = [(simulation.column((FREE, name)), requests[name]) for name in requests]
        self._is_own = False  # Until a pod is counted, the columns are the simulation's.
        self._served: Collection[str] = ()
        if footprint.other_requests and not question.skips_scheduler:
            self._served = SERVED_RESOURCES.of(simulation.store).keys() & requests
        for name in self._served:  # Where a node has none, the filter of devices decides.
            index = list(requests).index(name)
            (free, amount) = self.needs[index]
            offered = simulation.table.column((ALLOCATABLE, name))
            self.needs[index] = _endless_where_none(free, offered), amount

    def refusals(self, among: Mask) -> Refusals:
        refusals = []
        for name, (free, amount) in zip(self._requests, self.needs, strict=True):
            if nodes := kernel.below(free, amount, among):
                # The amounts are copied, since the column may change before the words are read.
                first = first_in(nodes)
                short = free[:] if nodes.bit_count() > 1 else {first: free[first]}
                detail = partial(_shortfall, name, short, amount)
                refusal = Refusal(Reason.INSUFFICIENT, f"insufficient {name}", True, name, detail)
                refusals.append((refusal, nodes))
        return refusals

    def passing(self, among: Mask) -> Mask:
        for free, amount in self.needs:
            among = without(among, kernel.below(free, amount, among))
        return among

    def admits(self, node: int) -> bool:
        for free, amount in self.needs:  # noqa: SIM110 (a generator costs more than the tests)
            if free[node] < amount:
                return False
        return True

    def room(self, node: int) -> int:
        return min([free[node] // amount for free, amount in self.needs])

    def count(self, pod: Pod, node: int, count: int) -> None:
        self._take(pod.footprint, node, count)

    def coupling(self) -> Coupling:
        return Coupling.NEVER

    def count_all(self, pods: dict[Pod, int], node: int, sign: int) -> None:
        if max(pods.values(), default=1) > 1:
            return super().count_all(pods, node, sign)
        return self._take(total_of(list(pods)), node, sign)

    def shares(self, node: int) -> dict[Hashable, Share]:
        pairs = zip(self._requests, self.needs, strict=True)
        return {name: Share(amount, max(free[node], 0)) for name, (free, amount) in pairs}

    def lacks(self, node: int) -> dict[str, int]:
        pairs = zip(self._requests, self.needs, strict=True)
        return {name: amount - free[node] for name, (free, amount) in pairs if free[node] < amount}

    def offering(self, among: Mask, *, enough: bool) -> Mask:
        for name, (_, amount) in zip(self._requests, self.needs, strict=True):
            allocatable = self._simulation.table.column((ALLOCATABLE, name))
            if name not in self._served:
                among = without(among, kernel.below(allocatable, amount if enough else 1, among))
        return among

    def _take(self, footprint: Footprint, node: int, count: int) -> None:
        needs = self.needs
        if not self._is_own:
            needs[:], self._is_own = [(free[:], amount) for free, amount in needs], True
        for index, name in enumerate(self._requests):
            if taken := footprint.request(name):
                free, amount = needs[index]
                needs[index] = changed(free, node, free[node] - count * taken), amount


def _endless_where_none(free: Column, offered: Column) -> Column:
    if not any(offered):
        return column_of([WORD_LIMIT] * len(free))
    pairs = zip(free, offered, strict=True)
    return column_of([left if some else WORD_LIMIT for left, some in pairs])


def _shortfall(resource: str, free: Column | dict[int, int], amount: int, node: int) -> str:
    return f"{describe_count(resource, amount - free[node])} short"
