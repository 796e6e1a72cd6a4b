"""A cordoned node takes only pods that tolerate that."""

from __future__ import annotations

from kubeqty.cluster._rules._taints import CORDON, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import (
    Refusal,
    Refusals,
)
from kubeqty.cluster._scheduling._question import Question

_REFUSAL = Refusal("cordoned", "cordoned")


def cordon(question: Question) -> Refusals:
    table = question.simulation.table
    if is_tolerated(CORDON, question.constraints.tolerations):
        return []
    named = table.mask_of([question.node_name]) if question.skips_scheduler else 0
    return [(_REFUSAL, table.cordoned & ~named)]
