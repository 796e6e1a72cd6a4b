"""The ResourceQuotas of one namespace, as a simulation's pods and their claims use them up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kubeqty.cluster._rules._admission import _limit_range, _quota
from kubeqty.cluster._rules._devices import device_charges, extended_charges
from kubeqty.cluster._rules._volumes import CLAIM, uses_claims
from kubeqty.cluster._scheduling._devices._claims import device_claims
from kubeqty.cluster._scheduling._question import Question, Unusable
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim, volume_claims
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._policies import ResourceQuota
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import served_resources
from kubeqty.cluster._store._groups import in_namespace, may_hold_more
from kubeqty.cluster._store._store import Store

QUOTA = "ResourceQuota"

_COUNTED = "counted by quotas"


def policies_in(simulation: Simulation, kind: str, namespace: str) -> dict[str, Any]:
    """By name, in order, and without those that could not be read."""
    found = {
        key: simulation.content(kind, key)
        for key in in_namespace(simulation.store, kind, namespace)
    }
    return {key.partition("/")[2]: each for key, each in found.items() if each}


def charge_claims(simulation: Simulation, namespace: str, charges: Amounts, count: int) -> None:
    for name, quota in policies_in(simulation, QUOTA, namespace).items():
        simulation.put(QUOTA, f"{namespace}/{name}", _quota.with_claims(quota, charges, count))


def charge_pods(simulation: Simulation, pod: Pod, count: int) -> None:
    for name, quota in policies_in(simulation, QUOTA, pod.namespace).items():
        charged = _quota.charged(quota, [(pod, count)], simulation.store.release)
        simulation.put(QUOTA, f"{pod.namespace}/{name}", charged)


def admit_successor(simulation: Simulation, pod: Pod) -> str:
    """Why an evicted pod would not be made again. It then gives up its charges."""
    store = simulation.store
    if not store.objects.get(QUOTA):
        return ""
    quotas = policies_in(simulation, QUOTA, pod.namespace)
    has_ranges = bool(in_namespace(store, "LimitRange", pod.namespace))
    refusal = _quota.refusal_of_successor(quotas, pod, store.release, gets_defaults=has_ranges)
    if refusal:
        charge_pods(simulation, pod, -1)
    return refusal


def failed_to_read_quotas(store: Store, namespace: str) -> bool:
    """Not if they were switched off, which takes a successor to be admitted as its pod was."""
    were_tried = QUOTA in store.objects or bool(store.notices.get(QUOTA))
    return were_tried and may_hold_more(store, QUOTA, namespace)


def charge_extended(simulation: Simulation, pod: Pod, node: int, count: int) -> None:
    """For the claim that the scheduler makes, where a class serves a request of the pod."""
    served, offered = served_resources(simulation.store), simulation.table.nodes[node].allocatable
    asked = served.keys() & (pod.footprint.other_requests or ())
    if resources := [name for name in asked if not offered.get(name)]:
        charge_claims(simulation, pod.namespace, extended_charges(pod, resources, served), count)


def _charges_of_unmade(question: Question) -> Counter[str]:
    """Of the claims on devices that are yet to be made from the pod's templates."""
    charges, served = Counter[str](), served_resources(question.simulation.store)
    for claim in device_claims(question):
        charges.update({} if claim.exists else device_charges(claim.wanted, served))
    return charges


class PendingQuotas:
    """For a stored pod, which waits for as long as a quota refuses its claims on devices."""

    def __init__(self, question: Question) -> None:
        self._simulation, self._namespace = question.simulation, question.pod.namespace
        self._charges = Counter[str]()
        with suppress(Unusable):  # The filters will say so.
            self._charges = _charges_of_unmade(question)

    def allowance(self) -> _quota.Allowance:
        quotas = policies_in(self._simulation, QUOTA, self._namespace)
        return _quota.allowance_of_claims(quotas, self._charges, "each pod")

    def charge(self, count: int) -> None:
        charge_claims(self._simulation, self._namespace, self._charges, count)


class Quotas:
    """For one pod of a manifest."""

    def __init__(self, question: Question, objects: Mapping[str, str]) -> None:
        """`objects` are the pod's workload and its like: a quota's key for each, and its name."""
        self._simulation, self._pod = simulation, pod = question.simulation, question.pod
        self._quotas: dict[str, ResourceQuota] = policies_in(simulation, QUOTA, pod.namespace)
        # An object is counted once, however many pod templates it has.
        keys = {each: f"{pod.namespace}/{each}/{name}" for each, name in objects.items()}
        self._objects = {
            each: key for each, key in keys.items() if not simulation.content(_COUNTED, key)
        }
        self._claims: list[VolumeClaim] = []
        self._own: Counter[str] = Counter()
        self._shared: Counter[str] = Counter()
        with suppress(Unusable):  # The filters will say so.
            if uses_claims(pod):
                self._claims = [each for each in volume_claims(question) if not each.exists]
                self._own = _charges_of_unmade(question)
        for each in self._claims:
            (self._own if each.is_own else self._shared).update(_quota.volume_charges(each.claim))

    def allowance(self) -> _quota.Allowance:
        simulation, quotas = self._simulation, self._quotas
        refusals = [_quota.refusal_of_object(quotas, each) for each in self._objects]
        if self._claims:
            ranges = policies_in(simulation, "LimitRange", self._pod.namespace)
            for each in self._claims:
                refusals.append(
                    _limit_range.refusal_of_claim(each.claim.requests, ranges, each.name)
                )
            names = ", ".join(each.name for each in self._claims if not each.is_own)
            refusals.append(_quota.refusal_of_claim(quotas, self._shared, names))
            quotas = {
                name: _quota.with_claims(each, self._shared, 1) for name, each in quotas.items()
            }
        if any(refusals):
            return _quota.Allowance(0, next(filter(None, refusals)))
        return _quota.allowance(quotas, self._pod, simulation.store.release, self._own)

    def charge(self, count: int) -> None:
        simulation, quotas, namespace = self._simulation, self._quotas, self._pod.namespace
        for counted_as, key in self._objects.items() if quotas else ():
            if _quota.refusal_of_object(quotas, counted_as):
                break
            simulation.put(_COUNTED, key, True)
            quotas = {name: _quota.with_object(each, counted_as) for name, each in quotas.items()}
        for name, quota in quotas.items():
            quota = _quota.with_claims(quota, self._shared, bool(count))
            simulation.put(
                QUOTA, f"{namespace}/{name}", _quota.with_claims(quota, self._own, count)
            )
        charge_pods(simulation, self._pod, count)
        for each in self._claims if count else ():
            if not each.is_own:
                simulation.put(CLAIM, each.key, each.claim)
