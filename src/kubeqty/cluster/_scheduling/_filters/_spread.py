"""Topology spread: no domain may get more than maxSkew ahead of the one with the fewest pods."""

import copy
from collections import Counter
from collections.abc import Hashable
from itertools import repeat

from kubeqty.cluster._rules._selectors import matches, with_label_keys
from kubeqty.cluster._rules._taints import CORDON, is_tolerated
from kubeqty.cluster._scheduling._filter import (
    HOSTNAME,
    NO_LIMIT,
    PLENTY,
    ByTopology,
    Coupling,
    Filter,
    Rationed,
    Share,
)
from kubeqty.cluster._scheduling._filters._domain_counts import Residents, Selection
from kubeqty.cluster._scheduling._filters._of_the_node import (
    Applicant,
    applicant_of,
    node_affinity,
    taints,
)
from kubeqty.cluster._scheduling._filters._per_node_limit import limited_to
from kubeqty.cluster._scheduling._nodes._kernel import Mask, has, kernel, only, without
from kubeqty.cluster._scheduling._placer import MANY, InBulk, Placer, Shortcut
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order, refused_by
from kubeqty.cluster._scheduling._score import Emptiest, Ranking
from kubeqty.cluster._scheduling._simulation import Counts, Simulation, add_count
from kubeqty.cluster._schema._pods import Spread
from kubeqty.cluster._schema._records import Pod


def topology_spread(question: Question) -> list[Filter]:
    """One for each constraint."""
    if not question.constraints.spreads:
        return []
    simulation, applicant = question.simulation, applicant_of(question)
    hard = simulation.cached(_eligible_nodes, question.constraints.spreads, applicant)
    return [TopologySpread(question, spread, eligible) for spread, eligible in hard]


def _eligible_nodes(
    simulation: Simulation, spreads: tuple[Spread, ...], pod: Applicant
) -> list[tuple[Spread, Mask]]:
    """Each hard constraint, with the nodes that count for it while they are there."""
    table, found = simulation.table, []
    hard = [spread for spread in spreads if spread.when_unsatisfiable != "ScheduleAnyway"]
    labelled = table.every
    for spread in hard:
        labelled &= table.domains(spread.topology_key).labelled
    for spread in hard:
        refusals = [] if spread.affinity_policy == "Ignore" else node_affinity(pod, table)
        if spread.taints_policy == "Honor":
            refusals += taints(pod, table)
        found.append((spread, without(labelled, refused_by(refusals))))
    return found


class TopologySpread(ByTopology, InBulk, Rationed):
    """One constraint."""

    waits_for_others = True

    def __init__(self, question: Question, spread: Spread, ever_eligible: Mask) -> None:
        simulation, self._pod = question.simulation, question.pod
        self._key, self._max_skew = spread.topology_key, spread.max_skew
        self.topology_keys = (self._key,)
        self._eligible = ever_eligible & question.nodes
        tolerates_cordon = is_tolerated(CORDON, question.constraints.tolerations)
        if spread.taints_policy == "Honor" and not tolerates_cordon:
            self._eligible = without(self._eligible, simulation.draining)

        self._domains = simulation.table.domains(self._key)
        self._domain_count = self._domains.count(self._eligible)
        least_domains = spread.min_domains or 1
        self._has_floor = self._domain_count >= least_domains
        self._domains_lacking = least_domains - self._domain_count
        self._stands_alone = not self._domain_count and least_domains == 1

        labels = self._pod.labels.value().labels
        self.selector = selector = with_label_keys(spread.selector, labels, spread.match_keys)
        self._own = int(matches(selector, labels))
        # A DaemonSet's pod may go to one node alone, which is then the only one that is eligible.
        is_alone = question.is_daemon and spread.affinity_policy != "Ignore" and least_domains < 2
        counts_all = simulation.store.release.spreads_over_all
        counts_any = selector is not None and (any(selector) or counts_all) and not is_alone
        self._counts_itself = counts_any and bool(self._own)
        selection = Selection(
            frozenset([self._pod.namespace]),
            selector if counts_any else None,
            self._key,
            ever_eligible,
            skips_terminating=True,
        )
        self._counts = simulation.tracker(Residents).counts(selection, self._eligible)

    @property
    def least(self) -> int:
        """The count of the emptiest domain. With fewer than minDomains, it is taken as none."""
        if not self._has_floor:
            return 0
        least = min(self._counts.domains_by_count, default=0)
        return min(least, 0) if len(self._counts.by_domain) < self._domain_count else least

    def refusals(self, among: Mask) -> Refusals:
        too_many = Refusal(Reason.SPREAD, f"would skew the spread over {self._key}", True)
        skewed = without(among, self.passing(among))
        return in_order(among, [*self.on_new_nodes(among), (too_many, skewed)])

    def passing(self, among: Mask) -> Mask:
        most = self.least + self._max_skew - self._own
        allowed = self.empty_nodes() if most >= 0 else 0
        for count, nodes in self._counts.nodes_by_count.items():
            if count <= most:
                allowed |= nodes
        return among & allowed

    def count(self, pod: Pod, node: int, count: int) -> None:
        """As in the scheduler, a terminating pod that leaves is taken off, though never counted."""
        if pod is self._pod:
            is_counted = self._counts_itself
        else:
            is_near = pod.namespace == self._pod.namespace
            is_counted = is_near and matches(self.selector, pod.labels.value().labels)
        if is_counted and has(self._eligible, node):
            self._counts.count(node, count)

    def coupling(self) -> Coupling:
        return Coupling.ALWAYS if self._counts_itself else Coupling.NEVER

    def room(self, node: int) -> int:
        if not self._counts_itself:
            return NO_LIMIT
        own = self._counts.by_domain.get(self._domains.values[node] or "", 0)
        return self.least + self._max_skew - own

    def on_new_nodes(self, nodes: Mask) -> Refusals:
        words = f"lacks the label {self._key}, which the pod spreads over"
        unlabelled = without(nodes, self._domains.labelled)
        return in_order(nodes, [(Refusal(Reason.SPREAD, words), unlabelled)])

    def shares(self, node: int) -> dict[Hashable, Share]:
        if self._key != HOSTNAME or not self._counts_itself:
            return {}
        # With no domain yet, the new nodes need only be level with each other.
        most = PLENTY if self._stands_alone else self.least + self._max_skew
        return {(self._pod.namespace, self.selector): Share(1, most)}

    def total_room(self, nodes: Mask) -> int:
        """Once minDomains is met the nodes may take more, so a plan first buys only that many."""
        is_short = self._key == HOSTNAME and not (self._has_floor or self._stands_alone)
        if is_short and self._counts_itself:
            return self._domains_lacking * self._max_skew
        return NO_LIMIT

    def empty_nodes(self) -> Mask:
        return without(self._domains.labelled, self._counts.held)

    def domains(self) -> list[Mask]:
        """The eligible nodes of each. There are none if the emptiest could refuse a pod."""
        masks = [self._domains.mask(name) & self._eligible for name in self._domains.members]
        return list(filter(None, masks)) if self._has_floor else []

    # Placing many replicas at a step

    def fill(self, placer: Placer) -> bool:
        spreads, others = _spreads_and_others(placer)
        nominated = placer.verdicts().nominated & placer.among
        rooms = placer.rooms(others, without(placer.among & self._domains.labelled, nominated))
        if spreads[1:]:
            _fill_cells(placer, spreads, rooms)
            return False
        placer.add(self._up_to_the_ceiling(rooms))
        return not nominated

    def shortcut(self, placer: Placer, ranking: Ranking, goal: int) -> Shortcut:
        return _Rounds(placer, ranking, goal).after_step

    def _up_to_the_ceiling(self, rooms: Counts) -> Counts:
        """Fill each domain up to the skew above the one that runs out of room first.

        That is where adding each replica to the emptiest domain would end.
        """
        members, held = self._domains.members, self._counts.by_domain
        room = {domain: sum(map(rooms.get, members[domain], repeat(0))) for domain in members}
        reach = [room[name] + held.get(name, 0) for name in members if room[name] or name in held]
        has_empty = len(reach) < self._domain_count
        floor = min(reach, default=0) if self._has_floor and not has_empty else 0
        ceiling = floor + self._max_skew

        counts = rooms.copy()
        for domain, nodes in members.items():
            excess = min(room[domain] + held.get(domain, 0) - ceiling, room[domain])
            for node in reversed(nodes):
                if excess <= 0:
                    break
                taken = min(excess, counts.get(node, 0))
                add_count(counts, node, -taken)
                excess -= taken
        return counts

    def _levels(self) -> Hashable:
        """Its counts above the least, on which alone it depends."""
        least, by_count = self.least, self._counts.nodes_by_count
        return frozenset([(count - least, nodes) for count, nodes in by_count.items()])


def _spreads_and_others(placer: Placer) -> tuple[list[TopologySpread], list[Filter]]:
    spreads = [check for check in placer.coupling() if isinstance(check, TopologySpread)]
    return spreads, [check for check in placer.filters if check not in spreads]


def _fill_cells(placer: Placer, spreads: list[TopologySpread], rooms: Counts) -> None:
    """Nodes that share every spread's domain are a cell, and are filled as if they were one."""
    if sum(rooms.values()) <= MANY:
        return
    cells: dict[Hashable, list[int]] = {}
    for node in rooms:
        cells.setdefault(tuple([each._domains.values[node] for each in spreads]), []).append(node)
    members = {nodes[0]: nodes for nodes in cells.values()}
    limits = {first: sum([rooms[node] for node in nodes]) for first, nodes in members.items()}

    filters: list[Filter] = [limited_to(placer.question.pod, limits)]
    for spread in spreads:
        twin = copy.copy(spread)
        twin._counts = spread._counts.copy()
        filters.append(twin)
    by_cell = Placer(placer.question, kernel.mask_of(limits), placer.fitting, filters)
    by_cell.place_in(Emptiest(limits), NO_LIMIT)

    for first, left in by_cell.counts.items():
        for node in members[first]:
            if count := min(rooms[node], left):
                placer.add({node: count})
                left -= count


class _Rounds:
    """Finds runs of steps after which each spread stands as before, and repeats those."""

    def __init__(self, placer: Placer, ranking: Ranking, goal: int) -> None:
        self._placer, self._ranking, self._goal = placer, ranking, goal
        self._spreads, self._others = _spreads_and_others(placer)
        self._steps: list[tuple[int, int]] = []
        self._seen: dict[Hashable, int] = {}
        self._leasts = [spread.least for spread in self._spreads]

    def after_step(self, node: int, count: int) -> None:
        self._steps.append((node, count))
        self._placer.verdicts()
        leasts = [spread.least for spread in self._spreads]
        if not all(map(int.__gt__, leasts, self._leasts)):
            return
        self._leasts = leasts
        levels = tuple([spread._levels() for spread in self._spreads])
        start = self._seen.setdefault(levels, len(self._steps))
        run = Counter[int]()
        for earlier, replicas in self._steps[start:]:
            run[earlier] += replicas
        if run:
            self._steps, self._seen = [], {levels: 0}
            self._repeat(run)

    def _repeat(self, run: Counts) -> None:
        """If it leaves nodes out, take half of the room that is left, so that all fill evenly."""
        placer, verdicts = self._placer, self._placer.verdicts()
        times = (self._goal - placer.placed) // sum(run.values())
        parts = 1 if len(run) == placer.among.bit_count() else 2
        for node, count in run.items():
            if not verdicts.admits(node, self._others):
                return
            times = min(times, verdicts.room(node, self._others) // count // parts)
        if times <= 0:
            return
        for node, count in run.items():
            placer.add({node: count * times})
            self._ranking.best(only(node))
            self._ranking.update(node, placer.counts[node])
