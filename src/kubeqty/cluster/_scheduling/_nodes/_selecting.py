"""Which nodes a selector chooses."""

from collections.abc import Iterable

from kubeqty.cluster._rules._selectors import holds
from kubeqty.cluster._scheduling._nodes._kernel import Mask, without
from kubeqty.cluster._scheduling._nodes._table import Domains, NodeTable
from kubeqty.cluster._schema._common import Expression, NodeSelector, Selector


def selected_by(table: NodeTable, selector: NodeSelector) -> Mask:
    """Any term will do, and an empty one matches nothing."""
    found = 0
    for term in filter(any, selector.terms):
        nodes = table.every
        for expression in term.expressions:
            nodes &= _with_label(table, expression)
        for expression in term.fields:
            nodes &= _with_field(table, expression)
        found |= nodes
    return found


def matched_by(table: NodeTable, selector: Selector | None) -> Mask:
    if selector is None:
        return 0
    nodes = table.every
    for key, value in selector.labels:
        nodes &= table.domains(key).mask(value)
    for expression in selector.expressions:
        nodes &= _with_label(table, expression)
    return nodes


def _with_label(table: NodeTable, expression: Expression) -> Mask:
    domains = table.domains(expression.key)
    if expression.operator in ("Gt", "Lt"):
        values = [value for value in domains.members if holds(expression, value)]
        return _with_values(domains, values)
    named = _with_values(domains, expression.values)
    # Nodes with a value that it names fare alike, as do those with another, and those with none.
    found = named if named and holds(expression, expression.values[0]) else 0
    found |= without(domains.labelled, named) if holds(expression, "another value") else 0
    return found | (without(table.every, domains.labelled) if holds(expression, None) else 0)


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
    return found | (without(table.every, named) if holds(expression, "another name") else 0)
