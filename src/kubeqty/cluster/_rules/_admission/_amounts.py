"""What the API server refuses in a pod's amounts."""

from kubeqty._errors import QuantityError
from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty._values._quantity import Quantity
from kubeqty.cluster._rules._accounting import SPEC, Accounts, is_pod_level
from kubeqty.cluster._rules._admission._common import (
    STANDARD_RESOURCES,
    Refused,
    is_extended,
    named,
    shown,
)
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._pods import Container, PodResources


def check(resources: PodResources, release: Release, *, lenient: bool) -> None:
    if not resources.containers and not lenient:
        raise Refused("a pod needs at least one container")
    for container in resources.init_containers + resources.containers:
        _check_amounts(named(container), container, lenient)
    if resources.requests or resources.limits:
        _check_amounts("the pod", resources, lenient)
        _check_pod_level(resources, release)


def lacks_a_device_limit(pod: PodResources) -> bool:
    return any(
        _is_device(name) and name not in container.limits
        for container in pod.init_containers + pod.containers
        for name in container.requests
    )


def _is_device(resource: str) -> bool:
    """These cannot be overcommitted."""
    return is_extended(resource) or resource.startswith("hugepages-")


def _check_amounts(holder: str, amounts: Container | PodResources, lenient: bool) -> None:
    for name, request in amounts.requests.items():
        if "/" not in name and name not in STANDARD_RESOURCES and not name.startswith("hugepages-"):
            raise Refused(f"{holder} requests {name}, which is no resource: a device has a domain")
        limit = amounts.limits.get(name)
        asks = f"{holder} requests {shown(name, request)} of {name}"
        if limit is not None and request > limit:
            raise Refused(f"{asks}, which is above its limit of {shown(name, limit)}")
        if not _is_device(name) or (limit is None and lenient):
            continue
        if request != limit:
            raise Refused(f"{asks}, which needs a limit of the same amount")
        if request % _step_of(name):
            raise Refused(f"{asks}, which must be a multiple of {shown(name, _step_of(name))}")
        if not is_extended(name) and not amounts.requests.keys() & {"cpu", "memory"}:
            raise Refused(f"{asks}, which needs cpu or memory beside it")


def _step_of(device: str) -> int:
    if is_extended(device):
        return NANOS_PER_UNIT
    try:
        return max(Quantity(device.removeprefix("hugepages-")).nanos, 1)
    except QuantityError:
        raise Refused(f"{device} names no size of page") from None


def _check_pod_level(pod: PodResources, release: Release) -> None:
    for name in pod.requests | pod.limits:
        if not is_pod_level(name):
            raise Refused(f"pod-level resources take cpu, memory and huge pages, and not {name}")
    total = Accounts(pod, release).containers_total(SPEC, False)
    _check_covers("request", pod.requests, "the containers' total", total)
    for container in pod.containers:
        _check_covers("limit", pod.limits, f"that of {named(container)}", container.limits)


def _check_covers(side: str, pod_level: Amounts, whose: str, amounts: Amounts) -> None:
    for name, amount in amounts.items():
        if amount > pod_level.get(name, amount):
            raise Refused(
                f"the pod-level {name} {side} of {shown(name, pod_level[name])} is below "
                f"{whose}, {shown(name, amount)}"
            )
