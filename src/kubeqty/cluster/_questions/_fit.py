"""Where one pod fits, how many times, and why not elsewhere."""

from __future__ import annotations

import threading
from collections import Counter
from dataclasses import replace

from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._questions._answers import ClusterFit
from kubeqty.cluster._questions._demand import Demand, in_parts
from kubeqty.cluster._questions._outcome import Outcome, allowance, placed_up_to, wanted_by
from kubeqty.cluster._questions._unchecked import unchecked_of
from kubeqty.cluster._scheduling._filters._filter import Refusal, Refusals
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._kernel import Mask, kernel
from kubeqty.cluster._store._store import Store


def fit(store: Store, demand: Demand) -> ClusterFit:
    simulation = Simulation(store)
    ((first, *others),) = in_parts(simulation, [demand])
    if first is not demand:
        demand = replace(
            demand, unchecked=[*first.unchecked, *(["operatorLabels"] if others else [])]
        )
    answer = _Answer(simulation, demand)
    return ClusterFit._reading(answer, replicas=answer.replicas, unchecked=answer.unchecked)


class _Answer:
    """No text is made for a node until someone reads it."""

    def __init__(self, simulation: Simulation, demand: Demand) -> None:
        self._simulation, self._demand, self._names = simulation, demand, simulation.table.names
        self._lock = threading.Lock()
        every = simulation.nodes
        allowed, why_not_more = allowance(simulation, demand)
        self._admission = Refusal("admission", why_not_more)
        self._placer = placer = Placer(demand.question(simulation), every)
        self._refusals = (
            [(self._admission, every)] if allowed == 0 else placer.verdicts.refusals(every)
        )
        self._feasible = every ^ _nodes_of(self._refusals)
        if self._feasible and allowed is None:
            placer.fill()
        elif self._feasible and allowed:
            self._placer = placed_up_to(simulation, demand, allowed, every)
        self.replicas = self._placer.placed
        wanted = max(wanted_by(simulation, demand), 1)
        admitted = max(wanted if allowed is None else min(wanted, allowed), self.replicas)
        outcome = Outcome(
            demand, wanted, admitted, placed=self.replicas, doubts=placer.question.doubts
        )
        self.unchecked = unchecked_of(simulation, outcome)

    def nodes(self) -> dict[str, int]:
        counts = self._placer.counts
        return {self._names[node]: counts[node] for node in sorted(counts)}

    def feasible(self) -> list[str]:
        return [self._names[node] for node in kernel.nodes_in(self._feasible)]

    def reasons(self) -> dict[str, list[str]]:
        by_node = _by_node(self._refusals)
        return {self._names[node]: [each.code for each in found] for node, found in by_node}

    def rejected(self) -> dict[str, str]:
        unused = kernel.mask_of(self._placer.counts)
        refusals = [(refusal, nodes & ~unused) for refusal, nodes in self._refusals]
        if unused := self._feasible & ~unused:  # The other replicas have left these with none.
            with self._lock:
                later = self._placer.verdicts.refusals(unused)
            refusals += [*later, (self._admission, unused ^ _nodes_of(later))]
        return {
            self._names[node]: ", ".join([each.text(node) for each in found])
            for node, found in _by_node(refusals)
        }

    def tally(self) -> dict[str, int]:
        tally: Counter[str] = Counter()
        for refusal, nodes in self._refusals:
            tally[refusal.words] += nodes.bit_count()
        return dict((+tally).most_common())

    def nearest(self) -> tuple[str, Resources] | None:
        """Nearness is the missing share of each of the pod's requests, summed."""
        short = _nodes_of(
            [each for each in self._refusals if each[0].code.startswith("insufficient")]
        )
        placer = Placer(self._demand.question(self._simulation), short)
        resources = placer.resources
        others = [each for each in placer.filters if each is not resources]
        # A node that has none of a device is not near to having enough.
        among = placer.verdicts.passing(resources.offering(short, enough=False), others)
        for node, nominees in placer.question.nominees().items():
            resources.count_all(nominees, node, 1)
        node = kernel.nearest(resources.needs, among)
        return (self._names[node], from_counts(resources.lacks(node))) if node >= 0 else None


def _nodes_of(refusals: Refusals) -> Mask:
    found = 0
    for _, nodes in refusals:
        found |= nodes
    return found


def _by_node(refusals: Refusals) -> list[tuple[int, list[Refusal]]]:
    found: dict[int, list[Refusal]] = {}
    for refusal, nodes in refusals:
        for node in kernel.nodes_in(nodes):
            found.setdefault(node, []).append(refusal)
    return sorted(found.items())
