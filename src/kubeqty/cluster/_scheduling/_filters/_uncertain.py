"""kubeqty's own filter: what could not be read might fill the node."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import (
    Refusal,
    Refusals,
)
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._question import Question

_REFUSAL = Refusal("uncertain", "uncertain: the node or one of its pods could not be read")


def uncertain(question: Question) -> Refusals:
    table, bad_pods = question.simulation.table, question.simulation.store.bad_pods.values()
    rows = [table.rows[pod.node] for pod in bad_pods if pod.node in table.rows]
    return [(_REFUSAL, table.unread | kernel.mask_of(rows))]
