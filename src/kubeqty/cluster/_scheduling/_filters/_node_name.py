"""A pod that names its node goes nowhere else."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import (
    Refusal,
    Refusals,
)
from kubeqty.cluster._scheduling._question import Question


def node_name(question: Question) -> Refusals:
    table, name = question.simulation.table, question.node_name
    refusal = Refusal("node_name", f"the pod's nodeName is {name}")
    return [(refusal, table.every ^ table.mask_of([name]))] if name else []
