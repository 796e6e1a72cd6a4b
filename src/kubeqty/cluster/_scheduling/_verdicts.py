"""What the filters together say of each node."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Refusals
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._schema._records import Pod


class Verdicts:
    """A node that has nominees is judged with them and then without, and must pass both times."""

    def __init__(self, filters: list[Filter], nominees: dict[int, dict[Pod, int]]) -> None:
        self.filters, self._nominees = filters, nominees
        self.nominated: Mask = kernel.mask_of(nominees) if nominees else 0
        self._counting = [each for each in filters if type(each).count is not Filter.count]
        self._changing = [
            each for each in filters if each in self._counting or each.is_node_by_node
        ]

    def count(self, pod: Pod, node: int, sign: int) -> None:
        for each in self._counting:
            each.count(pod, node, sign)

    def count_all(self, pods: dict[Pod, int], node: int, sign: int) -> None:
        for each in self._counting:
            each.count_all(pods, node, sign)

    def refusals(self, among: Mask) -> Refusals:
        """For each node, the reasons of the first filter that refuses it."""
        found: Refusals = []
        for node in kernel.nodes_in(among & self.nominated) if self.nominated else ():
            with self._with_nominees(node):
                found += (own := self._first_refusals(1 << node))
            among ^= 1 << node if own else 0
        return found + self._first_refusals(among)

    def passing(self, among: Mask, filters: list[Filter] | None = None) -> Mask:
        for each in self.filters if filters is None else filters:
            among = among and each.passing(among)
        for node in kernel.nodes_in(among & self.nominated) if self.nominated else ():
            among ^= 0 if self.admits(node, filters) else 1 << node
        return among

    def passing_for_good(self, among: Mask) -> Mask:
        """By the filters that `admits` does not ask."""
        for each in self.filters:
            among = among if each in self._changing else each.passing(among)
        return among

    def admits(self, node: int, filters: list[Filter] | None = None) -> bool:
        """By default it asks all filters but those of the node alone."""
        filters = self._changing if filters is None else filters
        if node in self._nominees:
            with self._with_nominees(node):
                if not _admit(filters, node):
                    return False
        return _admit(filters, node)

    def room(self, node: int, filters: list[Filter]) -> int:
        """How many replicas these filters let a node that passes take."""
        least = min([each.room(node) for each in filters], default=NO_LIMIT)
        if node in self._nominees:
            with self._with_nominees(node):
                least = min([least, *[each.room(node) for each in filters]])
        return least

    def _first_refusals(self, among: Mask) -> Refusals:
        found: Refusals = []
        for each in self.filters:
            for refusal, nodes in each.refusals(among) if among else ():
                found.append((refusal, nodes))
                among ^= among & nodes
        return found

    @contextmanager
    def _with_nominees(self, node: int) -> Iterator[None]:
        self.count_all(self._nominees[node], node, 1)
        try:
            yield
        finally:
            self.count_all(self._nominees[node], node, -1)


def _admit(filters: list[Filter], node: int) -> bool:
    for each in filters:  # noqa: SIM110 (a generator costs more than the tests)
        if not each.admits(node):
            return False
    return True
