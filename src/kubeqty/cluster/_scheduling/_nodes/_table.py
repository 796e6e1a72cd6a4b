"""The node table: a row for each node, amounts in columns, and sets of nodes in bit masks.

It is made when a question first needs it, and each later version of the store patches the last.
"""

from __future__ import annotations

import copy
from bisect import bisect_left
from collections.abc import Iterable
from enum import Enum, auto
from typing import TypeVar

from kubeqty.cluster._rules._nodes import is_down, is_leaving
from kubeqty.cluster._scheduling._nodes._kernel import (
    Column,
    Mask,
    changed,
    column_of,
    kernel,
    only,
)
from kubeqty.cluster._schema._common import Taint
from kubeqty.cluster._schema._kinds import NODE, POD
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._selection import lowest_priority
from kubeqty.cluster._store._store import VACANT, NodePods, Store

Key = TypeVar("Key")
Value = TypeVar("Value")

MOST_CACHED = 64  # Columns, and label keys
MOST_PATCHED = 64  # If more nodes than this have changed, a new table is quicker.


class Measure(Enum):
    """What a column holds of its resource."""

    ALLOCATABLE = auto()
    FREE = auto()
    SCORED = auto()  # As FREE, less a little for each container that requests nothing
    LOWEST_PRIORITY = auto()

    __hash__ = object.__hash__  # An Enum's own is slow, and columns are looked up for each move.


ALLOCATABLE, FREE, SCORED = Measure.ALLOCATABLE, Measure.FREE, Measure.SCORED
ColumnName = tuple[Measure, str]
LOWEST_PRIORITY: ColumnName = Measure.LOWEST_PRIORITY, ""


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
        self.largest = max(map(len, self.members.values()), default=0)
        self._masks: dict[str, Mask] = {}

    def mask(self, value: str) -> Mask:
        nodes = self.members.get(value, ())
        if len(nodes) < 2:
            return only(nodes[0]) if nodes else 0
        if value not in self._masks:
            self._masks[value] = kernel.mask_of(nodes)
        return self._masks[value]

    def count(self, among: Mask) -> int:
        """How many domains have one of these nodes."""
        if self.is_per_node:
            return (among & self.labelled).bit_count()
        return sum([1 for value in self.members if self.mask(value) & among])


class NodeTable:
    """The nodes in rows, by name. It never changes, but for its caches."""

    def __init__(self, store: Store) -> None:
        self.names: list[str] = []
        self.rows: dict[str, int] = {}
        self.nodes: list[Node] = []
        self.pods: list[NodePods] = []
        self._flagged = dict.fromkeys(_FLAGS, 0)
        self.tainted: dict[tuple[Taint, ...], Mask] = {}  # Many nodes share few sets of taints.
        self._columns: dict[ColumnName, Column] = {}
        self._domains: dict[str, Domains] = {}
        self._base: NodeTable | None = None  # The table that this one adds nodes to
        nodes = [store.nodes[name] for name in sorted(store.nodes)]
        self._append(nodes, [store.pods_on(node.key) for node in nodes])

    @property
    def cordoned(self) -> Mask:
        return self._flagged[_is_cordoned]

    @property
    def down(self) -> Mask:
        return self._flagged[is_down]

    @property
    def leaving(self) -> Mask:
        return self._flagged[is_leaving]

    @property
    def unread(self) -> Mask:
        return self._flagged[_is_unread]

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
        return only(len(self.nodes)) - 1

    def with_nodes(self, nodes: list[Node]) -> NodeTable:
        table = copy.copy(self)
        table._base, table._columns, table._domains = self._base or self, {}, {}
        table._append(nodes, [VACANT] * len(nodes))
        return table

    def patched(self, store: Store, changes: Changes) -> NodeTable:
        """The table of another version of the store."""
        if len(changes.keys(NODE)) > MOST_PATCHED:
            return NodeTable(store)
        table = copy.copy(self)
        table.pods = self.pods.copy()
        table._columns = {name: column[:] for name, column in self._columns.items()}
        if changes.keys(NODE):
            table._replace_nodes({name: store.nodes.get(name) for name in changes.keys(NODE)})

        names = changes.keys(NODE) + changes.keys(POD)
        rows = [table.rows[name] for name in names if name in table.rows]
        for row in rows:
            table.pods[row] = store.pods_on(table.names[row])
        for name, column in table._columns.items():
            for row in rows:
                column = changed(column, row, table._amount(name, row))
            table._columns[name] = column
        return table

    def _replace_nodes(self, nodes: dict[str, Node | None]) -> None:
        """In a new copy. The caller fills in their pods and amounts."""
        values = {key: domains.values.copy() for key, domains in self._domains.items()}
        names, self.names, self.nodes = self.names, self.names.copy(), self.nodes.copy()
        for name, node in nodes.items():
            row = bisect_left(self.names, name)
            old, new = int(name in self.rows), [node] if node else []
            span = slice(row, row + old)
            self.names[span], self.nodes[span] = [name] * len(new), new
            self.pods[span] = [VACANT] * len(new)
            for key, labels in values.items():
                labels[span] = [each.labels.get(key) for each in new]
            for column in self._columns.values():
                del column[span]
                if node:
                    column.insert(row, 0)

            flagged = self._flagged.items()
            self._flagged = {test: _spliced(mask, span, len(new)) for test, mask in flagged}
            tainted = {held: _spliced(mask, span, len(new)) for held, mask in self.tainted.items()}
            self.tainted = {held: mask for held, mask in tainted.items() if mask}
            self._flag(list(enumerate(new, row)))

        if self.names != names:
            self.rows = dict(zip(self.names, range(len(self.names)), strict=True))
        self._domains = {
            key: domains if domains.values == values[key] else Domains(values[key])
            for key, domains in self._domains.items()
        }

    def _append(self, nodes: list[Node], pods: list[NodePods]) -> None:
        numbered = list(enumerate(nodes, len(self.nodes)))
        self.nodes, self.pods = self.nodes + nodes, self.pods + pods
        self.names = self.names + [node.key for node in nodes]
        self.rows = self.rows | {node.key: row for row, node in numbered}
        self._flag(numbered)

    def _flag(self, numbered: list[tuple[int, Node]]) -> None:
        self._flagged = {
            test: mask | kernel.mask_of([row for row, node in numbered if test(node)])
            for test, mask in self._flagged.items()
        }
        tainted: dict[tuple[Taint, ...], list[int]] = {}
        for row, node in numbered:
            if node.taints:
                tainted.setdefault(node.taints, []).append(row)
        self.tainted = self.tainted | {
            taints: self.tainted.get(taints, 0) | kernel.mask_of(rows)
            for taints, rows in tainted.items()
        }

    def _amount(self, name: ColumnName, row: int) -> int:
        if name is LOWEST_PRIORITY:
            return lowest_priority(self.pods[row].pods())
        _, resource = name
        offered: int = self.nodes[row].allocatable.get(resource, 0)
        return offered - taken_by(self.pods[row].footprint, name)


TABLE = Derived([NODE, POD], NodeTable, NodeTable.patched)


def taken_by(footprint: Footprint, name: ColumnName) -> int:
    measure, resource = name
    return 0 if measure is ALLOCATABLE else footprint.taken(resource, measure is SCORED)


def _is_cordoned(node: Node) -> bool:
    return not node.schedulable


def _is_unread(node: Node) -> bool:
    return node.problem is not None


_FLAGS = (_is_cordoned, is_down, is_leaving, _is_unread)


def _spliced(mask: Mask, span: slice, length: int) -> Mask:
    """With so many clear bits in place of those of the span."""
    below = mask & ((1 << span.start) - 1)
    above: Mask = mask >> span.stop
    return int(below | above << (span.start + length))


def _bounded(cache: dict[Key, Value]) -> dict[Key, Value]:
    """A cache is replaced and never changed, since other threads may be reading it."""
    return cache if len(cache) < MOST_CACHED else dict([*cache.items()][MOST_CACHED // 2 :])
