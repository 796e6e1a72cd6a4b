"""The table's messages that several kinds have."""

from typing import NamedTuple

from kubeqty.cluster._schema._rows import PAIRS, SCALAR, TEXT, message, row

Amounts = dict[str, int]
Pairs = tuple[tuple[str, str], ...]


@message
class Version(NamedTuple):
    """Where a watch can go on from. Each kind's walk gives it beside the sections."""

    version: str = row("metadata.resourceVersion", (1, 6), SCALAR)


@message
class Identity(NamedTuple):
    name: str = row("metadata.name", (1, 1), TEXT)
    uid: str = row("metadata.uid", (1, 5), TEXT)
    namespace: str = row("metadata.namespace", (1, 3), TEXT)


@message
class Condition(NamedTuple):
    type: str = row("type", 1, TEXT)
    status: str = row("status", 2, SCALAR)
    reason: str = row("reason", 5, TEXT)
    message: str = row("message", 6, TEXT)

    @property
    def holds(self) -> bool:
        return status_text(self.status) == "True"


def status_text(status: str) -> str:
    """Unquoted in YAML, a condition's True or False is a bool."""
    return status.capitalize() if status in ("true", "false") else status


@message
class Expression(NamedTuple):
    key: str = row("key", 1, TEXT)
    operator: str = row("operator", 2, TEXT)
    values: tuple[str, ...] = row("values", 3, [SCALAR])


@message
class Selector(NamedTuple):
    labels: Pairs = row("matchLabels", 1, PAIRS)
    expressions: tuple[Expression, ...] = row("matchExpressions", 2, [Expression])


@message
class NodeTerm(NamedTuple):
    expressions: tuple[Expression, ...] = row("matchExpressions", 1, [Expression])
    fields: tuple[Expression, ...] = row("matchFields", 2, [Expression])


@message
class NodeSelector(NamedTuple):
    terms: tuple[NodeTerm, ...] = row("nodeSelectorTerms", 1, [NodeTerm])


@message
class Taint(NamedTuple):
    key: str = row("key", 1, TEXT)
    value: str = row("value", 2, SCALAR)
    effect: str = row("effect", 3, TEXT)

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


@message
class Toleration(NamedTuple):
    key: str = row("key", 1, TEXT)
    operator: str = row("operator", 2, TEXT)
    value: str = row("value", 3, SCALAR)
    effect: str = row("effect", 4, TEXT)
