"""The node selector, and required node affinity."""

from __future__ import annotations

from collections.abc import Iterable

from kubeqty.cluster._rules._selectors import (
    holds,
)
from kubeqty.cluster._scheduling._filters._filter import (
    Refusal,
    Refusals,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._nodes._table import Domains, NodeTable
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Expression, NodeSelector, NodeTerm, Selector

_REFUSAL = Refusal("node_affinity", "required node affinity does not match")


def named_nodes(question: Question) -> Refusals:
    """If every term names its nodes, the scheduler looks at no other, and so gives this reason."""
    table, affinity = question.simulation.table, question.constraints.node_affinity
    terms = [
        NodeTerm((), tuple(each for each in term.fields if each[:2] == ("metadata.name", "In")))
        for term in (affinity.terms if affinity else ())
    ]
    if not terms or not all(term.fields for term in terms):
        return []
    return [(_REFUSAL, table.every ^ selected_by(table, NodeSelector(tuple(terms))))]


def node_affinity(question: Question) -> Refusals:
    table, constraints = question.simulation.table, question.constraints
    refusals = [
        (
            Refusal("node_affinity", f"node selector {key}={value} does not match"),
            table.every ^ table.domains(key).mask(value),
        )
        for key, value in constraints.node_selector
    ]
    if constraints.node_affinity is not None:
        refusals.append((_REFUSAL, table.every ^ selected_by(table, constraints.node_affinity)))
    return refusals


def selected_by(table: NodeTable, selector: NodeSelector) -> Mask:
    """Any term will do, and an empty one matches nothing."""
    found = 0
    for term in filter(any, selector.terms):
        nodes = table.every
        for expression in term.expressions:
            nodes &= with_label(table, expression)
        for expression in term.fields:
            nodes &= _with_field(table, expression)
        found |= nodes
    return found


def matched_by(table: NodeTable, selector: Selector | None) -> Mask:
    nodes = 0 if selector is None else table.every
    for key, value in selector.labels if selector else ():
        nodes &= table.domains(key).mask(value)
    for expression in selector.expressions if selector else ():
        nodes &= with_label(table, expression)
    return nodes


def reached_by(simulation: Simulation, selector: NodeSelector | None) -> Mask:
    """The nodes that a volume or a device can be used from. With no selector, all can."""
    if selector is None:
        return simulation.table.every
    if selector not in simulation.cache:
        simulation.cache[selector] = selected_by(simulation.table, selector)
    nodes: Mask = simulation.cache[selector]
    return nodes


def with_label(table: NodeTable, expression: Expression) -> Mask:
    domains = table.domains(expression.key)
    if expression.operator in ("Gt", "Lt"):
        return _with_values(domains, [each for each in domains.members if holds(expression, each)])
    named = _with_values(domains, expression.values)
    # Nodes with a value that it names fare alike, as do those with another, and those with none.
    found = named if named and holds(expression, expression.values[0]) else 0
    found |= domains.labelled ^ named if holds(expression, "another value") else 0
    return found | (table.every ^ domains.labelled if holds(expression, None) else 0)


def _with_values(domains: Domains, values: Iterable[str]) -> Mask:
    found = 0
    for value in values:
        found |= domains.mask(value)
    return found


def _with_field(table: NodeTable, expression: Expression) -> Mask:
    if expression.key != "metadata.name":
        return table.every if holds(expression, "") else 0
    named = table.mask_of(expression.values)
    found = named if named and holds(expression, expression.values[0]) else 0
    return found | (table.every ^ named if holds(expression, "another name") else 0)
