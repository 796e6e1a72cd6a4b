"""Topology spread: no domain may get more than maxSkew ahead of the one with the fewest pods."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from kubeqty.cluster._rules._selectors import (
    matches,
    with_label_keys,
)
from kubeqty.cluster._rules._taints import CORDON, is_tolerated
from kubeqty.cluster._scheduling._filters._filter import (
    HOSTNAME,
    NO_LIMIT,
    PLENTY,
    Filter,
    Fixed,
    Refusal,
    Refusals,
    Share,
    in_order,
)
from kubeqty.cluster._scheduling._filters._node_affinity import node_affinity
from kubeqty.cluster._scheduling._filters._taints import taints
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._schema._pods import Spread
from kubeqty.cluster._schema._records import Pod


def topology_spread(question: Question) -> list[Filter]:
    """One for each constraint."""
    if question.skips_scheduler or not question.constraints.spreads:
        return []
    simulation, constraints = question.simulation, question.constraints
    hard = [each for each in constraints.spreads if each.when_unsatisfiable != "ScheduleAnyway"]
    keyed = question.nodes
    for spread in hard:
        keyed &= simulation.table.domains(spread.topology_key).labelled
    filters: list[Filter] = []
    for spread in hard:
        refusals = [] if spread.affinity_policy == "Ignore" else node_affinity(question)
        eligible = keyed
        if spread.taints_policy == "Honor":
            refusals += taints(question)
            eligible &= (
                -1 if is_tolerated(CORDON, constraints.tolerations) else ~simulation.draining
            )
        filters.append(TopologySpread(question, spread, Fixed(refusals).passing(eligible)))
    return filters


class TopologySpread(Filter):
    may_relent = True

    def __init__(self, question: Question, spread: Spread, eligible: Mask) -> None:
        simulation, self._pod = question.simulation, question.pod
        self._key, self.max_skew, self._eligible = spread.topology_key, spread.max_skew, eligible
        self.topology_keys = (self._key,)
        self.domains = simulation.table.domains(self._key)
        self._selector = selector = with_label_keys(
            spread.selector, question.labels, spread.match_keys
        )
        self._own = int(matches(selector, question.labels))
        self.counts: dict[str, int] = {}  # Of the domains that have any
        domain_count, least_domains = self.domains.count(eligible), spread.min_domains or 1
        self._has_floor = domain_count >= least_domains
        self._stands_alone = not domain_count and least_domains == 1
        # For each count: how many eligible domains have it, and the nodes of those.
        self._sizes, self._nodes = {0: domain_count}, {0: self.domains.labelled}
        self.least = 0

        # A DaemonSet's pod may go to one node alone, which is then the only one that is eligible.
        is_alone = question.is_daemon and spread.affinity_policy != "Ignore" and least_domains < 2
        counts_all = simulation.store.release.spreads_over_all
        counts_any = selector is not None and (any(selector) or counts_all) and not is_alone
        self.counts_itself = counts_any and bool(self._own)
        self.couples_nodes = self.counts_itself
        pods = question.selected(self._pod.namespace, selector) if counts_any else []
        residents = simulation.nodes_of([pod for pod in pods if not pod.status.terminating])
        by_domain: dict[Any, int] = {}
        for node in kernel.nodes_in(kernel.mask_of(residents) & eligible) if residents else ():
            domain = self.domains.values[node]
            by_domain[domain] = by_domain.get(domain, 0) + residents[node]
        for domain, count in by_domain.items():
            self._add(domain, count)

    def refusals(self, among: Mask) -> Refusals:
        too_many = Refusal("spread", f"would skew the spread over {self._key}", True)
        return in_order(among, [*self.on_new_nodes(among), (too_many, among ^ self.passing(among))])

    def passing(self, among: Mask) -> Mask:
        most, allowed = self.least + self.max_skew - self._own, 0
        for count, nodes in self._nodes.items():
            if count <= most:
                allowed |= nodes
        return among & allowed

    def room(self, node: int) -> int:
        if not self.counts_itself:
            return NO_LIMIT
        return self.least + self.max_skew - self.counts.get(self.domains.values[node] or "", 0)

    def count(self, pod: Pod, node: int, sign: int) -> None:
        """As in the scheduler, a terminating pod that leaves is taken off, though never counted."""
        if pod is self._pod:
            is_counted = self.counts_itself
        else:
            is_counted = pod.namespace == self._pod.namespace and matches(
                self._selector, pod.labels.value().labels
            )
        domain = self.domains.values[node]
        if is_counted and domain is not None and self._eligible >> node & 1:
            self._add(domain, sign)

    def on_new_nodes(self, nodes: Mask) -> Refusals:
        refusal = Refusal("spread", f"lacks the label {self._key}, which the pod spreads over")
        return in_order(nodes, [(refusal, nodes & ~self.domains.labelled)])

    def shares(self, node: int) -> dict[Hashable, Share]:
        if self._key != HOSTNAME or not self.counts_itself:
            return {}
        # With no domain yet, the new nodes need only be level with each other.
        most = PLENTY if self._stands_alone else self.least + self.max_skew
        return {(self._pod.namespace, self._selector): Share(1, most)}

    def ceiling(self, rooms: dict[str, int]) -> int:
        """The count that no domain can pass, when these can each take so many more."""
        sizes, reached = self._sizes.copy(), []
        for domain, room in rooms.items():
            count = self.counts.get(domain, 0)
            sizes[count] -= 1
            reached.append(count + room)
        reached += [count for count, size in sizes.items() if size > 0]
        return (min(reached, default=0) if self._has_floor else 0) + self.max_skew

    def levels(self) -> Hashable:
        """Its counts above the least, on which alone it depends."""
        levels = {
            count - self.least: nodes & self._eligible for count, nodes in self._nodes.items()
        }
        return frozenset([level for level in levels.items() if level[1]])

    def _add(self, domain: str, sign: int) -> None:
        before, nodes = self.counts.get(domain, 0), self.domains.mask(domain)
        after = self.counts[domain] = before + sign
        sizes, by_count = self._sizes, self._nodes
        sizes[before] -= 1
        sizes[after] = sizes.get(after, 0) + 1
        by_count[before] ^= nodes
        by_count[after] = by_count.get(after, 0) | nodes
        if not sizes[before]:
            del sizes[before]
        if not by_count[before]:
            del by_count[before]
        if self._has_floor:
            self.least = min(sizes)
