"""What the API server does to a manifest's resources before the scheduler sees them."""

from __future__ import annotations

from msgspec.structs import replace

from kubeqty._units import NANOS_PER_SUFFIX
from kubeqty.cluster import _accounting
from kubeqty.cluster._records import Amounts, Container, PodResources

_MILLI = NANOS_PER_SUFFIX["m"]


def with_defaults(pod: PodResources) -> PodResources:
    pod = replace(
        pod,
        containers=[_container(each) for each in pod.containers],
        init_containers=[_container(each) for each in pod.init_containers],
        overhead=_to_milli(pod.overhead),
    )
    requests, limits = pod.pod_level.requests, pod.pod_level.limits
    if not requests and not limits:
        return pod
    total = _accounting.containers_total(pod)
    # Huge pages cannot be overcommitted, so their pod-level limit is always set and is the request.
    huge = {name: amount for name, amount in total.limits.items() if name.startswith("hugepages-")}
    limits = {name: amount for name, amount in huge.items() if name not in requests} | limits
    if limits:
        asked = {
            name: amount for name, amount in total.requests.items() if name in ("cpu", "memory")
        }
        requests = limits | asked | requests
    return replace(pod, pod_level=Amounts(_to_milli(requests), _to_milli(limits)))


def _container(container: Container) -> Container:
    limits = _to_milli(container.resources.limits)
    requests = limits | _to_milli(container.resources.requests)
    return replace(container, resources=Amounts(requests, limits))


def _to_milli(amounts: dict[str, int]) -> dict[str, int]:
    return {name: -(-nanos // _MILLI) * _MILLI for name, nanos in amounts.items()}
