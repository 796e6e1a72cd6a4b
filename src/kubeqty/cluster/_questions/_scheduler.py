"""Giving nodes to the pods of several demands, as the scheduler would."""

from dataclasses import replace
from typing import TypeVar

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome, admit, left_over, named
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._budgets import count_out
from kubeqty.cluster._scheduling._cycle import delete, unschedule
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._kernel import (
    Mask,
    Need,
    Term,
    first_in,
    kernel,
    only,
    without,
)
from kubeqty.cluster._scheduling._placer import MANY, Placer
from kubeqty.cluster._scheduling._plain import PlainPods
from kubeqty.cluster._scheduling._preemption import Preemptor
from kubeqty.cluster._scheduling._refusals import worded
from kubeqty.cluster._scheduling._simulation import Simulation, add_count
from kubeqty.cluster._schema._kinds import BUDGET
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import coverage

Item = TypeVar("Item")


class Scheduler:
    """It takes the demands in the order given, and puts each pod on the emptiest node."""

    def __init__(self, simulation: Simulation, *, preempts: bool = False) -> None:
        self.simulation, self.preempts = simulation, preempts
        self.evicted: list[str] = []  # The keys of the pods that it has preempted
        self.work = 0  # How often it has tried to place something
        self._outcomes: dict[Outcome, None] = {}  # Those that may be preempted in turn

    def run(self, demands: list[Demand]) -> list[Outcome]:
        """Admit them all, and then place them on any node."""
        outcomes = [admit(self.simulation, demand) for demand in demands]
        self.place_all(outcomes, self.simulation.nodes)
        return outcomes

    def by_chance(self, items: list[Item]) -> list[Item]:
        """Where the real order is a matter of luck."""
        return items

    def place_all(self, outcomes: list[Outcome], among: Mask) -> int:
        """A refused pod is tried again, since it may have waited for one that came later."""
        total = 0
        while placed := sum([self.place(each, among) for each in outcomes if each.missing]):
            outcomes = [outcome for outcome in outcomes if outcome.may_fit_later]
            total += placed
        return total

    def place(self, outcome: Outcome, among: Mask) -> int:
        """Place what is admitted and not yet placed. Returns how many that was."""
        placed = self._place_in_free_room(outcome, among, outcome.missing)
        if self.preempts:
            self._outcomes[outcome], before = None, outcome.placed
            self._preempt_for(outcome, among)
            placed += outcome.placed - before
        return placed

    def _place_in_free_room(self, outcome: Outcome, among: Mask, count: int) -> int:
        self.work += 1
        outcome.reason = ""
        if count == 1 and self._move_plain_pod(outcome, among):
            return 1

        among = self._open_to(outcome, among)
        placer = self._placed_up_to(outcome.demand, count, among)
        if placer.placed < count:
            if outcome.demand.is_daemon:
                among = without(among, kernel.mask_of(placer.counts))
            outcome.refusals = placer.verdicts().refusals(among)
            tally = worded(outcome.refusals)
            outcome.reason = f"no node takes more: {tally}" if tally else "there are no nodes"
            outcome.may_fit_later = placer.waits_for_others()
        outcome.bind(placer)
        return placer.placed

    def _move_plain_pod(self, outcome: Outcome, among: Mask) -> bool:
        """A short way for an evicted pod that has no rules. If it fails, the long way says why."""
        pod = outcome.demand.pod
        if not (pod.node and outcome.demand.pods == [pod]):
            return False
        plain = self.simulation.tracker(PlainPods).of(pod)
        node = self._choose(pod, plain.needs, plain.terms, plain.nodes & among) if plain else -1
        if node >= 0:
            self.simulation.add_pods(pod, node)
            outcome.placed, outcome.counts[node] = 1, 1
        return node >= 0

    def _choose(self, pod: Pod, needs: list[Need], terms: list[Term], among: Mask) -> int:
        return kernel.best(needs, terms, among)

    def _placed_up_to(self, demand: Demand, count: int, among: Mask) -> Placer:
        return placed_up_to(self.simulation, demand, count, among)

    def _open_to(self, outcome: Outcome, among: Mask) -> Mask:
        """The nodes that it may use: one domain for Kueue, and for a DaemonSet those it lacks."""
        if (key := outcome.demand.required_topology) and not outcome.placed:
            return domain_with_room(self.simulation, [outcome.demand], key, among) or among
        if not outcome.demand.is_daemon:
            return among
        served = self.simulation.table.mask_of(outcome.demand.served_nodes)
        return without(among, served | kernel.mask_of(outcome.counts))

    def _preempt_for(self, outcome: Outcome, among: Mask) -> None:
        simulation, demand = self.simulation, outcome.demand
        preemptor = Preemptor(simulation)
        while outcome.missing and simulation.with_pods_below(demand.pod.priority):
            nodes = self._open_to(outcome, among)
            found = preemptor.choose(placer_for(demand.question(simulation), nodes))
            if found is None:
                return
            for pod in found.victims:
                self._evict(pod, found.node)
                if coverage(simulation.store, BUDGET, pod.namespace).may_hide_some:
                    outcome.doubts.append(Doubt.BUDGETS)  # They sway the choice.
            self._place_in_free_room(outcome, only(found.node), outcome.missing)
            if outcome.missing:
                self._place_in_free_room(outcome, among, outcome.missing)

    def _evict(self, pod: Pod, node: int) -> None:
        simulation = self.simulation
        count_out(simulation, pod)
        if simulation.store.pods.get(pod.key) is pod:
            delete(simulation, pod)
            self.evicted.append(pod.key)
            return

        unschedule(simulation, pod, node)
        for outcome in self._outcomes:
            demand = outcome.demand
            if pod is demand.pod or pod in demand.pods or pod in outcome.made:
                outcome.placed, outcome.evicted = outcome.placed - 1, outcome.evicted + 1
                add_count(outcome.counts, node, -1)
                if pod is demand.pod and not demand.pods:
                    replica = named(demand, outcome.placed, self.evicted.__contains__)
                    self.evicted.append(replica.key)
                else:
                    self.evicted.append(pod.key)


def domain_with_room(simulation: Simulation, demands: list[Demand], key: str, among: Mask) -> Mask:
    """The nodes of the first domain that takes all their pods. The simulation stays as it is."""
    domains, mark = simulation.table.domains(key), simulation.mark()
    placer = placer_for(demands[0].question(simulation), among)
    roomy = placer.fitting.passing(placer.roughly_passing(among))
    for nodes in [domains.mask(value) & among for value in sorted(domains.members)]:
        if nodes & roomy:
            untied = [replace(demand, required_topology="") for demand in demands]
            outcomes = [Outcome(demand, demand.wanted, demand.wanted) for demand in untied]
            Scheduler(simulation).place_all(outcomes, nodes)
            simulation.undo(mark)
            if not left_over(outcomes):
                return nodes
    return 0


def placed_up_to(simulation: Simulation, demand: Demand, count: int, among: Mask) -> Placer:
    """Choose nodes for up to so many pods. `Outcome.bind` adds them to the simulation."""
    question = demand.question(simulation)
    placer = placer_for(question, among)
    if count > MANY and count > 4 * among.bit_count():
        placer.fill()
        if placer.placed <= count:
            return placer
        placer = placer_for(question, among)

    if count and demand.pods and demand.pod.status.nominated_node and not demand.pod.node:
        nominated = simulation.table.mask_of([demand.pod.status.nominated_node]) & among
        if placer.verdicts().passing(nominated):
            placer.add({first_in(nominated): 1})
    if count > placer.placed:
        # The state's own pods go one by one, so it makes no difference how they were grouped.
        placer.place(count - placer.placed, evens_out=not demand.pods)
    return placer
