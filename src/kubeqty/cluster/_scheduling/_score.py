"""The scheduler's least-allocated score, which ranks the nodes that a pod may go to."""

from bisect import insort
from collections.abc import Callable
from typing import Protocol

from kubeqty.cluster._scheduling._nodes._kernel import (
    Mask,
    Need,
    Term,
    first_in,
    has,
    kernel,
    only,
    without,
)
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE, SCORED, taken_by
from kubeqty.cluster._scheduling._question import Question

Rank = tuple[int, int]  # Sorts best first

_SCORED = [((SCORED, name), (ALLOCATABLE, name)) for name in ("cpu", "memory")]


def score_terms(question: Question) -> list[Term]:
    simulation, footprint = question.simulation, question.pod.footprint
    return [
        (simulation.column(scored), taken_by(footprint, scored), simulation.table.column(whole))
        for scored, whole in _SCORED
    ]


class Ranking(Protocol):
    """An order of nodes, which may change as they get replicas."""

    def best(self, among: Mask) -> int:
        """With none, it is -1."""

    def update(self, node: int, replicas: int) -> None:
        """The node that `best` gave now has so many replicas."""

    def drop(self, node: int) -> None:
        """The node that `best` gave takes no more."""


class Tiers(Ranking):
    """Sets of nodes, best first. Within a tier, the first node wins."""

    def __init__(self, tiers: dict[Rank, Mask]) -> None:
        self._tiers, self._ranks = tiers, sorted(tiers)
        self._found = 0, 0

    def best(self, among: Mask) -> int:
        for rank in self._ranks:
            if nodes := self._tiers[rank] & among:
                self._found = rank
                return first_in(nodes)
        return -1

    def update(self, node: int, replicas: int) -> None:
        """It stays in its tier."""

    def drop(self, node: int) -> None:
        self._tiers[self._found] ^= only(node)
        if not self._tiers[self._found]:
            del self._tiers[self._found]
            self._ranks.remove(self._found)

    def _put(self, node: int, rank: Rank) -> None:
        if rank not in self._tiers:
            insort(self._ranks, rank)
        self._tiers[rank] = self._tiers.get(rank, 0) | only(node)


class ByScore(Tiers):
    """Nodes by their score.

    The scheduler breaks a tie at random. Here fewer replicas may win, and then the name.
    """

    def __init__(
        self, terms: list[Term], among: Mask, counts: dict[int, int], *, evens_out: bool
    ) -> None:
        fresh = without(among, kernel.mask_of(counts))
        by_score = kernel.by_score(terms, fresh)
        super().__init__({(-score, 0): nodes for score, nodes in by_score.items()})
        self._terms, self._evens_out = terms, evens_out
        for node, replicas in counts.items():
            self._put(node, _rank(terms, node, replicas, evens_out))

    def update(self, node: int, replicas: int) -> None:
        self.drop(node)
        self._put(node, _rank(self._terms, node, replicas, self._evens_out))


class BySearch(Ranking):
    """As ByScore, with no sort. For a few replicas, a search for each is quicker."""

    def __init__(self, needs: list[Need], terms: list[Term], *, evens_out: bool) -> None:
        self._needs, self._terms, self._evens_out = needs, terms, evens_out
        self._ranks: dict[int, Rank] = {}  # Of the nodes that have a replica
        self._used = 0

    def best(self, among: Mask) -> int:
        ranked = [(rank, node) for node, rank in self._ranks.items() if has(among, node)]
        node = kernel.best(self._needs, self._terms, without(among, self._used))
        if ranked and node >= 0:
            ranked.append((_rank(self._terms, node, 0, self._evens_out), node))
        _, node = min(ranked, default=(None, node))
        return node

    def update(self, node: int, replicas: int) -> None:
        self._ranks[node] = _rank(self._terms, node, replicas, self._evens_out)
        self._used |= only(node)

    def drop(self, node: int) -> None:
        self._ranks.pop(node, None)
        self._used |= only(node)


def _rank(terms: list[Term], node: int, replicas: int, evens_out: bool) -> Rank:
    return -kernel.score(terms, node, replicas + 1), replicas if evens_out else 0


class Emptiest(Tiers):
    """Nodes by the share of their room that is used, which is about what the score comes to."""

    def __init__(self, rooms: dict[int, int]) -> None:
        super().__init__({(0, 0): kernel.mask_of(rooms)})
        self._rooms = rooms

    def update(self, node: int, replicas: int) -> None:
        self.drop(node)
        self._put(node, (100 * replicas // self._rooms[node], 0))


class ByChoice(Ranking):
    """A function chooses among the nodes, each time anew."""

    def __init__(self, choose: Callable[[Mask], int]) -> None:
        self._choose, self._dropped = choose, 0

    def best(self, among: Mask) -> int:
        return self._choose(without(among, self._dropped))

    def update(self, node: int, replicas: int) -> None:
        """It has no order to mend."""

    def drop(self, node: int) -> None:
        self._dropped |= only(node)
