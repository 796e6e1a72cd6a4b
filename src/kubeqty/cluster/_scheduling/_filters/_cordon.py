"""A cordoned node takes only pods that tolerate that."""

from __future__ import annotations

from kubeqty.cluster._model._records import Node
from kubeqty.cluster._rules._taints import CORDON, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal

_REFUSAL = Refusal("cordoned", "cordoned")


class Cordon(Filter):
    def __init__(self, question: Question) -> None:
        scratch, pod = question.scratch, question.pod
        self._nodes: set[int] = set()
        if not is_tolerated(CORDON, question.constraints.tolerations):
            self._nodes = scratch.kept("cordoned", _cordoned, scratch.nodes)
        if question.skips_scheduler:
            self._nodes = self._nodes - {scratch.places.get(pod.node)}

    def __bool__(self) -> bool:
        return bool(self._nodes)

    def refusal(self, node: int) -> Refusal | None:
        return _REFUSAL if node in self._nodes else None


def _cordoned(nodes: list[Node]) -> set[int]:
    return {index for index, node in enumerate(nodes) if not node.schedulable}
