"""A cordoned node takes only pods that tolerate that."""

from __future__ import annotations

from kubeqty.cluster._rules._taints import CORDON, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import Fixed, Question, Refusal
from kubeqty.cluster._schema._records import Node

_REFUSAL = Refusal("cordoned", "cordoned")


class Cordon(Fixed):
    def __init__(self, question: Question) -> None:
        scratch, pod = question.scratch, question.pod
        nodes: set[int] = set()
        if not is_tolerated(CORDON, question.constraints.tolerations):
            nodes = scratch.kept_of_nodes("cordoned", _cordoned, scratch.nodes)
        if question.skips_scheduler:
            nodes = nodes - {scratch.indexes.get(pod.node)}
        super().__init__(dict.fromkeys(nodes, _REFUSAL))


def _cordoned(nodes: list[Node]) -> set[int]:
    return {index for index, node in enumerate(nodes) if not node.schedulable}
