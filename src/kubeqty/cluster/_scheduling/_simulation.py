"""Nodes and pods that come and go, laid over a frozen store. A node goes by its row."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from kubeqty.cluster._rules._cel._allowance import cel_allowance
from kubeqty.cluster._rules._selectors import labels_and_none, telling_labels
from kubeqty.cluster._rules._taints import CORDON
from kubeqty.cluster._scheduling._nodes._index import BY_NAMESPACE, NO_PODS, PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import (
    WORD_LIMIT,
    Column,
    Mask,
    changed,
    kernel,
    only,
    without,
)
from kubeqty.cluster._scheduling._nodes._selecting import selected_by
from kubeqty.cluster._scheduling._nodes._table import (
    LOWEST_PRIORITY,
    SCORED,
    TABLE,
    ColumnName,
    NodeTable,
    taken_by,
)
from kubeqty.cluster._schema._changes import ApiObject, Change, Deletion
from kubeqty.cluster._schema._common import NodeSelector, Selector
from kubeqty.cluster._schema._kinds import Content, Kind
from kubeqty.cluster._schema._records import Node, Pod
from kubeqty.cluster._store._coverage import Coverage, coverage
from kubeqty.cluster._store._groups import Group
from kubeqty.cluster._store._selection import readable, with_labels
from kubeqty.cluster._store._store import Store

Counts = dict[int, int]  # Pods, by node
SomeTracker = TypeVar("SomeTracker", bound="Tracker")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Tracker:
    """What a simulation keeps up to date for one subject, from one move to the next.

    It is made when it is first asked for, from the simulation as that then is. It is told of each
    later change, an undo's too. It may be dropped at any time, as it is when nodes are added.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = weakref.ref(simulation)  # A cycle would keep its whole store alive.

    @property
    def simulation(self) -> Simulation:
        return cast(Simulation, self._simulation())

    def bind(self, pod: Pod, node: int, count: int) -> None:
        """So many of the pod have come to the node. A negative count releases them."""

    def replace(self, kind: Kind[Any], key: str, before: object) -> None:
        """An object has come, gone or changed."""


class Simulation:
    """A cluster in which pods, nodes and other objects can change, and each change can be undone.

    A pod of the store is in one place at most. Any other stands for any number of replicas.
    """

    def __init__(self, store: Store) -> None:
        self.store, self.table = store, TABLE.of(store)
        self.cel = cel_allowance()
        self.nodes: Mask = self.table.every  # Those that were not removed
        self.draining: Mask = 0
        self.made_pods: set[str] = set()  # The keys that new pods were given
        self.made_workloads: set[tuple[str, ...]] = set()  # Those that quotas have counted

        self._store_rows = self.table.rows
        self._places: dict[Pod, Counts] = {}  # Of each pod that has come or gone
        self._changes: dict[int, dict[Pod, int]] = {}  # The same by node, beside the store's pods
        self._new_pods: list[Pod] = []  # Those that the store lacks
        self._objects: dict[Kind[Any], dict[str, Any]] = {}
        # Each entry has a method that undoes, and its arguments. A pod's has only those, so that
        # the garbage collector does not follow it.
        self._log: list[tuple[Any, ...]] = []

        self._lowest_added = 2**32  # Priority
        self._columns: dict[ColumnName, Column] = {}
        self._new_groups: dict[object, tuple[int, dict[Any, list[Pod]]]] = {}
        self._trackers: dict[type[Tracker], Tracker] = {}
        self._cache: dict[Hashable, object] = {}

    # What it holds

    @property
    def staying(self) -> Mask:
        """The nodes that are neither being drained nor leaving."""
        return without(self.nodes, self.draining | self.table.leaving)

    @property
    def usable(self) -> Mask:
        """Those of them where a pod would start."""
        return without(self.staying, self.table.down)

    def unready_nodes(self, counts: Counts) -> Mask:
        """Those of these nodes where a pod would not start."""
        return self.table.down and self.table.down & kernel.mask_of(counts)

    def column(self, name: ColumnName) -> Column:
        """It holds until the next change, and must not be changed."""
        column = self._columns.get(name)
        if column is None:
            column = self.table.column(name)[:]
            for node, pods in self._changes.items():
                taken = sum([count * taken_by(pod.footprint, name) for pod, count in pods.items()])
                column = changed(column, node, column[node] - taken)
            self._columns[name] = column
        return column

    def pods_on(self, node: int) -> dict[Pod, int]:
        pods = dict.fromkeys(readable(self.table.pods[node].pods()), 1)
        for pod, count in self._changes.get(node, {}).items():
            add_count(pods, pod, count)
        return pods

    def arrivals_on(self, node: int) -> list[Pod]:
        return [pod for pod, count in self._changes.get(node, {}).items() if count > 0]

    def changed_nodes(self) -> Iterable[int]:
        """Those whose pods are not the store's."""
        return self._changes.keys()

    def places(self, pod: Pod) -> Counts:
        """Where a pod of this simulation is now."""
        counts = self._places.get(pod)
        if counts is not None:
            return counts
        node = self._store_rows.get(pod.node)
        return {} if node is None else {node: 1}

    def nodes_of(self, pods: Iterable[Pod]) -> Counts:
        """The sum of their `places`."""
        found: Counts = {}
        for pod in pods:
            for node, count in self.places(pod).items():
                found[node] = found.get(node, 0) + count
        return found

    def has_moved(self, pod: Pod) -> bool:
        return pod in self._places

    def with_pods_below(self, priority: int) -> Mask:
        """Every node that has a pod of lower priority, and perhaps some more."""
        nodes = kernel.below(self.table.column(LOWEST_PRIORITY), priority, self.nodes)
        if self._lowest_added < priority:
            nodes |= kernel.mask_of(self._changes) & self.nodes
        return nodes

    def pods_in(self, index: PodGroups[Group], group: Group) -> list[Pod]:
        """The store's pods and the new ones, whether or not they are on a node."""
        stored = index.of(self.store).get(group, {})
        return [*stored.values(), *self._new_pods_by(index).get(group, ())]

    def groups_of(self, index: PodGroups[Group]) -> set[Group]:
        return index.of(self.store).keys() | self._new_pods_by(index).keys()

    def groups_among(self, index: PodGroups[Group], groups: Iterable[Group]) -> list[Group]:
        """Those that have a pod."""
        stored, new = index.of(self.store), self._new_pods_by(index)
        if not (stored or new):
            return []
        return [group for group in groups if group in stored or group in new]

    def selected(self, namespace: str, selector: Selector) -> list[Pod]:
        """As `pods_in`, for the pods that a selector matches."""
        new = self._new_pods_by(_BY_LABEL)
        labels = telling_labels(selector)
        candidates = [pod for label in labels for pod in new.get((namespace, label), ())]
        stored = BY_NAMESPACE.of(self.store).get(namespace, NO_PODS)
        return stored.selected(selector) + with_labels(candidates, selector)

    def namespaces(self) -> set[str]:
        """Those that have a pod."""
        return BY_NAMESPACE.of(self.store).keys() | self._new_pods_by(_BY_NAMESPACE).keys()

    def reached_by(self, selector: NodeSelector | None) -> Mask:
        """The nodes that a volume or a device can be used from. With no selector, all can."""
        return self.table.every if selector is None else self.cached(_selected_by, selector)

    def users_of(self, index: PodGroups[str], key: str) -> Counts:
        """The nodes of the pods that name one claim."""
        return self.nodes_of(self.pods_in(index, key))

    def content(self, kind: Kind[Content], key: str) -> Content | None:
        own: dict[str, Content | None] = self._objects.get(kind, _NOTHING)
        return own[key] if key in own else self.store.content(kind, key)

    def coverage(self, kind: Kind[Any], namespace: str) -> Coverage:
        if (kind, namespace) not in self._cache:
            self._cache[kind, namespace] = coverage(self.store, kind, namespace)
        return cast(Coverage, self._cache[kind, namespace])

    def replaced(self, kind: Kind[Any]) -> Collection[str]:
        """The keys of the objects that are not the store's."""
        return self._objects.get(kind, _NOTHING).keys()

    def tracker(self, kind: type[SomeTracker]) -> SomeTracker:
        if kind not in self._trackers:
            self._trackers[kind] = kind(self)
        return cast(SomeTracker, self._trackers[kind])

    def cached(
        self,
        make: Callable[Concatenate[Simulation, Arguments], Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """For a function of the store, the table and its positional arguments, and nothing else."""
        key = make, *arguments
        if key not in self._cache:
            self._cache[key] = make(self, *arguments, **options)
        return cast(Result, self._cache[key])

    # Changes, each of which can be undone. For a pod's claims too, use _cycle.py.

    def add_nodes(self, nodes: list[Node]) -> list[int]:
        """Filters that were made before this know nothing of them."""
        rows = list(range(len(self.table.nodes), len(self.table.nodes) + len(nodes)))
        self._log.append((Simulation._use_table, self.table, self.nodes))
        self._use_table(self.table.with_nodes(nodes), self.nodes | kernel.mask_of(rows))
        return rows

    def remove_node(self, node: int) -> None:
        for pod, count in self.pods_on(node).items():
            self.add_pods(pod, node, -count)
        self._log.append((setattr, "nodes", self.nodes))
        self.nodes = without(self.nodes, only(node))

    def cordon(self, node: int) -> None:
        self._log.append((setattr, "draining", self.draining))
        self.draining |= only(node)

    def add_pods(self, pod: Pod, node: int, count: int = 1) -> None:
        """A negative count takes them away."""
        if pod not in self._places:
            self.take_in(pod)
        self._log.append((pod, node, -count))
        self._count(pod, node, count)

    def take_in(self, pod: Pod) -> None:
        """From now on it counts as having moved. One of the store's no longer waits for a node."""
        if pod not in self._places:
            is_stored = self.store.pods.get(pod.key) is pod
            self._log.append((pod, is_stored))
            self._places[pod] = self.places(pod) if is_stored else {}
            if not is_stored:
                self._new_pods.append(pod)

    def announce(self, pods: Iterable[Pod]) -> None:
        """Have the filters know of pods that are on no node yet."""
        for pod in pods:
            self.take_in(pod)
        self._trackers = {}

    def put(self, kind: Kind[Content], key: str, content: Content | None) -> None:
        """Replace an object, or delete it with None."""
        before, own = self.content(kind, key), self._objects.setdefault(kind, {})
        self._log.append((Simulation._put_back, kind, key, before, key in own))
        own[key] = content
        self._tell_trackers(kind, key, before)

    def remember(self, among: set[Result], item: Result) -> None:
        if item not in among:
            self._log.append((lambda _: among.remove(item),))
            among.add(item)

    def mark(self) -> int:
        return len(self._log)

    def undo(self, mark: int) -> None:
        while len(self._log) > mark:
            entry = self._log.pop()
            if not isinstance(entry[0], Pod):
                entry[0](self, *entry[1:])
            elif len(entry) == 3:
                self._count(*entry)
            else:
                self._forget(*entry)

    def store_after(self, pods: Iterable[Pod]) -> Store:
        """The caller gives each pod that came or moved as it is to be stored, under its name."""
        store, table = self.store, self.table
        nodes = {table.names[row]: table.nodes[row] for row in kernel.nodes_in(self.nodes)}
        for row in kernel.nodes_in(self.nodes & self.draining):
            nodes[table.names[row]] = cordoned(table.nodes[row])
        changes: list[Change] = [Deletion(store.nodes[name]) for name in store.nodes.keys() - nodes]
        changes += [node for name, node in nodes.items() if store.nodes.get(name) is not node]

        for pod, counts in self._places.items():
            is_at_home = [table.names[node] for node in counts] == [pod.node]
            if pod.node and store.pods.get(pod.key) is pod and not is_at_home:
                changes.append(Deletion(ApiObject("Pod", pod.key, "", None)))  # No uid is read.

        for kind, objects in self._objects.items():
            for key, content in objects.items():
                record = ApiObject(kind.name, key, store.uid(kind, key), content)
                changes.append(Deletion(record) if content is None else record)
        return store.after([*changes, *pods])

    def _new_pods_by(self, index: PodGroups[Group]) -> dict[Group, list[Pod]]:
        seen, groups = self._new_groups.get(index) or (0, {})
        if seen < len(self._new_pods):
            for pod in self._new_pods[seen:]:
                for group in set(index.groups_of(pod)):
                    groups.setdefault(group, []).append(pod)
            self._new_groups[index] = len(self._new_pods), groups
        return groups

    def _forget(self, pod: Pod, is_stored: bool) -> None:
        del self._places[pod]
        if not is_stored:
            self._new_pods.pop()
            self._new_groups = {}

    def _count(self, pod: Pod, node: int, count: int) -> None:
        add_count(self._places[pod], node, count)
        changes = self._changes.setdefault(node, {})
        add_count(changes, pod, count)
        if not changes:
            del self._changes[node]
        if count > 0 and pod.priority < self._lowest_added:
            self._lowest_added = pod.priority

        for name, column in self._columns.items():
            measure, resource = name
            if taken := pod.footprint.taken(resource, measure is SCORED):
                amount = column[node] - count * taken
                if -WORD_LIMIT <= amount <= WORD_LIMIT:
                    column[node] = amount
                else:  # Trackers may hold the column that this replaces.
                    self._columns[name], self._trackers = changed(column, node, amount), {}

        for tracker in self._trackers.values():
            tracker.bind(pod, node, count)

    def _put_back(self, kind: Kind[Any], key: str, content: object, was_own: bool) -> None:
        undone, self._objects[kind][key] = self._objects[kind][key], content
        if not was_own:
            del self._objects[kind][key]
        self._tell_trackers(kind, key, undone)

    def _tell_trackers(self, kind: Kind[Any], key: str, before: object) -> None:
        for tracker in self._trackers.values():
            tracker.replace(kind, key, before)

    def _use_table(self, table: NodeTable, nodes: Mask) -> None:
        self.table, self.nodes = table, nodes
        self._cache, self._trackers, self._columns = {}, {}, {}


def _selected_by(simulation: Simulation, selector: NodeSelector) -> Mask:
    return selected_by(simulation.table, selector)


def cordoned(node: Node) -> Node:
    return node.changed(taints=(*dict.fromkeys((*node.taints, CORDON)),), schedulable=False)


def add_count(counts: dict[Result, int], key: Result, count: int) -> None:
    """A count that falls to zero is dropped."""
    count += counts.get(key, 0)
    if count:
        counts[key] = count
    else:
        counts.pop(key, None)


_NOTHING: dict[str, Any] = {}
# These two index only a simulation's new pods, which are few.
_BY_LABEL = PodGroups(lambda pod: [(pod.namespace, label) for label in labels_and_none(pod)])
_BY_NAMESPACE = PodGroups(lambda pod: [pod.namespace])
