"""Matching labels, as label selectors and node affinity do."""

import re

from kubeqty._parsing._units import INT64_MAX
from kubeqty.cluster._schema._common import Expression, Selector
from kubeqty.cluster._schema._pods import PodTerm, Spread
from kubeqty.cluster._schema._records import Pod

Label = tuple[str, str] | None  # None stands for what every pod has.

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
NODE_OPERATORS = (*LABEL_OPERATORS, "Gt", "Lt")

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"
LABEL_KEY, LABEL_VALUE = re.compile(f"(?:{_DOMAIN}/)?{_NAME}"), re.compile(f"(?:{_NAME})?")

_INTEGER = re.compile(r"[-+]?[0-9]{1,63}")


def matches(selector: Selector | None, labels: dict[str, str]) -> bool:
    """No selector matches nothing, and an empty one everything."""
    if selector is None:
        return False
    for key, value in selector.labels:
        if labels.get(key) != value:
            return False
    for expression in selector.expressions:  # noqa: SIM110 (a generator costs more than the tests)
        if not holds(expression, labels.get(expression.key)):
            return False
    return True


def holds(expression: Expression, value: str | None) -> bool:
    """The scheduler lets a malformed expression match nothing."""
    _, operator, values = expression
    if operator == "In":
        return value in values
    if operator == "NotIn":
        return bool(values) and value not in values
    if operator == "Exists" or operator == "DoesNotExist":
        return not values and (value is None) == (operator == "DoesNotExist")
    if len(values) != 1:
        return False
    if operator == "Gt":
        return is_below(values[0], value)
    return operator == "Lt" and is_below(value, values[0])


def is_below(low: str | None, high: str | None) -> bool:
    if not (low and high and _INTEGER.fullmatch(low) and _INTEGER.fullmatch(high)):
        return False
    return -INT64_MAX - 1 <= int(low) < int(high) <= INT64_MAX


def with_label_keys(
    selector: Selector | None,
    labels: dict[str, str],
    same: tuple[str, ...],
    different: tuple[str, ...] = (),
) -> Selector | None:
    """Add a pod's own values of matchLabelKeys and mismatchLabelKeys, of those that it has.

    The API server does that to a pod that it stores, and it is then not done again.
    """
    if selector is None or not (same or different):
        return selector
    merged = {each[:2] for each in selector.expressions}
    rules = [(key, "In") for key in same] + [(key, "NotIn") for key in different]
    added = [
        Expression(*rule, (labels[rule[0]],))
        for rule in rules
        if rule[0] in labels and rule not in merged
    ]
    return selector._replace(expressions=(*selector.expressions, *added))


def required_values(selector: Selector) -> list[tuple[str, tuple[str, ...]]]:
    """The keys that a match must have, each with the values that it may have."""
    listed = [(key, values) for key, operator, values in selector.expressions if operator == "In"]
    return [(key, (value,)) for key, value in selector.labels] + listed


def telling_labels(selector: Selector) -> list[Label]:
    """Each match has one of these, so it is enough to index the selector under them.

    A label that names the instance tells more than one that many workloads share.
    """
    required = required_values(selector)
    if not required:
        return [None]
    key, values = min(required, key=lambda pair: not pair[0].endswith(("instance", "name", "app")))
    return [(key, value) for value in dict.fromkeys(values)]


def labels_and_none(pod: Pod) -> list[Label]:
    """All that a selector which matches the pod may be indexed under."""
    return [*pod.labels.value().labels.items(), None]


def all_of(selectors: list[Selector | None]) -> Selector | None:
    known = [selector for selector in selectors if selector is not None]
    if len(known) < len(selectors):
        return None
    labels = [label for selector in known for label in selector.labels]
    expressions = [expression for selector in known for expression in selector.expressions]
    return Selector(tuple(labels), tuple(expressions))


def keys_read_by(term: PodTerm | Spread) -> list[str]:
    different = term.mismatch_keys if isinstance(term, PodTerm) else ()
    return [*keys_of(term.selector), *term.match_keys, *different]


def keys_of(selector: Selector | None) -> list[str]:
    if selector is None:
        return []
    return [key for key, _ in selector.labels] + [each.key for each in selector.expressions]
