"""The store once the objects that make no pods are applied: policies, classes and claims."""

from collections import Counter
from typing import Any, cast

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._manifests._kinds import count_key
from kubeqty.cluster._rules._admission import _limit_range, _quota
from kubeqty.cluster._rules._devices import device_charges, extended_keys
from kubeqty.cluster._rules._status import controller_of, workload_of
from kubeqty.cluster._rules._volumes import class_of, size_of, would_bind
from kubeqty.cluster._scheduling._nodes._index import BY_NAMESPACE, NO_PODS
from kubeqty.cluster._scheduling._quotas import charge_claims, policies_in
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import as_admitted
from kubeqty.cluster._schema._changes import ApiObject, Change
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import (
    CLAIM,
    DEVICE_CLAIM,
    LIMIT_RANGE,
    QUOTA,
    VOLUME,
    Content,
    Kind,
)
from kubeqty.cluster._schema._records import Pod, Problem
from kubeqty.cluster._schema._storage import ClaimRef, PersistentVolumeClaim
from kubeqty.cluster._store._devices import SERVED_RESOURCES
from kubeqty.cluster._store._groups import in_namespace
from kubeqty.cluster._store._store import Store

_KEPT = (CLAIM.name, VOLUME.name, DEVICE_CLAIM.name)  # Applying one again does not unbind it.


def applied(
    store: Store, manifests: list[dict[str, Any]], namespace: str
) -> tuple[Store, dict[tuple[str, str], str]]:
    """With why each claim was refused, by its kind and key."""
    if not manifests:
        return store, {}
    homed = [
        manifest | {"metadata": {"namespace": namespace} | manifest.get("metadata", {})}
        for manifest in manifests
    ]
    claims: list[ApiObject] = []  # Admission judges these, once the policies are in force.
    others: list[Change] = []
    for given in map(_readable, Reader(store.release).read(homed)):
        exists = given.kind in _KEPT and store.get(given.kind, given.key)
        if _has_grown(store, given) if exists else _is_new_claim(given):
            claims.append(given)
        elif not exists:
            others.append(_enforced(store, given) if given.kind == QUOTA.name else given)

    store = store.after(others)
    if not claims:
        return store, {}
    simulation = Simulation(store)
    refusals = {(claim.kind, claim.key): _admit(simulation, claim) for claim in claims}
    return simulation.store_after([]), refusals


def _readable(change: Any) -> ApiObject:
    """A policy that was passed over could only turn a no into a yes."""
    if problem := change if isinstance(change, Problem) else change.problem:
        raise IngestError(problem.message, "", problem.object, problem.field)
    return cast(ApiObject, change)


def _is_new_claim(given: ApiObject) -> bool:
    if given.kind == DEVICE_CLAIM.name:
        return not given.content.allocation
    return given.kind == CLAIM.name and not given.content.phase


def _has_grown(store: Store, given: ApiObject) -> bool:
    held = store.content(CLAIM, given.key) if given.kind == CLAIM.name else None
    return held is not None and size_of(given.content) > size_of(held)


def _admit(simulation: Simulation, given: ApiObject) -> str:
    if given.kind == DEVICE_CLAIM.name:
        charges = device_charges(given.content.wanted, SERVED_RESOURCES.of(simulation.store))
        return _charge(simulation, DEVICE_CLAIM, given.key, given.content, charges)

    if held := simulation.store.content(CLAIM, given.key):  # Quotas charge what it grows by.
        claim, before = held._replace(requests=given.content.requests), _quota.volume_charges(held)
        charges = {key: now - before[key] for key, now in _quota.volume_charges(claim).items()}
        return _charge(simulation, CLAIM, given.key, claim, charges)

    claim = as_admitted(simulation.store, given.content)
    refusal = _charge(simulation, CLAIM, given.key, claim, _quota.volume_charges(claim))
    volume = None if refusal else simulation.content(VOLUME, claim.volume_name)
    if volume and class_of(claim) is not None and would_bind(volume, claim, given.key):
        held_by = ClaimRef(*given.key.split("/", 1))
        simulation.put(VOLUME, claim.volume_name, volume._replace(claim=held_by))
    return refusal


def _charge(
    simulation: Simulation, kind: Kind[Content], key: str, claim: Content, charges: Amounts
) -> str:
    """Store the claim, or say why admission refuses it."""
    (namespace, _, name), refusal = key.partition("/"), ""
    if isinstance(claim, PersistentVolumeClaim):
        ranges = policies_in(simulation, LIMIT_RANGE, namespace)
        refusal = _limit_range.refusal_of_claim(claim.requests, ranges, name)
    quotas = policies_in(simulation, QUOTA, namespace)
    if refusal := refusal or _quota.refusal_of_claim(quotas, charges, name):
        return refusal
    charge_claims(simulation, namespace, charges, 1)
    simulation.put(kind, key, claim)
    return ""


def _enforced(store: Store, given: ApiObject) -> ApiObject:
    """With the status that the quota controller would give it."""
    namespace = given.key.partition("/")[0]
    pods = list(BY_NAMESPACE.of(store).get(namespace, NO_PODS).pods().values())
    quota = _quota.enforced(given.content, _counted_pods(pods), store.release)
    for owner in _owners(pods):
        quota = _quota.with_object(quota, count_key(owner.partition("/")[0]))
    for claim in in_namespace(store, CLAIM, namespace).values():
        quota = _quota.with_claims(quota, _quota.volume_charges(claim), 1)

    owners = {key: pod for pod in pods for key in extended_keys(pod)}
    for key, device_claim in in_namespace(store, DEVICE_CLAIM, namespace).items():
        charges = device_charges(device_claim.wanted, SERVED_RESOURCES.of(store))
        if key in owners:
            for name in owners[key].footprint.requests():
                charges.pop(f"requests.{name}", None)  # Its pod has paid for that.
        quota = _quota.with_claims(quota, charges, 1)
    return given._replace(content=quota)


def _owners(pods: list[Pod]) -> set[str]:
    """As Kind/name. The state holds no workloads, so only those that have a pod are known."""
    records = [section.value() for section in {pod.labels for pod in pods}]
    owners = {f"{owner.kind}/{owner.name}" for owner in map(controller_of, records) if owner}
    return owners | set(filter(None, map(workload_of, records)))


def _counted_pods(pods: list[Pod]) -> list[tuple[Pod, int]]:
    """One pod of each shape, and how many there are."""
    shapes = [(pod.resources, pod.constraints, pod.anti_affinity) for pod in pods]
    examples = dict(zip(shapes, pods, strict=True))
    return [(examples[shape], count) for shape, count in Counter(shapes).items()]
