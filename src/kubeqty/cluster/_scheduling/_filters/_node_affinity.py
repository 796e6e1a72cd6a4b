"""The node selector, and required node affinity."""

from __future__ import annotations

from kubeqty.cluster._rules._selectors import holds
from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal
from kubeqty.cluster._schema._common import NodeTerm
from kubeqty.cluster._schema._records import Node

_REFUSAL = Refusal("node_affinity", "required node affinity does not match")


class NamedNodes(Filter):
    """If every term names its nodes, the scheduler looks at no other, and so gives this reason."""

    def __init__(self, question: Question) -> None:
        affinity = question.constraints.node_affinity
        named = [_names(term) for term in affinity.terms] if affinity else []
        self._applies = bool(named) and None not in named
        indexes = question.scratch.indexes
        self._nodes = {indexes.get(name) for names in named for name in names or ()}

    def __bool__(self) -> bool:
        return self._applies

    def refusal(self, node: int) -> Refusal | None:
        return None if node in self._nodes else _REFUSAL


class NodeAffinity(Filter):
    def __init__(self, question: Question) -> None:
        self._nodes = question.scratch.nodes
        self._affinity = question.constraints.node_affinity
        self._selector = [
            (
                question.scratch.labels(key),
                value,
                Refusal("node_affinity", "node selector {} does not match", f"{key}={value}"),
            )
            for key, value in question.constraints.node_selector
        ]

    def __bool__(self) -> bool:
        return bool(self._selector) or self._affinity is not None

    def refusal(self, node: int) -> Refusal | None:
        for values, value, refusal in self._selector:
            if values[node] != value:
                return refusal
        if self._affinity is None:
            return None
        for term in self._affinity.terms:
            if _matches(term, self._nodes[node]):
                return None
        return _REFUSAL


def _names(term: NodeTerm) -> set[str] | None:
    lists = [set(each.values) for each in term.fields if each[:2] == ("metadata.name", "In")]
    return set.intersection(*lists) if lists else None


def _matches(term: NodeTerm, node: Node) -> bool:
    labels = node.labels
    for expression in term.expressions:
        if not holds(expression, labels.get(expression.key)):
            return False
    for expression in term.fields:
        if not holds(expression, node.key if expression.key == "metadata.name" else ""):
            return False
    return bool(term.expressions or term.fields)
