"""The ResourceQuotas of one namespace, as a simulation's pods and their claims use them up."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from kubeqty.cluster._rules._admission import _limit_range, _quota
from kubeqty.cluster._rules._devices import device_charges, extended_charges
from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._devices._claims import device_claims
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Unusable
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim, volume_claims
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import CLAIM, LIMIT_RANGE, QUOTA, Content, Kind
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import SERVED_RESOURCES
from kubeqty.cluster._store._groups import in_namespace


def policies_in(simulation: Simulation, kind: Kind[Content], namespace: str) -> dict[str, Content]:
    """By name, in order, and without those that could not be read."""
    keys = in_namespace(simulation.store, kind, namespace)
    found = {key.partition("/")[2]: simulation.content(kind, key) for key in keys}
    return {name: policy for name, policy in found.items() if policy is not None}


def charge_claims(simulation: Simulation, namespace: str, charges: Amounts, count: int) -> None:
    for name, quota in policies_in(simulation, QUOTA, namespace).items():
        simulation.put(QUOTA, f"{namespace}/{name}", _quota.with_claims(quota, charges, count))


def charge_pods(simulation: Simulation, pod: Pod, count: int) -> None:
    for name, quota in policies_in(simulation, QUOTA, pod.namespace).items():
        charged = _quota.charged(quota, [(pod, count)], simulation.store.release)
        simulation.put(QUOTA, f"{pod.namespace}/{name}", charged)


def release_if_refused(simulation: Simulation, pod: Pod) -> str:
    """Give up an evicted pod's charges if a quota refuses its successor. Returns the refusal."""
    store = simulation.store
    if not store.held(QUOTA):
        return ""
    quotas = policies_in(simulation, QUOTA, pod.namespace)
    has_ranges = bool(in_namespace(store, LIMIT_RANGE, pod.namespace))
    refusal = _quota.refusal_of_successor(quotas, pod, store.release, gets_defaults=has_ranges)
    if refusal:
        charge_pods(simulation, pod, -1)
    return refusal


def charge_extended(simulation: Simulation, pod: Pod, node: int, count: int) -> None:
    """For the claim that the scheduler makes, where a class serves a request of the pod."""
    served = SERVED_RESOURCES.of(simulation.store)
    offered = simulation.table.nodes[node].allocatable
    asked = served.keys() & (pod.footprint.other_requests or ())
    if resources := [name for name in asked if not offered.get(name)]:
        charge_claims(simulation, pod.namespace, extended_charges(pod, resources, served), count)


def _charges_of_unmade(question: Question) -> Counter[str]:
    """Of the claims on devices that are yet to be made from the pod's templates."""
    charges, served = Counter[str](), SERVED_RESOURCES.of(question.simulation.store)
    for claim in device_claims(question):
        if not claim.exists:
            charges.update(device_charges(claim.wanted, served))
    return charges


class PendingQuotas:
    """The quotas that a stored pod waits for, as long as they refuse its claims on devices."""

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
    """The quotas that admit one pod of a manifest, with its claims and its workload."""

    def __init__(self, question: Question, objects: Mapping[str, str]) -> None:
        """`objects` are the pod's workload and its like: a quota's key for each, and its name."""
        self._simulation, self._pod = simulation, pod = question.simulation, question.pod
        self._quotas = policies_in(simulation, QUOTA, pod.namespace)
        # An object is counted once, however many pod templates it has.
        named = [(pod.namespace, counted_as, name) for counted_as, name in objects.items()]
        self._objects = [each for each in named if each not in simulation.made_workloads]

        self._claims: list[VolumeClaim] = []
        self._own, self._shared = Counter[str](), Counter[str]()
        with suppress(Unusable):  # The filters will say so.
            if uses_claims(pod):
                self._claims = [claim for claim in volume_claims(question) if not claim.exists]
                self._own = _charges_of_unmade(question)
        for wanted in self._claims:
            charges = self._own if wanted.is_own else self._shared
            charges.update(_quota.volume_charges(wanted.claim))

    def allowance(self) -> _quota.Allowance:
        simulation, quotas = self._simulation, self._quotas
        refusals = [_quota.refusal_of_object(quotas, key) for _, key, _ in self._objects]
        if self._claims:
            ranges = policies_in(simulation, LIMIT_RANGE, self._pod.namespace)
            for wanted in self._claims:
                requests = wanted.claim.requests
                refusals.append(_limit_range.refusal_of_claim(requests, ranges, wanted.name))
            names = ", ".join(wanted.name for wanted in self._claims if not wanted.is_own)
            refusals.append(_quota.refusal_of_claim(quotas, self._shared, names))
            quotas = {name: _quota.with_claims(q, self._shared, 1) for name, q in quotas.items()}
        if any(refusals):
            return _quota.Allowance(0, next(filter(None, refusals)))
        return _quota.allowance(quotas, self._pod, simulation.store.release, self._own)

    def charge(self, count: int) -> None:
        simulation, quotas = self._simulation, self._quotas
        for namespace, counted_as, name in self._objects:
            if not quotas or _quota.refusal_of_object(quotas, counted_as):
                break
            simulation.remember(simulation.made_workloads, (namespace, counted_as, name))
            quotas = {key: _quota.with_object(quota, counted_as) for key, quota in quotas.items()}

        for name, quota in quotas.items():
            quota = _quota.with_claims(quota, self._shared, bool(count))
            quota = _quota.with_claims(quota, self._own, count)
            simulation.put(QUOTA, f"{self._pod.namespace}/{name}", quota)
        charge_pods(simulation, self._pod, count)
        for wanted in self._claims:
            if count and not wanted.is_own:
                simulation.put(CLAIM, wanted.key, wanted.claim)
