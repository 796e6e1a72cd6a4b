"""Emptying nodes through evictions, and placing their pods elsewhere."""

from collections.abc import Iterable
from typing import NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, Sizes
from kubeqty.cluster._questions._doubts import doubts_of_listing, note_split_claims
from kubeqty.cluster._questions._outcome import Outcome, left_over
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._rehearsal import rehearsals
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._spare_room import has_spare_room
from kubeqty.cluster._rules._admission._namespace import selects_more
from kubeqty.cluster._rules._controllers import Fate, fate_of, is_unready, ordinal_of, successor_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import stays_on_its_node
from kubeqty.cluster._scheduling._budgets import Evictions, budgets_of, is_exempt
from kubeqty.cluster._scheduling._cycle import unschedule
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._quotas import release_if_refused
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._kinds import BUDGET, NAMESPACE, QUOTA
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import Coverage
from kubeqty.cluster._store._store import Store

Resident = tuple[Pod, int]  # With its node


class Drained(NamedTuple):
    """What became of the pods of some nodes."""

    successors: list[Outcome]
    lost: list[Outcome]  # Nothing makes these again. Each has the doubts about its eviction.
    blocked: dict[str, str]  # Why each of these was not evicted

    def stuck(self, min_priority: int) -> list[str]:
        """The keys of the pods that needed another node, and did not get to one."""
        pods = [outcome.demand.pod for outcome in left_over(self.successors)]
        return [pod.key for pod in pods if pod.priority >= min_priority] + list(self.blocked)


def drain(
    store: Store, names: Iterable[str], deletes_emptydirs: bool, asker: Asker[State]
) -> Placement[State]:
    """Drain these nodes in a simulation, and rehearse a success."""
    simulation = Simulation(store)
    nodes = list(dict.fromkeys([_row_of(simulation, name) for name in names]))
    for node in nodes:
        simulation.cordon(node)
    skips_rehearsal = Doubt.TIGHT in asker.assume or _has_spare_room(simulation, nodes)
    successors, lost, blocked = drain_nodes(Scheduler(simulation), nodes, deletes_emptydirs)
    if not (skips_rehearsal or blocked or left_over(successors)):
        stuck = _stuck_in_a_rehearsal(store, nodes)
        for outcome in successors:
            if outcome.demand.pod.key in stuck:
                outcome.doubts.append(Doubt.TIGHT)
    return placement_of(
        simulation,
        grouped_by_name(successors),
        asker,
        doubts_of_listing(store),
        lost=sorted([outcome.demand.pod.key for outcome in lost]),
        blocked=dict(sorted(blocked.items())),
    )


def _has_spare_room(simulation: Simulation, nodes: list[int]) -> bool:
    demands = [Demand.of_pod(pod) for pod, _ in _to_evict(simulation, nodes)]
    if unready := simulation.staying & simulation.table.down:
        # A pod that lands there holds up its budget.
        covered = [demand for demand in demands if budgets_of(simulation, demand.pod)]
        if any(unready & wanted_nodes(demand.question(simulation)) for demand in covered):
            return False
    return has_spare_room(simulation, demands, simulation.staying)


def _stuck_in_a_rehearsal(store: Store, nodes: list[int]) -> set[str]:
    for rehearsal in rehearsals(store):
        if keys := drain_nodes(rehearsal, nodes).stuck(rehearsal.min_priority):
            return set(keys)
    return set()


def drain_nodes(scheduler: Scheduler, nodes: list[int], deletes_emptydirs: bool = True) -> Drained:
    """It evicts in waves, as kubectl does: a budget allows more once a successor is ready."""
    simulation, drained = scheduler.simulation, Drained([], [], {})
    for node in nodes:
        simulation.cordon(node)
    evictions = Evictions(simulation)
    for pod, node in scheduler.by_chance(_to_evict(simulation, nodes)):
        if not deletes_emptydirs and (volume := _empty_dir_of(pod)):
            drained.blocked[pod.key] = f"the data in its emptyDir {volume} would be deleted"
        else:
            evictions.ask_for(pod, node)

    offers = [tuple(simulation.table.nodes[node].allocatable.items()) for node in nodes]
    sizes = simulation.cached(_sizes_on, frozenset(offers))
    waiting: list[Outcome] = []  # Successors that have no node, and may yet get one
    while wave := evictions.next_wave():
        successors: list[Outcome] = []
        for pod, node in wave:
            outcome, fate = _evict(simulation, pod, node), fate_of(pod)
            if fate is Fate.UNKNOWN:
                outcome.doubts.append(Doubt.UNKNOWN_CONTROLLER)
            if fate is Fate.LOST:
                drained.lost.append(outcome)
            elif fate is not Fate.ALREADY_REPLACED:
                _admit_successor(simulation, outcome)
                successors.append(outcome)
        successors.sort(key=lambda outcome: (sizes.of(outcome.demand.pod), outcome.demand.pod.key))
        drained.successors.extend(successors)

        pending = successors + waiting
        scheduler.place_all(pending, simulation.staying)
        waiting = [outcome for outcome in pending if outcome.missing and _may_fit_later(outcome)]
        for outcome in pending:
            if outcome.placed and not simulation.unready_nodes(outcome.counts):
                others_wait_for_it = evictions.count_as_ready(outcome.demand.pod)
                if others_wait_for_it:
                    note_split_claims(simulation, [outcome])

    drained.blocked.update(evictions.finish())
    return drained


def _to_evict(simulation: Simulation, nodes: list[int]) -> list[Resident]:
    pods = [(pod, node) for node in nodes for pod in simulation.pods_on(node)]
    movable = [(pod, node) for pod, node in pods if not stays_on_its_node(pod.labels.value())]
    return sorted(movable, key=lambda resident: resident[0].key)


def _sizes_on(simulation: Simulation, offers: frozenset[tuple[tuple[str, int], ...]]) -> Sizes:
    """A shrink drains many like nodes, which then share these."""
    return Sizes([dict(offer) for offer in offers])


def _empty_dir_of(pod: Pod) -> str:
    return next((v.name for v in pod.claims.value().volumes if v.empty_dir is not None), "")


def _evict(simulation: Simulation, pod: Pod, node: int) -> Outcome:
    """Take the pod off its node. Returns the outcome of its successor, which has none yet."""
    outcome = Outcome(Demand.of_pod(successor_of(pod)), wanted=1, admitted=1)
    if _may_have_an_unread_budget(simulation, pod):
        outcome.doubts.append(Doubt.BUDGETS)
    unschedule(simulation, pod, node)
    if _follows_an_unready_pod(simulation, pod):
        outcome.doubts.append(Doubt.ORDERED_READY)
    return outcome


def _may_have_an_unread_budget(simulation: Simulation, pod: Pod) -> bool:
    """Files from a real cluster, whose pods have uids, may just lack the budgets."""
    budgets = simulation.coverage(BUDGET, pod.namespace)
    may_be_left_out = not (budgets.is_whole or simulation.store.reading.is_live) and bool(pod.uid)
    return (budgets.may_hide_some or may_be_left_out) and not is_exempt(simulation, pod)


def _admit_successor(simulation: Simulation, outcome: Outcome) -> None:
    pod = outcome.demand.pod
    if refusal := release_if_refused(simulation, pod):
        outcome.admitted, outcome.admission = 0, refusal
    elif simulation.coverage(QUOTA, pod.namespace) is Coverage.PARTIAL:
        outcome.doubts.append(Doubt.QUOTA)
    namespace = simulation.store.content(NAMESPACE, pod.namespace)
    if namespace and namespace.marks and selects_more(namespace, pod):
        outcome.doubts.append(Doubt.NAMESPACE)


def _may_fit_later(outcome: Outcome) -> bool:
    """A later wave may also take the last user of a claim that the pod shares."""
    shares_a_claim = any(entry.claim for entry in outcome.demand.pod.claims.value().devices)
    return outcome.may_fit_later or shares_a_claim


def _follows_an_unready_pod(simulation: Simulation, pod: Pod) -> bool:
    """By default a StatefulSet makes no pod while an earlier one is not ready.

    One that is evicted too does not count, since a successor with a node is taken to be ready.
    """
    ordinal = ordinal_of(pod)
    if ordinal is None:
        return False
    for other in _UNREADY.of(simulation.store).get(ordinal[0], {}).values():
        is_evicted = simulation.draining & kernel.mask_of(simulation.places(other))
        is_earlier = (ordinal_of(other) or ordinal) < ordinal
        if is_earlier and not (is_evicted or simulation.has_moved(other)):
            return True
    return False


def _stateful_set_if_unready(pod: Pod) -> list[str]:
    ordinal = ordinal_of(pod)
    return [ordinal[0]] if ordinal and is_unready(pod) else []


def _row_of(simulation: Simulation, name: str) -> int:
    node = simulation.store.nodes.get(name) if isinstance(name, str) else None
    if node is None:
        raise ValueError(f"the state has no node {quote(name)}")
    if simulation.store.is_uncertain(node):
        raise ValueError(f"node {name} cannot be drained: it or one of its pods could not be read")
    return simulation.table.rows[name]


_UNREADY = PodGroups(_stateful_set_if_unready)
