"""The claims of a pod's volumes, with what each is bound to or would be provisioned by."""

from typing import NamedTuple

from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import POD_NAME_LABEL, controller_of
from kubeqty.cluster._rules._volumes import (
    claim_key,
    claim_keys,
    class_of,
    default_class,
    disk_of,
    driver_of,
    is_bound,
    is_delayed,
    would_bind,
)
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Unusable
from kubeqty.cluster._schema._kinds import CLAIM, STORAGE_CLASS, VOLUME
from kubeqty.cluster._schema._pods import Volume, is_stored
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import (
    SELECTED_NODE,
    ClaimOwner,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from kubeqty.cluster._store._coverage import coverage, may_exist
from kubeqty.cluster._store._selection import with_claims
from kubeqty.cluster._store._store import Store

UNNUMBERED = "<"  # A claim's name has it where each pod of a StatefulSet has its own number.
UNBOUND = "is not bound, and its class does not wait for a pod"
NOT_ITS_OWN = "was not made for this pod"
CLAIM_USERS = PodGroups(claim_keys, with_claims)


class VolumeClaim(NamedTuple):
    """One claim of a pod, with its volume if it is bound, and else its class."""

    source: Volume  # In the pod's spec
    key: str
    claim: PersistentVolumeClaim
    is_own: bool  # Each replica gets another like it.
    exists: bool
    volume: PersistentVolume | None = None
    storage: StorageClass | None = None

    @property
    def name(self) -> str:
        return self.source.name if self.is_own else self.key.partition("/")[2]

    @property
    def disk(self) -> tuple[str, str]:
        """The driver that attaches it, if any, and its handle."""
        if self.volume:
            return disk_of(self.volume)
        return driver_of(self.storage) if self.storage else "", self.key


def volume_claims(question: Question) -> list[VolumeClaim]:
    """One of which too little is known is left out, and is a doubt. This may raise Unusable."""
    found: dict[str, VolumeClaim] = {}
    for source in question.pod.claims.value().volumes:
        if source.is_inline_disk:
            question.doubts.append(Doubt.VOLUMES)
        if key := claim_key(question.pod, source):
            wanted = _claim(question, source, key)
            if wanted := wanted and _with_volume_or_class(question, wanted):
                found[key] = wanted
            else:
                question.doubts.append(Doubt.VOLUMES)
    return list(found.values())


def as_admitted(store: Store, claim: PersistentVolumeClaim) -> PersistentVolumeClaim:
    """A new claim that names no class gets the default one, if that is known."""
    if class_of(claim) is not None:
        return claim
    name = default_class(store.contents(STORAGE_CLASS))
    is_known = name or coverage(store, STORAGE_CLASS).is_whole
    return claim._replace(class_name=name) if is_known else claim


def owned_by(claim: PersistentVolumeClaim, pod: Pod) -> PersistentVolumeClaim:
    return claim._replace(owners=(ClaimOwner(pod.name, pod.uid, True),))


def unusable(name: str, fault: str) -> Unusable:
    return Unusable(Reason.VOLUME_CLAIM, f"the claim {name} {fault}")


def _claim(question: Question, source: Volume, key: str) -> VolumeClaim | None:
    simulation, pod, name = question.simulation, question.pod, key.partition("/")[2]
    is_own = UNNUMBERED in source.claim if source.claim else question.has_no_claims_yet
    claim = None if is_own else simulation.content(CLAIM, key)
    if claim is None and source.template and (source.claim or is_own):
        if source.claim and coverage(simulation.store, CLAIM, pod.namespace).may_hide_some:
            return None  # A StatefulSet would reuse it.
        if not (source.claim or is_stored(pod.uid, pod.status.phase)):
            _check_name_is_free(question, source)
        made = as_admitted(simulation.store, source.template)
        return VolumeClaim(source, key, made, is_own, exists=False)
    if claim is None:
        if may_exist(simulation.store, CLAIM, key):
            return None
        raise unusable(name, "does not exist" if source.claim else "has not been made yet")
    if claim.phase == "Lost":
        raise unusable(name, f"has lost its volume, {claim.volume_name}")
    if claim.terminating:
        raise unusable(name, "is being deleted")
    if not source.claim and not _is_owned(claim, pod.name, pod.uid):
        raise unusable(name, NOT_ITS_OWN)
    is_own = not (source.claim or claim.volume_name or SELECTED_NODE in claim.marks)
    return VolumeClaim(source, key, claim, is_own, True)


def _check_name_is_free(question: Question, source: Volume) -> None:
    """An ephemeral claim is named for its pod, so it can clash if that name is not random."""
    simulation, pod, labels = question.simulation, question.pod, question.pod.labels.value()
    is_named = not controller_of(labels) and not question.origin.get("has_random_name")
    if pod_name := pod.name if is_named else labels.labels.get(POD_NAME_LABEL):
        name = f"{pod_name}-{source.name}"
        held = simulation.content(CLAIM, f"{pod.namespace}/{name}")
        if held and not _is_owned(held, pod_name):
            raise unusable(name, NOT_ITS_OWN)
        if not held and coverage(simulation.store, CLAIM, pod.namespace).may_hide_some:
            question.doubts.append(Doubt.VOLUMES)


def _is_owned(claim: PersistentVolumeClaim, pod_name: str, uid: str = "") -> bool:
    owners = [owner for owner in claim.owners if owner.is_controller]
    return any(owner.uid == uid if uid else owner.name == pod_name for owner in owners)


def _check_named(question: Question, wanted: VolumeClaim, volume: PersistentVolume) -> None:
    claim = wanted.claim
    if not would_bind(volume, claim, wanted.key):
        fault = "another claim has or had" if volume.claim else "does not suit it"
        raise unusable(wanted.name, f"names the volume {claim.volume_name}, which {fault}")
    if class_of(claim) is None and volume.claim is None:  # It gets a default that is not known.
        question.doubts.append(Doubt.VOLUMES)


def _with_volume_or_class(question: Question, wanted: VolumeClaim) -> VolumeClaim | None:
    simulation, store, claim = question.simulation, question.simulation.store, wanted.claim
    # The controllers have yet to see a claim from a manifest.
    is_new = not wanted.exists or not (claim.phase or store.uid(CLAIM, wanted.key))
    claim = as_admitted(store, claim) if is_new else claim
    if is_bound(claim) or (claim.volume_name and is_new):
        volume = simulation.content(VOLUME, claim.volume_name)
        if volume is None and not may_exist(store, VOLUME, claim.volume_name):
            raise unusable(wanted.name, f"has a volume that does not exist, {claim.volume_name}")
        if volume and not is_bound(claim):
            _check_named(question, wanted._replace(claim=claim), volume)
        return volume and wanted._replace(volume=volume)

    name = class_of(claim)
    storage = store.content(STORAGE_CLASS, name or "")
    is_unread = name and not storage and may_exist(store, STORAGE_CLASS, name)
    if is_unread or (name is None and is_new):
        return None
    if not is_new and (claim.volume_name or not is_delayed(storage)):
        raise unusable(wanted.name, UNBOUND)
    if coverage(store, VOLUME).may_hide_some or (question.skips_scheduler and is_delayed(storage)):
        return None
    return wanted._replace(claim=claim, storage=storage)
