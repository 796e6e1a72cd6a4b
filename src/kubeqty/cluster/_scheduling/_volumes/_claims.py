"""The claims of a pod's volumes, with what each is bound to or would be provisioned by."""

from __future__ import annotations

from typing import NamedTuple

from kubeqty.cluster._rules._status import POD_NAME_LABEL, controller_of
from kubeqty.cluster._rules._volumes import (
    CLAIM,
    VOLUME,
    claim_key,
    class_of,
    default_class,
    is_bound,
    is_delayed,
    would_bind,
)
from kubeqty.cluster._scheduling._question import Question, Unusable
from kubeqty.cluster._schema._pods import Volume, is_stored
from kubeqty.cluster._schema._storage import (
    SELECTED_NODE,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from kubeqty.cluster._store._store import Store

UNNUMBERED = "<"  # A claim's name has it where each pod of a StatefulSet has its own number.
UNBOUND = "is not bound, and its class does not wait for a pod"
NOT_ITS_OWN = "was not made for this pod"


class VolumeClaim(NamedTuple):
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


def volume_claims(question: Question) -> list[VolumeClaim]:
    """One of which too little is known is left out, and is a doubt. This may raise Unusable."""
    found: dict[str, VolumeClaim] = {}
    for source in question.pod.claims.value().volumes:
        if source.is_inline_disk:
            question.doubts["volumes"] = None
        if key := claim_key(question.pod, source):
            wanted = _claim(question, source, key)
            if wanted := wanted and _with_volume_or_class(question, wanted):
                found[key] = wanted
            else:
                question.doubts["volumes"] = None
    return list(found.values())


def as_admitted(store: Store, claim: PersistentVolumeClaim) -> PersistentVolumeClaim:
    """A new claim that names no class gets the default one, if that is known."""
    if class_of(claim) is not None:
        return claim
    classes = {name: each.content for name, each in store.objects.get("StorageClass", {}).items()}
    name = default_class(classes)
    is_known = name or not (store.lacks("StorageClass") or None in classes.values())
    return claim._replace(class_name=name) if is_known else claim


def unusable(name: str, fault: str) -> Unusable:
    return Unusable("volume_claim", f"the claim {name} {fault}")


def _claim(question: Question, source: Volume, key: str) -> VolumeClaim | None:
    simulation, pod, name = question.simulation, question.pod, key.partition("/")[2]
    is_own = UNNUMBERED in source.claim if source.claim else question.has_no_claims_yet
    claim = None if is_own else simulation.content(CLAIM, key)
    if claim is None and source.template and (source.claim or is_own):
        if source.claim and simulation.store.hides(CLAIM):  # A StatefulSet would reuse it.
            return None
        if not (source.claim or is_stored(pod.uid, pod.status.phase)):
            _check_name_is_free(question, source)
        return VolumeClaim(
            source, key, as_admitted(simulation.store, source.template), is_own, False
        )
    if claim is None:
        if simulation.store.cannot_tell(CLAIM, key):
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
    pod = question.pod
    is_bare = not controller_of(pod.labels.value())
    if pod_name := pod.name if is_bare else question.labels.get(POD_NAME_LABEL):
        name = f"{pod_name}-{source.name}"
        held = question.simulation.content(CLAIM, f"{pod.namespace}/{name}")
        if held and not _is_owned(held, pod_name):
            raise unusable(name, NOT_ITS_OWN)


def _is_owned(claim: PersistentVolumeClaim, pod_name: str, uid: str = "") -> bool:
    owners = [each for each in claim.owners if each.is_controller]
    return any(each.uid == uid if uid else each.name == pod_name for each in owners)


def _check_named(question: Question, wanted: VolumeClaim, volume: PersistentVolume) -> None:
    claim = wanted.claim
    if not would_bind(volume, claim, wanted.key):
        fault = "another claim has or had" if volume.claim else "does not suit it"
        raise unusable(wanted.name, f"names the volume {claim.volume_name}, which {fault}")
    if class_of(claim) is None and volume.claim is None:  # It gets a default that is not known.
        question.doubts["volumes"] = None


def _with_volume_or_class(question: Question, wanted: VolumeClaim) -> VolumeClaim | None:
    simulation, claim = question.simulation, wanted.claim
    store, held = simulation.store, simulation.store.get(CLAIM, wanted.key)
    # The controllers have yet to see a claim from a manifest.
    is_new = not wanted.exists or not (claim.phase or (held and held.uid))
    claim = as_admitted(store, claim) if is_new else claim
    if is_bound(claim) or (claim.volume_name and is_new):
        volume = simulation.content(VOLUME, claim.volume_name)
        if volume is None and not store.cannot_tell(VOLUME, claim.volume_name):
            raise unusable(wanted.name, f"has a volume that does not exist, {claim.volume_name}")
        if volume and not is_bound(claim):
            _check_named(question, wanted._replace(claim=claim), volume)
        return volume and wanted._replace(volume=volume)
    name = class_of(claim)
    storage = simulation.content("StorageClass", name) if name else None
    if (name is None and is_new) or (
        name and not storage and store.cannot_tell("StorageClass", name)
    ):
        return None
    if not is_new and (claim.volume_name or not is_delayed(storage)):
        raise unusable(wanted.name, UNBOUND)
    if store.hides(VOLUME) or (question.skips_scheduler and is_delayed(storage)):
        return None
    return wanted._replace(claim=claim, storage=storage)
