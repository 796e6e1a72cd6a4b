"""What came of one demand in a simulation, and the store that has its pods."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._rules._admission._quota import Allowance
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import POD_NAME_LABEL, controller_of, settled
from kubeqty.cluster._scheduling._budgets import outdate_budgets
from kubeqty.cluster._scheduling._cycle import delete, schedule
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._kernel import without
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._quotas import PendingQuotas, Quotas
from kubeqty.cluster._scheduling._refusals import Refusals
from kubeqty.cluster._scheduling._simulation import Counts, Simulation, add_count
from kubeqty.cluster._schema._kinds import POD
from kubeqty.cluster._schema._pods import OwnFields
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._store import Store, check_pod_count


@dataclass(slots=True, eq=False)
class Outcome:
    """How far the pods of one demand have got."""

    demand: Demand
    wanted: int
    admitted: int  # How many of those the API server would create
    admission: str = ""  # Why not all
    placed: int = 0
    evicted: int = 0  # How many more were placed, and then preempted
    made: list[Pod] = field(default_factory=list)  # New pods with claims, which are no mere count
    counts: Counts = field(default_factory=dict)
    refusals: Refusals = field(default_factory=list)  # Of the next of the admitted
    reason: str = ""  # The same in words
    cause: str = ""  # As `Placed.cause`, where the refusals do not tell it
    doubts: list[Doubt] = field(default_factory=list)
    may_be_placed: bool = False  # Whether only a doubt, or an eviction, stands in the way
    may_fit_later: bool = False  # Whether other pods that are placed could let more of these in

    @property
    def missing(self) -> int:
        return self.admitted - self.placed - self.evicted

    def admit(self, simulation: Simulation, up_to: int) -> int:
        """Have the API server create more, and return how many. Each is charged to the quotas."""
        if up_to and up_to <= self.admitted:
            return 0
        quotas = None if self.demand.refusal else _quotas(simulation, self.demand)
        allowed, reason = quotas.allowance() if quotas else allowance(simulation, self.demand)
        more = max(up_to - self.admitted, 0)
        count = more if allowed is None else min(more, allowed)
        if quotas:
            quotas.charge(count)
        self.admitted, self.admission = self.admitted + count, reason if count < more else ""
        return count

    def remove(self, simulation: Simulation, pod: Pod, node: int) -> None:
        """One of its new pods, as a controller deletes it."""
        delete(simulation, pod, node)
        self.admitted, self.placed = self.admitted - 1, self.placed - 1
        add_count(self.counts, node, -1)

    def bind(self, placer: Placer) -> None:
        """Add the placer's replicas to its simulation."""
        demand, simulation = self.demand, placer.question.simulation
        indexes = itertools.count(self.placed + self.evicted)

        def next_pod(needs_its_own: bool) -> Pod | None:
            index = next(indexes)
            if index < len(demand.pods):
                return demand.pods[index]
            if not needs_its_own:
                return None
            self.made.append(pod := named(demand, index, partial(_is_taken, simulation, set())))
            simulation.remember(simulation.made_pods, pod.key)
            return pod

        schedule(placer, next_pod)
        self.doubts += placer.question.doubts
        self.placed += placer.placed
        for node, count in placer.counts.items():
            add_count(self.counts, node, count)


def left_over(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.placed < outcome.wanted]


def allowance(simulation: Simulation, demand: Demand) -> Allowance:
    if demand.refusal:
        return Allowance(0, demand.refusal)
    quotas = _quotas(simulation, demand)
    return quotas.allowance() if quotas else Allowance(None, "")


def admit(simulation: Simulation, demand: Demand) -> Outcome:
    outcome = Outcome(demand, wanted_by(simulation, demand), 0)
    outcome.admit(simulation, outcome.wanted)
    return outcome


def wanted_by(simulation: Simulation, demand: Demand) -> int:
    """Each node that a DaemonSet may go to gets a pod, whether or not it has room."""
    if demand.is_daemon:
        served = simulation.table.mask_of(demand.served_nodes)
        return without(wanted_nodes(demand.question(simulation)), served).bit_count()
    return demand.wanted


def _quotas(simulation: Simulation, demand: Demand) -> Quotas | PendingQuotas | None:
    if demand.is_new:
        return Quotas(demand.question(simulation), demand.origin.get("objects", {}))
    claims = demand.pod.claims
    may_lack_claims = claims.data and claims.value().devices and not demand.pod.node
    return PendingQuotas(demand.question(simulation)) if may_lack_claims else None


def named(demand: Demand, index: int, is_taken: Callable[[str], bool]) -> Pod:
    """One of its new pods, under a name that is free."""
    pod = demand.pod_at(index)
    labels, number = pod.labels.value(), demand.first + index
    name = labels.labels.get(POD_NAME_LABEL)
    if not name and demand.wanted == 1 and not controller_of(labels):
        name = pod.name
    name, suffixes = name or f"{pod.name}-{number}", itertools.count(2)
    while is_taken(f"{pod.namespace}/{name}"):
        name = f"{pod.name}-{number}-{next(suffixes)}"
    pod.set_own(name, OwnFields(), OwnFields._make)
    return pod


def store_after(simulation: Simulation, outcomes: list[Outcome]) -> Store:
    check_pod_count(sum([outcome.placed for outcome in outcomes]))
    given: set[str] = set()
    homes: list[tuple[Pod, str]] = []
    for outcome in outcomes:
        homes += _homes(simulation, outcome, given)
        if outcome.demand.is_new and outcome.placed:
            outdate_budgets(simulation, outcome.demand.pod)
    store = simulation.store_after(settled(homes))
    store.placements += 1
    return store


def _homes(simulation: Simulation, outcome: Outcome, given: set[str]) -> Iterator[tuple[Pod, str]]:
    """Each pod with its node. One of the state's that has lost its node is pending."""
    demand, names = outcome.demand, simulation.table.names
    unnamed = Counter(outcome.counts)
    for pod in demand.pods + outcome.made:
        nodes = list(simulation.places(pod)) if simulation.has_moved(pod) else []
        unnamed.subtract(nodes)
        if nodes or pod.node:
            yield pod, names[nodes[0]] if nodes else ""
    for index, node in enumerate(unnamed.elements(), len(outcome.made)):
        pod = named(demand, index, partial(_is_taken, simulation, given))
        given.add(pod.key)
        yield pod, names[node]


def _is_taken(simulation: Simulation, given: set[str], key: str) -> bool:
    is_stored = simulation.store.pods.get(key) is not None and key not in simulation.replaced(POD)
    return is_stored or key in given or key in simulation.made_pods
