"""Nodes that are drained and deleted one at a time, in one simulation."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from kubeqty.cluster._questions._answers import Cause
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._doubts import (
    names_of,
    not_assumed,
    note_split_claims,
    unchecked_of,
)
from kubeqty.cluster._questions._drain import Drained, drain_nodes
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._planning._pools import NodeKind
from kubeqty.cluster._questions._rehearsal import rehearsals
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._shrinking._keeps import (
    Keep,
    Keeps,
    in_doubt,
    is_safe_to_evict,
    needed_by,
)
from kubeqty.cluster._questions._shrinking._pending import Pending
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._nodes import counts_in_pool
from kubeqty.cluster._rules._status import settled
from kubeqty.cluster._scheduling._budgets import count_out
from kubeqty.cluster._scheduling._filter import HOSTNAME
from kubeqty.cluster._scheduling._nodes._kernel import Mask, first_in, has, kernel
from kubeqty.cluster._scheduling._refusals import Reason, worded
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._pods import Spread
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._store import Store

MOST_IN_A_BATCH = 128
# These are amounts of `work`, and only large clusters reach them.
MOST_WASTED = 1_000  # On the nodes of one kind that pending pods turn out to need
MOST_SETTLING = 3_000
MOST_REHEARSED = 200_000_000  # Of work times nodes, since a move costs more in a large cluster

_NOT_TRIED = Keep(Cause.NOT_TRIED, "it was not tried; ask again once the listed nodes are gone")


class Removal(NamedTuple):
    """One node that has gone."""

    node: int
    marks: list[int]  # Of each run's simulation, from before it
    moves: list[Pod | Outcome]  # An outcome is kept only for a pod that got no node.
    lost: list[str]


class _Stuck(Exception):
    """Its argument is the outcome of a pod that finds no node."""


class _Impatient(Scheduler):
    """It gives a drain up at the first pod that needs a node and finds none."""

    def __init__(self, simulation: Simulation, min_priority: int) -> None:
        super().__init__(simulation)
        self._min_priority = min_priority

    def place(self, outcome: Outcome, among: Mask) -> int:
        placed = super().place(outcome, among)
        if self.needs_a_node(outcome) and not outcome.may_fit_later:
            raise _Stuck(outcome)
        return placed

    def needs_a_node(self, outcome: Outcome) -> bool:
        return bool(outcome.missing) and outcome.demand.pod.priority >= self._min_priority


class Removals:
    """The nodes that have gone so far, in one order, and what keeps those that were tried."""

    def __init__(self, store: Store, keeps: Keeps, pending: Pending, *, rehearses: bool) -> None:
        self.simulation, self._keeps, self._pending = Simulation(store), keeps, pending
        self.done: list[Removal] = []
        self.kept: dict[int, Keep] = {}
        self._scheduler = _Impatient(self.simulation, keeps.asker.min_priority)
        self._rehearsals = list(rehearsals(store)) if rehearses else []
        for rehearsal in self._rehearsals:
            rehearsal.min_priority = keeps.asker.min_priority
        self._runs = [self._scheduler, *self._rehearsals]
        self._unplaced = pending.unplaced.copy()
        self._final = pending.awaited.copy()  # These are not tried again, as if for better luck.
        self._tried_after: dict[int, Removal | None] = {}
        self._lost = Counter[str]()  # By pool
        self._wasted = Counter[str]()  # By kind
        self._needed: dict[str, Keep] = {}  # The kinds that are no longer tried

    def try_each(self, nodes: list[int], batch: int = 1) -> None:
        """The pending pods are checked after a batch of removals, which grows while they pass."""
        index = 0
        while index < len(nodes):
            start, first, work = index, len(self.done), self.work
            end = min(start + MOST_IN_A_BATCH, len(nodes))
            while index < end and len(self.done) < first + batch:
                self._try(nodes[index])
                index += 1
            if len(self.done) == first:
                continue
            squeezed, checks = self._pending.squeezed_out(self.simulation)
            self._scheduler.work += checks
            if squeezed is None:
                batch = min(2 * batch, MOST_IN_A_BATCH)
                continue
            kind, key = self._kind_of(self.done[-1].node), squeezed.pod.key
            if (undone := self.undo_from(first, needed_by(key))) > 1 and batch > 1:
                index, batch = start, min(undone, batch) // 4 or 1
                continue
            batch = 1
            self._wasted[kind.name] += self.work - work
            if self._wasted[kind.name] > MOST_WASTED * len(self._runs):
                self._needed[kind.name] = needed_by(key, "the room of nodes like it")

    def settle(self) -> None:
        """Try again each node that others have gone after, so that its reason holds at the end."""
        limit = self.work + MOST_SETTLING * len(self._runs)
        while stale := [node for node in self.kept if self._tried_after[node] is not self._last]:
            for start in range(0, len(stale), MOST_IN_A_BATCH):
                if self.work > limit:
                    return
                self.try_each(stale[start : start + MOST_IN_A_BATCH])

    def undo_from(self, first: int, why: Keep) -> int:
        """Returns how many nodes that was. It goes back further rather than split a slice."""
        if first == len(self.done):
            return 0
        if (pool := self._kind_of(self.done[first].node).pool) in self._keeps.pools.atomic:
            first = [self._kind_of(removal.node).pool for removal in self.done].index(pool)
        undone, self.done = self.done[first:], self.done[:first]
        self._undo(undone[0].marks)
        for each in undone:
            self.kept[each.node], self._tried_after[each.node] = why, self._last
            self._count_in_pool(each.node, -1)
        return len(undone)

    def moves(self) -> list[Outcome]:
        outcomes = []
        for move in self._last_moves():
            if isinstance(move, Pod):
                counts = self.simulation.places(move).copy()
                move = Outcome(Demand.of_pod(move), 1, 1, placed=1, counts=counts)
            outcomes.append(move)
        return outcomes

    def store_after(self) -> Store:
        """As from the `moves`, which would be many objects."""
        names, homes = self.simulation.table.names, []
        for pod in map(_pod_of, self._last_moves()):
            nodes = list(self.simulation.places(pod))
            homes.append((pod, names[nodes[0]] if nodes else ""))
        return self.simulation.store_after(settled(homes))

    def _last_moves(self) -> Iterable[Pod | Outcome]:
        """A pod may land on a node that goes later."""
        return {_pod_of(move).key: move for each in self.done for move in each.moves}.values()

    def moved(self) -> int:
        return sum([len(removal.moves) for removal in self.done])

    @property
    def work(self) -> int:
        return sum([run.work for run in self._runs])

    @property
    def _last(self) -> Removal | None:
        return self.done[-1] if self.done else None

    def _try(self, node: int) -> None:
        """An atomic pool's nodes are all tried with the first."""
        pool, first, table = self._kind_of(node).pool, len(self.done), self.simulation.table
        if not has(self.simulation.nodes, node):
            return
        hosts = [node]
        if pool in self._keeps.pools.atomic:
            hosts = kernel.nodes_in(table.mask_of(self._keeps.pools.members(pool)))
        for host in hosts:
            self._try_alone(host)
            if hosts[1:] and has(self.simulation.nodes, host):
                words = f"its pool goes whole or not at all, and {table.names[host]} stays"
                why = Keep(Cause.SLICE, words)
                self.undo_from(first, why)
                self.kept |= dict.fromkeys(set(hosts) - {host}, why)
                self._tried_after |= dict.fromkeys(hosts, self._last)
                return

    def _try_alone(self, node: int) -> None:
        marks = [run.simulation.mark() for run in self._runs]
        self._tried_after[node] = self._last
        found = self._pinned(node) or self._drained(node)
        if isinstance(found, Drained):
            found = self._wanted_empty(node) or self._rehearsed(node) or found
        if isinstance(found, Keep):
            self._undo(marks)
            self.kept[node] = found
            return

        for run in self._runs:
            for pod in run.simulation.pods_on(node):
                count_out(run.simulation, pod)
            run.simulation.remove_node(node)
        self.kept.pop(node, None)
        lost = [outcome.demand.pod.key for outcome in found.lost]
        moves = [move if move.missing else move.demand.pod for move in found.successors]
        self.done.append(Removal(node, marks, moves, lost))
        self._count_in_pool(node, 1)

    def _wanted_empty(self, node: int) -> Keep | None:
        """Once drained, it would take pods that a plan would otherwise buy for."""
        taken = self._pending.taken_by_emptied(self.simulation, node, self._unplaced)
        for demand, count in taken.items():
            self._unplaced[demand] -= count
            self._final[node] = needed_by(demand.pod.key)
        return self._final.get(node)

    def _rehearsed(self, node: int) -> Keep | None:
        """Each rehearsal goes on from its own outcome of the earlier removals."""
        for rehearsal in self._rehearsals:
            if stuck := drain_nodes(rehearsal, [node]).stuck(rehearsal.min_priority):
                danger = "it may be left without a node"
                words = f"the pod {min(stuck)} is in doubt: tight, since {danger}"
                self._final[node] = Keep(Cause.DOUBT, words, (Doubt.TIGHT.value,))
                return self._final[node]
        return None

    def _undo(self, marks: list[int]) -> None:
        for run, mark in zip(self._runs, marks, strict=True):
            run.simulation.undo(mark)

    def _count_in_pool(self, node: int, sign: int) -> None:
        if counts_in_pool(self.simulation.table.nodes[node]):
            self._lost[self._kind_of(node).pool] += sign

    def _pinned(self, node: int) -> Keep | None:
        keeps, kind, record = self._keeps, self._kind_of(node), self.simulation.table.nodes[node]
        if keep := keeps.of_node(record):
            return keep
        if (keep := keeps.of_pool(kind.pool, self._lost[kind.pool])) and counts_in_pool(record):
            return keep
        if keep := self._final.get(node) or self._needed.get(kind.name):
            return keep
        if self._rehearsals and self.work * max(len(keeps.pools.of_node), 2000) > MOST_REHEARSED:
            return self.kept.get(node, _NOT_TRIED)
        return keeps.of_successors(self.simulation.arrivals_on(node))

    def _drained(self, node: int) -> Keep | Drained:
        simulation = self.simulation
        try:
            drain = drain_nodes(self._scheduler, [node])
        except _Stuck as stuck:
            self._scheduler.work += simulation.table.pods[node].footprint.pods // 2  # Evictions
            return self._homeless(stuck.args[0], node)
        for key, why in sorted(drain.blocked.items()):
            return Keep(Cause.BUDGET, f"{self._named(key, node)} cannot be evicted: {why}")
        for each in drain.successors:
            if each.admission:
                words = f"the pod {each.demand.pod.key} would not be made again: {each.admission}"
                return Keep(Cause.QUOTA, words)
            if self._scheduler.needs_a_node(each):
                return self._homeless(each, node)
            if down := simulation.unready_nodes(each.counts):
                name = simulation.table.names[first_in(down)]
                words = f"the pod {each.demand.pod.key} would go to {name}, which is not ready"
                return Keep(Cause.NOT_READY, words)
        note_split_claims(simulation, drain.successors)
        for each in drain.successors + drain.lost:
            each.may_be_placed = True  # Even if it gets no node, its doubts are about its eviction.
            if is_safe_to_evict(each.demand.pod):
                each.doubts = not_assumed(each.doubts, frozenset([Doubt.UNKNOWN_CONTROLLER]))
            if doubts := unchecked_of(simulation, each, self._keeps.asker.assume):
                return in_doubt(f"the pod {each.demand.pod.key}", doubts)
        return self._keeps.of_volumes(node, simulation.staying) or drain

    def _homeless(self, outcome: Outcome, node: int) -> Keep:
        pod, names = outcome.demand.pod, self.simulation.table.names
        why = worded(outcome.refusals) or "there is no other node"
        if self.done and not outcome.refusals:
            why += f" once {names[self.done[-1].node]} is removed"
        is_spread = any(refusal.reason is Reason.SPREAD for refusal, _ in outcome.refusals)
        if is_spread and any(map(_counts_cordoned_hosts, pod.constraints.value().spreads)):
            why += "; its spread counts the drained node as empty, unless nodeTaintsPolicy: Honor"
        words = f"{self._named(pod.key, node)} has nowhere to go: {why}"
        doubts = unchecked_of(self.simulation, outcome, self._keeps.asker.assume)
        aside = f"; that is in doubt: {', '.join(names_of(doubts))}" if doubts else ""
        return Keep(Cause.NO_ROOM, words + aside)

    def _named(self, key: str, node: int) -> str:
        """A pod that an earlier removal brings to this node is on another one now."""
        pod = self.simulation.store.pods.get(key)
        if pod is None or pod.node in ("", self.simulation.table.names[node]):
            return f"the pod {key}"
        return f"the pod {key}, which comes to it when {pod.node} is removed,"

    def _kind_of(self, node: int) -> NodeKind:
        return self._keeps.pools.of_node[self.simulation.table.names[node]]


def _pod_of(move: Pod | Outcome) -> Pod:
    return move if isinstance(move, Pod) else move.demand.pod


def _counts_cordoned_hosts(spread: Spread) -> bool:
    is_hard = spread.when_unsatisfiable == "DoNotSchedule"
    return is_hard and spread.topology_key == HOSTNAME and spread.taints_policy != "Honor"
