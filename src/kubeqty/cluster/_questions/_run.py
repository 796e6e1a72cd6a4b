"""Placing demands in order, with preemption, as the scheduler would."""

from __future__ import annotations

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome, admit, named, place, place_all
from kubeqty.cluster._rules._budgets import BUDGET
from kubeqty.cluster._scheduling._budgets import count_out
from kubeqty.cluster._scheduling._cycle import delete, evict
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._preemption import Preemptor
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._groups import may_hold_more
from kubeqty.cluster._store._store import Store


class Run:
    def __init__(self, store: Store, demands: list[Demand], *, preempts: bool = True) -> None:
        self.simulation = simulation = Simulation(store)
        self.outcomes = {id(demand): admit(simulation, demand) for demand in demands}
        self.evicted: list[str] = []
        step = self._place_or_preempt if preempts else place
        place_all(simulation, list(self.outcomes.values()), simulation.nodes, step)

    def _place_or_preempt(self, simulation: Simulation, outcome: Outcome, among: Mask) -> int:
        before, preemptor, demand = outcome.placed, Preemptor(simulation), outcome.demand
        place(simulation, outcome, among)
        while outcome.missing and simulation.with_pods_below(demand.pod.priority):
            done = kernel.mask_of(outcome.counts) if demand.wanted is None else 0
            found = preemptor.choose(Placer(demand.question(simulation), among & ~done))
            if found is None:
                break
            for pod in found.victims:
                self._evict(pod, found.node)
                if may_hold_more(simulation.store, BUDGET, pod.namespace):  # They sway the choice.
                    outcome.doubts["disruptionBudgets"] = None
            place(simulation, outcome, 1 << found.node)
            if outcome.missing:
                place(simulation, outcome, among)
        return outcome.placed - before

    def _evict(self, pod: Pod, node: int) -> None:
        simulation = self.simulation
        count_out(simulation, pod)
        if simulation.store.pods.get(pod.key) is pod:
            delete(simulation, pod)
            self.evicted.append(pod.key)
            return
        evict(simulation, pod, node)
        for outcome in self.outcomes.values():
            demand = outcome.demand
            if pod in demand.pods or pod in outcome.made or pod is demand.pod:
                outcome.placed, outcome.evicted = outcome.placed - 1, outcome.evicted + 1
                outcome.counts[node] -= 1
                if not outcome.counts[node]:
                    del outcome.counts[node]
                is_unnamed = pod is demand.pod and not demand.pods
                own = (
                    named(demand, outcome.placed, self.evicted.__contains__) if is_unnamed else pod
                )
                self.evicted.append(own.key)
