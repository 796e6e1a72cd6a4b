"""Places the replicas of one pod, each against those before it."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heapify, heappop, heappush, heapreplace
from typing import Any

from kubeqty.cluster._scheduling._filters import filters_for
from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Question, Refusal
from kubeqty.cluster._scheduling._filters._spread import Skew
from kubeqty.cluster._scheduling._score import Rank, Ranking
from kubeqty.cluster._scheduling._scratch import Counts

MOST_STEPS = 5_000_000


class Placer:
    """It changes only its own filters. The caller adds `counts` to the scratch copy."""

    def __init__(
        self, question: Question, nodes: Iterable[int] | None = None, *more: Filter
    ) -> None:
        """`nodes` are the only ones that may be used; by default, all."""
        self.question = question
        self.nodes = list(range(len(question.scratch.nodes)) if nodes is None else nodes)
        self.counts: Counts = {}
        self.placed = 0
        self.filters = [*filters_for(question), *more]
        self._adders = [each for each in self.filters if type(each).add is not Filter.add]
        self._skews = [
            each for each in self.filters if isinstance(each, Skew) and each.counts_itself
        ]

    def refusal(self, node: int) -> Refusal | None:
        for each in self.filters:
            refusal = each.refusal(node)
            if refusal is not None:
                return refusal
        return None

    def room(self, node: int) -> int:
        return room_by(self.filters, node)

    def add(self, node: int, count: int) -> None:
        self.counts[node] = self.counts.get(node, 0) + count
        self.placed += count
        for each in self._adders:
            each.add(node, count)

    def fill(self) -> None:
        """Place all that fit, a node's worth at a time where the order makes no difference."""
        coupling = [each for each in self.filters if each.couples_nodes]
        lead = min(self._skews, key=_domain_count, default=None)
        if coupling and coupling != [lead]:
            self.place_by_score(1)  # Its affinity may need only the first replica to go alone.
            coupling = [each for each in self.filters if each.couples_nodes]
        if lead is None:
            for node in self.nodes:
                if count := room_by(self.filters, node):
                    self.add(node, count)
        elif coupling in ([], [lead]) and not any(each.nominated for each in self._skews):
            self._fill_level(lead)
        else:
            self.place_by_score(NO_LIMIT)

    def place_by_score(self, wanted: int) -> None:
        """Place up to so many more, each on the node with the best score."""
        queue = _Queue(self)
        goal = self.placed + wanted
        for _ in range(MOST_STEPS):
            node = queue.best() if self.placed < goal else None
            if node is None:
                return
            # Only for more pods than real nodes hold does it take several at a step.
            step = (goal - self.placed) // (256 * len(self.nodes)) if wanted < NO_LIMIT else 0
            self.add(node, min(step, self.room(node)) if step else 1)
            queue.update(node)
        raise ValueError(f"placing these pods takes more than the limit of {MOST_STEPS:,} steps")

    def _fill_level(self, lead: Skew) -> None:
        """Fill each domain up to the skew above the one that runs out of room first.

        That is where adding each replica to the emptiest domain would end. The other constraints
        have a node to each domain, so they only cap each node, and their caps rise with each pass.
        """
        others = [each for each in self.filters if each is not lead]
        before = -1
        for _ in range(MOST_STEPS // max(len(self.nodes), 1)):
            if self.placed == before:
                return
            before = self.placed
            rooms = []
            by_domain: dict[str | None, int] = {}
            for node in self.nodes:
                domain = lead.domains[node]
                if domain is not None and (count := room_by(others, node)):
                    rooms.append((node, count))
                    by_domain[domain] = by_domain.get(domain, 0) + count
            ceiling = lead.ceiling(by_domain)
            for node, count in rooms:
                count = min(count, ceiling - lead.counts[lead.domains[node]])
                if count > 0:
                    self.add(node, count)
            if len(self._skews) == 1:
                return
        raise ValueError(f"placing these pods takes more than the limit of {MOST_STEPS:,} steps")


def room_by(filters: list[Filter], node: int) -> int:
    least = NO_LIMIT
    for each in filters:
        room = each.room(node)
        if room < least:
            if not room:
                return 0
            least = room
    return int(least)


def _domain_count(skew: Skew) -> tuple[bool, int]:
    return not skew.couples_nodes, len(skew.counts)


class _Queue:
    """The nodes, best first. A node is filtered only when it comes to the top.

    Every refusal lasts, except a spread's, which ends when the emptiest domain catches up. Nodes
    that share their domains make a cell, so that they wait for that together, in one step.
    """

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._ranking = Ranking(placer.question.scratch, placer.question.pod)
        self._skews = placer._skews
        self._waiting: list[list[Any]] = [[] for _ in self._skews]  # (level, cell, rank or ())
        self._cells: list[list[Rank]] = []
        columns = [each.domains for each in self._skews if each.couples_nodes]
        keys = list(zip(*columns, strict=True))
        numbers: dict[object, int] = {}
        for node in placer.nodes:
            key = keys[node] if columns else None
            if key not in numbers:
                numbers[key] = len(self._cells)
                self._cells.append([])
            self._cells[numbers[key]].append(self._ranking.rank(node, placer.counts.get(node, 0)))
        for cell in self._cells:
            heapify(cell)
        self._tops = sorted([(cell[0], number) for number, cell in enumerate(self._cells)])
        self._current = 0

    def best(self) -> int | None:
        while self._tops:
            rank, number = heappop(self._tops)
            cell = self._cells[number]
            if not cell or cell[0] is not rank:
                continue
            node = rank[2]
            if self._placer.refusal(node) is None:
                self._current = number
                return node
            if not self._waits(number, rank):
                heappop(cell)
                self._offer(number)
        return None

    def update(self, node: int) -> None:
        """After replicas were added to the node that `best` gave."""
        heapreplace(self._cells[self._current], self._ranking.rank(node, self._placer.counts[node]))
        self._offer(self._current)
        for index, skew in enumerate(self._skews):
            waiting = self._waiting[index]
            while waiting and waiting[0][0] <= skew.least:
                _, number, rank = heappop(waiting)
                if rank:
                    heappush(self._cells[number], rank)
                self._offer(number)

    def _offer(self, number: int) -> None:
        if self._cells[number]:
            heappush(self._tops, (self._cells[number][0], number))

    def _waits(self, number: int, rank: Rank) -> bool:
        """Set the node aside if a spread refuses it. True if its whole cell is set aside."""
        node = rank[2]
        for index, skew in enumerate(self._skews):
            level = 0 if skew.domains[node] is None else skew.level_needed(node)
            if level > skew.least:
                is_shared = skew.couples_nodes and node not in skew.nominated
                if node in skew.nominated:  # Its own domain may hold the least down.
                    level = skew.least + 1
                heappush(self._waiting[index], (level, number, () if is_shared else rank))
                return is_shared
        return False
