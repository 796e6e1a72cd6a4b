"""The node and the victims that the scheduler would choose for a pod that fits nowhere.

It knows no filter: it counts pods out of a node, asks, and counts them in again.
"""

from __future__ import annotations

from collections import Counter
from math import inf
from typing import NamedTuple

from kubeqty.cluster._scheduling._budgets import budgets_of, current
from kubeqty.cluster._scheduling._filter import ByTopology
from kubeqty.cluster._scheduling._nodes._kernel import Mask, first_in, kernel, only, without
from kubeqty.cluster._scheduling._nodes._table import LOWEST_PRIORITY
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._refusals import refused_by
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._verdicts import Verdicts
from kubeqty.cluster._schema._budgets import PodDisruptionBudget
from kubeqty.cluster._schema._records import Pod

FEWEST_CANDIDATES = 100  # The scheduler compares so many nodes, or a tenth if that is more.


class Rank(NamedTuple):
    """What the scheduler compares candidates by. The best sorts first."""

    violations: int  # Of budgets
    top_priority: int
    weight: int
    victims: int
    negated_start: float


class Candidate(NamedTuple):
    """A node that would take the pod without some of its own."""

    rank: Rank
    node: int
    victims: list[Pod]  # Most important first


class Preemptor:
    """Chooses victims for the replicas of one pod. It remembers each node's while they hold."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._is_first = True
        self._known: dict[int, Candidate] = {}
        self._hopeless: Mask = 0  # The nodes that are known to be no candidates
        self._violating: Mask = 0  # The known ones whose victims break a budget
        self._budgets: dict[str, PodDisruptionBudget] = {}
        self._covered: dict[str, dict[int, Mask]] = {}  # By how many pods a budget covers there
        self._spent: set[str] = set()  # The budgets of the last victims

    def choose(self, placer: Placer) -> Candidate | None:
        """The caller evicts the victims before it asks again."""
        self._recount_budgets()
        nodes = without(self._worth_trying(placer), self._hopeless)
        enough = max(FEWEST_CANDIDATES, nodes.bit_count() // 10 if self._is_first else 0)
        best, count = None, 0
        for node in self._in_order(nodes):
            best, is_candidate = self._better(best, placer, node)
            count += is_candidate
            if best and count >= enough:
                break

        # With enough candidates, the scheduler goes on only for one that breaks no budget.
        if best and best.rank.violations:
            for node in self._in_order(without(nodes, self._violating | self._hopeless)):
                found = self._candidate(placer.verdicts(), self._lower(placer, node), node)
                if found and not found.rank.violations:
                    best = found
                    break
        if best:
            self._forget(placer, best)
        return best

    def _better(
        self, best: Candidate | None, placer: Placer, node: int
    ) -> tuple[Candidate | None, bool]:
        """The better of the two, and whether the node is a candidate at all."""
        found = self._known.get(node)
        if found is None:
            lower = self._lower(placer, node)
            if best and self._is_first and not _may_beat(best.rank, lower, placer, node):
                return best, _admits_without(placer.verdicts(), lower, node)
            found = self._candidate(placer.verdicts(), lower, node)
        return (best, False) if found is None else (min(best or found, found), True)

    def _lower(self, placer: Placer, node: int) -> dict[Pod, int]:
        pods, priority = self._simulation.pods_on(node), placer.question.pod.priority
        return {pod: count for pod, count in pods.items() if pod.priority < priority}

    def _in_order(self, nodes: Mask) -> list[int]:
        """Those with the least important pods come first."""
        lowest = self._simulation.table.column(LOWEST_PRIORITY)
        return sorted(kernel.nodes_in(nodes), key=lowest.__getitem__)

    def _worth_trying(self, placer: Placer) -> Mask:
        question, simulation = placer.question, self._simulation
        if question.constraints.preemption_policy == "Never" or question.skips_scheduler:
            return 0
        among = simulation.with_pods_below(question.pod.priority) & placer.among
        if not among:
            return 0
        refusals = placer.verdicts().refusals(placer.among)
        mendable = refused_by([(why, nodes) for why, nodes in refusals if why.is_mendable])
        mendable = placer.fitting.offering(mendable, enough=True)
        nominated = simulation.table.mask_of([question.pod.status.nominated_node]) & mendable
        if nominated and self._awaits_victims(question.pod, first_in(nominated)):
            return 0
        return placer.verdicts().passing_for_good(among & mendable)

    def _awaits_victims(self, pod: Pod, node: int) -> bool:
        return any(
            condition.reason == "PreemptionByScheduler" and condition.holds
            for other in self._simulation.pods_on(node)
            if other.status.terminating and other.priority < pod.priority
            for condition in other.resources.value().conditions
        )

    def _candidate(self, verdicts: Verdicts, lower: dict[Pod, int], node: int) -> Candidate | None:
        if not _admits_without(verdicts, lower, node):
            self._hopeless |= only(node)
            return None
        verdicts.count_all(lower, node, -1)
        ranked = [pod for pod in sorted(lower, key=self._importance) for _ in range(lower[pod])]
        violating, others = self._by_budgets(ranked, node)
        victims = _not_reprieved(verdicts, node, violating)
        violations = len(victims)
        victims += _not_reprieved(verdicts, node, others)
        for pod in victims:
            verdicts.count(pod, node, 1)
        if not victims:
            self._hopeless |= only(node)
            return None

        victims.sort(key=self._importance)
        _, started, _, _ = self._importance(victims[0])
        weight = sum([pod.priority + 2**31 for pod in victims])
        rank = Rank(violations, victims[0].priority, weight, len(victims), -started)
        self._known[node] = Candidate(rank, node, victims)
        if violations:
            self._violating |= only(node)
        return self._known[node]

    def _importance(self, pod: Pod) -> tuple[int, float, str, int]:
        """The most important sorts first. A pod that has not started is the youngest."""
        started = None if self._simulation.has_moved(pod) else pod.own().started
        return -pod.priority, inf if started is None else started, pod.key, id(pod)

    def _by_budgets(self, pods: list[Pod], node: int) -> tuple[list[Pod], list[Pod]]:
        """Those whose eviction would break a budget, and the others."""
        violating: list[Pod] = []
        others: list[Pod] = []
        taken = Counter[str]()
        for pod in pods:
            keys = [key for key in budgets_of(self._simulation, pod) if self._is_charged(pod, key)]
            taken.update(keys)
            is_violating = any(taken[key] > self._budgets[key].allowed for key in keys)
            (violating if is_violating else others).append(pod)
        for key, count in taken.items():
            by_count = self._covered.setdefault(key, {})
            by_count[count] = by_count.get(count, 0) | only(node)
        return violating, others

    def _is_charged(self, pod: Pod, key: str) -> bool:
        """Unlike an eviction, this passes over an empty selector, and a pod with no labels."""
        if key not in self._budgets:
            self._budgets[key] = current(self._simulation, key)
        budget = self._budgets[key]
        is_covered = any(budget.selector or ()) and bool(pod.labels.value().labels)
        return is_covered and (pod.name,) not in budget.disrupted

    def _forget(self, placer: Placer, chosen: Candidate) -> None:
        """Its victims are about to go, and the replica to come."""
        self._is_first = False
        spans_nodes = any(isinstance(f, ByTopology) and f.spans_nodes for f in placer.filters)
        if spans_nodes or placer.coupling():
            self._known, self._hopeless, self._violating = {}, 0, 0
        self._forget_nodes(only(chosen.node))
        self._spent = {key for pod in chosen.victims for key in budgets_of(self._simulation, pod)}

    def _recount_budgets(self) -> None:
        """Only a node that has more covered pods than a budget allows can tell that it changed."""
        for key in self._spent & self._budgets.keys():
            before, now = self._budgets[key], current(self._simulation, key)
            self._budgets[key] = now
            if now.allowed != before.allowed:
                for count, nodes in self._covered.get(key, {}).items():
                    if count > min(now.allowed, before.allowed):
                        self._forget_nodes(nodes)
        self._spent = set()

    def _forget_nodes(self, nodes: Mask) -> None:
        for node in kernel.nodes_in(nodes):
            self._known.pop(node, None)
        self._violating = without(self._violating, nodes)


def _admits_without(verdicts: Verdicts, pods: dict[Pod, int], node: int) -> bool:
    verdicts.count_all(pods, node, -1)
    admits = bool(pods) and verdicts.admits(node)
    verdicts.count_all(pods, node, 1)
    return admits


def _may_beat(best: Rank, lower: dict[Pod, int], placer: Placer, node: int) -> bool:
    """A quick bound: whether less important pods, or as few, could free what the node lacks."""
    violations, top, weight, _, _ = best
    lacks, pods = placer.fitting.lacks(node), [pod for pod in lower for _ in range(lower[pod])]

    def suffice(some: list[Pod], most: int) -> bool:
        return all(
            sum(sorted([pod.footprint.request(name) for pod in some], reverse=True)[:most]) >= lack
            for name, lack in lacks.items()
        )

    if violations or suffice([pod for pod in pods if pod.priority < top], len(pods)):
        return True
    lightest = min([pod.priority for pod in pods], default=0) + 2**31
    most = weight // lightest if lightest > 0 else len(pods)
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
