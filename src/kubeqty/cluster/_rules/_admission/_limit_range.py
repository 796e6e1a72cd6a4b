"""A LimitRange's defaults and bounds."""

from __future__ import annotations

from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty.cluster._rules._accounting import Accounts
from kubeqty.cluster._rules._admission._common import Refused, named, shown
from kubeqty.cluster._rules._defaults import to_milli
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._pods import Container, PodResources
from kubeqty.cluster._schema._policies import Limit, LimitRange

Ranges = dict[str, LimitRange]


def fill_in(pod: PodResources, ranges: Ranges) -> PodResources:
    requests: Amounts = {}
    limits: Amounts = {}
    for default_requests, default_limits in map(_defaults, ranges.values()):
        requests, limits = default_requests | requests, default_limits | limits

    def filled(container: Container) -> Container:
        return container._replace(
            requests=requests | container.requests, limits=limits | container.limits
        )

    return pod._replace(
        containers=tuple(map(filled, pod.containers)),
        init_containers=tuple(map(filled, pod.init_containers)),
    )


def defaults_clash(ranges: Ranges) -> bool:
    """Then Kubernetes does not say which wins."""
    for side in zip(*map(_defaults, ranges.values()), strict=True):
        amounts = {item for defaults in side for item in defaults.items()}
        if len(amounts) > len(dict(amounts)):
            return True
    return False


def _defaults(limit_range: LimitRange) -> tuple[Amounts, Amounts]:
    """The API server fills in a LimitRange's own gaps, which a manifest still has."""
    requests: Amounts = {}
    limits: Amounts = {}
    for item in limit_range.limits:
        if item.type == "Container":
            limits |= item.max | item.default
            requests |= item.min | item.max | item.default | item.default_request
    return to_milli(requests), to_milli(limits)


def check(pod: PodResources, ranges: Ranges, release: Release) -> None:
    for name, limit_range in ranges.items():
        for item in limit_range.limits:
            if item.type == "Container":
                for container in pod.containers + pod.init_containers:
                    _check(name, item, named(container), container.requests, container.limits)
            elif item.type == "Pod":
                accounts = Accounts(pod._replace(overhead={}), release)
                _check(name, item, "the pod", accounts.total(False), accounts.total(True))


def refusal_of_claim(requests: Amounts, ranges: Ranges, claim: str) -> str:
    try:
        for name, limit_range in ranges.items():
            for item in limit_range.limits:
                if item.type == "PersistentVolumeClaim":
                    bounds = item._replace(max_ratio={})
                    _check(name, bounds, f"the claim {claim}", requests, requests)
    except Refused as refused:
        return str(refused).partition(" and a limit")[0]
    return ""


def _check(name: str, item: Limit, holder: str, requests: Amounts, limits: Amounts) -> None:
    def refuse(bound: str, resource: str, amount: str) -> Refused:
        has = [
            f"a {side} of {shown(resource, amounts[resource])}"
            if resource in amounts
            else f"no {side}"
            for side, amounts in (("request", requests), ("limit", limits))
        ]
        return Refused(
            f"LimitRange {name}: the {bound} of {resource} is {amount}, "
            f"and {holder} has {' and '.join(has)}"
        )

    for resource, least in to_milli(item.min).items():
        if resource not in requests or min(requests[resource], limits.get(resource, least)) < least:
            raise refuse("minimum", resource, shown(resource, least))
    for resource, most in to_milli(item.max).items():
        if resource not in limits or max(limits[resource], requests.get(resource, 0)) > most:
            raise refuse("maximum", resource, shown(resource, most))
    for resource, ratio in to_milli(item.max_ratio).items():
        request, limit = requests.get(resource), limits.get(resource)
        if not request or not limit or limit * NANOS_PER_UNIT > ratio * request:
            raise refuse("highest ratio of limit to request", resource, shown("", ratio))
