"""What kube-scheduler 1.34 counts for a pod. Every reader goes through these rules.

No dict is changed here once it is made, so a sum with one term is that term, uncopied.
"""

from __future__ import annotations

from kubeqty._backend import use_compiled
from kubeqty._resources import scheduler_suffix
from kubeqty._units import NANOS_PER_SUFFIX, NANOS_PER_UNIT
from kubeqty.cluster._records import (
    NOTHING,
    Amounts,
    Condition,
    Container,
    ContainerStatus,
    Demand,
    Placement,
    PodResources,
    Usage,
)
from kubeqty.cluster._totals import pack, requests_of

_NANOS_PER_CPU_UNIT = NANOS_PER_SUFFIX[scheduler_suffix("cpu")]


def is_sidecar(init_container: Container) -> bool:
    return init_container.restart_policy == "Always"


def is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def in_effect(pod: PodResources, container: Container) -> Amounts:
    """What an app container or a sidecar holds, which during a resize is not what it asks for."""
    statuses: dict[str, ContainerStatus] = pod.statuses
    status = statuses.get(container.name)
    if status is None:
        return container.resources
    wanted = NOTHING if pod.resize_pending_reason == "Infeasible" else container.resources
    actual = status.resources
    if actual is wanted and status.allocated is actual.requests:
        return actual
    requests = _highest(_highest(wanted.requests, actual.requests), status.allocated)
    return Amounts(requests, _highest(wanted.limits, actual.limits))


def is_resizing(pod: PodResources) -> bool:
    """If not, the reason that a resize is pending can make no difference."""
    statuses: dict[str, ContainerStatus] = pod.statuses
    for container in pod.containers + pod.init_containers:
        status = statuses.get(container.name)
        if status is not None and status.resources != container.resources:
            return True
    return False


def stage_totals(pod: PodResources) -> list[Amounts]:
    """What the pod holds while each ordinary init container runs, and lastly once it is up."""
    stages = []
    running = NOTHING
    for container in pod.init_containers:
        if is_sidecar(container):
            running = _together(running, in_effect(pod, container))
        else:
            stages.append(_together(running, container.resources))
    for container in pod.containers:
        running = _together(running, in_effect(pod, container))
    stages.append(running)
    return stages


def containers_total(pod: PodResources) -> Amounts:
    stages = stage_totals(pod)
    peak = stages.pop()
    for stage in stages:
        peak = Amounts(_highest(peak.requests, stage.requests), _highest(peak.limits, stage.limits))
    return peak


def pod_total(pod: PodResources) -> Amounts:
    """The pod's requests and limits in nano-units, not yet rounded."""
    total = containers_total(pod)
    if pod.pod_level is not NOTHING:
        total = Amounts(
            _overridden(total.requests, pod.pod_level.requests),
            _overridden(total.limits, pod.pod_level.limits),
        )
    if pod.overhead:
        # A limit that is unset or zero means no limit, and overhead does not make one.
        limited = {name: extra for name, extra in pod.overhead.items() if total.limits.get(name)}
        total = _together(total, Amounts(pod.overhead, limited))
    return total


def rounded_up(nanos: dict[str, int]) -> dict[str, int]:
    """From nano-units to the scheduler's units."""
    counts = {}
    for name, amount in nanos.items():
        unit = _NANOS_PER_CPU_UNIT if name == "cpu" else NANOS_PER_UNIT
        counts[name] = (amount - 1) // unit + 1
    return counts


def usage(pod: PodResources) -> Usage:
    """What the pod takes from a node, its slot included, in scheduler units."""
    total = pod_total(pod)
    requests = rounded_up(total.requests)
    requests["pods"] = 1
    return pack(Amounts(requests, rounded_up(total.limits)))


def is_finished(phase: str | None) -> bool:
    return phase in ("Succeeded", "Failed")


def demand(used: Usage, placement: Placement, gated: bool, conditions: list[Condition]) -> Demand:
    """What a pod with no node is waiting for."""
    refused = any(
        condition.type == "PodScheduled"
        and condition.reason == "Unschedulable"
        and not holds(condition)
        for condition in conditions
    )
    status = "gated" if gated else "unschedulable" if refused else "waiting"
    requests = sorted(item for item in requests_of(used).items() if item[0] != "pods")
    return Demand(status, tuple(requests), placement)


def holds(condition: Condition) -> bool:
    return condition.status in ("True", True)  # Unquoted in YAML, True is a bool.


def _together(first: Amounts, second: Amounts) -> Amounts:
    if first is NOTHING:
        return second
    return Amounts(_sum(first.requests, second.requests), _sum(first.limits, second.limits))


def _sum(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    if not first or not second:
        return first or second
    total = first.copy()
    for name, amount in second.items():
        total[name] = total.get(name, 0) + amount
    return total


def _highest(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    if first is second:
        return first
    highest = first
    for name, amount in second.items():
        if amount > first.get(name, -1):
            if highest is first:
                highest = first.copy()
            highest[name] = amount
    return highest


def _overridden(amounts: dict[str, int], pod_level: dict[str, int]) -> dict[str, int]:
    return amounts | {name: amount for name, amount in pod_level.items() if is_pod_level(name)}


use_compiled(__name__)
