"""Running totals per node and namespace, kept in constant time for each change."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

from kubeqty._backend import use_compiled
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._records import (
    Change,
    Deletion,
    Demand,
    Node,
    Pod,
    Position,
    Problem,
    Skipped,
    Usage,
)
from kubeqty.cluster._totals import Totals, bump


class Ledger:
    """Hold `lock` to read. An entry that falls to zero is dropped, so churn leaves no trace."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        # Held while input is read, which readers need not wait for.
        self._writer = threading.Lock()
        self.pods: dict[str, Pod] = {}
        self.nodes: dict[str, Node] = {}
        self.by_node = Totals()
        self.by_namespace = Totals()
        self.pending: dict[Demand, int] = {}
        self.pod_problems: dict[Problem, int] = {}
        self.bad_pods_by_node: dict[str, int] = {}
        self.unfiled_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}
        self.has_last_page: dict[str, bool] = {}  # For each kind that came in a list.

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
        for name in draft.removed_nodes:
            del self.nodes[name]
        self.nodes.update(draft.nodes)
        outdated = [self.pods.pop(key) for key in draft.removed_pods]
        outdated += [self.pods[key] for key in self.pods.keys() & draft.pods.keys()]
        self._count(list(draft.pods.values()), 1)
        self._count(outdated, -1)
        self.pods.update(draft.pods)
        self.unfiled_problems |= draft.unfiled_problems
        for kind, count in draft.skipped.items():
            bump(self.skipped, kind, count)
        for page in draft.pages:
            self.has_last_page[page.list_of] = (
                self.has_last_page.get(page.list_of) or not page.next_page
            )

    def _count(self, pods: list[Pod], sign: int) -> None:
        nodes, namespaces, usages = [], [], []
        for pod in pods:
            effect = pod.effect
            if type(effect) is Usage:
                nodes.append(pod.node)
                namespaces.append(pod.namespace)
                usages.append(effect)
            elif type(effect) is Demand:
                bump(self.pending, effect, sign)
            else:
                bump(self.pod_problems, effect, sign)
                bump(self.bad_pods_by_node, pod.node, sign)
        self.by_node.add(nodes, usages, sign)
        self.by_namespace.add(namespaces, usages, sign)


class _Draft:
    """The last word on each object that an input names. Removals are made first."""

    def __init__(self, ledger: Ledger, collect: bool) -> None:
        self._ledger = ledger
        self._collect = collect
        self.pods: dict[str, Pod] = {}
        self.nodes: dict[str, Node] = {}
        self.removed_pods: set[str] = set()
        self.removed_nodes: set[str] = set()
        self.unfiled_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}
        self.pages: list[Position] = []
        self.position: Position | None = None

    def add(self, batch: list[Change]) -> None:
        pods: dict[str, Pod] = self.pods
        for change in batch:
            if type(change) is Pod:
                effect = change.effect
                if type(effect) is Problem:
                    self._tolerate(effect)
                if effect is None:
                    _remove(pods, self.removed_pods, self._ledger.pods, change.key, "")
                else:
                    pods[change.key] = change
            elif type(change) is Position:
                self.position = change
                if change.list_of:
                    self.pages.append(change)
            elif type(change) is Node:
                if change.problem:
                    self._tolerate(change.problem)
                self.nodes[change.key] = change
            elif type(change) is Deletion:
                gone = change.of
                if type(gone) is Pod:
                    _remove(pods, self.removed_pods, self._ledger.pods, gone.key, gone.uid)
                else:
                    _remove(self.nodes, self.removed_nodes, self._ledger.nodes, gone.key, gone.uid)
            elif type(change) is Skipped:
                bump(self.skipped, change.kind, 1)
            elif type(change) is Problem:
                self._tolerate(change)
                self.unfiled_problems.add(change)

    def _tolerate(self, problem: Problem) -> None:
        if not self._collect:
            raise IngestError(problem.message, "", problem.object, problem.field)


def _remove(
    drafted: dict[str, Any], removed: set[str], held: dict[str, Any], key: str, uid: str
) -> None:
    current = drafted.get(key) or held.get(key)
    # Another uid means that the name has since gone to a new object.
    if current is not None and (current.uid == uid or not current.uid or not uid):
        drafted.pop(key, None)
        if key in held:
            removed.add(key)


use_compiled(__name__)
