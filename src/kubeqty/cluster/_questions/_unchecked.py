"""What kubeqty does not evaluate, and the cluster does. These are the names in `unchecked`."""

from __future__ import annotations

from collections.abc import Iterator

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._taints import is_tolerated
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._preemption import may_preempt
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._pods import is_stored
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._store._table import ALLOCATABLE

_NEGATIVE = ("NotIn", "DoesNotExist")


def unchecked_of(simulation: Simulation, outcome: Outcome) -> list[str]:
    demand = outcome.demand
    question = demand.question(simulation)
    found = [*_of_the_pod(demand, question), *outcome.doubts, *_of_the_state(simulation.store)]
    found += _of_devices(demand, question)
    if outcome.missing and may_preempt(Placer(question, simulation.nodes & ~simulation.draining)):
        found.append("preemption")
    return list(dict.fromkeys(found))


def _of_the_pod(demand: Demand, question: Question) -> Iterator[str]:
    constraints, resources = question.constraints, question.pod.resources.value()
    containers = resources.containers + resources.init_containers
    actions = [rule.action for each in containers for rule in each.restart_rules]
    terms = constraints.pod_affinity + question.pod.anti_affinity.value().terms
    selectors = [
        term.namespace_selector
        for term in terms
        if term.namespace_selector and any(term.namespace_selector)
    ]
    knows_namespaces = "Namespace" in question.simulation.store.filed
    found = {
        "volumes": any(
            each.claim or each.template or each.is_inline_disk
            for each in question.pod.claims.value().volumes
        ),
        "resourceClaims": question.pod.claims.value().devices
        or "resourceClaims" in demand.unchecked,
        "schedulingGates": constraints.gated,
        **dict.fromkeys(demand.unchecked, True),
        "schedulerName": constraints.scheduler not in ("", "default-scheduler"),
        "workloadRef": constraints.has_workload_ref,
        "schedulingGroup": constraints.has_scheduling_group
        or "schedulingGroup" in demand.unchecked,
        "TaintTolerationComparisonOperators": any(
            each.operator in ("Gt", "Lt") for each in constraints.tolerations
        ),
        # Since 1.34, the scheduler takes a selector that only excludes to match every namespace.
        "namespaceSelector": any(
            not knows_namespaces
            or not (each.labels or {rule.operator for rule in each.expressions} - {*_NEGATIVE})
            for each in selectors
        ),
    }
    yield from (name for name, applies in found.items() if applies)
    if "RestartAllContainers" in actions or (
        constraints.host_network and constraints.host_users is False
    ):
        yield "NodeDeclaredFeatures"


def _of_the_state(store: Store) -> Iterator[str]:
    if store.pages.warnings("Pod", ""):
        yield "missingPage"
    if "claimants" not in store.cache:
        store.cache["claimants"] = any(used.claimants for used in store.namespaces.values())
    if store.cache["claimants"]:
        yield "DRANodeAllocatableResources"


def _of_devices(demand: Demand, question: Question) -> Iterator[str]:
    """Two refusals that are wrong on some clusters."""
    table = question.simulation.table
    devices = [
        name
        for name in question.pod.footprint.requests()
        if is_extended(name) or name.startswith("deviceclass.resource.kubernetes.io/")
    ]
    if any(not any(table.column((ALLOCATABLE, name))) for name in devices):
        yield "DeviceClass"
    if devices and (demand.is_new or not is_stored(question.pod.uid, question.pod.status.phase)):
        taints = {each for held in table.tainted for each in held if each.key in devices}
        tolerations = question.constraints.tolerations
        if any(
            each.effect == "NoSchedule" and not is_tolerated(each, tolerations) for each in taints
        ):
            yield "ExtendedResourceToleration"
