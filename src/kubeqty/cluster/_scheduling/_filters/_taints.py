"""Each NoSchedule and NoExecute taint must be tolerated. The kubelet checks only NoExecute."""

from __future__ import annotations

from kubeqty.cluster._model._fields import Taint
from kubeqty.cluster._rules._taints import BARRING, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal


class Taints(Filter):
    def __init__(self, question: Question) -> None:
        self._nodes = question.scratch.nodes
        self._tolerations = question.constraints.tolerations
        self._effects = ("NoExecute",) if question.skips_scheduler else BARRING
        self._verdicts: dict[tuple[Taint, ...], Refusal | None] = {}  # Many nodes, and few taints

    def refusal(self, node: int) -> Refusal | None:
        taints = self._nodes[node].taints
        if not taints:
            return None
        if taints not in self._verdicts:
            self._verdicts[taints] = self._verdict(taints)
        return self._verdicts[taints]

    def _verdict(self, taints: tuple[Taint, ...]) -> Refusal | None:
        for taint in taints:
            if taint.effect in self._effects and not is_tolerated(taint, self._tolerations):
                return Refusal("taint", "untolerated taint {}", taint)
        return None
