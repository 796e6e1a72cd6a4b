"""Emptying nodes through evictions, and placing their pods elsewhere."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable

from kubeqty._errors import quote
from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, Sizes
from kubeqty.cluster._questions._doubts import doubts_of_listing, note_split_claims
from kubeqty.cluster._questions._outcome import Outcome, Step, place, place_all
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._rules._budgets import BUDGET, Disruptions
from kubeqty.cluster._rules._controllers import Fate, fate_of, is_unready, ordinal_of, successor_of
from kubeqty.cluster._rules._status import stays_on_its_node
from kubeqty.cluster._scheduling._budgets import budgets_of, current, is_healthy
from kubeqty.cluster._scheduling._cycle import evict
from kubeqty.cluster._scheduling._nodes._index import PodIndex
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._quotas import QUOTA, admit_successor, failed_to_read_quotas
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._groups import may_hold_more
from kubeqty.cluster._store._store import Store


def drain(
    store: Store, names: Iterable[str], deletes_emptydirs: bool, asker: Asker[State]
) -> Placement[State]:
    simulation = Simulation(store)
    nodes = [_row_of(simulation, name) for name in names]
    done = Drain(simulation, list(dict.fromkeys(nodes)), deletes_emptydirs=deletes_emptydirs)
    return placement_of(
        simulation,
        grouped_by_name(done.outcomes),
        asker,
        unchecked=doubts_of_listing(store),
        lost=sorted(each.demand.pod.key for each in done.lost),
        blocked=dict(sorted(done.blocked.items())),
    )


class Drain:
    """It evicts in waves, as kubectl does: a budget allows more once a successor is ready."""

    def __init__(
        self,
        simulation: Simulation,
        nodes: list[int],
        step: Step = place,
        *,
        deletes_emptydirs: bool = True,
    ) -> None:
        self._simulation, self._step = simulation, step
        self._sizes = Sizes(simulation.table.nodes[node].allocatable for node in nodes)
        self._budgets: dict[str, Disruptions] = {}
        self._queues: dict[str, deque[tuple[Pod, int]]] = {}  # By the budget that they wait for
        self._unplaced: list[Outcome] = []
        self.outcomes: list[Outcome] = []
        self.lost: list[Outcome] = []  # Each has the doubts about its eviction.
        self.blocked: dict[str, str] = {}

        for node in nodes:
            simulation.cordon(node)
        pods = [(pod, node) for node in nodes for pod in simulation.pods_on(node)]
        pods = [each for each in pods if not stays_on_its_node(each[0].labels.value())]
        for pod, _ in () if deletes_emptydirs else pods:
            if names := [v.name for v in pod.claims.value().volumes if v.empty_dir is not None]:
                self.blocked[pod.key] = f"the data in its emptyDir {names[0]} would be deleted"
        pods = [each for each in pods if each[0].key not in self.blocked]
        wave = self._sort_out(sorted(pods, key=lambda each: each[0].key))
        changed: Iterable[str] = self._budgets
        while wave := wave + self._allowed(changed):
            changed, wave = self._move(wave), []
        for key, disruptions in self._budgets.items():
            simulation.put(BUDGET, key, disruptions.budget)
            self.blocked |= {
                pod.key: disruptions.refusal(key) for pod, _ in self._queues.get(key, ())
            }

    def _sort_out(self, pods: list[tuple[Pod, int]]) -> list[tuple[Pod, int]]:
        """Returns those that no budget holds. Of the others, the unready ones will go first."""
        simulation, free = self._simulation, []
        if not simulation.store.objects.get(BUDGET):
            return pods
        for each in pods:
            pod, keys = each[0], budgets_of(simulation, each[0])
            for key in keys:
                if key not in self._budgets:
                    self._budgets[key] = Disruptions(current(simulation, key))
            if not keys or _is_exempt(simulation, pod):
                free.append(each)
            elif len(keys) > 1:
                self.blocked[pod.key] = (
                    f"no eviction is allowed under several budgets: {', '.join(keys)}"
                )
            elif is_healthy(simulation, pod):
                self._queues.setdefault(keys[0], deque()).append(each)
            else:
                self._queues.setdefault(keys[0], deque()).appendleft(each)
        return free

    def _allowed(self, budgets: Iterable[str]) -> list[tuple[Pod, int]]:
        allowed = []
        for key in budgets:
            queue, disruptions = self._queues.get(key), self._budgets[key]
            while queue and disruptions.take(is_healthy(self._simulation, queue[0][0])):
                allowed.append(queue.popleft())
        return allowed

    def _move(self, wave: list[tuple[Pod, int]]) -> Iterable[str]:
        """Returns the budgets that were counted again."""
        simulation, change, successors = self._simulation, Counter[str](), []
        store, namespaces = simulation.store, {pod.namespace for pod, _ in wave}
        unread_budgets = {each for each in namespaces if may_hold_more(store, BUDGET, each)}
        lacks_budgets = store.lacks(BUDGET) and not store.reading.is_live
        unread_quotas = {each for each in namespaces if failed_to_read_quotas(store, each)}
        for pod, node in wave:
            for key in budgets_of(simulation, pod) if self._budgets else ():
                change[key] -= is_healthy(simulation, pod)
            successor, fate = successor_of(pod), fate_of(pod)
            outcome = Outcome(Demand("", successor, 1, [successor]), 1, 1)
            # Files from a real cluster may just have been saved without the budgets.
            is_unread = pod.namespace in unread_budgets or (lacks_budgets and pod.uid)
            if is_unread and not _is_exempt(simulation, pod):
                outcome.doubts["disruptionBudgets"] = None
            evict(simulation, pod, node)
            if fate is Fate.UNKNOWN:
                outcome.doubts["unknownController"] = None
            if _follows_an_unready_pod(simulation, pod):
                outcome.doubts["orderedReady"] = None
            if fate is Fate.LOST:
                self.lost.append(outcome)
            elif fate is not Fate.ALREADY_REPLACED:
                if refusal := admit_successor(simulation, pod):
                    outcome.admitted, outcome.admission = 0, refusal
                elif pod.namespace in unread_quotas:
                    outcome.doubts[QUOTA] = None
                successors.append(outcome)
        successors.sort(key=lambda each: (self._sizes.of(each.demand.pod), each.demand.pod.key))
        self.outcomes += successors
        trying = successors + self._unplaced
        place_all(simulation, trying, simulation.staying, self._step)
        self._unplaced = [each for each in trying if each.missing and _may_fit_later(each)]
        for each in trying if self._budgets else ():
            keys = budgets_of(simulation, each.demand.pod) if each.placed else []
            change.update(keys)
            if any(map(self._queues.get, keys)):  # Others wait for it, so it must start now.
                note_split_claims(simulation, [each])
        for key, count in change.items():
            self._budgets[key].count(count)
        return change


def _may_fit_later(outcome: Outcome) -> bool:
    """A later wave may also take the last user of a claim that the pod shares."""
    claims = outcome.demand.pod.claims
    is_sharing = bool(claims.data) and any(each.claim for each in claims.value().devices)
    return outcome.may_relent or is_sharing


def _follows_an_unready_pod(simulation: Simulation, pod: Pod) -> bool:
    """By default a StatefulSet makes no pod while an earlier one is not ready.

    One that is evicted too does not count, since a successor with a node is taken to be ready.
    """
    ordinal = ordinal_of(pod)
    if ordinal is None:
        return False
    earlier = [each for n, each in simulation.find(_unready, ordinal[0]) if n < ordinal[1]]
    return any(
        not simulation.draining & kernel.mask_of(simulation.places(each))
        for each in earlier
        if not simulation.has_moved(each)
    )


def _unready(index: PodIndex, stateful_set: str) -> list[tuple[int, Pod]]:
    by_number = index.by(_ordinal_if_unready).get(stateful_set, {})
    return [(number, pod) for number, pods in by_number.items() for pod in pods]


def _ordinal_if_unready(pod: Pod) -> list[tuple[str, int]]:
    ordinal = ordinal_of(pod)
    return [ordinal] if ordinal and is_unready(pod) else []


def _is_exempt(simulation: Simulation, pod: Pod) -> bool:
    """The API server asks no budget about a pod that has not started, or is already leaving."""
    is_pending = pod.status.phase == "Pending" and not simulation.has_moved(pod)
    return is_pending or pod.status.terminating


def _row_of(simulation: Simulation, name: str) -> int:
    node = simulation.store.nodes.get(name) if isinstance(name, str) else None
    if node is None:
        raise ValueError(f"the state has no node {quote(name)}")
    if simulation.store.is_uncertain(node):
        raise ValueError(f"node {name} cannot be drained: it or one of its pods could not be read")
    return simulation.table.rows[name]
