"""kubeqty's own filter: what could not be read might fill the node."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal

_REFUSAL = Refusal("uncertain", "uncertain: the node or one of its pods could not be read")


class Uncertain(Filter):
    def __init__(self, question: Question) -> None:
        scratch = question.scratch
        ledger = scratch.ledger

        def find() -> set[int]:
            return {
                scratch.places[key]
                for key, node in ledger.nodes.items()
                if ledger.is_uncertain(node)
            }

        self._nodes = scratch.kept("uncertain", find)

    def __bool__(self) -> bool:
        return bool(self._nodes)

    def refusal(self, node: int) -> Refusal | None:
        return _REFUSAL if node in self._nodes else None
