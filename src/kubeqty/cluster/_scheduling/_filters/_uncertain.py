"""kubeqty's own filter: what could not be read might fill the node."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import Fixed, Question, Refusal

_REFUSAL = Refusal("uncertain", "uncertain: the node or one of its pods could not be read")


class Uncertain(Fixed):
    def __init__(self, question: Question) -> None:
        scratch = question.scratch
        names = scratch.kept("uncertain", scratch.store.uncertain_nodes)
        super().__init__({scratch.indexes[name]: _REFUSAL for name in names})
