"""Each NoSchedule and NoExecute taint must be tolerated. The kubelet checks only NoExecute."""

from __future__ import annotations

from kubeqty.cluster._rules._taints import BARRING, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import (
    Refusal,
    Refusals,
)
from kubeqty.cluster._scheduling._question import Question


def taints(question: Question) -> Refusals:
    effects = ("NoExecute",) if question.skips_scheduler else BARRING
    refusals = []
    for held, nodes in question.simulation.table.tainted.items():
        for taint in held:
            if taint.effect in effects and not is_tolerated(
                taint, question.constraints.tolerations
            ):
                refusals.append((Refusal("taint", f"untolerated taint {taint}"), nodes))
                break
    return refusals
