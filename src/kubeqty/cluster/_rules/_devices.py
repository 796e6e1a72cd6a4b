"""What a pod's claims on devices are called, and what each asks for."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty.cluster._schema._common import Amounts, Toleration
from kubeqty.cluster._schema._devices import (
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    DeviceSelector,
    ExactRequest,
)
from kubeqty.cluster._schema._pods import PodClaim
from kubeqty.cluster._schema._records import Pod

BY_CLASS = "deviceclass.resource.kubernetes.io/"  # A pod may request this and a class's name.
MOST_DEVICES = 32  # Of one claim
MOST_USERS = 256

_COUNT = "count/resourceclaims.resource.k8s.io"


class Ask(NamedTuple):
    """One way to meet a request."""

    name: str  # REQUEST, or REQUEST/ALTERNATIVE
    class_name: str
    selectors: tuple[DeviceSelector, ...]
    number: int | None  # None is all that match.
    is_admin: bool
    tolerations: tuple[Toleration, ...]
    capacity: tuple[tuple[str, int], ...]


def asks_of(request: DeviceRequest) -> list[Ask]:
    """In the order in which they are tried."""
    ways = [(f"{request.name}/{each.name}", each, False) for each in request.alternatives]
    return [
        Ask(
            name,
            each.class_name,
            each.selectors,
            None if each.mode == "All" else max(each.number, 1),
            is_admin,
            each.tolerations,
            tuple(sorted(each.capacity.items())),
        )
        for name, each, is_admin in (
            [(request.name, request.exactly, request.exactly.is_admin)] if request.exactly else ways
        )
    ]


def device_charges(claim: DeviceClaim | None, served: dict[str, str]) -> Amounts:
    """Of alternatives, each class is charged its most. So is each resource that it serves."""
    counts = Counter({_COUNT: 1})
    for request in claim.requests if claim else ():
        most: Counter[str] = Counter()
        for ask in asks_of(request):
            keys = [f"requests.{name}" for name, by in served.items() if by == ask.class_name]
            for key in f"{ask.class_name}.deviceclass.resource.k8s.io/devices", *keys:
                most[key] = max(most[key], ask.number or MOST_DEVICES)
        counts += most
    return {key: count * NANOS_PER_UNIT for key, count in counts.items()}


def extended_charges(pod: Pod, resources: Iterable[str], served: dict[str, str]) -> Amounts:
    """Of the one claim that the scheduler makes for these. The pod pays for what it requests."""
    charges = Counter(device_charges(None, served))
    for name in resources:
        own = device_charges(extended_claim(pod, name, served), served)
        charges.update({key: own[key] for key in own.keys() - {_COUNT, f"requests.{name}"}})
    return charges


def extended_claim(pod: Pod, resource: str, served: dict[str, str]) -> DeviceClaim:
    exactly = ExactRequest(served[resource], number=pod.footprint.request(resource))
    return DeviceClaim((DeviceRequest(resource, exactly),))


def device_key(pod: Pod, entry: PodClaim) -> str:
    """A claim that a controller has yet to make gets a name that no real one can have."""
    made = next((each.claim for each in pod.claims.value().made if each.name == entry.name), "")
    return f"{pod.namespace}/{entry.claim or made or f'{pod.name}:{entry.name}'}"


def device_keys(pod: Pod) -> list[str]:
    return [device_key(pod, each) for each in pod.claims.value().devices] if pod.claims.data else []


def extended_key(pod: Pod, resource: str) -> str:
    """Of the claim that the scheduler makes for a request that a class serves."""
    return f"{pod.key}:{resource.replace('/', ':')}"


def extended_keys(pod: Pod) -> list[str]:
    """All that such a claim may be called, whether the scheduler or a simulation made it."""
    own = [extended_key(pod, name) for name in pod.footprint.other_requests or ()]
    return [*own, f"{pod.namespace}/{pod.claims.value().extended}"] if own else []


def classes_by_resource(classes: dict[str, DeviceClass]) -> dict[str, str]:
    """The newest class wins a name."""
    served = {BY_CLASS + name: name for name in classes}
    newest_first = sorted(classes.items(), key=lambda item: (-(item[1].created or 2**63), item[0]))
    for name, each in newest_first:
        if each.extended_resource:
            served.setdefault(each.extended_resource, name)
    return served
