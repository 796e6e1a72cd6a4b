"""Places the replicas of one pod, each against those before it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from kubeqty.cluster._scheduling._filter import (
    NO_LIMIT,
    ByTopology,
    Counting,
    Coupling,
    Filter,
    Fitting,
    Limiting,
    NodeByNode,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, only, without
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._score import ByScore, BySearch, Ranking, score_terms
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._scheduling._verdicts import Verdicts

MOST_STEPS = 5_000_000
FEW = 4
MANY = 10_000  # Up to so many replicas, placing each by itself takes no time worth saving.

Shortcut = Callable[[int, int], None]  # It is told of each step: the node, and how many it got.


class InBulk(Limiting):
    """A filter that couples nodes, and yet has ways to place many replicas at a step."""

    def fill(self, placer: Placer) -> bool:
        """Place what it can. Returns whether that is all that fit."""
        raise NotImplementedError

    def shortcut(self, placer: Placer, ranking: Ranking, goal: int) -> Shortcut:
        raise NotImplementedError


class Placer:
    """The replicas of one pod that have been given nodes so far, and the filters that know it.

    It changes only its own filters. `_cycle.schedule` adds the replicas to the simulation.
    """

    def __init__(
        self, question: Question, among: Mask, fitting: Fitting, filters: list[Filter]
    ) -> None:
        """Only the nodes `among` are used. The first filter is the one of the nodes alone."""
        self.question, self.among = question, among
        self.fitting, self.filters = fitting, filters
        self.counts: Counts = {}
        self.placed = 0
        self._verdicts: Verdicts | None = None
        self._uncounted: Counts = {}  # The last replicas need not be counted, if nobody asks again.

    def verdicts(self) -> Verdicts:
        """The filters, once they have counted every replica."""
        if self._verdicts is None:
            self._verdicts = Verdicts(self.filters, self.question.nominees())
        if self._uncounted:
            uncounted, self._uncounted = self._uncounted, {}
            for node, count in uncounted.items():
                self._verdicts.count(self.question.pod, node, count)
        return self._verdicts

    def add(self, counts: Counts) -> None:
        self.placed += sum(counts.values())
        if not self.counts:
            self.counts, self._uncounted = counts, counts.copy()
            return
        for node, count in counts.items():
            self.counts[node] = self.counts.get(node, 0) + count
            self._uncounted[node] = self._uncounted.get(node, 0) + count

    def add_filter(self, check: Filter) -> None:
        """Before any replica is placed."""
        self.filters.append(check)
        self._verdicts = None

    def coupling(self) -> list[Counting]:
        """The filters by which the next replica changes what other nodes take."""
        counting = self.verdicts().counting
        return [check for check in counting if check.coupling() is not Coupling.NEVER]

    def rooms(self, filters: Sequence[Filter], among: Mask) -> Counts:
        """How many replicas these filters let each node take, if none is added elsewhere."""
        verdicts = self.verdicts()
        others = [check for check in filters if check is not self.fitting]
        for check in others:
            among = check.passing(among)
        rooms = kernel.rooms(self.fitting.needs, among)
        for check in others:
            if isinstance(check, Limiting):
                rooms = check.rooms(rooms)

        for node in rooms.keys() & kernel.nodes_in(verdicts.nominated):
            rooms[node] = verdicts.room(node, filters) if verdicts.admits(node, filters) else 0
            if rooms[node] <= 0:
                del rooms[node]
        return rooms

    def is_plain(self) -> bool:
        """Whether only the nodes themselves and their resources can refuse the pod."""
        return self.filters[1:] == [self.fitting] and not self.question.nominees()

    def plain_room(self) -> int:
        """What `fill` would place of a plain pod."""
        return kernel.room(self.fitting.needs, self.filters[0].passing(self.among))

    def fill(self) -> None:
        """Place all that fit, a node's worth at a time where the order makes no difference."""
        if any(check.coupling() is Coupling.FIRST_REPLICA for check in self.coupling()):
            self.place(1)
        coupling = self.coupling()
        if not coupling:
            self.add(self.rooms(self.filters, self.among))
        elif not ((bulk := _in_bulk(coupling)) and bulk.fill(self)):
            self.place(NO_LIMIT)

    def place(self, wanted: int, *, evens_out: bool = True) -> None:
        """Place up to so many more, each on the node with the best score."""
        terms = score_terms(self.question)
        if wanted == 1 and not self.counts:
            node = kernel.best(self.fitting.needs, terms, self.roughly_passing(self.among))
            if node < 0:
                return
            if self.is_sure() or self.verdicts().admits(node):
                self.add({node: 1})
                return
        elif wanted <= FEW and not self.counts and self.is_sure():
            self.place_in(BySearch(self.fitting.needs, terms, evens_out=evens_out), wanted)
            return
        among = self.fitting.passing(self.filters[0].passing(self.among))
        self.place_in(ByScore(terms, among, self.counts, evens_out=evens_out), wanted)

    def place_in(self, ranking: Ranking, wanted: int) -> None:
        """Place up to so many more, each on the best node that passes."""
        goal, among = self.placed + wanted, self.among
        bulk = _in_bulk(self.coupling()) if wanted > MANY else None
        shortcut = bulk and bulk.shortcut(self, ranking, goal)
        for _ in range(MOST_STEPS):
            if self.placed >= goal:
                return
            node = ranking.best(self.roughly_passing(among))
            if node < 0:
                return
            if self.verdicts().admits(node):
                count, among = self._step_size(node, goal - self.placed), self.among
                self.add({node: count})
                ranking.update(node, self.counts[node])
                if shortcut:
                    shortcut(node, count)
            elif self._is_refused_for_now(node):
                among = without(among, only(node))
            else:
                ranking.drop(node)
        raise ValueError(f"placing these pods takes more than the limit of {MOST_STEPS:,} steps")

    def roughly_passing(self, among: Mask) -> Mask:
        """By the filters that answer for all nodes at once. The kernel checks the resources."""
        for check in self.verdicts().filters if self._uncounted else self.filters:
            if isinstance(check, NodeByNode):
                among = check.roughly_passing(among)
            elif check is not self.fitting:
                among = check.passing(among)
        return among

    def waits_for_others(self) -> bool:
        """Whether other pods that come could let more replicas in."""
        return any(map(_waits_for_others, self.filters))

    def _step_size(self, node: int, left: int) -> int:
        """Only for more pods than real nodes hold does it take several at a step."""
        most = left // (256 * self.among.bit_count()) if left >= 256 else 0
        if not most or not all(isinstance(check, Limiting) for check in self.coupling()):
            return 1
        return min(most, (self.verdicts().room(node, self.filters) + 1) // 2)

    def _is_refused_for_now(self, node: int) -> bool:
        """Beside a node's nominees, a filter may refuse it only until other nodes get replicas."""
        others = [check for check in self.filters if not _waits_for_others(check)]
        return len(others) < len(self.filters) and self.verdicts().admits(node, others)

    def is_sure(self) -> bool:
        """Whether a node that has the resources, and passes roughly, needs no second look."""
        for check in self.filters:
            if isinstance(check, NodeByNode):
                return False
        return not self.question.nominees()


def _in_bulk(coupling: list[Counting]) -> InBulk | None:
    """The first of these filters, if all are of its kind."""
    is_alike = len({type(check) for check in coupling}) == 1
    return coupling[0] if is_alike and isinstance(coupling[0], InBulk) else None


def _waits_for_others(check: Filter) -> bool:
    return isinstance(check, ByTopology) and check.waits_for_others
