"""The node and the victims that the scheduler would choose for a pod that fits nowhere.

It knows no filter: it counts pods out of a node, asks, and counts them in again.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from kubeqty.cluster._scheduling._budgets import budgets_of, current
from kubeqty.cluster._scheduling._filters._filter import HOSTNAME
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._nodes._table import LOWEST_PRIORITY
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._verdicts import Verdicts
from kubeqty.cluster._schema._budgets import PodDisruptionBudget
from kubeqty.cluster._schema._records import Pod

FEWEST_CANDIDATES = 100  # The scheduler compares so many nodes, or a tenth if that is more.


class Candidate(NamedTuple):
    rank: tuple[float, ...]  # The best sorts first. It starts with the budgets that are broken.
    node: int
    victims: list[Pod]  # Most important first


class Preemptor:
    """For the replicas of one pod. It remembers each node's victims while they stay the same."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._known: dict[int, Candidate | None] = {}
        self._budgets: dict[str, PodDisruptionBudget] = {}
        self._is_first = True

    def choose(self, placer: Placer) -> Candidate | None:
        """The caller evicts the victims before it asks again."""
        nodes = self._worth_trying(placer)
        enough = max(FEWEST_CANDIDATES, len(nodes) // 10 if self._is_first else 0)
        verdicts, priority = placer.verdicts, placer.question.pod.priority
        best, count = None, 0
        for node in nodes:
            if best and count >= enough and not best.rank[0]:
                break
            if node not in self._known:
                pods = self._simulation.pods_on(node)
                lower = {pod: n for pod, n in pods.items() if pod.priority < priority}
                if best and self._is_first and not _may_beat(best, lower, placer, node):
                    count += _admits_without(verdicts, lower, node)
                    continue
                # With enough candidates, it goes on only for one that breaks no budget.
                found = self._candidate(verdicts, lower, node, may_violate=count < enough)
                if found or count < enough:
                    self._known[node] = found
            if found := self._known.get(node):
                best, count = min(best or found, found), count + 1
        if best:
            self._forget(placer, best)
        return best

    def _worth_trying(self, placer: Placer) -> list[int]:
        """Those with the least important pods come first."""
        question, simulation = placer.question, self._simulation
        among = simulation.with_pods_below(question.pod.priority) & placer.among
        if (
            not among
            or question.constraints.preemption_policy == "Never"
            or question.skips_scheduler
        ):
            return []
        mendable = 0
        for refusal, refused in placer.verdicts.refusals(placer.among):
            mendable |= refused if refusal.is_mendable else 0
        mendable = placer.resources.offering(mendable, enough=True)
        nominated = simulation.table.mask_of([question.pod.status.nominated_node]) & mendable
        if nominated and self._awaits_victims(question.pod, nominated.bit_length() - 1):
            return []
        lowest = simulation.table.column((LOWEST_PRIORITY, ""))
        nodes = kernel.nodes_in(placer.verdicts.passing_for_good(among & mendable))
        return sorted(nodes, key=lowest.__getitem__)

    def _awaits_victims(self, pod: Pod, node: int) -> bool:
        return any(
            condition.reason == "PreemptionByScheduler" and condition.holds
            for each in self._simulation.pods_on(node)
            if each.status.terminating and each.priority < pod.priority
            for condition in each.resources.value().conditions
        )

    def _candidate(
        self, verdicts: Verdicts, lower: dict[Pod, int], node: int, *, may_violate: bool
    ) -> Candidate | None:
        if not _admits_without(verdicts, lower, node):
            return None
        verdicts.count_all(lower, node, -1)
        ranked = sorted([(self._importance(pod), pod) for pod in lower])
        violating, others = self._by_budgets([pod for _, pod in ranked for _ in range(lower[pod])])
        victims = _not_reprieved(verdicts, node, violating)
        violations = len(victims)
        victims += _not_reprieved(verdicts, node, others)
        for pod in victims:
            verdicts.count(pod, node, 1)
        if not victims or (violations and not may_violate):
            return None
        victims.sort(key=self._importance)
        top, started, _, _ = self._importance(victims[0])
        weight = sum([pod.priority + 2**31 for pod in victims])
        return Candidate((violations, -top, weight, len(victims), -started), node, victims)

    def _importance(self, pod: Pod) -> tuple[int, float, str, int]:
        """The most important sorts first. A pod that has not started is the youngest."""
        started = None if self._simulation.has_moved(pod) else pod.own().started
        return -pod.priority, inf if started is None else started, pod.key, id(pod)

    def _by_budgets(self, pods: list[Pod]) -> tuple[list[Pod], list[Pod]]:
        """Those whose eviction would break a budget, and the others."""
        violating, others, left = list[Pod](), list[Pod](), dict[str, int]()
        for pod in pods:
            is_violating = False
            for key in budgets_of(self._simulation, pod):
                if key not in self._budgets:
                    self._budgets[key] = current(self._simulation, key)
                budget = self._budgets[key]
                # Unlike an eviction, this passes over an empty selector, and a pod with no labels.
                is_covered = any(budget.selector or ()) and pod.labels.value().labels
                if is_covered and (pod.name,) not in budget.disrupted:
                    left[key] = left.get(key, budget.allowed) - 1
                    is_violating |= left[key] < 0
            (violating if is_violating else others).append(pod)
        return violating, others

    def _forget(self, placer: Placer, chosen: Candidate) -> None:
        is_local = not any(
            each.couples_nodes or {*each.topology_keys} - {HOSTNAME} for each in placer.filters
        )
        if is_local and not any(budgets_of(self._simulation, pod) for pod in chosen.victims):
            del self._known[chosen.node]
        else:
            self._known, self._budgets = {}, {}
        self._is_first = False


def _admits_without(verdicts: Verdicts, pods: dict[Pod, int], node: int) -> bool:
    verdicts.count_all(pods, node, -1)
    admits = bool(pods) and verdicts.admits(node)
    verdicts.count_all(pods, node, 1)
    return admits


def _may_beat(best: Candidate, lower: dict[Pod, int], placer: Placer, node: int) -> bool:
    """A quick bound: whether less important pods, or as few, could free what the node lacks."""
    violations, top, weight, *_ = best.rank
    lacks, pods = placer.resources.lacks(node), [pod for pod in lower for _ in range(lower[pod])]

    def suffice(some: list[Pod], most: int) -> bool:
        return all(
            sum(sorted([pod.footprint.request(name) for pod in some], reverse=True)[:most]) >= lack
            for name, lack in lacks.items()
        )

    if violations or suffice([pod for pod in pods if pod.priority < top], len(pods)):
        return True
    lightest = min([pod.priority for pod in pods], default=0) + 2**31
    most = int(weight // lightest) if lightest > 0 else len(pods)
    return suffice([pod for pod in pods if pod.priority <= top], most)


def _not_reprieved(verdicts: Verdicts, node: int, pods: list[Pod]) -> list[Pod]:
    """Put each back, and keep it there if the node still takes the asked pod."""
    victims = []
    for pod in pods:
        verdicts.count(pod, node, 1)
        if not verdicts.admits(node):
            verdicts.count(pod, node, -1)
            victims.append(pod)
    return victims
