"""Places the replicas of one pod, each against those before it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Any

from kubeqty.cluster._scheduling._filters import filters_for
from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Refusal
from kubeqty.cluster._scheduling._filters._per_node_limit import PerNodeLimit
from kubeqty.cluster._scheduling._filters._resources import ResourcesFit
from kubeqty.cluster._scheduling._filters._spread import TopologySpread, topology_spread
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._score import ByScore, BySearch, Emptiest, Ranking, score_terms
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._scheduling._verdicts import Verdicts

MOST_STEPS = 5_000_000
FEW = 4
MANY = 10_000  # Up to so many replicas, placing each by itself takes no time worth saving.

_FULL = Refusal("full", "takes no more")


class Placer:
    """It changes only its own filters. The caller adds `counts` to the simulation."""

    def __init__(
        self, question: Question, among: Mask, filters: list[Filter] | None = None
    ) -> None:
        """Only the nodes `among` are used. The filters are by default all of the scheduler's."""
        self.question, self.among = question, among
        self.resources = ResourcesFit(question)
        self.filters = filters_for(question, self.resources) if filters is None else filters
        self.counts: Counts = {}
        self.placed = 0
        self._verdicts: Verdicts | None = None
        self._uncounted: Counts = {}  # The last replicas need not be counted, if nobody asks again.

    @property
    def verdicts(self) -> Verdicts:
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

    def limit_to(self, limits: Counts) -> None:
        """Each of its nodes then takes no more than so many."""
        self.filters.append(PerNodeLimit(self.question.pod, _FULL, limits, 0))
        self._verdicts = None

    def rooms(self, filters: list[Filter], among: Mask) -> Counts:
        """How many replicas these filters let each node take, if none is added elsewhere."""
        verdicts = self.verdicts
        for each in filters:
            among = among if each is self.resources else each.passing(among)
        rooms = kernel.rooms(self.resources.needs, among)
        for each in filters:
            rooms = rooms if each is self.resources else each.rooms(rooms)
        for node in rooms.keys() & kernel.nodes_in(verdicts.nominated):
            rooms[node] = verdicts.room(node, filters) if verdicts.admits(node, filters) else 0
            if rooms[node] <= 0:
                del rooms[node]
        return rooms

    def plain_room(self) -> int | None:
        """What `fill` would place, if only the nodes themselves and their resources limit that."""
        if self.filters[1:] != [self.resources] or self.verdicts.nominated:
            return None
        return kernel.room(self.resources.needs, self.filters[0].passing(self.among))

    def fill(self) -> None:
        """Place all that fit, a node's worth at a time where the order makes no difference."""
        if any(each.couples_nodes and each.follows_first for each in self.filters):
            self.place(1)  # Only the first of a group that wants to be together has a choice.
        coupling = [each for each in self.verdicts.filters if each.couples_nodes]
        if not coupling:
            self.add(self.rooms(self.filters, self.among))
            return
        if coupling == self._spreads()[:1]:
            has_nominees = self.verdicts.nominated & self.among
            self._fill_level(self._spreads()[0])
            if not has_nominees:
                return
        elif coupling == self._spreads():
            self._fill_cells()
        self.place(NO_LIMIT)

    def place(self, wanted: int, *, evens_out: bool = True) -> None:
        """Place up to so many more, each on the node with the best score."""
        terms = score_terms(self.question)
        if wanted == 1 and not self.counts:
            among = self._roughly_passing(self.among)
            node = kernel.best(self.resources.needs, terms, among)
            if node < 0:
                return
            if self._is_sure() or self.verdicts.admits(node):
                self.add({node: 1})
                return
        elif wanted <= FEW and not self.counts and self._is_sure():
            self.place_in(BySearch(self.resources.needs, terms, evens_out=evens_out), wanted)
            return
        among = self.resources.passing(self.filters[0].passing(self.among))
        self.place_in(ByScore(terms, among, self.counts, evens_out=evens_out), wanted)

    def place_in(self, ranking: Ranking, wanted: int) -> None:
        """Place up to so many more, each on the best node that passes."""
        goal, spreads = self.placed + wanted, self._spreads()
        cycles = _Cycles(spreads) if spreads and wanted > MANY else None
        among, node_count = self.among, self.among.bit_count()
        for _ in range(MOST_STEPS):
            if self.placed >= goal:
                return
            verdicts = self.verdicts
            node = ranking.best(self._roughly_passing(among))
            if node < 0:
                return
            if not verdicts.admits(node):
                if spreads and verdicts.admits(node, self._besides_spreads()):
                    among ^= 1 << node  # With its nominees, a spread may refuse it only for now.
                else:
                    ranking.drop(node)
                continue
            # Only for more pods than real nodes hold does it take several at a step.
            count, among = (goal - self.placed) // (256 * node_count), self.among
            count = min(count, (verdicts.room(node, self.filters) + 1) // 2) if count else 1
            self.add({node: count})
            ranking.update(node, self.counts[node])
            if cycles and self.verdicts and (cycle := cycles.after(node, count)):
                self._repeat(cycle, goal, ranking)
        raise ValueError(f"placing these pods takes more than the limit of {MOST_STEPS:,} steps")

    def _repeat(self, cycle: Counts, goal: int, ranking: Ranking) -> None:
        """If it leaves nodes out, take half of the room that is left, so that all fill evenly."""
        others = self._besides_spreads()
        if any(each.couples_nodes for each in others):
            return
        verdicts, times = self.verdicts, (goal - self.placed) // sum(cycle.values())
        parts = 1 if len(cycle) == self.among.bit_count() else 2
        for node, count in cycle.items():
            is_open = verdicts.admits(node, others)
            times = min(times, verdicts.room(node, others) // count // parts if is_open else 0)
        for node, count in cycle.items() if times > 0 else ():
            self.add({node: count * times})
            ranking.best(1 << node)
            ranking.update(node, self.counts[node])

    def _fill_level(self, spread: TopologySpread) -> None:
        """Fill each domain up to the skew above the one that runs out of room first.

        That is where adding each replica to the emptiest domain would end.
        """
        values = spread.domains.values
        among = self.among ^ self.among & self.verdicts.nominated
        rooms = self.rooms([each for each in self.filters if each is not spread], among)
        by_domain: dict[Any, int] = {}
        for node, room in rooms.items():
            by_domain[values[node]] = by_domain.get(values[node], 0) + room
        by_domain.pop(None, None)
        ceiling = spread.ceiling(by_domain)
        left: dict[Any, int] = {each: ceiling - spread.counts.get(each, 0) for each in by_domain}
        counts = {}
        for node, room in rooms.items():
            if (most := left.get(values[node], 0)) > 0:
                counts[node] = room if room < most else most
                left[values[node]] = most - room
        self.add(counts)

    def _fill_cells(self) -> None:
        """Nodes that share every spread's domain are a cell, and are filled as if they were one."""
        spreads = self._spreads()
        rooms = self.rooms(self._besides_spreads(), self.among & ~self.verdicts.nominated)
        if sum(rooms.values()) <= MANY:
            return
        cells: dict[Hashable, list[int]] = {}
        for node in rooms:
            cells.setdefault(tuple([each.domains.values[node] for each in spreads]), []).append(
                node
            )
        members = {nodes[0]: nodes for nodes in cells.values()}
        limits = {first: sum([rooms[node] for node in nodes]) for first, nodes in members.items()}
        placer = Placer(self.question, kernel.mask_of(limits), topology_spread(self.question))
        for node, count in self.counts.items():
            placer.verdicts.count(self.question.pod, node, count)
        placer.limit_to(limits)
        placer.place_in(Emptiest(limits), NO_LIMIT)
        counts = {}
        for first, left in placer.counts.items():
            for node in members[first]:
                counts[node] = min(rooms[node], left)
                left -= counts[node]
        self.add({node: count for node, count in counts.items() if count})

    def _roughly_passing(self, among: Mask) -> Mask:
        """By the filters that answer for all nodes at once. The kernel checks the resources."""
        for each in self.verdicts.filters if self._uncounted else self.filters:
            if each is not self.resources:
                among = each.roughly_passing(among)
        return among

    def _is_sure(self) -> bool:
        """Whether a node that has the resources, and passes roughly, needs no second look."""
        is_thorough = not any(each.is_node_by_node for each in self.filters)
        return is_thorough and not self.question.nominees()

    def _spreads(self) -> list[TopologySpread]:
        return [
            each for each in self.filters if isinstance(each, TopologySpread) and each.counts_itself
        ]

    def _besides_spreads(self) -> list[Filter]:
        spreads = self._spreads()
        return [each for each in self.filters if each not in spreads]


class _Cycles:
    """Finds runs of steps after which each spread stands as before. Those can be repeated."""

    def __init__(self, spreads: list[TopologySpread]) -> None:
        self._spreads = spreads
        self._steps: list[tuple[int, int]] = []
        self._seen: dict[Hashable, int] = {}
        self._leasts = [each.least for each in spreads]

    def after(self, node: int, count: int) -> Counts:
        self._steps.append((node, count))
        leasts = [each.least for each in self._spreads]
        if not all(map(int.__gt__, leasts, self._leasts)):
            return {}
        self._leasts = leasts
        levels = tuple([each.levels() for each in self._spreads])
        start = self._seen.setdefault(levels, len(self._steps))
        cycle: Counter[int] = Counter()
        for each, replicas in self._steps[start:]:
            cycle[each] += replicas
        if cycle:
            self._steps, self._seen = [], {levels: 0}
        return cycle
