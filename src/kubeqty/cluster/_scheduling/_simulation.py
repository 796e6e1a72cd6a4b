"""Nodes and pods that come and go, laid over a frozen store. A node goes by its row."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from kubeqty.cluster._rules._cel._budget import current_budget
from kubeqty.cluster._rules._taints import CORDON
from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._nodes._index import PodIndex, look_up
from kubeqty.cluster._scheduling._nodes._kernel import WORD_LIMIT, Column, Mask, changed, kernel
from kubeqty.cluster._scheduling._nodes._table import (
    LOWEST_PRIORITY,
    ColumnName,
    NodeTable,
    table_of,
    taken_by,
)
from kubeqty.cluster._schema._changes import ApiObject, Change, Deletion
from kubeqty.cluster._schema._kinds import KINDS
from kubeqty.cluster._schema._records import Footprint, Node, Pod
from kubeqty.cluster._store._store import Store

Counts = dict[int, int]  # Pods, by node

MOST_KEPT = 256  # If longer finds were kept, memory could grow as the square of a workload.

_ABSENT: Any = object()


class Simulation:
    """A pod of the store is in one place at most. Any other stands for any number of replicas."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.selectors = current_budget()
        self.table = table_of(store)
        self.nodes: Mask = self.table.every  # Those that were not removed
        self.draining: Mask = 0
        self._store_rows = self.table.rows
        self.cache: dict[Any, Any] = {}  # Of what follows from the table's nodes alone
        self.trackers: dict[Any, Any] = {}  # Each catches up with `touched` when it is asked.
        self.touched: list[tuple[str, str]] = []  # Objects put, and nodes whose claims changed
        self._lowest_added = 2**32  # Priority
        self._columns: dict[ColumnName, Column] = {}
        self._taken: dict[Footprint, list[tuple[ColumnName, int]]] = {}  # From those columns
        self._places: dict[Pod, Counts] = {}  # Of each pod that has come or gone
        self._changes: dict[int, dict[Pod, int]] = {}  # The same by node, beside the store's pods
        self._found: dict[Hashable, list[Any]] = {}  # In the store's index
        self._new_pods = PodIndex()
        self._new_pods.by_namespace  # noqa: B018 (it is this that holds them)
        self._objects: dict[tuple[str, str], Any] = {}
        self._log: list[tuple[Any, ...]] = []

    # What it holds

    @property
    def staying(self) -> Mask:
        """The nodes that are neither being drained nor leaving."""
        return self.nodes & ~(self.draining | self.table.leaving)

    def column(self, name: ColumnName) -> Column:
        """It holds until the next change, and must not be changed."""
        column = self._columns.get(name)
        if column is None:
            column = self.table.column(name)[:]
            for node, pods in self._changes.items():
                taken = sum([count * taken_by(pod.footprint, name) for pod, count in pods.items()])
                column = changed(column, node, column[node] - taken)
            self._columns[name], self._taken = column, {}
        return column

    def pods_on(self, node: int) -> dict[Pod, int]:
        pods = {pod: 1 for pod in self.table.pods[node].pods() if pod.problem is None}
        for pod, count in self._changes.get(node, {}).items():
            pods[pod] = pods.get(pod, 0) + count
            if not pods[pod]:
                del pods[pod]
        return pods

    def arrivals_on(self, node: int) -> list[Pod]:
        return [pod for pod, count in self._changes.get(node, {}).items() if count > 0]

    def places(self, pod: Pod) -> Counts:
        """Where a pod that `find` gave is now."""
        counts = self._places.get(pod)
        if counts is not None:
            return counts
        node = self._store_rows.get(pod.node)
        return {} if node is None else {node: 1}

    def nodes_of(self, pods: Iterable[Pod]) -> Counts:
        """The sum of their `places`."""
        found: Counts = {}
        moved, rows = self._places, self._store_rows
        for pod in pods:
            if pod in moved:
                for node, count in moved[pod].items():
                    found[node] = found.get(node, 0) + count
            elif (row := rows.get(pod.node)) is not None:
                found[row] = found.get(row, 0) + 1
        return found

    def find(self, ask: Callable[..., list[Any]], *arguments: Hashable) -> list[Any]:
        """What `ask` finds among the store's pods and the others. It must not be changed."""
        found = self._found.get((ask, arguments))
        if found is None:
            found = look_up(self.store, ask, *arguments)
            if len(found) <= MOST_KEPT:
                self._found[ask, arguments] = found
        return found + ask(self._new_pods, *arguments) if self._new_pods.by_namespace else found

    def has_moved(self, pod: Pod) -> bool:
        return pod in self._places

    def with_pods_below(self, priority: int) -> Mask:
        """Every node that has a pod of lower priority, and perhaps some more."""
        lowest = self.table.column((LOWEST_PRIORITY, ""))
        changed = kernel.mask_of(self._changes) if self._lowest_added < priority else 0
        return kernel.below(lowest, priority, self.nodes) | changed & self.nodes

    def users_of(self, keys_of: Callable[[Pod], list[str]], key: str) -> Counts:
        """The nodes of the pods that name one claim."""
        return self.nodes_of(set(self.find(PodIndex.naming, keys_of, key)))

    def content(self, kind: str, key: str) -> Any:
        held = self._objects.get((kind, key), _ABSENT)
        return self.store.content(kind, key) if held is _ABSENT else held

    # Changes, each of which can be undone

    def add_nodes(self, nodes: list[Node]) -> list[int]:
        """Filters that were made before this know nothing of them."""
        start = len(self.table.nodes)
        self._log.append((Simulation._use_table, self.table, self.nodes))
        self._use_table(self.table.with_nodes(nodes), self.nodes | (1 << len(nodes)) - 1 << start)
        return list(range(start, start + len(nodes)))

    def remove_node(self, node: int) -> None:
        for pod, count in self.pods_on(node).items():
            self.remove_pod(pod, node, count)
        self._log.append((setattr, "nodes", self.nodes))
        self.nodes ^= self.nodes & 1 << node

    def cordon(self, node: int) -> None:
        self._log.append((setattr, "draining", self.draining))
        self.draining |= 1 << node

    def add_pods(self, pod: Pod, node: int, count: int = 1) -> None:
        if pod not in self._places:
            self.introduce(pod)
        self._log.append((Simulation._uncount, pod, node, count))
        self._count(pod, node, count)

    def remove_pod(self, pod: Pod, node: int, count: int = 1) -> None:
        self.add_pods(pod, node, -count)

    def introduce(self, pod: Pod) -> None:
        """Have `find` know a pod that is on no node. One of the store's no longer waits for one."""
        if pod not in self._places:
            is_stored = self.store.pods.get(pod.key) is pod
            self._log.append((Simulation._forget, pod, is_stored))
            self._places[pod] = self.places(pod) if is_stored else {}
            if not is_stored:
                self._new_pods.count(pod, 1)

    def put(self, kind: str, key: str, content: Any) -> None:
        """Replace a policy, or delete it with None. A tracker's notes are a kind of their own."""
        self._log.append((Simulation._put, (kind, key), self._objects.get((kind, key), _ABSENT)))
        self._put((kind, key), content)

    def mark(self) -> int:
        return len(self._log)

    def undo(self, mark: int) -> None:
        while len(self._log) > mark:
            step, *arguments = self._log.pop()
            step(self, *arguments)

    def store_after(self, pods: Iterable[Pod]) -> Store:
        """The caller gives each pod that came or moved as it is to be stored, under its name."""
        store, nodes = self.store, [self.table.nodes[node] for node in kernel.nodes_in(self.nodes)]
        changes: list[Change] = [
            Deletion(store.nodes[name])
            for name in store.nodes.keys() - {node.key for node in nodes}
        ]
        changes += [node for node in nodes if store.nodes.get(node.key) is not node]
        changes += [
            cordoned(self.table.nodes[node]) for node in kernel.nodes_in(self.nodes & self.draining)
        ]
        for pod, counts in self._places.items():
            is_at_home = [self.table.names[node] for node in counts] == [pod.node]
            if pod.node and store.pods.get(pod.key) is pod and not is_at_home:
                changes.append(
                    Deletion(ApiObject("Pod", pod.key, "", None))
                )  # Its uid stays unread.
        for (kind, key), content in self._objects.items():
            if kind not in KINDS:
                continue
            held = store.get(kind, key)
            filed = ApiObject(kind, key, held.uid if held else "", content)
            changes.append(Deletion(filed) if content is None else filed)
        return store.after([*changes, *pods])

    def _forget(self, pod: Pod, is_stored: bool) -> None:
        del self._places[pod]
        if not is_stored:
            self._new_pods.count(pod, -1)

    def _uncount(self, pod: Pod, node: int, count: int) -> None:
        self._count(pod, node, -count)

    def _count(self, pod: Pod, node: int, count: int) -> None:
        _add(self._places[pod], node, count)
        _add(changes := self._changes.setdefault(node, {}), pod, count)
        if not changes:
            del self._changes[node]
        if pod.priority < self._lowest_added:
            self._lowest_added = pod.priority
        if pod.claims.data and uses_claims(pod):
            self.touched.append(("Node", self.table.names[node]))
        columns, footprint = self._columns, pod.footprint
        if footprint not in self._taken:
            amounts = [(name, taken_by(footprint, name)) for name in columns]
            self._taken[footprint] = [each for each in amounts if each[1]]
        for name, taken in self._taken[footprint]:
            column = columns[name]
            if -WORD_LIMIT <= (amount := column[node] - count * taken) <= WORD_LIMIT:
                column[node] = amount
            else:
                columns[name] = changed(column, node, amount)

    def _put(self, key: tuple[str, str], content: Any) -> None:
        self.touched.append(key)
        if content is _ABSENT:
            del self._objects[key]
        else:
            self._objects[key] = content

    def _use_table(self, table: NodeTable, nodes: Mask) -> None:
        self.table, self.nodes = table, nodes
        self.cache, self._columns, self._taken = {}, {}, {}


def cordoned(node: Node) -> Node:
    return node.changed((*dict.fromkeys((*node.taints, CORDON)),), False, node.allocatable)


def _add(counts: dict[Any, int], key: Any, count: int) -> None:
    count += counts.get(key, 0)
    if count:
        counts[key] = count
    else:
        counts.pop(key, None)
