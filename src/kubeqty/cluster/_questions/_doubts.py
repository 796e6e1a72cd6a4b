"""Which doubts an outcome has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kubeqty._errors import quote, warn
from kubeqty._spelling import meant_by
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._devices import BY_CLASS, device_key
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._taints import is_tolerated
from kubeqty.cluster._rules._volumes import claim_keys, is_for_one_node
from kubeqty.cluster._scheduling._nodes._table import ALLOCATABLE
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import CLAIM_USERS
from kubeqty.cluster._schema._kinds import (
    CLAIM,
    DEVICE_CLAIM,
    DEVICE_CLASS,
    NAMESPACE,
    QUOTA,
    SLICE,
)
from kubeqty.cluster._schema._pods import Constraints, PodResources, is_stored
from kubeqty.cluster._schema._records import Lazy, Pod
from kubeqty.cluster._store._coverage import coverage
from kubeqty.cluster._store._devices import SERVED_RESOURCES
from kubeqty.cluster._store._store import Store

# GKE's has the default one's filters, and only another score.
_DEFAULT_SCHEDULERS = ("", "default-scheduler", "gke.io/optimize-utilization-scheduler")
_NEGATIVE = {"NotIn", "DoesNotExist"}


def assumed(names: Iterable[str]) -> frozenset[Doubt]:
    given = {names} if isinstance(names, str) else set(names)
    for name in sorted(given - _BY_NAME.keys(), key=str):
        meant = meant_by(name, _BY_NAME)
        advice = f"; did you mean {meant}?" if meant else ""
        warn(f"assume: {quote(name)} is no doubt of kubeqty's{advice}")
    return frozenset([_BY_NAME[name] for name in given & _BY_NAME.keys()])


def not_assumed(doubts: Iterable[Doubt], assume: frozenset[Doubt]) -> list[Doubt]:
    return [doubt for doubt in dict.fromkeys(doubts) if doubt not in assume]


def names_of(doubts: Iterable[Doubt]) -> list[str]:
    return [doubt.value for doubt in doubts]


def unchecked_of(simulation: Simulation, outcome: Outcome, assume: frozenset[Doubt]) -> list[Doubt]:
    """Those that could change this outcome."""
    demand = outcome.demand
    if not outcome.wanted:
        return not_assumed({Doubt.UNKNOWN_KIND}.intersection(demand.doubts), assume)
    doubts = outcome.doubts + doubts_of(simulation, demand)
    if outcome.missing:
        doubts += _of_devices(simulation, demand)
    if not (outcome.placed or outcome.may_be_placed):
        doubts = [doubt for doubt in doubts if doubt.may_find_a_node]
    return not_assumed(doubts, assume)


def doubts_of(simulation: Simulation, demand: Demand) -> list[Doubt]:
    """Those that are known before any filter is asked."""
    pod, store = demand.pod, simulation.store
    doubts = demand.doubts + pod.constraints.derived(_of_constraints) + simulation.cached(_of_state)
    if pod.constraints.value().pod_affinity or pod.anti_affinity.data:
        doubts += _of_namespace_selectors(store, pod)
    if _may_lack_claims(store, demand) and coverage(store, QUOTA, pod.namespace).may_hide_some:
        doubts.append(Doubt.QUOTA)
    if simulation.cached(_restarts_all_containers, pod.resources):
        doubts.append(Doubt.NODE_FEATURES)
    return doubts


def doubts_of_listing(store: Store) -> list[Doubt]:
    """With these, not even a node that seems empty is known to be."""
    found = {
        Doubt.MISSING_PAGE: store.pages.lacks_some("Pod"),
        Doubt.UNREAD_FILE: store.unread_files(),
    }
    return [doubt for doubt, applies in found.items() if applies]


def note_split_claims(simulation: Simulation, outcomes: Iterable[Outcome]) -> None:
    """The scheduler ignores ReadWriteOnce, but only the pods of one node can then start."""
    for outcome in outcomes:
        for key in claim_keys(outcome.demand.pod):
            claim = simulation.content(CLAIM, key)
            is_for_one = outcome.placed and claim and is_for_one_node(claim)
            if is_for_one and len(simulation.users_of(CLAIM_USERS, key)) > 1:
                outcome.doubts.append(Doubt.READ_WRITE_ONCE)


def _of_state(simulation: Simulation) -> list[Doubt]:
    doubts = doubts_of_listing(simulation.store)
    if any(used.claimants for used in simulation.store.namespaces.values()):
        doubts.append(Doubt.CLAIMED_AMOUNTS)
    return doubts


def _restarts_all_containers(simulation: Simulation, section: Lazy[PodResources]) -> bool:
    containers = section.value().containers + section.value().init_containers
    rules = [rule for container in containers for rule in container.restart_rules]
    return any(rule.action == "RestartAllContainers" for rule in rules)


def _may_lack_claims(store: Store, demand: Demand) -> bool:
    """Whether it is pending, and a quota has yet to admit its claims on devices."""
    pod = demand.pod
    if pod.node or not demand.pods:
        return False
    for entry in pod.claims.value().devices:
        if entry.template and not store.content(DEVICE_CLAIM, device_key(pod, entry)):
            return True
    asked = pod.footprint.other_requests
    return bool(asked and SERVED_RESOURCES.of(store).keys() & asked)


def _of_constraints(constraints: Constraints) -> list[Doubt]:
    operators = {toleration.operator for toleration in constraints.tolerations}
    found = {
        Doubt.SCHEDULING_GATES: constraints.gated,
        Doubt.SCHEDULER_NAME: constraints.scheduler not in _DEFAULT_SCHEDULERS,
        Doubt.WORKLOAD_REF: constraints.workload_ref is not None,
        Doubt.SCHEDULING_GROUP: constraints.scheduling_group,
        Doubt.COMPARED_TAINTS: operators & {"Gt", "Lt"},
        Doubt.NODE_FEATURES: constraints.host_network and constraints.host_users is False,
    }
    return [doubt for doubt, applies in found.items() if applies]


def _of_namespace_selectors(store: Store, pod: Pod) -> Iterator[Doubt]:
    """Since 1.34, the scheduler takes a selector that only excludes to match every namespace."""
    for term in pod.constraints.value().pod_affinity + pod.anti_affinity.value().terms:
        if (selector := term.namespace_selector) and any(selector):
            operators = {expression.operator for expression in selector.expressions}
            only_excludes = not selector.labels and operators <= _NEGATIVE
            if only_excludes or not coverage(store, NAMESPACE).is_whole:
                yield Doubt.NAMESPACE_SELECTOR


def _of_devices(simulation: Simulation, demand: Demand) -> Iterator[Doubt]:
    """Two refusals that are wrong on some clusters."""
    table, store, pod = simulation.table, simulation.store, demand.pod
    asked = pod.footprint.other_requests or ()
    devices = [name for name in asked if is_extended(name) or name.startswith(BY_CLASS)]
    if not devices:
        return

    may_be_served = store.release.serves_extended and not coverage(store, DEVICE_CLASS).is_whole
    is_offered = all(any(table.column((ALLOCATABLE, name))) for name in devices)
    if may_be_served and (store.held(SLICE) or not is_offered):
        yield Doubt.DEVICE_CLASS
    if demand.is_new or not is_stored(pod.uid, pod.status.phase):
        for taint in {taint for held in table.tainted for taint in held if taint.key in devices}:
            tolerations = pod.constraints.value().tolerations
            if taint.effect == "NoSchedule" and not is_tolerated(taint, tolerations):
                yield Doubt.DEVICE_TOLERATION


_BY_NAME = {doubt.value: doubt for doubt in Doubt}
