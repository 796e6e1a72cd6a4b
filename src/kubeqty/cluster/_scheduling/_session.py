"""Several demands placed in turn on one scratch copy, and the store that results."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kubeqty.cluster._rules._status import POD_NAME_LABEL, controller_of
from kubeqty.cluster._scheduling._demand import Demand
from kubeqty.cluster._scheduling._filters import node_filters
from kubeqty.cluster._scheduling._filters._allotted import Allotted
from kubeqty.cluster._scheduling._filters._filter import Question
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._quotas import Quotas
from kubeqty.cluster._scheduling._scratch import Counts, Scratch
from kubeqty.cluster._scheduling._unchecked import unchecked_of
from kubeqty.cluster._schema._changes import Change
from kubeqty.cluster._schema._records import Pod, lazy_of, moved
from kubeqty.cluster._store._store import Store, check_pod_count

# Below this many replicas, placing each by its score takes no time worth saving.
_MANY = 10_000
_WORDS = {
    "taint": "with an untolerated taint",
    "node_name": "not named by the pod",
    "node_affinity": "not matching its node selector or affinity",
    "host_port": "with its host port taken",
    "spread": "refused by its topology spread",
    "pod_affinity": "not matching its pod affinity",
    "pod_anti_affinity": "refused by its anti-affinity",
    "existing_anti_affinity": "refused by other pods' anti-affinity",
}


@dataclass
class Outcome:
    demand: Demand
    wanted: int
    admitted: int  # How many of those the API server would create
    admission: str  # Why not all
    counts: Counts
    reason: str = ""  # Why not all of the admitted were placed
    unchecked: tuple[str, ...] = ()

    @property
    def placed(self) -> int:
        return sum(self.counts.values())


class Session:
    def __init__(self, store: Store, barred: Iterable[str] = ()) -> None:
        """No pod is placed on the `barred` nodes."""
        self.scratch = Scratch(store)
        self.quotas = Quotas(store)
        self._barred = {self.scratch.indexes[name] for name in barred}

    def placer(self, demand: Demand, nodes: Iterable[int] | None = None) -> Placer:
        if nodes is None and self._barred:
            nodes = [node for node in range(len(self.scratch.nodes)) if node not in self._barred]
        return Placer(question_of(self.scratch, demand), nodes)

    def admit(self, demand: Demand) -> Outcome:
        """Charge the quotas. The API server does so even for a pod that never finds a node."""
        wanted = self.daemon_count(demand) if demand.wanted is None else demand.wanted
        allowed, reason = self.quotas.allowance(demand)
        admitted = wanted if allowed is None else min(wanted, allowed)
        self.quotas.charge(demand, admitted)
        return Outcome(demand, wanted, admitted, reason if admitted < wanted else "", {})

    def daemon_count(self, demand: Demand) -> int:
        """Each node that a DaemonSet may go to gets a pod, whether or not it has room."""
        filters = node_filters(question_of(self.scratch, demand))
        nodes = set(range(len(self.scratch.nodes))) - self._barred
        return sum(all(each.refusal(node) is None for each in filters) for node in nodes)

    def place(self, outcome: Outcome, nodes: Iterable[int] | None = None) -> Placer:
        """Place what is admitted and not yet placed."""
        nodes = None if nodes is None else list(nodes)
        left = outcome.admitted - outcome.placed
        placer = self.placer(outcome.demand, nodes)
        if left > max(_MANY, 4 * len(placer.nodes)):
            placer.fill()
            if placer.placed > left:
                placer = self.placer(outcome.demand, nodes)
        nominated = self.scratch.indexes.get(outcome.demand.pod.status.nominated_node)
        if (
            left
            and outcome.demand.pending
            and nominated in placer.nodes
            and not placer.refusal(nominated)
        ):
            placer.add(nominated, 1)
        if left > placer.placed:
            placer.place_by_score(left - placer.placed)
        self.bind(outcome, placer.counts)
        return placer

    def place_as(self, outcome: Outcome, counts: Counts) -> None:
        """Place so many on each node, as far as the filters allow."""
        placer = Placer(question_of(self.scratch, outcome.demand), counts, Allotted(counts))
        placer.fill()
        self.bind(outcome, placer.counts)

    def bind(self, outcome: Outcome, counts: Counts) -> None:
        self.scratch.add_pods(outcome.demand.pod, counts)
        for node, count in counts.items():
            outcome.counts[node] = outcome.counts.get(node, 0) + count
        self.scratch.bound.update(pod.key for pod in outcome.demand.pending[: outcome.placed])

    def explain(self, outcome: Outcome, placer: Placer) -> None:
        """`placer` is the last that placed it."""
        is_short = outcome.placed < outcome.admitted
        outcome.unchecked = tuple(unchecked_of(outcome.demand, placer, is_short))
        if is_short:
            outcome.reason = _why_not(placer)

    def store_after(self, outcomes: list[Outcome], new_nodes: Iterable[int] = ()) -> Store:
        store = self.scratch.store
        check_pod_count(sum(each.placed for each in outcomes))
        changes: list[Change] = [self.scratch.nodes[node] for node in new_nodes]
        used = {pod.key for pod in store.pods.values()}
        for outcome in outcomes:
            nodes = [self.scratch.nodes[node].key for node in Counter(outcome.counts).elements()]
            changes += _bound(outcome.demand, nodes, used)
        store = store.after(changes + self.quotas.changes())
        store.placements += 1
        return store


def question_of(scratch: Scratch, demand: Demand) -> Question:
    own_key = demand.pending[0].key if demand.pending else ""
    nominees = {} if demand.skips_scheduler else scratch.nominees(demand.pod, own_key)
    return Question(scratch, demand.pod, nominees, demand.wanted is None, demand.skips_scheduler)


def _why_not(placer: Placer) -> str:
    tally: Counter[str] = Counter()
    for node in placer.nodes:
        refusal = placer.refusal(node)
        if refusal and not (placer.question.is_daemon and node in placer.counts):
            tally.update(refusal.codes())
    return f"no node takes more: {worded(tally)}" if tally else "there are no nodes"


def worded(tally: Counter[str]) -> str:
    """As in "3 with insufficient cpu, 1 cordoned"."""
    parts = [
        f"{count:,} {_WORDS.get(code) or code.replace('insufficient:', 'with insufficient ')}"
        for code, count in sorted(tally.items(), key=lambda item: (-item[1], item[0]))
    ]
    return ", ".join(parts)


def _bound(demand: Demand, nodes: list[str], used: set[str]) -> Iterator[Pod]:
    """The pending pods that the demand stands for, and then new ones under unused names."""
    for pod, node in zip(demand.pending, nodes, strict=False):
        yield moved(pod, pod.name, node)
    pod = demand.pod
    is_alone = len(nodes) == 1 and not controller_of(pod.labels.value())
    numbers = itertools.count(-1 if is_alone else 0)
    for index, node in enumerate(nodes[len(demand.pending) :]):
        labels = lazy_of(demand.labels_at(index)) if demand.origin.get("numbered") else pod.labels
        name = labels.value().labels.get(POD_NAME_LABEL)
        while name is None or f"{pod.namespace}/{name}" in used:
            name = pod.name if (number := next(numbers)) < 0 else f"{pod.name}-{number}"
        used.add(f"{pod.namespace}/{name}")
        made = moved(pod, name, node)
        made.labels = labels
        yield made
