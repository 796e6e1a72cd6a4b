"""The real scheduler takes pods in no fixed order, weighs preferences, and breaks ties by chance.

So a yes is rehearsed: it is run again in other orders, and with other choices of node.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from itertools import cycle
from random import Random

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._scheduler import Item, Scheduler
from kubeqty.cluster._rules._taints import is_tolerated
from kubeqty.cluster._rules._volumes import ZONE
from kubeqty.cluster._scheduling._filter import HOSTNAME
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._filters._domain_counts import Residents, Selection
from kubeqty.cluster._scheduling._nodes._kernel import Mask, Need, Term, has, kernel, without
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._score import ByChoice, score_terms
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Selector, Toleration
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._store import Store

RUNS = 9
MOST_TURNS = 500  # With more pods than this, those of one workload go several at a turn.
_OWN_LABELS = ("pod-name", "-index")  # How those end that tell a workload's pods apart


class Choice(Enum):
    """How a rehearsal chooses among the nodes that pass."""

    ANY = auto()  # This also stands for a scheduler that packs.
    APART = auto()  # With the fewest pods of the workload, by host and then by zone
    EMPTIEST = auto()


def rehearsals(store: Store, *, preempts: bool = False) -> Iterator[Rehearsal]:
    """They are seeded, so the same state gives the same answer."""
    for seed, choice in zip(range(RUNS), cycle(Choice), strict=False):
        yield Rehearsal(Simulation(store), Random(seed), choice, preempts)


class Rehearsal(Scheduler):
    """It takes the pods of all demands in a random order. It preempts only for those left over."""

    def __init__(
        self, simulation: Simulation, dice: Random, choice: Choice, preempts: bool
    ) -> None:
        super().__init__(simulation, preempts=preempts)
        self._dice, self._choice = dice, choice
        self.min_priority = -(2**32)  # Pods below it get no node, since any other preempts them.

    def by_chance(self, items: list[Item]) -> list[Item]:
        return self._dice.sample(items, len(items))

    def place_all(self, outcomes: list[Outcome], among: Mask) -> int:
        outcomes = [each for each in outcomes if each.demand.pod.priority >= self.min_priority]
        before, waiting = sum([outcome.placed for outcome in outcomes]), outcomes
        while self._take_turns(waiting, among):
            waiting = [outcome for outcome in waiting if outcome.missing and outcome.may_fit_later]
        if self.preempts:
            self._outcomes |= dict.fromkeys(outcomes)
            super().place_all(sorted(outcomes, key=lambda each: -each.demand.pod.priority), among)
        return sum([outcome.placed for outcome in outcomes]) - before

    def _take_turns(self, outcomes: list[Outcome], among: Mask) -> bool:
        """Returns whether any pod was placed."""
        size = 1 + sum([outcome.missing for outcome in outcomes]) // MOST_TURNS
        turns = [outcome for outcome in outcomes for _ in range(0, outcome.missing, size)]
        refused: set[Outcome] = set()
        placed = 0
        for outcome in self.by_chance(turns):
            if outcome not in refused:
                count = self._place_in_free_room(outcome, among, min(size, outcome.missing))
                placed += count
                if not count:
                    refused.add(outcome)
        return placed > 0

    def _placed_up_to(self, demand: Demand, count: int, among: Mask) -> Placer:
        if self._choice is Choice.EMPTIEST or (count > 1 and self._choice is Choice.APART):
            return super()._placed_up_to(demand, count, among)
        placer = placer_for(demand.question(self.simulation), among)
        needs, terms = placer.fitting.needs, score_terms(placer.question)
        choose = partial(self._choose, demand.pod, needs, terms)
        placer.place_in(ByChoice(choose), count)
        return placer

    def _choose(self, pod: Pod, needs: list[Need], terms: list[Term], among: Mask) -> int:
        if self._choice is Choice.EMPTIEST:
            return kernel.best(needs, terms, among)
        for free, amount in needs:
            among = without(among, kernel.below(free, amount, among))
        if not among:
            return -1
        if self._choice is Choice.APART:
            return kernel.best(needs, terms, self._apart(pod, among))

        for _ in range(8):  # This is quicker than a list of them, and as fair.
            if has(among, node := self._dice.randrange(among.bit_length())):
                return node
        return self._dice.choice(kernel.nodes_in(among))

    def _apart(self, pod: Pod, among: Mask) -> Mask:
        simulation = self.simulation
        shunned = simulation.cached(_shunned, pod.constraints.value().tolerations)
        among = without(among, shunned) or among
        labels = pod.labels.value().labels.items()
        shared = tuple([label for label in labels if not label[0].endswith(_OWN_LABELS)])
        for key in HOSTNAME, ZONE:
            selector = Selector(shared) if shared else None
            selection = Selection(frozenset([pod.namespace]), selector, key)
            counts = simulation.tracker(Residents).counts(selection)
            fewest_first = [nodes for _, nodes in sorted(counts.nodes_by_count.items())]
            for nodes in without(among, counts.held), *fewest_first:
                if nodes & among:
                    among &= nodes
                    break
        return among


def _shunned(simulation: Simulation, tolerations: tuple[Toleration, ...]) -> Mask:
    """The nodes with a PreferNoSchedule taint that is not tolerated."""
    shunned = 0
    for taints, nodes in simulation.table.tainted.items():
        soft = [taint for taint in taints if taint.effect == "PreferNoSchedule"]
        if not all(is_tolerated(taint, tolerations) for taint in soft):
            shunned |= nodes
    return shunned
