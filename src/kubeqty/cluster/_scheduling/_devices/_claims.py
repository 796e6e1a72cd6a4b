"""A pod's claims on devices."""

from typing import NamedTuple

from kubeqty.cluster._rules._devices import (
    asks_of,
    device_key,
    device_keys,
    extended_claim,
    extended_key,
    extended_keys,
)
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Unusable
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._devices import DeviceClaim, ResourceClaim
from kubeqty.cluster._schema._kinds import CLAIM_TEMPLATE, DEVICE_CLAIM, DEVICE_CLASS, NAMESPACE
from kubeqty.cluster._schema._pods import PodClaim
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import may_exist
from kubeqty.cluster._store._devices import SERVED_RESOURCES
from kubeqty.cluster._store._selection import with_claims

DEVICE_USERS = PodGroups(device_keys, with_claims)
_ADMIN_LABEL = "resource.kubernetes.io/admin-access"


class Claim(NamedTuple):
    """One claim of a pod, whether it exists or is yet to be made."""

    source: PodClaim | str  # An entry of the pod's spec, or a resource that a class serves
    held: ResourceClaim
    is_own: bool  # Each replica gets another like it.
    exists: bool = False

    @property
    def name(self) -> str:
        source = self.source
        return source if isinstance(source, str) else source.claim or source.name

    @property
    def wanted(self) -> DeviceClaim:
        return self.held.wanted or DeviceClaim()

    def key_for(self, pod: Pod) -> str:
        if isinstance(self.source, str):
            return extended_key(pod, self.source)
        return device_key(pod, self.source)

    def made_on(self, simulation: Simulation) -> Mask:
        """A class serves a request only on a node that has none of the resource."""
        table = simulation.table
        if isinstance(self.source, str):
            return kernel.below(table.column((ALLOCATABLE, self.source)), 1, table.every)
        return table.every


def device_claims(question: Question) -> list[Claim]:
    """One of which too little is known is left out, and is a doubt. This may raise Unusable."""
    found: dict[str, Claim] = {}
    for entry in question.pod.claims.value().devices:
        claim = _claim(question, entry)
        is_known = claim and (claim.held.allocation or _is_understood(question.simulation, claim))
        if claim is None or not is_known:
            question.doubts.append(Doubt.RESOURCE_CLAIMS)
        else:
            found[device_key(question.pod, entry)] = claim
    return list(found.values())


def extended_claims(question: Question) -> list[Claim]:
    served, pod = SERVED_RESOURCES.of(question.simulation.store), question.pod
    return [
        Claim(name, ResourceClaim(wanted=extended_claim(pod, name, served)), True)
        for name in pod.footprint.other_requests or ()
        if name in served and not question.skips_scheduler
    ]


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
            others = tuple(user for user in claim.consumers if user != ("pods", pod.name))
            has_other_kinds = any(user.resource != "pods" for user in others)
            if has_other_kinds or simulation.users_of(DEVICE_USERS, key):
                simulation.put(DEVICE_CLAIM, key, claim._replace(consumers=others))
            else:
                simulation.put(DEVICE_CLAIM, key, claim._replace(allocation=None, consumers=()))


def _claim(question: Question, entry: PodClaim) -> Claim | None:
    simulation, pod = question.simulation, question.pod
    key, is_made = device_key(pod, entry), entry.claim or not question.has_no_claims_yet
    held = simulation.content(DEVICE_CLAIM, key) if is_made else None
    if held is None and entry.template:
        claim, made = _from_template(question, entry), pod.claims.value().made
        exists = bool(is_made) and any(each.name == entry.name for each in made)
        return claim and claim._replace(exists=exists)
    if held is None:
        if not entry.claim or may_exist(simulation.store, DEVICE_CLAIM, key):
            return None
        raise _unusable(f"the claim {entry.claim} does not exist")
    if held.terminating:
        raise _unusable(f"the claim {key.partition('/')[2]} is being deleted")
    return Claim(entry, held, not (entry.claim or held.allocation), True)


def _from_template(question: Question, entry: PodClaim) -> Claim | None:
    simulation, namespace = question.simulation, question.pod.namespace
    key = f"{namespace}/{entry.template}"
    template = simulation.content(CLAIM_TEMPLATE, key)
    if template is None:
        may_be_made = entry.template in question.origin.get("made_elsewhere", ())
        if may_be_made or may_exist(simulation.store, CLAIM_TEMPLATE, key):
            return None
        raise _unusable(f"the claim template {entry.template} does not exist")
    claim = Claim(entry, ResourceClaim(wanted=template.wanted), True)
    home = simulation.content(NAMESPACE, namespace)
    is_admin = any(each.exactly and each.exactly.is_admin for each in claim.wanted.requests)
    if is_admin and home and home.labels.get(_ADMIN_LABEL) != "true":
        raise _unusable(f"adminAccess needs the namespace's label {_ADMIN_LABEL}")
    return claim


def _is_understood(simulation: Simulation, claim: Claim) -> bool:
    """False if a class was not read, or if a request has a mode that a later release has added."""
    for request in claim.wanted.requests:
        if not (asks := asks_of(request)):
            raise _unusable(f"the request {request.name} has neither exactly nor firstAvailable")
        modes = {way.mode for way in (request.exactly, *request.alternatives) if way}
        if modes - {"", "ExactCount", "All"}:
            return False
        for ask in asks:
            if not simulation.content(DEVICE_CLASS, ask.class_name):
                if may_exist(simulation.store, DEVICE_CLASS, ask.class_name):
                    return False
                raise _unusable(f"the device class {ask.class_name} does not exist")
    return True


def _unusable(words: str) -> Unusable:
    return Unusable(Reason.DEVICE_CLAIM, words)
