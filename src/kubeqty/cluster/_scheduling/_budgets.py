"""Which disruption budgets cover a pod, and how each stands."""

from __future__ import annotations

from collections.abc import Hashable

from kubeqty.cluster._rules._budgets import BUDGET, Disruptions, has_current_status, worked_out
from kubeqty.cluster._rules._selectors import matches, required_values
from kubeqty.cluster._rules._status import controller_of, is_ready
from kubeqty.cluster._scheduling._question import selected
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._budgets import PodDisruptionBudget
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._groups import grouped


def budgets_of(simulation: Simulation, pod: Pod) -> list[str]:
    """Their keys."""
    if not simulation.store.objects.get(BUDGET):
        return []
    alike = BUDGET, pod.namespace, pod.labels
    keys: list[str] | None = simulation.cache.get(alike)
    if keys is None:
        groups, labels = grouped(simulation.store, BUDGET, _places), pod.labels.value().labels
        keys = simulation.cache[alike] = sorted(
            key
            for label in [*labels.items(), None]
            for key, budget in groups.get((pod.namespace, label), {}).items()
            if matches(budget.selector, labels)
        )
    return keys


def current(simulation: Simulation, key: str) -> PodDisruptionBudget:
    """With the status that its controller has written, or soon will."""
    budget: PodDisruptionBudget = simulation.content(BUDGET, key)
    if has_current_status(budget) or budget.selector is None:
        return budget
    covered = []
    for pod in simulation.find(selected, key.partition("/")[0], budget.selector):
        owner = controller_of(pod.labels.value())
        count = sum(simulation.places(pod).values()) if simulation.has_moved(pod) else 1
        if count and not pod.status.terminating:
            covered.append((owner.kind if owner else "", is_healthy(simulation, pod), count))
    return worked_out(budget, covered)


def count_out(simulation: Simulation, pod: Pod) -> None:
    """The pod is about to go with no eviction, and its budgets will miss it."""
    for key in budgets_of(simulation, pod):
        if is_healthy(simulation, pod):
            disruptions = Disruptions(current(simulation, key))
            disruptions.count(-1)
            simulation.put(BUDGET, key, disruptions.budget)


def outdate_budgets(simulation: Simulation, pod: Pod) -> None:
    """The pod's workload changes its scale, so its budgets' status must be worked out again."""
    for key in budgets_of(simulation, pod):
        budget = simulation.content(BUDGET, key)
        if has_current_status(budget):
            blank = budget._replace(observed_generation=0, allowed=0, healthy=0, expected=0)
            simulation.put(BUDGET, key, blank)


def is_healthy(simulation: Simulation, pod: Pod) -> bool:
    """One that the simulation has placed is taken to have become ready."""
    return simulation.has_moved(pod) or (is_ready(pod) and not pod.status.terminating)


def _places(filed: ApiObject) -> list[Hashable]:
    """Its namespace, with each value of one label that it requires."""
    if filed.content is None or filed.content.selector is None:
        return []
    namespace, required = filed.key.partition("/")[0], required_values(filed.content.selector)
    if not required:
        return [(namespace, None)]
    # A label that names the instance is more telling than one that many workloads share.
    key, values = min(required, key=lambda each: not each[0].endswith(("instance", "name", "app")))
    return [(namespace, (key, value)) for value in set(values)]
