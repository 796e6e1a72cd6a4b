"""What kubeqty does not evaluate, and the cluster does. These are the names in `unchecked`."""

from __future__ import annotations

from collections.abc import Iterator

from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._taints import is_tolerated
from kubeqty.cluster._scheduling._demand import Demand
from kubeqty.cluster._scheduling._filters._filter import Question
from kubeqty.cluster._scheduling._filters._resources import Shortfall
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._scratch import Scratch
from kubeqty.cluster._schema._pods import is_stored

_NEGATIVE = ("NotIn", "DoesNotExist")
_MENDED_BY_EVICTION = ("insufficient", "host_port", "pod_anti_affinity", "existing_anti_affinity")


def unchecked_of(demand: Demand, placer: Placer, is_short: bool) -> list[str]:
    """`is_short` says that fewer pods were placed than admission let through."""
    question = placer.question
    found = [*_of_the_pod(demand, question), *question.unchecked, *_of_the_state(question.scratch)]
    found += _of_devices(demand, question)
    if is_short and _may_preempt(placer):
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
    knows_namespaces = "Namespace" in question.scratch.store.filed
    found = {
        "volumes": any(map(any, constraints.volumes)),
        "resourceClaims": constraints.has_claims or "resourceClaims" in demand.unchecked,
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


def _of_the_state(scratch: Scratch) -> Iterator[str]:
    store = scratch.store
    if store.pages.warnings("Pod", ""):
        yield "missingPage"
    if any(used.claimants for used in store.namespaces.values()):
        yield "DRANodeAllocatableResources"


def _of_devices(demand: Demand, question: Question) -> Iterator[str]:
    """Two refusals that are wrong on some clusters."""
    scratch = question.scratch
    devices = [
        name
        for name in question.pod.footprint.requests()
        if is_extended(name) or name.startswith("deviceclass.resource.kubernetes.io/")
    ]
    if any(not any(scratch.allocatable(name)) for name in devices):
        yield "DeviceClass"
    if devices and (demand.is_new or not is_stored(question.pod.uid, question.pod.status.phase)):
        taints = {each for held in scratch.tainted() for each in held if each.key in devices}
        tolerations = question.constraints.tolerations
        if any(
            each.effect == "NoSchedule" and not is_tolerated(each, tolerations) for each in taints
        ):
            yield "ExtendedResourceToleration"


def _may_preempt(placer: Placer) -> bool:
    """Whether pods of lower priority hold what some node lacks for the next replica."""
    question = placer.question
    scratch, priority = question.scratch, question.pod.priority
    if question.constraints.preemption_policy == "Never":
        return False
    lower_added = [(pod, counts) for pod, counts in scratch.added if pod.priority < priority]
    needs = question.pod.footprint.requests()
    for node in placer.nodes:
        record = scratch.nodes[node]
        if not lower_added and scratch.store.pods_on(record.key).lowest_priority >= priority:
            continue
        refusal = placer.refusal(node)
        if refusal is None or refusal.code not in _MENDED_BY_EVICTION:
            continue
        if any(need > record.allocatable.get(name, 0) for name, need in needs.items()):
            continue
        lower = [(pod, 1) for pod in scratch.pods_on(node) if pod.priority < priority]
        lower += [(pod, counts[node]) for pod, counts in lower_added if node in counts]
        short = refusal.subject if isinstance(refusal, Shortfall) else []
        if lower and all(
            sum(count * pod.footprint.request(name) for pod, count in lower) >= amount
            for name, amount in short
        ):
            return True
    return False
