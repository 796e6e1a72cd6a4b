"""kubeqty's own filter: a DaemonSet has one pod a node, and a plan gives each node so many."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import (
    Filter,
    Refusal,
    Refusals,
    in_order,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._schema._records import Pod


class PerNodeLimit(Filter):
    def __init__(self, pod: Pod, refusal: Refusal, limits: Counts, otherwise: int) -> None:
        self._pod, self._refusal = pod, refusal
        self._left, self._otherwise = limits.copy(), otherwise
        self._full = 0

    def refusals(self, among: Mask) -> Refusals:
        return in_order(among, [(self._refusal, self._full)])

    def room(self, node: int) -> int:
        return self._left.get(node, self._otherwise)

    def count(self, pod: Pod, node: int, sign: int) -> None:
        if pod is self._pod:
            self._left[node] = self.room(node) - sign
            if self._left[node] <= 0:
                self._full |= 1 << node


def once_per_node(question: Question) -> list[Filter]:
    refusal = Refusal("node_name", "has the DaemonSet's pod")
    return [PerNodeLimit(question.pod, refusal, {}, 1)] if question.is_daemon else []
