"""Where one pod fits, how many times, and why not elsewhere."""

from __future__ import annotations

import threading
from collections import Counter
from dataclasses import replace

from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._questions._answers import ClusterFit, Preemption
from kubeqty.cluster._questions._demand import Demand, in_parts
from kubeqty.cluster._questions._doubts import MAY_REFUSE, unchecked_of
from kubeqty.cluster._questions._outcome import Outcome, admit, allowance, place, placed_up_to
from kubeqty.cluster._rules._status import POD_NAME_LABEL
from kubeqty.cluster._scheduling._filters._filter import Refusal, Refusals
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._preemption import Preemptor
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._store._store import Store


def fit(store: Store, demand: Demand, assume: frozenset[str]) -> ClusterFit:
    simulation = Simulation(store)
    parts = _next_replicas(simulation, demand)
    answer = _Answer(simulation, parts)
    return ClusterFit._reading(answer, replicas=answer.replicas, unchecked=answer.unchecked(assume))


def _next_replicas(simulation: Simulation, demand: Demand) -> list[Demand]:
    """The last stands for any number more. Before it come the ordinals that have their claims."""
    store = simulation.store
    if not demand.origin:
        return [demand]
    ((first, *others),) = in_parts(simulation, [demand], by_claims=False)
    demand.unchecked = [*first.unchecked, *(["operatorLabels"] if others else [])]
    parts = []
    for index, has_claims in enumerate(demand.have_claims(store)):
        if not has_claims and index >= (demand.wanted or 0):
            break
        pod = demand.pod_at(index, names_claims=has_claims)
        name = pod.labels.value().labels.get(POD_NAME_LABEL)
        if store.pods.get(f"{pod.namespace}/{name}") is None:
            parts.append((has_claims, replace(demand, pod=pod, wanted=1, first=index)))
    while parts and not parts[-1][0]:
        parts.pop()
    return [*(each for _, each in parts), demand]


class _Answer:
    """No text is made for a node until someone reads it."""

    def __init__(self, simulation: Simulation, parts: list[Demand]) -> None:
        self._simulation, self._demand, self._names = simulation, parts[0], simulation.table.names
        self._lock = threading.Lock()
        every = simulation.nodes
        allowed, why_not_more = allowance(simulation, parts[0])
        self._admission = Refusal("admission", why_not_more)
        self._placer = placer = Placer(parts[0].question(simulation), every)
        self._refusals = (
            [(self._admission, every)] if allowed == 0 else placer.verdicts.refusals(every)
        )
        self._feasible, self._is_admitted = every ^ _nodes_of(self._refusals), allowed != 0
        self._doubts = placer.question.doubts
        self._parts, self._allowed = parts, allowed
        self._counted: Counts | None = None if self._feasible else {}
        room = placer.plain_room() if self._feasible and allowed is None and not parts[1:] else None
        self.replicas = sum(self._counts.values()) if room is None else room

    @property
    def _counts(self) -> Counts:
        with self._lock:
            if self._counted is None and self._parts[1:]:
                self._counted = self._counts_in_order(self._parts)
            elif self._counted is None:
                self._placer = _filled(self._placer, self._demand, self._allowed)
                self._counted = self._placer.counts
            return self._counted

    def _counts_in_order(self, parts: list[Demand]) -> Counts:
        """A StatefulSet goes no further than its first pod that has no node."""
        simulation, counts = Simulation(self._simulation.store), Counter[int]()
        for part in parts[:-1]:
            outcome = admit(simulation, part)
            place(simulation, outcome, simulation.nodes)
            counts.update(outcome.counts)
            self._doubts |= outcome.doubts
            if not outcome.placed:
                return counts
        placer = Placer(parts[-1].question(simulation), simulation.nodes)
        counts.update(_filled(placer, parts[-1], allowance(simulation, parts[-1]).pods).counts)
        return counts

    def unchecked(self, assume: frozenset[str]) -> list[str]:
        placed, admitted = min(self.replicas, 1), int(self._is_admitted)
        outcome = Outcome(self._demand, 1, admitted, placed=placed, doubts=self._doubts)
        outcome.may_be_placed = True
        names = unchecked_of(self._simulation, outcome, assume)
        if placed or MAY_REFUSE.isdisjoint(names) or self.preemption():
            return names
        return [each for each in names if each not in MAY_REFUSE]

    def preemption(self) -> Preemption | None:
        if self._feasible or not self._is_admitted:
            return None
        placer = Placer(self._demand.question(self._simulation), self._simulation.nodes)
        found = Preemptor(self._simulation).choose(placer)
        return found and Preemption(self._names[found.node], [pod.key for pod in found.victims])

    def nodes(self) -> dict[str, int]:
        return {self._names[node]: count for node, count in sorted(self._counts.items())}

    def feasible(self) -> list[str]:
        return [self._names[node] for node in kernel.nodes_in(self._feasible)]

    def reasons(self) -> dict[str, list[str]]:
        by_node = _by_node(self._refusals)
        return {self._names[node]: [each.code for each in found] for node, found in by_node}

    def rejected(self) -> dict[str, str]:
        unused = kernel.mask_of(self._counts)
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


def _filled(placer: Placer, demand: Demand, allowed: int | None) -> Placer:
    if allowed is not None:
        return placed_up_to(placer.question.simulation, demand, allowed, placer.among)
    placer.fill()
    return placer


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
