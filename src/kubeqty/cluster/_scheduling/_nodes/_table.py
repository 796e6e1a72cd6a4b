"""The node table: a row for each node, amounts in columns, and sets of nodes in bit masks.

It is made when a question first needs it, and each later version of the store patches the last.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import TypeVar

from kubeqty.cluster._rules._nodes import is_leaving
from kubeqty.cluster._scheduling._nodes._kernel import Column, Mask, changed, column_of, kernel
from kubeqty.cluster._schema._common import Taint
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._store._store import VACANT, NodePods, Store, changed_keys

Key = TypeVar("Key")
Value = TypeVar("Value")

# The kinds of column. The score counts a little for each container that requests nothing.
ALLOCATABLE, FREE, SCORED, LOWEST_PRIORITY = range(4)

MOST_CACHED = 64  # Columns, and label keys

ColumnName = tuple[int, str]  # Its kind and its resource


class Domains:
    """How one label divides the nodes."""

    def __init__(self, values: list[str | None]) -> None:
        self.values = values
        self.members: dict[str, list[int]] = {}
        for node, value in enumerate(values):
            if value is not None:
                self.members.setdefault(value, []).append(node)
        self.labelled = kernel.mask_of([n for n, value in enumerate(values) if value is not None])
        self.is_per_node = len(self.members) == self.labelled.bit_count()
        self._masks: dict[str, Mask] = {}

    def mask(self, value: str) -> Mask:
        nodes = self.members.get(value, ())
        if len(nodes) < 2:
            return 1 << nodes[0] if nodes else 0
        if value not in self._masks:
            self._masks[value] = kernel.mask_of(nodes)
        return self._masks[value]

    def around(self, nodes: Iterable[int]) -> Mask:
        """These nodes' whole domains."""
        if self.is_per_node:
            return kernel.mask_of(nodes) & self.labelled
        found = 0
        for value in {self.values[node] for node in nodes}:
            found |= 0 if value is None else self.mask(value)
        return found

    def count(self, among: Mask) -> int:
        """How many domains have one of these nodes."""
        if self.is_per_node:
            return (among & self.labelled).bit_count()
        return sum([1 for value in self.members if self.mask(value) & among])


class NodeTable:
    """It never changes, but for its caches. The store's nodes are in the order of their names."""

    def __init__(self, store: Store) -> None:
        self._by_name, self._pods_by_node = store.nodes, store.pods_by_node
        self.names: list[str] = []
        self.rows: dict[str, int] = {}
        self.nodes: list[Node] = []
        self.pods: list[NodePods] = []
        self.cordoned = self.not_ready = self.leaving = self.unread = 0
        self.tainted: dict[tuple[Taint, ...], Mask] = {}  # Many nodes share few sets of taints.
        self._columns: dict[ColumnName, Column] = {}
        self._domains: dict[str, Domains] = {}
        self._base: NodeTable | None = None  # The table that this one adds nodes to
        nodes = [store.nodes[name] for name in sorted(store.nodes)]
        self._append(nodes, [store.pods_on(node.key) for node in nodes])

    def column(self, name: ColumnName) -> Column:
        """It must not be changed."""
        column = self._columns.get(name)
        if column is None:
            start = [*self._base.column(name)] if self._base else []
            more = [self._amount(name, row) for row in range(len(start), len(self.nodes))]
            column = column_of(start + more)
            self._columns = _bounded(self._columns) | {name: column}
        return column

    def domains(self, key: str) -> Domains:
        domains = self._domains.get(key)
        if domains is None:
            start = self._base.domains(key).values if self._base else []
            domains = Domains(start + [node.labels.get(key) for node in self.nodes[len(start) :]])
            self._domains = _bounded(self._domains) | {key: domains}
        return domains

    def mask_of(self, names: Iterable[str]) -> Mask:
        return kernel.mask_of([self.rows[name] for name in names if name in self.rows])

    @property
    def every(self) -> Mask:
        return (1 << len(self.nodes)) - 1

    def with_nodes(self, nodes: list[Node]) -> NodeTable:
        table = copy.copy(self)
        table._base, table._columns, table._domains = self._base or self, {}, {}
        table._append(nodes, [VACANT] * len(nodes))
        return table

    def following(self, store: Store) -> NodeTable:
        """The table of another version of the store."""
        replaced = [] if store.nodes is self._by_name else changed_keys(self._by_name, store.nodes)
        if not all(_is_alike(self._by_name.get(name), store.nodes.get(name)) for name in replaced):
            return NodeTable(store)
        table = copy.copy(self)
        table._by_name, table._pods_by_node = store.nodes, store.pods_by_node
        table.nodes, table.pods = self.nodes.copy() if replaced else self.nodes, self.pods.copy()
        names = replaced + changed_keys(self._pods_by_node, store.pods_by_node)
        rows = [self.rows[name] for name in names if name in self.rows]
        for row in rows:
            table.pods[row] = store.pods_on(self.names[row])
            table.nodes[row] = store.nodes[self.names[row]]
        table._columns = {}
        for name, column in self._columns.items():
            if replaced or name[0] != ALLOCATABLE:
                column = column[:]
                for row in rows:
                    column = changed(column, row, table._amount(name, row))
            table._columns[name] = column
        return table

    def _append(self, nodes: list[Node], pods: list[NodePods]) -> None:
        numbered = list(enumerate(nodes, len(self.nodes)))
        self.nodes, self.pods = self.nodes + nodes, self.pods + pods
        self.names = self.names + [node.key for node in nodes]
        self.rows = self.rows | {node.key: row for row, node in numbered}
        self.cordoned |= kernel.mask_of([row for row, node in numbered if not node.schedulable])
        self.not_ready |= kernel.mask_of([row for row, node in numbered if not node.ready])
        self.leaving |= kernel.mask_of([row for row, node in numbered if is_leaving(node)])
        self.unread |= kernel.mask_of([row for row, node in numbered if node.problem])
        tainted: dict[tuple[Taint, ...], list[int]] = {}
        for row, node in numbered:
            if node.taints:
                tainted.setdefault(node.taints, []).append(row)
        self.tainted = self.tainted | {
            taints: self.tainted.get(taints, 0) | kernel.mask_of(rows)
            for taints, rows in tainted.items()
        }

    def _amount(self, name: ColumnName, row: int) -> int:
        node, pods = self.nodes[row], self.pods[row]
        if name[0] == LOWEST_PRIORITY:
            return pods.lowest_priority
        offered: int = node.allocatable.get(name[1], 0)
        return offered - taken_by(pods.footprint, name)


def table_of(store: Store) -> NodeTable:
    """The store must be frozen."""
    table: NodeTable | None = store.cache.get("table")
    if table is None:
        last = store.lasting.get("table")
        table = NodeTable(store) if last is None else last.following(store)
        store.cache["table"] = store.lasting["table"] = table
    return table


def taken_by(footprint: Footprint, name: ColumnName) -> int:
    kind, resource = name
    if kind == FREE:
        return footprint.request(resource)
    if kind != SCORED:
        return 0
    assumed = footprint.assumed_cpu if resource == "cpu" else footprint.assumed_memory
    return footprint.request(resource) + assumed


def _is_alike(one: Node | None, other: Node | None) -> bool:
    """Whether the two are in the same sets."""
    if one is None or other is None:
        return False
    states = [
        (node.schedulable, node.ready, node.terminating, node.problem, node.taints)
        for node in (one, other)
    ]
    return states[0] == states[1] and one.labels == other.labels


def _bounded(cache: dict[Key, Value]) -> dict[Key, Value]:
    """A cache is replaced and never changed, since other threads may be reading it."""
    return cache if len(cache) < MOST_CACHED else dict([*cache.items()][MOST_CACHED // 2 :])
