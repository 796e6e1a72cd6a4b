"""The store once the objects that make no pods are applied: policies, classes and claims."""

from __future__ import annotations

from collections import Counter
from typing import Any

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._manifests._kinds import count_key
from kubeqty.cluster._rules._admission import _limit_range, _quota
from kubeqty.cluster._rules._devices import DEVICE_CLAIM, device_charges, extended_keys
from kubeqty.cluster._rules._status import controller_of, workload_of
from kubeqty.cluster._rules._volumes import CLAIM, VOLUME, class_of, size_of, would_bind
from kubeqty.cluster._scheduling._quotas import QUOTA, charge_claims, policies_in
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import as_admitted
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._records import Pod, Problem
from kubeqty.cluster._schema._storage import ClaimRef
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._devices import served_resources
from kubeqty.cluster._store._groups import in_namespace
from kubeqty.cluster._store._store import Store

_KEPT = (CLAIM, VOLUME, DEVICE_CLAIM)  # To apply one of these again does not undo its binding.


def applied(
    store: Store, manifests: list[dict[str, Any]], namespace: str
) -> tuple[Store, dict[tuple[str, str], str]]:
    """With why each claim was refused, by its kind and key."""
    if not manifests:
        return store, {}
    homed = [
        each | {"metadata": {"namespace": namespace} | each.get("metadata", {})}
        for each in manifests
    ]
    filed = list(map(_readable, Reader(store.release).read(homed)))
    grown = [each for each in filed if _has_grown(store, each)]
    filed = [each for each in filed if not (each.kind in _KEPT and store.get(each.kind, each.key))]
    claims = list(filter(_is_new_claim, filed))
    others = [each for each in filed if not _is_new_claim(each)]
    store = store.after([_enforced(store, each) if each.kind == QUOTA else each for each in others])
    if not (claims or grown):
        return store, {}
    simulation = Simulation(store)
    refusals = {(each.kind, each.key): _admit(simulation, each) for each in claims}
    refusals |= {(CLAIM, each.key): _expand(simulation, each) for each in grown}
    return simulation.store_after([]), refusals


def _readable(change: Any) -> ApiObject:
    """A policy that was passed over could only turn a no into a yes."""
    if problem := change if isinstance(change, Problem) else change.problem:
        raise IngestError(problem.message, "", problem.object, problem.field)
    filed: ApiObject = change
    return filed


def _is_new_claim(filed: ApiObject) -> bool:
    if filed.kind == DEVICE_CLAIM:
        return not filed.content.allocation
    return filed.kind == CLAIM and not filed.content.phase


def _has_grown(store: Store, filed: ApiObject) -> bool:
    held = store.content(CLAIM, filed.key) if filed.kind == CLAIM else None
    return held is not None and size_of(filed.content) > size_of(held)


def _expand(simulation: Simulation, filed: ApiObject) -> str:
    """Quotas charge the difference."""
    held = simulation.content(CLAIM, filed.key)
    claim, before = held._replace(requests=filed.content.requests), _quota.volume_charges(held)
    charges = {key: each - before[key] for key, each in _quota.volume_charges(claim).items()}
    return _charge(simulation, filed._replace(content=claim), charges)


def _admit(simulation: Simulation, filed: ApiObject) -> str:
    if filed.kind == DEVICE_CLAIM:
        charges = device_charges(filed.content.wanted, served_resources(simulation.store))
        return _charge(simulation, filed, charges)
    claim = as_admitted(simulation.store, filed.content)
    refusal = _charge(simulation, filed._replace(content=claim), _quota.volume_charges(claim))
    volume = None if refusal else simulation.content(VOLUME, claim.volume_name)
    if volume and class_of(claim) is not None and would_bind(volume, claim, filed.key):
        held_by = ClaimRef(*filed.key.split("/", 1))
        simulation.put(VOLUME, claim.volume_name, volume._replace(claim=held_by))
    return refusal


def _charge(simulation: Simulation, filed: ApiObject, charges: Amounts) -> str:
    """Store the claim, or say why admission refuses it."""
    (namespace, _, name), refusal = filed.key.partition("/"), ""
    if filed.kind == CLAIM:
        ranges = policies_in(simulation, "LimitRange", namespace)
        refusal = _limit_range.refusal_of_claim(filed.content.requests, ranges, name)
    quotas = policies_in(simulation, QUOTA, namespace)
    if refusal := refusal or _quota.refusal_of_claim(quotas, charges, name):
        return refusal
    charge_claims(simulation, namespace, charges, 1)
    simulation.put(filed.kind, filed.key, filed.content)
    return ""


def _enforced(store: Store, filed: ApiObject) -> ApiObject:
    """With the status that the quota controller would give it."""
    namespace = filed.key.partition("/")[0]
    pods = _selection.readable(_selection.in_namespace(store.pods.values(), namespace))
    quota = _quota.enforced(filed.content, _counted_pods(pods), store.release)
    for owner in _owners(pods):
        quota = _quota.with_object(quota, count_key(owner.partition("/")[0]))
    for claim in filter(None, in_namespace(store, CLAIM, namespace).values()):
        quota = _quota.with_claims(quota, _quota.volume_charges(claim), 1)
    served, owners = served_resources(store), {key: p for p in pods for key in extended_keys(p)}
    for key, claim in in_namespace(store, DEVICE_CLAIM, namespace).items():
        charges = device_charges(claim.wanted, served) if claim else {}
        for name in owners[key].footprint.requests() if key in owners else ():
            charges.pop(f"requests.{name}", None)  # Its pod has paid for that.
        quota = _quota.with_claims(quota, charges, 1)
    return filed._replace(content=quota)


def _owners(pods: list[Pod]) -> set[str]:
    """As Kind/name. The state holds no workloads, so only those that have a pod are known."""
    records = [each.value() for each in {pod.labels for pod in pods}]
    owners = {f"{each.kind}/{each.name}" for each in map(controller_of, records) if each}
    return owners | set(filter(None, map(workload_of, records)))


def _counted_pods(pods: list[Pod]) -> list[tuple[Pod, int]]:
    """One pod of each shape, and how many there are."""
    shapes = [(pod.resources, pod.constraints, pod.anti_affinity) for pod in pods]
    examples = dict(zip(shapes, pods, strict=True))
    return [(examples[shape], count) for shape, count in Counter(shapes).items()]
