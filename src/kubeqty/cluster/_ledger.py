"""Running totals per node and namespace, kept in constant time for each change."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

from kubeqty._backend import use_compiled
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._records import (
    Amounts,
    Change,
    Deletion,
    Demand,
    Node,
    Pod,
    Position,
    Problem,
    Skipped,
)


class Ledger:
    """Hold `lock` to read. An entry that falls to zero is dropped, so churn leaves no trace."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._writer = (
            threading.Lock()
        )  # Held while input is read, which readers need not wait for.
        self.pods: dict[str, Pod] = {}
        self.nodes: dict[str, Node] = {}
        self.by_node: dict[str, Amounts] = {}
        self.by_namespace: dict[str, Amounts] = {}
        self.pending: dict[Demand, int] = {}
        self.pod_problems: dict[Problem, int] = {}
        self.bad_pods_by_node: dict[str, int] = {}
        self.unfiled_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}

    def apply(self, batches: Iterable[list[Change]], *, collect: bool) -> Position | None:
        """Apply every change or, if reading them fails, none. Return the last position."""
        with self._writer:
            draft = _Draft(self, collect)
            for batch in batches:
                draft.add(batch)
            with self.lock:
                self._commit(draft)
        return draft.position

    def replace(self, kind: str, listed: Ledger) -> None:
        """Take all pods or all nodes from another ledger, in one step."""
        with self._writer, self.lock:
            if kind == "Node":
                self.nodes = listed.nodes
            else:
                self.pods, self.pending = listed.pods, listed.pending
                self.by_node, self.by_namespace = listed.by_node, listed.by_namespace
                self.pod_problems = listed.pod_problems
                self.bad_pods_by_node = listed.bad_pods_by_node

    def is_uncertain(self, node: Node) -> bool:
        return node.problem is not None or node.key in self.bad_pods_by_node

    def _commit(self, draft: _Draft) -> None:
        for name, node in draft.nodes.items():
            if node is None:
                del self.nodes[name]
            else:
                self.nodes[name] = node
        pods: dict[str, Pod] = self.pods
        for key, pod in draft.pods.items():
            old = pods.get(key)
            if pod is None:
                del pods[key]
            else:
                pods[key] = pod
                self._count(pod, 1)
            if old is not None:
                self._count(old, -1)
        self.unfiled_problems |= draft.unfiled_problems
        for kind, count in draft.skipped.items():
            _bump(self.skipped, kind, count)

    def _count(self, pod: Pod, times: int) -> None:
        effect = pod.effect
        if isinstance(effect, Amounts):
            _add(self.by_node, pod.node, effect, times)
            _add(self.by_namespace, pod.namespace, effect, times)
        elif isinstance(effect, Demand):
            _bump(self.pending, effect, times)
        else:
            _bump(self.pod_problems, effect, times)
            _bump(self.bad_pods_by_node, pod.node, times)


class _Draft:
    """The last word on each object that an input names. None removes one from the ledger."""

    def __init__(self, ledger: Ledger, collect: bool) -> None:
        self._ledger = ledger
        self._collect = collect
        self.pods: dict[str, Pod | None] = {}
        self.nodes: dict[str, Node | None] = {}
        self.unfiled_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}
        self.position: Position | None = None

    def add(self, batch: list[Change]) -> None:
        pods: dict[str, Pod | None] = self.pods
        for change in batch:
            if type(change) is Pod:
                effect = change.effect
                if effect is None:
                    _remove(pods, self._ledger.pods, change.key)
                    continue
                if type(effect) is Problem:
                    self._tolerate(effect)
                pods[change.key] = change
            elif type(change) is Position:
                self.position = change
            elif type(change) is Node:
                if change.problem:
                    self._tolerate(change.problem)
                self.nodes[change.key] = change
            elif type(change) is Deletion:
                if type(change.of) is Pod:
                    _delete(pods, self._ledger.pods, change.of)
                else:
                    _delete(self.nodes, self._ledger.nodes, change.of)
            elif type(change) is Skipped:
                _bump(self.skipped, change.kind, 1)
            elif type(change) is Problem:
                self._tolerate(change)
                self.unfiled_problems.add(change)

    def _tolerate(self, problem: Problem) -> None:
        if not self._collect:
            raise IngestError(problem.message, "", problem.object, problem.field)


def _delete(drafted: dict[str, Any], held: dict[str, Any], deleted: Pod | Node) -> None:
    current = drafted.get(deleted.key, held.get(deleted.key))
    # Another uid means that the name has since gone to a new object.
    if current is not None and (current.uid == deleted.uid or not current.uid or not deleted.uid):
        _remove(drafted, held, deleted.key)


def _remove(drafted: dict[str, Any], held: dict[str, Any], key: str) -> None:
    if key in held:
        drafted[key] = None
    else:
        drafted.pop(key, None)


def _add(totals: dict[str, Amounts], name: str, used: Amounts, times: int) -> None:
    total = totals.get(name)
    if total is None:
        total = totals[name] = Amounts({}, {})
    _add_each(total.requests, used.requests, times)
    _add_each(total.limits, used.limits, times)
    if not total.requests:
        del totals[name]


def _add_each(total: dict[str, int], amounts: dict[str, int], times: int) -> None:
    for name, amount in amounts.items():
        updated = total.get(name, 0) + (amount if times == 1 else amount * times)
        if updated:
            total[name] = updated
        else:
            total.pop(name, None)


def _bump(counts: dict[Any, int], key: object, times: int) -> None:
    counts[key] = counts.get(key, 0) + times
    if not counts[key]:
        del counts[key]


use_compiled(__name__)
