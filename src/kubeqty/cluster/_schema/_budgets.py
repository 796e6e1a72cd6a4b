"""The table's rows for a disruption budget."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import Condition, Selector
from kubeqty.cluster._schema._rows import INT_OR_STRING, INTEGER, MAP_KEY, TEXT, message, row


@message
class DisruptedPod(NamedTuple):
    name: str = row(MAP_KEY, 1, TEXT)


@message
class PodDisruptionBudget(NamedTuple):
    generation: int = row("metadata.generation", (1, 7), INTEGER, decides=False)
    min_available: str | None = row("spec.minAvailable", (2, 1), INT_OR_STRING)
    selector: Selector | None = row("spec.selector", (2, 2), Selector)
    max_unavailable: str | None = row("spec.maxUnavailable", (2, 3), INT_OR_STRING)
    unhealthy_policy: str = row("spec.unhealthyPodEvictionPolicy", (2, 4), TEXT)
    observed_generation: int = row("status.observedGeneration", (3, 1), INTEGER)
    disrupted: tuple[DisruptedPod, ...] = row("status.disruptedPods", (3, 2), [DisruptedPod])
    allowed: int = row("status.disruptionsAllowed", (3, 3), INTEGER)
    healthy: int = row("status.currentHealthy", (3, 4), INTEGER)
    desired: int = row("status.desiredHealthy", (3, 5), INTEGER)
    expected: int = row("status.expectedPods", (3, 6), INTEGER)
    conditions: tuple[Condition, ...] = row(
        "status.conditions", (3, 7), [Condition], only=("DisruptionAllowed",)
    )
