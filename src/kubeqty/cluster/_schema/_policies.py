"""The rest of the table: the five kinds of policy, and the two of the metrics API."""

from __future__ import annotations

from typing import NamedTuple

from kubeqty.cluster._schema._fields import (
    AMOUNTS,
    FLAG,
    INTEGER,
    PAIRS,
    SCALAR,
    TEXT,
    Amounts,
    Identity,
    Pairs,
    Toleration,
)
from kubeqty.cluster._schema._rows import Form, Kind, message, row


@message
class Home(NamedTuple):
    """The section of a kind that lives in a namespace."""

    namespace: str = row("metadata.namespace", (1, 3), TEXT)


@message
class Namespace(NamedTuple):
    labels: dict[str, str] = row("metadata.labels", (1, 11), Form.LABELS)
    phase: str = row("status.phase", (3, 1), TEXT)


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


@message
class NodeMetrics(NamedTuple):
    usage: Amounts = row("usage", 4, AMOUNTS)


@message
class ContainerMetrics(NamedTuple):
    usage: Amounts = row("usage", 2, AMOUNTS)


@message
class PodMetrics(NamedTuple):
    containers: tuple[ContainerMetrics, ...] = row("containers", 4, [ContainerMetrics])


POLICIES = (
    Kind("Namespace", "v1", (Identity, Namespace)),
    Kind("LimitRange", "v1", (Identity, LimitRange, Home)),
    Kind("ResourceQuota", "v1", (Identity, ResourceQuota, Home)),
    Kind("RuntimeClass", "node.k8s.io/v1", (Identity, RuntimeClass)),
    Kind("PriorityClass", "scheduling.k8s.io/v1", (Identity, PriorityClass)),
)
METRICS = (
    Kind("NodeMetrics", "metrics.k8s.io/v1beta1", (Identity, NodeMetrics), ("usage.cpu",)),
    Kind("PodMetrics", "metrics.k8s.io/v1beta1", (Identity, PodMetrics, Home), ("window",)),
)
