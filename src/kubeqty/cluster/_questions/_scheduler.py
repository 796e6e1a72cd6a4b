"""Giving nodes to the pods of several demands, as the scheduler would."""

from __future__ import annotations

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome, admit, named
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._budgets import count_out
from kubeqty.cluster._scheduling._cycle import delete, unschedule
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._kernel import Mask, first_in, kernel, only, without
from kubeqty.cluster._scheduling._placer import MANY, Placer
from kubeqty.cluster._scheduling._plain import PlainPods
from kubeqty.cluster._scheduling._preemption import Preemptor
from kubeqty.cluster._scheduling._refusals import worded
from kubeqty.cluster._scheduling._simulation import Simulation, add_count
from kubeqty.cluster._schema._kinds import BUDGET
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import coverage


class Scheduler:
    """It takes the demands in the order given, and puts each pod on the emptiest node."""

    def __init__(self, simulation: Simulation, *, preempts: bool = False) -> None:
        self.simulation, self.preempts = simulation, preempts
        self.evicted: list[str] = []  # The keys of the pods that it has preempted
        self._outcomes: dict[Outcome, None] = {}  # Those that may be preempted in turn

    def run(self, demands: list[Demand]) -> list[Outcome]:
        """Admit them all, and then place them on any node."""
        outcomes = [admit(self.simulation, demand) for demand in demands]
        self.place_all(outcomes, self.simulation.nodes)
        return outcomes

    def place_all(self, outcomes: list[Outcome], among: Mask) -> None:
        """A refused pod is tried again, since it may have waited for one that came later."""
        while outcomes := [outcome for outcome in outcomes if outcome.missing]:
            if not sum([self.place(outcome, among) for outcome in outcomes]):
                return
            outcomes = [outcome for outcome in outcomes if outcome.may_fit_later]

    def place(self, outcome: Outcome, among: Mask) -> int:
        """Place what is admitted and not yet placed. Returns how many that was."""
        if self._move_plain_pod(outcome, among):
            return 1
        before = outcome.placed
        self._place_in_free_room(outcome, among)
        if self.preempts:
            self._outcomes[outcome] = None
            self._preempt_for(outcome, among)
        return outcome.placed - before

    def _move_plain_pod(self, outcome: Outcome, among: Mask) -> bool:
        """Nearly all that a drain places are such. If this fails, the long way says why."""
        pod, simulation = outcome.demand.pod, self.simulation
        if not (pod.node and outcome.missing == 1 and outcome.demand.pods == [pod]):
            return False
        plain = simulation.tracker(PlainPods).of(pod)
        node = kernel.best(plain.needs, plain.terms, plain.nodes & among) if plain else -1
        if node >= 0:
            simulation.add_pods(pod, node)
            outcome.placed, outcome.counts, outcome.reason = 1, {node: 1}, ""
        return node >= 0

    def _place_in_free_room(self, outcome: Outcome, among: Mask) -> None:
        among = _open_to(outcome, among)
        placer = placed_up_to(self.simulation, outcome.demand, outcome.missing, among)
        outcome.refusals, outcome.reason = [], ""
        if placer.placed < outcome.missing:
            if outcome.demand.is_daemon:
                among = without(among, kernel.mask_of(placer.counts))
            outcome.refusals = placer.verdicts().refusals(among)
            tally = worded(outcome.refusals)
            outcome.reason = f"no node takes more: {tally}" if tally else "there are no nodes"
        outcome.bind(placer)

    def _preempt_for(self, outcome: Outcome, among: Mask) -> None:
        simulation, demand = self.simulation, outcome.demand
        preemptor = Preemptor(simulation)
        while outcome.missing and simulation.with_pods_below(demand.pod.priority):
            found = preemptor.choose(
                placer_for(demand.question(simulation), _open_to(outcome, among))
            )
            if found is None:
                return
            for pod in found.victims:
                self._evict(pod, found.node)
                if coverage(simulation.store, BUDGET, pod.namespace).may_hide_some:
                    outcome.doubts.append(Doubt.BUDGETS)  # They sway the choice.
            self._place_in_free_room(outcome, only(found.node))
            if outcome.missing:
                self._place_in_free_room(outcome, among)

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
                    self.evicted.append(
                        named(demand, outcome.placed, self.evicted.__contains__).key
                    )
                else:
                    self.evicted.append(pod.key)


def placed_up_to(simulation: Simulation, demand: Demand, count: int, among: Mask) -> Placer:
    """This changes nothing in the simulation."""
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


def _open_to(outcome: Outcome, among: Mask) -> Mask:
    """A DaemonSet has only one pod on a node."""
    return without(among, kernel.mask_of(outcome.counts)) if outcome.demand.is_daemon else among
