"""What the API server does to a manifest's resources before anything else sees them."""

from collections.abc import Callable

from kubeqty._parsing._units import NANOS_PER_SUFFIX
from kubeqty.cluster._rules._accounting import SPEC, Accounts, is_pod_level
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._pods import Container, PodResources

_MILLI = NANOS_PER_SUFFIX["m"]


def with_defaults(
    pod: PodResources,
    release: Release,
    fill_in: Callable[[PodResources], PodResources] = lambda pod: pod,
) -> PodResources:
    """`fill_in` gives the containers the defaults of LimitRanges."""
    pod = pod._replace(
        containers=tuple(map(_container, pod.containers)),
        init_containers=tuple(map(_container, pod.init_containers)),
        overhead=to_milli(pod.overhead),
    )
    if not (release.has_pod_level and (pod.requests or pod.limits)):
        return fill_in(pod._replace(requests={}, limits={}))
    if release.defaults_pods_last:
        return _with_pod_level(fill_in(pod), release)
    return fill_in(_with_pod_level(pod, release))


def _container(container: Container) -> Container:
    limits = to_milli(container.limits)
    return container._replace(requests=limits | to_milli(container.requests), limits=limits)


def _with_pod_level(pod: PodResources, release: Release) -> PodResources:
    accounts = Accounts(pod, release)
    asked, allowed = accounts.containers_total(SPEC, False), accounts.containers_total(SPEC, True)
    requests, limits = pod.requests, pod.limits
    # Huge pages cannot be overcommitted, so their pod-level limit is always set and is the request.
    huge = {name: amount for name, amount in allowed.items() if name.startswith("hugepages-")}
    limits = {name: amount for name, amount in huge.items() if name not in requests} | limits
    if limits or release.compares_totals:
        usual = {name: amount for name, amount in asked.items() if name in ("cpu", "memory")}
        requests = limits | usual | requests
    if release.compares_totals:
        containers = pod.containers + pod.init_containers
        limits = {
            name: max(amount, requests.get(name, 0))
            for name, amount in allowed.items()
            if is_pod_level(name) and all(name in each.limits for each in containers)
        } | limits
    return pod._replace(requests=to_milli(requests), limits=to_milli(limits))


def to_milli(amounts: Amounts) -> Amounts:
    return {name: -(-nanos // _MILLI) * _MILLI for name, nanos in amounts.items()}
