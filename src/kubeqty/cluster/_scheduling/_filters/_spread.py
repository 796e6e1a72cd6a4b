"""Topology spread: no domain may get more than maxSkew ahead of the one with the fewest pods."""

from __future__ import annotations

from collections.abc import Sequence

from kubeqty.cluster._rules._selectors import matches, with_label_keys
from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Question, Refusal
from kubeqty.cluster._scheduling._filters._node_affinity import NodeAffinity
from kubeqty.cluster._scheduling._filters._taints import Taints
from kubeqty.cluster._schema._pods import Spread


def hard_spreads(question: Question) -> list[Spread]:
    spreads = question.constraints.spreads
    return [each for each in spreads if each.when_unsatisfiable != "ScheduleAnyway"]


def spread_filters(question: Question) -> list[Skew]:
    """One for each constraint."""
    spreads = [] if question.skips_scheduler else hard_spreads(question)
    if not spreads:
        return []
    scratch = question.scratch
    keyed: Sequence[int] = range(len(scratch.nodes))
    for spread in spreads:
        domains = scratch.labels(spread.topology_key)
        if None in domains:
            keyed = [node for node in keyed if domains[node] is not None]
    affinity, taints = NodeAffinity(question), Taints(question)
    filters = []
    for spread in spreads:
        eligible = keyed
        if affinity and spread.affinity_policy != "Ignore":
            eligible = [node for node in eligible if affinity.refusal(node) is None]
        if spread.taints_policy == "Honor":
            eligible = [node for node in eligible if taints.refusal(node) is None]
        filters.append(Skew(question, spread, eligible))
    return filters


class Skew(Filter):
    def __init__(self, question: Question, spread: Spread, eligible: Sequence[int]) -> None:
        pod, key = question.pod, spread.topology_key
        selector = with_label_keys(spread.selector, question.labels, spread.match_keys)
        self.key, self.selector = key, selector
        self.domains = domains = question.scratch.labels(key)
        self.counts: dict[str | None, int] = dict.fromkeys([domains[node] for node in eligible], 0)
        self.max_skew = spread.max_skew
        self._own = int(matches(selector, question.labels))
        self._has_floor = len(self.counts) >= (spread.min_domains or 1)
        self._no_label = Refusal("spread", "lacks the label {}, which the pod spreads over", key)
        self._too_many = Refusal("spread", "would skew the spread over {}", key)

        # A DaemonSet's pod may go to one node alone, which is then the only one that is eligible.
        is_alone = question.is_daemon and spread.affinity_policy != "Ignore"
        release = question.scratch.store.release
        has_matches = selector is not None and (any(selector) or release.spreads_over_all)
        counts_any = has_matches and not (is_alone and (spread.min_domains or 1) < 2)
        self.counts_itself = counts_any and bool(self._own)
        self.couples_nodes = self.counts_itself and len(self.counts) < len(eligible)
        if counts_any:
            residents = question.scratch.residents(pod.namespace.__eq__, [selector], leaving=False)
            is_eligible = set(eligible).__contains__ if residents else bool
            for node, count in residents.items():
                if is_eligible(node):
                    self.counts[domains[node]] += count
        self.nominated = {
            node: count
            for node, nominees in question.nominees.items()
            if (
                count := sum(
                    each.namespace == pod.namespace
                    and matches(selector, each.labels.value().labels)
                    for each in nominees
                )
            )
        }
        self._find_least()

    def refusal(self, node: int) -> Refusal | None:
        if self.domains[node] is None:
            return self._no_label
        return self._too_many if self.level_needed(node) > self.least else None

    def level_needed(self, node: int) -> int:
        """How high `least` must be for the node to pass."""
        count = self.counts.get(self.domains[node], 0)
        if node in self.nominated:
            count += self.nominated[node]
            # Counted on this node alone, they may lift its domain, and so the least.
            others = [n for domain, n in self.counts.items() if domain != self.domains[node]]
            if self._has_floor and count + self._own - min([count, *others]) <= self.max_skew:
                return 0
        return count + self._own - self.max_skew

    def room(self, node: int) -> int:
        if self.domains[node] is None:
            return 0
        slack = self.least - self.level_needed(node) + 1
        return 0 if slack <= 0 else slack if self.counts_itself else NO_LIMIT

    def add(self, node: int, count: int) -> None:
        if self.counts_itself:
            domain = self.domains[node]
            was_least = self.counts[domain] == self.least
            self.counts[domain] += count
            self._at_least -= was_least
            if not self._at_least:
                self._find_least()

    def ceiling(self, rooms: dict[str | None, int]) -> int:
        """The count that no domain can pass, when each can take so many more."""
        reached = [count + rooms.get(domain, 0) for domain, count in self.counts.items()]
        return (min(reached, default=0) if self._has_floor else 0) + self.max_skew

    def _find_least(self) -> None:
        counts = list(self.counts.values())
        self.least: int = min(counts, default=0) if self._has_floor else 0
        self._at_least = counts.count(self.least) if self._has_floor else NO_LIMIT
