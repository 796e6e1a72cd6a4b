"""What kubeqty does not evaluate, and the cluster does. These are the names in `unchecked`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kubeqty._errors import quote, warn
from kubeqty._spelling import meant_by
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._devices import BY_CLASS, DEVICE_CLAIM, SLICE, device_key
from kubeqty.cluster._rules._taints import is_tolerated
from kubeqty.cluster._rules._volumes import CLAIM, claim_keys, is_for_one_node
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE
from kubeqty.cluster._scheduling._quotas import QUOTA
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._pods import Constraints, is_stored
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import served_resources
from kubeqty.cluster._store._groups import may_hold_more
from kubeqty.cluster._store._store import Store

# The first kind of doubt could only keep a pod from its node, and the second only find it one.
MAY_REFUSE = {
    *("volumes", "readWriteOnce", "resourceClaims", "disruptionBudgets", "schedulingGates"),
    *("LimitRange", "ResourceQuota", "Namespace", "limits", "workloadRef", "schedulingGroup"),
    *("exclusiveTopology", "NodeDeclaredFeatures", "DRANodeAllocatableResources"),
    *("devicesExtra", "deviceSelector", "unknownController", "orderedReady"),
}
MAY_ADMIT = {"DeviceClass", "ExtendedResourceToleration"}
DOUBTS = MAY_REFUSE | MAY_ADMIT | {"deviceSearchLimit", "consumableCapacity", "unknownKind"}
DOUBTS |= {"schedulerName", "priorityClassName", "runtimeClassName", "namespaceSelector"}
DOUBTS |= {"operatorLabels", "statefulSetPodLabels", "TaintTolerationComparisonOperators"}
DOUBTS |= {"missingPage", "unreadFile"}

# GKE's has the default one's filters, and only another score.
_DEFAULT_SCHEDULERS = ("", "default-scheduler", "gke.io/optimize-utilization-scheduler")
_NEGATIVE = {"NotIn", "DoesNotExist"}


def assumed(names: Iterable[str]) -> frozenset[str]:
    given = frozenset([names] if isinstance(names, str) else names)
    for name in sorted(given - DOUBTS, key=str):
        meant = meant_by(name, DOUBTS)
        advice = f"; did you mean {meant}?" if meant else ""
        warn(f"assume: {quote(name)} is no doubt of kubeqty's{advice}")
    return given


def unchecked_of(simulation: Simulation, outcome: Outcome, assume: frozenset[str]) -> list[str]:
    """Those that could change this outcome."""
    demand = outcome.demand
    if not outcome.wanted:
        return [each for each in demand.unchecked if each == "unknownKind" and each not in assume]
    names = [*outcome.doubts, *doubts_of(simulation, demand)]
    if outcome.missing:
        names += _of_devices(simulation, demand)
    is_hopeless = not (outcome.placed or outcome.may_be_placed)
    return [
        name
        for name in dict.fromkeys(names)
        if name not in assume and not (is_hopeless and name in MAY_REFUSE)
    ]


def doubts_of(simulation: Simulation, demand: Demand) -> list[str]:
    """Those that are known before any filter is asked."""
    pod, store = demand.pod, simulation.store
    constraints = pod.constraints.value()
    names = [*demand.unchecked, *pod.constraints.derived(_of_constraints), *doubts_of_state(store)]
    if constraints.pod_affinity or pod.anti_affinity.data:
        names += _of_namespace_selectors(store, pod)
    if _may_lack_claims(store, demand) and may_hold_more(store, QUOTA, pod.namespace):
        names.append(QUOTA)
    alike = "restarts", pod.resources
    if alike not in simulation.cache:
        resources = pod.resources.value()
        containers = resources.containers + resources.init_containers
        actions = [rule.action for each in containers for rule in each.restart_rules]
        simulation.cache[alike] = "RestartAllContainers" in actions
    return [*names, "NodeDeclaredFeatures"] if simulation.cache[alike] else names


def note_split_claims(simulation: Simulation, outcomes: Iterable[Outcome]) -> None:
    """The scheduler ignores ReadWriteOnce, but only the pods of one node can then start."""
    for outcome in outcomes:
        for key in claim_keys(outcome.demand.pod) if outcome.placed else ():
            claim = simulation.content(CLAIM, key)
            if claim and is_for_one_node(claim) and len(simulation.users_of(claim_keys, key)) > 1:
                outcome.doubts["readWriteOnce"] = None


def _may_lack_claims(store: Store, demand: Demand) -> bool:
    """Whether it is pending, and a quota has yet to admit its claims on devices."""
    pod = demand.pod
    if pod.node or not demand.pods:
        return False
    entries = pod.claims.value().devices if pod.claims.data else ()
    if any(e.template and not store.content(DEVICE_CLAIM, device_key(pod, e)) for e in entries):
        return True
    asked = pod.footprint.other_requests
    return bool(asked and served_resources(store).keys() & asked)


def _of_constraints(constraints: Constraints) -> list[str]:
    found = {
        "schedulingGates": constraints.gated,
        "schedulerName": constraints.scheduler not in _DEFAULT_SCHEDULERS,
        "workloadRef": constraints.has_workload_ref,
        "schedulingGroup": constraints.has_scheduling_group,
        "TaintTolerationComparisonOperators": any(
            each.operator in ("Gt", "Lt") for each in constraints.tolerations
        ),
        "NodeDeclaredFeatures": constraints.host_network and constraints.host_users is False,
    }
    return [name for name, applies in found.items() if applies]


def _of_namespace_selectors(store: Store, pod: Pod) -> Iterator[str]:
    """Since 1.34, the scheduler takes a selector that only excludes to match every namespace."""
    for term in pod.constraints.value().pod_affinity + pod.anti_affinity.value().terms:
        if (selector := term.namespace_selector) and any(selector):
            includes = (
                selector.labels or {each.operator for each in selector.expressions} - _NEGATIVE
            )
            if store.lacks("Namespace") or not includes:
                yield "namespaceSelector"


def doubts_of_listing(store: Store) -> list[str]:
    """With these, not even a node that seems empty is known to be."""
    found = {"missingPage": store.pages.warnings("Pod", ""), "unreadFile": store.unread_files()}
    return [name for name, applies in found.items() if applies]


def doubts_of_state(store: Store) -> list[str]:
    if "doubts" not in store.cache:
        store.cache["doubts"] = doubts_of_listing(store)
        if any(used.claimants for used in store.namespaces.values()):
            store.cache["doubts"].append("DRANodeAllocatableResources")
    doubts: list[str] = store.cache["doubts"]
    return doubts


def _of_devices(simulation: Simulation, demand: Demand) -> Iterator[str]:
    """Two refusals that are wrong on some clusters."""
    table, pod = simulation.table, demand.pod
    store, asked = simulation.store, pod.footprint.other_requests or ()
    devices = [name for name in asked if is_extended(name) or name.startswith(BY_CLASS)]
    is_unknown = store.release.serves_extended and store.lacks("DeviceClass")
    if is_unknown and any(
        store.objects.get(SLICE) or not any(table.column((ALLOCATABLE, name))) for name in devices
    ):
        yield "DeviceClass"
    if devices and (demand.is_new or not is_stored(pod.uid, pod.status.phase)):
        taints = {each for held in table.tainted for each in held if each.key in devices}
        tolerations = pod.constraints.value().tolerations
        if any(
            each.effect == "NoSchedule" and not is_tolerated(each, tolerations) for each in taints
        ):
            yield "ExtendedResourceToleration"
