"""kubeqty's own filter: a DaemonSet has one pod a node, and a plan gives each node so many."""

from kubeqty.cluster._scheduling._filter import Coupling, Filter, Limiting
from kubeqty.cluster._scheduling._nodes._kernel import Mask, only
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._schema._records import Pod


class PerNodeLimit(Limiting):
    """So many replicas on each listed node, and `otherwise` so many on any other."""

    def __init__(self, pod: Pod, refusal: Refusal, limits: Counts, otherwise: int) -> None:
        self._pod, self._refusal = pod, refusal
        self._left, self._otherwise = limits.copy(), otherwise
        self._full = 0

    def refusals(self, among: Mask) -> Refusals:
        return in_order(among, [(self._refusal, self._full)])

    def count(self, pod: Pod, node: int, count: int) -> None:
        if pod is self._pod:
            self._left[node] = self.room(node) - count
            if self._left[node] <= 0:
                self._full |= only(node)

    def coupling(self) -> Coupling:
        return Coupling.NEVER

    def room(self, node: int) -> int:
        return self._left.get(node, self._otherwise)


def once_per_node(question: Question) -> list[Filter]:
    if not question.is_daemon:
        return []
    return [PerNodeLimit(question.pod, Refusal(Reason.NODE_NAME, "has the DaemonSet's pod"), {}, 1)]


def limited_to(pod: Pod, limits: Counts) -> Filter:
    return PerNodeLimit(pod, Refusal(Reason.ALLOTTED, "takes no more"), limits, 0)
