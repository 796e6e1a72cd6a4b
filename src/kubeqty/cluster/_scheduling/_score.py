"""The scheduler's least-allocated score, which ranks the nodes that a pod may go to."""

from __future__ import annotations

from bisect import insort

from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._store._kernel import Mask, Term, first_in, kernel
from kubeqty.cluster._store._table import ALLOCATABLE, SCORED, taken_by

Rank = tuple[int, int]  # Sorts best first


def score_terms(question: Question) -> list[Term]:
    simulation, footprint = question.simulation, question.pod.footprint
    return [
        (
            simulation.column((SCORED, name)),
            taken_by(footprint, (SCORED, name)),
            simulation.table.column((ALLOCATABLE, name)),
        )
        for name in ("cpu", "memory")
    ]


class Tiers:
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
        """The node that `best` gave now has so many replicas."""

    def drop(self, node: int) -> None:
        """The node that `best` gave takes no more."""
        self._tiers[self._found] ^= 1 << node
        if not self._tiers[self._found]:
            del self._tiers[self._found]
            self._ranks.remove(self._found)

    def _put(self, node: int, rank: Rank) -> None:
        if rank not in self._tiers:
            insort(self._ranks, rank)
        self._tiers[rank] = self._tiers.get(rank, 0) | 1 << node


class ByScore(Tiers):
    """The scheduler breaks a tie at random. Here fewer replicas may win, and then the name."""

    def __init__(
        self, terms: list[Term], among: Mask, counts: dict[int, int], *, evens_out: bool
    ) -> None:
        fresh = among ^ among & kernel.mask_of(counts)
        super().__init__(
            {(-each, 0): nodes for each, nodes in kernel.by_score(terms, fresh).items()}
        )
        self._terms, self._evens_out = terms, evens_out
        for node, replicas in counts.items():
            self._put(node, self._rank(node, replicas))

    def update(self, node: int, replicas: int) -> None:
        self.drop(node)
        self._put(node, self._rank(node, replicas))

    def _rank(self, node: int, replicas: int) -> Rank:
        return -kernel.score(self._terms, node, replicas + 1), replicas if self._evens_out else 0


class Emptiest(Tiers):
    """By the share of each node's room that is used. That is about what the score comes to."""

    def __init__(self, rooms: dict[int, int]) -> None:
        super().__init__({(0, 0): kernel.mask_of(rooms)})
        self._rooms = rooms

    def update(self, node: int, replicas: int) -> None:
        self.drop(node)
        self._put(node, (100 * replicas // self._rooms[node], 0))
