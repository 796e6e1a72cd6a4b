"""Dividing a demand's pods between zones and their like, before any node is chosen."""

from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._scheduling._filter import HOSTNAME, NO_LIMIT, ByTopology
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._filters._per_node_limit import limited_to
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, only
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._score import Tiers
from kubeqty.cluster._scheduling._simulation import Counts, Simulation

_MOST_DROPPED = 8  # How many domains it tries to do without


class Capacity(NamedTuple):
    """Of one node type, for one demand."""

    probe: int
    cost: Fraction
    room: int  # On one node
    nodes: int  # How many may be added

    def cost_of(self, pods: int) -> Fraction:
        return self.cost * -(-pods // self.room)


def wide_filters(placer: Placer) -> list[ByTopology]:
    """Those whose domains span nodes. The packer knows only of what one node holds."""
    by_topology = [check for check in placer.filters if isinstance(check, ByTopology)]
    return [check for check in by_topology if check.spans_nodes]


class Division:
    """The cheapest type of each domain stands for it, as a node with no end of room."""

    def __init__(
        self, placer: Placer, outcome: Outcome, capacities: list[Capacity], usable: Mask
    ) -> None:
        """The placer's question has the nodes that count as being there."""
        self._simulation: Simulation = placer.question.simulation
        self._outcome, self._present = outcome, placer.question.nodes
        wide = wide_filters(placer)
        keys = sorted({key for each in wide for key in each.topology_keys} - {HOSTNAME})
        domains: dict[Hashable, list[Capacity]] = {}
        for each in sorted(capacities, key=lambda each: each.cost_of(outcome.missing)):
            values = [self._simulation.table.domains(key).values[each.probe] for key in keys]
            domains.setdefault(tuple(values), []).append(each)
        self.types = {types[0].probe: types for types in domains.values()}  # Cheapest first
        # A node that only a spread refuses will take pods, once the other domains have theirs.
        narrow = [each for each in placer.filters if each not in wide]
        may_fit_later = any(check.waits_for_others for check in wide)
        self._rooms = placer.rooms(narrow, usable) if may_fit_later else {}

    def best(self) -> Counts:
        """A domain that has no node yet gets none, if that costs less or places more."""
        probes = list(self.types)
        best = self._counts(probes)
        for probe in probes[::-1][:_MOST_DROPPED] if len(probes) > 1 else ():
            fewer = [each for each in probes if each != probe]
            if fewer and self._rank(counts := self._counts(fewer)) <= self._rank(best):
                probes, best = fewer, min(best, counts, key=self._rank)
        return best

    def _counts(self, probes: list[int]) -> Counts:
        question = self._outcome.demand.question(self._simulation)
        question.nodes = self._present | kernel.mask_of(probes)
        limits = self._rooms | {probe: _total_room(self.types[probe]) for probe in probes}
        placer = placer_for(question, kernel.mask_of(limits))
        placer.filters = [*wide_filters(placer), limited_to(question.pod, limits)]
        tiers = {(rank, 0): only(probe) for rank, probe in enumerate(probes)}
        tiers[-1, 0] = kernel.mask_of(self._rooms)
        placer.place_in(Tiers(tiers), self._outcome.missing)
        return placer.counts

    def _rank(self, counts: Counts) -> tuple[int, Fraction]:
        costs = [
            min(each.cost_of(count) for each in self.types[node])
            for node, count in counts.items()
            if node in self.types
        ]
        return -sum(counts.values()), sum(costs, Fraction())


def _total_room(types: list[Capacity]) -> int:
    return min(sum([each.nodes * each.room for each in types]), NO_LIMIT)
