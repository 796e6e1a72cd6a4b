"""Where one pod fits, how many times, and why not elsewhere."""

import threading
from collections import Counter
from dataclasses import replace

from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._questions._answers import ClusterFit, Preemption
from kubeqty.cluster._questions._demand import Demand, in_parts
from kubeqty.cluster._questions._doubts import names_of, unchecked_of
from kubeqty.cluster._questions._outcome import Outcome, allowance
from kubeqty.cluster._questions._scheduler import Scheduler, placed_up_to
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import POD_NAME_LABEL
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, without
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._preemption import Preemptor
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, refused_by
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._store._store import Store


def fit(store: Store, demand: Demand, assume: frozenset[Doubt]) -> ClusterFit:
    simulation = Simulation(store)
    parts = _next_replicas(simulation, demand)
    answer = _Answer(simulation, parts)
    replicas = answer.replicas()
    unchecked = names_of(answer.doubts(replicas > 0, assume))
    return ClusterFit._reading(answer, replicas=replicas, unchecked=unchecked)


def _next_replicas(simulation: Simulation, demand: Demand) -> list[Demand]:
    """The last stands for any number more. Before it come the ordinals that have their claims."""
    store = simulation.store
    if not demand.is_new:
        return [demand]
    ((first, *others),) = in_parts(simulation, [demand], by_claims=False)
    demand.doubts = first.doubts + ([Doubt.OPERATOR_LABELS] if others else [])

    parts: list[Demand] = []
    needed = 0  # Up to the last that has its claims
    for index, has_claims in enumerate(demand.have_claims(store)):
        if not has_claims and index >= demand.wanted:
            break
        pod = demand.pod_at(index, names_claims=has_claims)
        name = pod.labels.value().labels.get(POD_NAME_LABEL)
        if store.pods.get(f"{pod.namespace}/{name}") is None:
            parts.append(replace(demand, pod=pod, wanted=1, first=index))
            needed = len(parts) if has_claims else needed
    return [*parts[:needed], demand]


class _Answer:
    """The source of a ClusterFit's fields. No text is made for a node until someone reads it."""

    def __init__(self, simulation: Simulation, parts: list[Demand]) -> None:
        self._simulation, self._names = simulation, simulation.table.names
        self._parts, self._demand = parts, parts[0]
        self._lock = threading.Lock()
        self._allowed, why_not_more = allowance(simulation, parts[0])
        self._is_admitted = self._allowed != 0
        self._admission = Refusal(Reason.ADMISSION, why_not_more)
        question = self._demand.question(simulation)
        question.adds_up_storage = False  # `feasible` and `reasons` are the scheduler's own.
        self._placer, self._doubts = placer_for(question, simulation.nodes), question.doubts

        self._refusals = [(self._admission, simulation.nodes)]
        if self._is_admitted:
            self._refusals = self._placer.verdicts().refusals(simulation.nodes)
        self._feasible = without(simulation.nodes, refused_by(self._refusals))
        self._counted: Counts | None = None if self._feasible else {}

    def replicas(self) -> int:
        has_no_other_limit = self._allowed is None and not self._parts[1:]
        if self._feasible and has_no_other_limit and self._placer.is_plain():
            return self._placer.plain_room()
        return sum(self._counts().values())

    def _new_placer(self, among: Mask) -> Placer:
        return placer_for(self._demand.question(self._simulation), among)

    def _counts(self) -> Counts:
        with self._lock:
            if self._counted is None and self._parts[1:]:
                self._counted = self._counts_in_order()
            elif self._counted is None:
                self._placer = _filled(self._simulation, self._demand, self._allowed)
                self._counted = self._placer.counts
                self._doubts += self._placer.question.doubts
            return self._counted

    def _counts_in_order(self) -> Counts:
        """A StatefulSet goes no further than its first pod that has no node."""
        simulation, counts = Simulation(self._simulation.store), Counter[int]()
        *ordinals, rest = self._parts
        for part in ordinals:
            (outcome,) = Scheduler(simulation).run([part])
            counts.update(outcome.counts)
            self._doubts += outcome.doubts
            if not outcome.placed:
                return counts
        counts.update(_filled(simulation, rest, allowance(simulation, rest).pods).counts)
        return counts

    def doubts(self, fits: bool, assume: frozenset[Doubt]) -> list[Doubt]:
        outcome = Outcome(self._demand, 1, int(self._is_admitted), placed=int(fits))
        outcome.doubts, outcome.may_be_placed = self._doubts, True
        doubts = unchecked_of(self._simulation, outcome, assume)
        either_way = [doubt for doubt in doubts if doubt.may_find_a_node]
        return doubts if fits or doubts == either_way or self.preemption() else either_way

    def preemption(self) -> Preemption | None:
        if self._feasible or not self._is_admitted:
            return None
        found = Preemptor(self._simulation).choose(self._new_placer(self._simulation.nodes))
        return found and Preemption(self._names[found.node], [pod.key for pod in found.victims])

    def nodes(self) -> dict[str, int]:
        return {self._names[node]: count for node, count in sorted(self._counts().items())}

    def feasible(self) -> list[str]:
        return [self._names[node] for node in kernel.nodes_in(self._feasible)]

    def reasons(self) -> dict[str, list[str]]:
        by_node = _by_node(self._refusals)
        return {self._names[node]: [refusal.code for refusal in found] for node, found in by_node}

    def rejected(self) -> dict[str, str]:
        used = kernel.mask_of(self._counts())
        refusals = [(refusal, without(nodes, used)) for refusal, nodes in self._refusals]
        if unused := without(self._feasible, used):  # The other replicas have left these with none.
            with self._lock:
                later = self._placer.verdicts().refusals(unused)
            refusals += [*later, (self._admission, without(unused, refused_by(later)))]
        return {
            self._names[node]: ", ".join([refusal.text(node) for refusal in found])
            for node, found in _by_node(refusals)
        }

    def tally(self) -> dict[str, int]:
        tally: Counter[str] = Counter()
        for refusal, nodes in self._refusals:
            tally[refusal.words] += nodes.bit_count()
        return dict((+tally).most_common())

    def nearest(self) -> tuple[str, Resources] | None:
        """Nearness is the missing share of each of the pod's requests, summed."""
        short = refused_by([(why, nodes) for why, nodes in self._refusals if why.resource])
        placer = self._new_placer(short)
        resources = placer.fitting
        others = [check for check in placer.filters if check is not resources]
        # A node that has none of a device is not near to having enough.
        among = placer.verdicts().passing(resources.offering(short, enough=False), others)
        for node, nominees in placer.question.nominees().items():
            resources.count_all(nominees, node, 1)
        node = kernel.nearest(resources.needs, among)
        return (self._names[node], from_counts(resources.lacks(node))) if node >= 0 else None


def _filled(simulation: Simulation, demand: Demand, allowed: int | None) -> Placer:
    if allowed is not None:
        return placed_up_to(simulation, demand, allowed, simulation.nodes)
    placer = placer_for(demand.question(simulation), simulation.nodes)
    placer.fill()
    return placer


def _by_node(refusals: Refusals) -> list[tuple[int, list[Refusal]]]:
    found: dict[int, list[Refusal]] = {}
    for refusal, nodes in refusals:
        for node in kernel.nodes_in(nodes):
            found.setdefault(node, []).append(refusal)
    return sorted(found.items())
