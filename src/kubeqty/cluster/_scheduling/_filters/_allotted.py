"""kubeqty's own filter: a plan gives each node so many replicas."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import Filter, Refusal
from kubeqty.cluster._scheduling._scratch import Counts

_REFUSAL = Refusal("allotted", "has all that the plan gives it")


class Allotted(Filter):
    def __init__(self, counts: Counts) -> None:
        self._left = counts.copy()

    def refusal(self, node: int) -> Refusal | None:
        return None if self._left[node] else _REFUSAL

    def room(self, node: int) -> int:
        return self._left[node]

    def add(self, node: int, count: int) -> None:
        self._left[node] -= count
