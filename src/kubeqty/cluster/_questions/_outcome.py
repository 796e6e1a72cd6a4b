"""Admitting and placing demands in a simulation, and what came of each."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._rules._admission._quota import Allowance
from kubeqty.cluster._rules._status import POD_NAME_LABEL, controller_of, settled
from kubeqty.cluster._scheduling._budgets import outdate_budgets
from kubeqty.cluster._scheduling._filters import node_filter
from kubeqty.cluster._scheduling._filters._filter import Refusals
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._placer import MANY, Placer
from kubeqty.cluster._scheduling._quotas import PendingQuotas, Quotas
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._schema._pods import OwnFields
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._store import Store, check_pod_count

_NAME = "name in use"
_OF_THE_POD = ("volume_claim", "device_claim", "device_error")  # These hold for every node.
_WORDS = {
    "taint": "with an untolerated taint",
    "node_name": "not named by the pod",
    "node_affinity": "not matching its node selector or affinity",
    "host_port": "with its host port taken",
    "volume_in_use": "refused since another pod uses its claim",
    "volume_limit": "with no room for more volumes",
    "volume_affinity": "out of its volume's reach",
    "volume_binding": "with no volume for its claim",
    "volume_capacity": "with too little storage",
    "volume_zone": "outside its volume's zone",
    "devices": "without the devices that it claims",
    "spread": "refused by its topology spread",
    "pod_affinity": "not matching its pod affinity",
    "pod_anti_affinity": "refused by its anti-affinity",
    "existing_anti_affinity": "refused by other pods' anti-affinity",
}


@dataclass(slots=True)
class Outcome:
    demand: Demand
    wanted: int
    admitted: int  # How many of those the API server would create
    admission: str = ""  # Why not all
    placed: int = 0
    evicted: int = 0  # How many more were placed, and then preempted
    made: list[Pod] = field(default_factory=list)  # New pods with claims, which are no mere count
    counts: Counts = field(default_factory=dict)
    reason: str = ""  # Why not all of the admitted were placed
    doubts: dict[str, None] = field(default_factory=dict)
    may_be_placed: bool = False  # Whether only a doubt, or an eviction, stands in the way
    may_relent: bool = False  # Whether other pods that are placed could let more of these in

    @property
    def missing(self) -> int:
        return self.admitted - self.placed - self.evicted


def _quotas(simulation: Simulation, demand: Demand) -> Quotas | PendingQuotas | None:
    if demand.is_new:
        return Quotas(demand.question(simulation), demand.origin.get("objects", {}))
    claims = demand.pod.claims
    may_lack_claims = claims.data and claims.value().devices and not demand.pod.node
    return PendingQuotas(demand.question(simulation)) if may_lack_claims else None


def allowance(simulation: Simulation, demand: Demand) -> Allowance:
    if demand.refusal or not (quotas := _quotas(simulation, demand)):
        return Allowance(0 if demand.refusal else None, demand.refusal)
    return quotas.allowance()


def wanted_by(simulation: Simulation, demand: Demand) -> int:
    """Each node that a DaemonSet may go to gets a pod, whether or not it has room."""
    if demand.wanted is not None:
        return demand.wanted
    return node_filter(demand.question(simulation)).passing(simulation.nodes).bit_count()


def admit(simulation: Simulation, demand: Demand) -> Outcome:
    """Charge the quotas. The API server does so even for a pod that never finds a node."""
    wanted, (allowed, reason) = wanted_by(simulation, demand), allowance(simulation, demand)
    admitted = wanted if allowed is None else min(wanted, allowed)
    if quotas := _quotas(simulation, demand):
        quotas.charge(admitted)
    return Outcome(demand, wanted, admitted, reason if admitted < wanted else "")


def placed_up_to(simulation: Simulation, demand: Demand, count: int, among: Mask) -> Placer:
    """This changes nothing in the simulation."""
    question = demand.question(simulation)
    placer = Placer(question, among)
    if count > MANY and count > 4 * among.bit_count():
        placer.fill()
        if placer.placed <= count:
            return placer
        placer = Placer(question, among)
    if demand.pods and demand.pod.status.nominated_node and not demand.pod.node:
        nominated = simulation.table.mask_of([demand.pod.status.nominated_node]) & among
        if count and placer.verdicts.passing(nominated):
            placer.add({nominated.bit_length() - 1: 1})
    if count > placer.placed:
        # The state's own pods go one by one, so it makes no difference how they were grouped.
        placer.place(count - placer.placed, evens_out=not demand.pods)
    return placer


def place(simulation: Simulation, outcome: Outcome, among: Mask) -> int:
    """Place what is admitted and not yet placed. Returns how many that was."""
    if outcome.demand.wanted is None:
        among ^= among & kernel.mask_of(outcome.counts)
    placer = placed_up_to(simulation, outcome.demand, outcome.missing, among)
    outcome.reason = ""
    if placer.placed < outcome.missing:
        if outcome.demand.wanted is None:
            among ^= kernel.mask_of(placer.counts)
        tally = worded(placer.verdicts.refusals(among))
        outcome.reason = f"no node takes more: {tally}" if tally else "there are no nodes"
    bind(outcome, placer)
    return placer.placed


Step = Callable[[Simulation, Outcome, Mask], int]  # As `place`


def place_all(
    simulation: Simulation, outcomes: list[Outcome], among: Mask, place: Step = place
) -> None:
    """In this order. The scheduler tries again, so a pod may wait for one that comes later."""
    while outcomes:
        placed = [place(simulation, each, among) if each.missing else 0 for each in outcomes]
        outcomes = [each for each in outcomes if each.missing and each.may_relent and any(placed)]


def bind(outcome: Outcome, placer: Placer) -> None:
    """Add the placer's replicas to its simulation."""
    demand, simulation = outcome.demand, placer.question.simulation
    outcome.doubts |= placer.question.doubts
    if placer.placed < outcome.missing:
        outcome.may_relent = any(each.may_relent for each in placer.filters)
    if demand.stands_for and placer.placed:
        simulation.introduce(demand.stands_for)
    reserving = [each for each in placer.filters if each.reserves and placer.verdicts]
    for node, count in placer.counts.items():
        start = outcome.placed + outcome.evicted
        own = demand.pods[start : start + count]
        for index in range(start + len(own), start + count if reserving else 0):
            own.append(named(demand, index, lambda key: _is_taken(simulation, key)))
            simulation.put(_NAME, own[-1].key, True)
            outcome.made.append(own[-1])
        for pod in own:
            for each in reserving:
                each.reserve(pod, node)
            simulation.add_pods(pod, node)
        if count > len(own):
            simulation.add_pods(demand.pod, node, count - len(own))
        outcome.counts[node] = outcome.counts.get(node, 0) + count
        outcome.placed += count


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


def worded(refusals: Refusals) -> str:
    """As in "3 with insufficient cpu, 1 cordoned"."""
    tally: Counter[str] = Counter()
    for refusal, nodes in refusals:
        if refusal.code in _OF_THE_POD:
            return refusal.words
        tally[refusal.code] += nodes.bit_count()
    parts = [
        f"{count:,} {_WORDS.get(code) or code.replace('insufficient:', 'with insufficient ')}"
        for code, count in sorted(tally.items(), key=lambda item: (-item[1], item[0]))
    ]
    return ", ".join(parts)


def store_after(simulation: Simulation, outcomes: list[Outcome]) -> Store:
    check_pod_count(sum(each.placed for each in outcomes))
    for each in outcomes:
        if each.demand.is_new and each.placed:
            outdate_budgets(simulation, each.demand.pod)
    given: set[str] = set()
    stored = [found for each in outcomes for found in _stored(simulation, each, given)]
    store = simulation.store_after(settled(stored))
    store.placements += 1
    return store


def _stored(simulation: Simulation, outcome: Outcome, given: set[str]) -> Iterator[tuple[Pod, str]]:
    """Each pod with its node. One of the state's that has lost its node is pending."""
    demand, names = outcome.demand, simulation.table.names
    left = Counter(outcome.counts)
    for pod in demand.pods + outcome.made:
        nodes = list(simulation.places(pod)) if simulation.has_moved(pod) else []
        left.subtract(nodes)
        if nodes or pod.node:
            yield pod, names[nodes[0]] if nodes else ""
    for index, node in enumerate(left.elements(), len(outcome.made)):
        pod = named(demand, index, lambda key: key in given or _is_taken(simulation, key))
        given.add(pod.key)
        yield pod, names[node]


def _is_taken(simulation: Simulation, key: str) -> bool:
    return bool(simulation.content(_NAME, key)) or simulation.store.pods.get(key) is not None
