"""The table's rows for what admission applies."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import Amounts, Pairs, Toleration
from kubeqty.cluster._schema._rows import (
    AMOUNTS,
    FLAG,
    INTEGER,
    LABELS,
    PAIRS,
    SCALAR,
    TEXT,
    message,
    row,
)

NODE_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
DEFAULT_TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"


@message
class Namespace(NamedTuple):
    labels: dict[str, str] = row("metadata.labels", (1, 11), LABELS)
    phase: str = row("status.phase", (3, 1), TEXT)
    marks: dict[str, str] = row(
        "metadata.annotations", (1, 12), LABELS, only=(*NODE_SELECTORS, DEFAULT_TOLERATIONS)
    )


@message
class Limit(NamedTuple):
    type: str = row("type", 1, TEXT)
    max: Amounts = row("max", 2, AMOUNTS)
    min: Amounts = row("min", 3, AMOUNTS)
    default: Amounts = row("default", 4, AMOUNTS)
    default_request: Amounts = row("defaultRequest", 5, AMOUNTS)
    max_ratio: Amounts = row("maxLimitRequestRatio", 6, AMOUNTS)


@message
class LimitRange(NamedTuple):
    limits: tuple[Limit, ...] = row("spec.limits", (2, 1), [Limit])


@message
class Scope(NamedTuple):
    name: str = row("scopeName", 1, TEXT)
    operator: str = row("operator", 2, TEXT)
    values: tuple[str, ...] = row("values", 3, [SCALAR])


@message
class ResourceQuota(NamedTuple):
    wanted: Amounts = row("spec.hard", (2, 1), AMOUNTS)
    scopes: tuple[str, ...] = row("spec.scopes", (2, 2), [TEXT])
    selector: tuple[Scope, ...] = row("spec.scopeSelector.matchExpressions", (2, 3, 1), [Scope])
    hard: Amounts = row("status.hard", (3, 1), AMOUNTS)
    used: Amounts = row("status.used", (3, 2), AMOUNTS)


@message
class RuntimeClass(NamedTuple):
    overhead: Amounts = row("overhead.podFixed", (3, 1), AMOUNTS)
    node_selector: Pairs = row("scheduling.nodeSelector", (4, 1), PAIRS)
    tolerations: tuple[Toleration, ...] = row("scheduling.tolerations", (4, 2), [Toleration])


@message
class PriorityClass(NamedTuple):
    value: int = row("value", 2, INTEGER)
    is_default: bool = row("globalDefault", 3, FLAG)
    preemption_policy: str = row("preemptionPolicy", 5, TEXT)
