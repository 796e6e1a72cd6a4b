"""The scheduler's filters that do not depend on amounts."""

from __future__ import annotations

import re

from kubeqty._units import INT64_MAX
from kubeqty.cluster._model._fields import Constraints, Expression, NodeTerm, Taint
from kubeqty.cluster._model._records import Node

OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_INTEGER = re.compile(r"[-+]?[0-9]{1,63}")


class PlacementFilter:
    def __init__(self, placement: Constraints) -> None:
        self._placement = placement
        self._tolerated: dict[Taint, bool] = {}  # A cluster has many nodes and few taints.

    def objection(self, node: Node) -> str:
        """Why the pod may not go to the node, or "". The order is the scheduler's."""
        if not node.schedulable and not self._tolerates(_CORDON):
            return "cordoned"
        for taint in node.taints:
            if taint.effect in ("NoSchedule", "NoExecute") and not self._tolerates(taint):
                value = f"={taint.value}" if taint.value else ""
                return f"untolerated taint {taint.key}{value}:{taint.effect}"
        for key, value in self._placement.node_selector:
            if node.labels.get(key) != value:
                return f"node selector {key}={value} does not match"
        terms = self._placement.node_affinity
        if terms is not None and not any(_term_matches(term, node) for term in terms.terms):
            return "required node affinity does not match"
        return ""

    def _tolerates(self, taint: Taint) -> bool:
        if taint not in self._tolerated:
            self._tolerated[taint] = any(
                each.effect in ("", taint.effect)
                and each.key in ("", taint.key)
                and (
                    each.operator == "Exists"
                    or (each.operator or "Equal", each.value) == ("Equal", taint.value)
                )
                for each in self._placement.tolerations
            )
        return self._tolerated[taint]


def _term_matches(term: NodeTerm, node: Node) -> bool:
    for expression in term.expressions:
        if not _holds(expression, node.labels.get(expression.key)):
            return False
    for expression in term.fields:
        if not _holds(expression, node.key if expression.key == "metadata.name" else ""):
            return False
    return bool(term.expressions or term.fields)


def _holds(expression: Expression, value: str | None) -> bool:
    match expression.operator, expression.values:
        case "In", values:
            return value in values
        case "NotIn", values if values:
            return value not in values
        case "Exists", ():
            return value is not None
        case "DoesNotExist", ():
            return value is None
        case "Gt", (bound,):
            return _is_below(bound, value)
        case "Lt", (bound,):
            return _is_below(value, bound)
    return False  # The scheduler lets a malformed expression match nothing.


def _is_below(low: str | None, high: str | None) -> bool:
    if not (low and high and _INTEGER.fullmatch(low) and _INTEGER.fullmatch(high)):
        return False
    return -INT64_MAX - 1 <= int(low) < int(high) <= INT64_MAX
