"""A pod's claims on devices, and the devices that a simulation has left."""

from __future__ import annotations

from typing import Any, NamedTuple

from kubeqty.cluster._rules._devices import (
    DEVICE_CLAIM,
    SLICE,
    asks_of,
    device_key,
    device_keys,
    extended_claim,
    extended_key,
    extended_keys,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE
from kubeqty.cluster._scheduling._question import Question, Unusable
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._devices import DeviceClaim, ResourceClaim
from kubeqty.cluster._schema._pods import PodClaim
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import (
    Inventory,
    inventory_of,
    served_resources,
)

_TEMPLATE = "ResourceClaimTemplate"
_ADMIN_LABEL = "resource.kubernetes.io/admin-access"


class Claim(NamedTuple):
    source: PodClaim | str  # An entry of the pod's spec, or a resource that a class serves
    held: ResourceClaim
    is_own: bool  # Each replica gets another like it.
    exists: bool = False

    @property
    def name(self) -> str:
        return (
            self.source if isinstance(self.source, str) else self.source.claim or self.source.name
        )

    @property
    def wanted(self) -> DeviceClaim:
        return self.held.wanted or DeviceClaim()

    def key_for(self, pod: Pod) -> str:
        if isinstance(self.source, str):
            return extended_key(pod, self.source)
        return device_key(pod, self.source)


def device_claims(question: Question) -> list[Claim]:
    """One of which too little is known is left out, and is a doubt. This may raise Unusable."""
    found: dict[str, Claim] = {}
    for entry in question.pod.claims.value().devices if question.pod.claims.data else ():
        claim = _claim(question, entry)
        if claim is None or not (claim.held.allocation or _has_classes(question.simulation, claim)):
            question.doubts["resourceClaims"] = None
        else:
            found[device_key(question.pod, entry)] = claim
    return list(found.values())


def extended_claims(question: Question) -> list[Claim]:
    """These are made only on a node that has none of the resource."""
    served, pod = served_resources(question.simulation.store), question.pod
    return [
        Claim(name, ResourceClaim(wanted=extended_claim(pod, name, served)), True)
        for name in pod.footprint.other_requests or ()
        if name in served and not question.skips_scheduler
    ]


def lacking(simulation: Simulation, resource: str) -> Mask:
    return kernel.below(simulation.table.column((ALLOCATABLE, resource)), 1, simulation.table.every)


def release_extended(simulation: Simulation, pod: Pod) -> bool:
    """Deletes the claim that the scheduler made for the pod. False if there is none."""
    keys = [key for key in extended_keys(pod) if simulation.content(DEVICE_CLAIM, key)]
    for key in keys:
        simulation.put(DEVICE_CLAIM, key, None)
    return bool(keys)


def release_devices(simulation: Simulation, pod: Pod) -> None:
    """Of a pod that has left its node. A shared claim keeps its own until its last user goes."""
    for key in device_keys(pod):
        claim = simulation.content(DEVICE_CLAIM, key)
        if claim and claim.allocation:
            others = tuple(each for each in claim.consumers if each != ("pods", pod.name))
            is_kept = simulation.users_of(device_keys, key) or any(e[0] != "pods" for e in others)
            freed = claim._replace(allocation=None, consumers=())
            simulation.put(
                DEVICE_CLAIM, key, claim._replace(consumers=others) if is_kept else freed
            )


def inventory_in(simulation: Simulation) -> Inventory:
    inventory, seen, known = simulation.trackers.get(Inventory) or (None, 0, dict[Any, Any]())
    inventory = inventory or inventory_of(simulation.store)
    for kind in (SLICE, DEVICE_CLAIM) if simulation.touched[seen:] else ():
        changes = []
        for key in dict.fromkeys(key for each, key in simulation.touched[seen:] if each == kind):
            old = known.get((kind, key), simulation.store.content(kind, key))
            known[kind, key] = simulation.content(kind, key)
            changes.append((key, old, known[kind, key]))
        inventory = inventory.after(kind, changes) if changes else inventory
    simulation.trackers[Inventory] = inventory, len(simulation.touched), known
    found: Inventory = inventory
    return found


def _claim(question: Question, entry: PodClaim) -> Claim | None:
    simulation, pod = question.simulation, question.pod
    key, is_made = device_key(pod, entry), entry.claim or not question.has_no_claims_yet
    held = simulation.content(DEVICE_CLAIM, key) if is_made else None
    if held is None and entry.template:
        claim, made = _from_template(question, entry), pod.claims.value().made
        exists = bool(is_made) and any(each.name == entry.name for each in made)
        return claim and claim._replace(exists=exists)
    if held is None:
        if not entry.claim or simulation.store.cannot_tell(DEVICE_CLAIM, key):
            return None
        raise _unusable(f"the claim {entry.claim} does not exist")
    if held.terminating:
        raise _unusable(f"the claim {key.partition('/')[2]} is being deleted")
    return Claim(entry, held, not (entry.claim or held.allocation), True)


def _from_template(question: Question, entry: PodClaim) -> Claim | None:
    simulation, namespace = question.simulation, question.pod.namespace
    template = simulation.content(_TEMPLATE, f"{namespace}/{entry.template}")
    if template is None:
        if simulation.store.cannot_tell(_TEMPLATE, f"{namespace}/{entry.template}"):
            return None
        raise _unusable(f"the claim template {entry.template} does not exist")
    claim = Claim(entry, ResourceClaim(wanted=template.wanted), True)
    home = simulation.content("Namespace", namespace)
    is_admin = any(each.exactly and each.exactly.is_admin for each in claim.wanted.requests)
    if is_admin and home and home.labels.get(_ADMIN_LABEL) != "true":
        raise _unusable(f"adminAccess needs the namespace's label {_ADMIN_LABEL}")
    return claim


def _has_classes(simulation: Simulation, claim: Claim) -> bool:
    """False if that is not known."""
    for request in claim.wanted.requests:
        if not (asks := asks_of(request)):
            raise _unusable(f"the request {request.name} has neither exactly nor firstAvailable")
        for ask in asks:
            if not simulation.content("DeviceClass", ask.class_name):
                if simulation.store.cannot_tell("DeviceClass", ask.class_name):
                    return False
                raise _unusable(f"the device class {ask.class_name} does not exist")
    return True


def _unusable(words: str) -> Unusable:
    return Unusable("device_claim", words)
