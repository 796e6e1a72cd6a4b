"""Each NoSchedule and NoExecute taint must be tolerated. The kubelet checks only NoExecute."""

from __future__ import annotations

from kubeqty.cluster._rules._taints import BARRING, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import Fixed, Question, Refusal
from kubeqty.cluster._schema._common import Taint


class Taints(Fixed):
    def __init__(self, question: Question) -> None:
        refusals: dict[int, Refusal] = {}
        for taints, nodes in question.scratch.tainted().items():
            if refusal := _refusal(question, taints):
                refusals |= dict.fromkeys(nodes, refusal)
        super().__init__(refusals)


def _refusal(question: Question, taints: tuple[Taint, ...]) -> Refusal | None:
    effects = ("NoExecute",) if question.skips_scheduler else BARRING
    for taint in taints:
        if taint.effect in effects and not is_tolerated(taint, question.constraints.tolerations):
            return Refusal("taint", "untolerated taint {}", taint)
    return None
