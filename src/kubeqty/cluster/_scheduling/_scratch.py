"""A scratch copy of a cluster, to which pods and nodes can be added. Nodes go by their index.

What it works out of the store alone is kept there, for the next question about the same moment.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from kubeqty.cluster._rules._selectors import matches, with_label_keys
from kubeqty.cluster._schema._common import Selector, Taint
from kubeqty.cluster._schema._pods import PodTerm
from kubeqty.cluster._schema._records import Footprint, Node, Pod
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._store import PENDING, Store

Value = TypeVar("Value")
Counts = dict[int, int]  # Pods, by node

# What the score counts as free, which is less where containers request nothing.
SCORED_CPU, SCORED_MEMORY = " scored cpu", " scored memory"


class Scratch:
    def __init__(self, store: Store) -> None:
        """Nothing may change the store while this is in use."""
        self.store = store
        self.nodes: list[Node] = self.kept_of_nodes("nodes", _sorted_nodes, store).copy()
        self.indexes: dict[str, int] = self.kept_of_nodes("indexes", _indexes, self.nodes).copy()
        self.added: list[tuple[Pod, Counts]] = []
        self._added_repellers: list[tuple[Pod, Counts]] = []
        self.bound: set[str] = set()  # The keys of pending pods that are now among the added
        self._in_store = len(self.nodes)  # Added nodes come after these.
        self._free: dict[str, list[int]] = {}
        self._columns: dict[tuple[str, str], list[Any]] = {}

    def kept(self, key: object, work: Callable[..., Value], *arguments: Any) -> Value:
        return _cached(self.store.cache, key, work, arguments)

    def kept_of_nodes(self, key: object, work: Callable[..., Value], *arguments: Any) -> Value:
        """Like `kept`, for what no pod changes."""
        return _cached(self.store.node_cache, key, work, arguments)

    def fork(self) -> Scratch:
        twin = Scratch(self.store)
        twin.nodes, twin.indexes = self.nodes.copy(), self.indexes.copy()
        twin.added, twin.bound = self.added.copy(), self.bound.copy()
        twin._added_repellers = self._added_repellers.copy()
        return twin

    def add_node(self, node: Node) -> int:
        """Filters that were made before this know nothing of the node."""
        self.indexes[node.key] = len(self.nodes)
        self.nodes.append(node)
        for resource, free in self._free.items():
            free.append(_offer(node, resource))
        self._columns.clear()
        return len(self.nodes) - 1

    def add_pods(self, pod: Pod, counts: Counts) -> None:
        if counts:
            self.added.append((pod, counts))
            if pod.anti_affinity.data:
                self._added_repellers.append((pod, counts))
            for resource, free in self._free.items():
                _take(free, taken_by(pod.footprint, resource), counts)

    def free(self, resource: str) -> list[int]:
        if resource not in self._free:
            offered = self.allocatable(resource)
            used = self.kept("used", _used, self.store, self.nodes[: self._in_store])
            free = self.kept(("free", resource), _free, offered, used, resource)
            free = free + offered[self._in_store :]
            for pod, counts in self.added:
                _take(free, taken_by(pod.footprint, resource), counts)
            self._free[resource] = free
        return self._free[resource]

    def allocatable(self, resource: str) -> list[int]:
        return self._column("allocatable", resource, _offer)

    def tainted(self) -> dict[tuple[Taint, ...], list[int]]:
        """The nodes that have taints, by those. Many nodes share few sets of them."""
        held = self.kept_of_nodes("tainted", _tainted, self.nodes, 0, self._in_store)
        added = _tainted(self.nodes, self._in_store, len(self.nodes))
        return held | {taints: held.get(taints, []) + nodes for taints, nodes in added.items()}

    def labels(self, key: str) -> list[str | None]:
        """Each node's value of one label."""
        return self._column("label", key, _label)

    def _column(self, kind: str, name: str, read: Callable[[Node, str], Any]) -> list[Any]:
        if (kind, name) not in self._columns:
            nodes = self.nodes[: self._in_store]
            held = self.kept_of_nodes((kind, name), _read_each, nodes, name, read)
            self._columns[kind, name] = held + _read_each(self.nodes[self._in_store :], name, read)
        return self._columns[kind, name]

    def residents(
        self, is_in: Callable[[str], bool], selectors: list[Selector | None], *, leaving: bool
    ) -> Counts:
        """How many pods of the namespaces that pass `is_in` match every selector, on each node.

        `leaving` counts terminating pods too.
        """
        counts: Counts = {}
        if None in selectors:
            return counts
        grouped = self.kept("by labels", _by_labels, self.store)
        for namespace in filter(is_in, grouped):
            for labels, pods in grouped[namespace].items():
                if _match_all(selectors, labels.value().labels):
                    _count(counts, self.indexes, pods, leaving)
        for pod, added in self.added:
            if is_in(pod.namespace) and _match_all(selectors, pod.labels.value().labels):
                for node, count in added.items():
                    counts[node] = counts.get(node, 0) + count
        return counts

    def repelling(self, labels: dict[str, str]) -> Iterator[tuple[PodTerm, str, Iterable[int]]]:
        """The residents' anti-affinity terms that match, with their pods' namespace and nodes."""
        for term, namespace, names in self.kept("repellers", _repellers, self.store):
            if matches(term.selector, labels):
                yield (
                    term,
                    namespace,
                    [self.indexes[name] for name in names if name in self.indexes],
                )
        for pod, added in self._added_repellers:
            for term in pod.anti_affinity.value().terms:
                if matches(term.selector, labels):
                    yield term, pod.namespace, added

    def nominees(self, pod: Pod, key: str) -> dict[int, list[Pod]]:
        """The pending pods that hold room against this one, whose key is given if it is pending."""
        found: dict[int, list[Pod]] = {}
        for each in self.kept("nominees", _nominees, self.store):
            node = self.indexes.get(each.status.nominated_node)
            if node is None or each.key == key or each.key in self.bound:
                continue
            if each.priority >= pod.priority:
                found.setdefault(node, []).append(each)
        return found

    def pods_on(self, node: int) -> list[Pod]:
        """Those that the store holds."""
        return _selection.readable(self.store.pods_on(self.nodes[node].key).pods())


def _cached(cache: dict[Any, Any], key: object, work: Callable[..., Value], given: Any) -> Value:
    if key not in cache:
        cache[key] = work(*given)
    value: Value = cache[key]
    return value


def taken_by(footprint: Footprint, resource: str) -> int:
    if resource is SCORED_CPU:
        return footprint.request("cpu") + footprint.assumed_cpu
    if resource is SCORED_MEMORY:
        return footprint.request("memory") + footprint.assumed_memory
    return footprint.request(resource)


def _offer(node: Node, resource: str) -> int:
    name = "cpu" if resource is SCORED_CPU else "memory" if resource is SCORED_MEMORY else resource
    return node.allocatable.get(name, 0)


def _label(node: Node, key: str) -> str | None:
    return node.labels.get(key)


def _tainted(nodes: list[Node], start: int, stop: int) -> dict[tuple[Taint, ...], list[int]]:
    found: dict[tuple[Taint, ...], list[int]] = {}
    for index in range(start, stop):
        node = nodes[index]
        if node.taints:
            found.setdefault(node.taints, []).append(index)
    return found


def _read_each(nodes: list[Node], name: str, read: Callable[[Node, str], Any]) -> list[Any]:
    return [read(node, name) for node in nodes]


def _used(store: Store, nodes: list[Node]) -> list[Footprint]:
    return [store.pods_on(node.key).footprint for node in nodes]


def _free(offered: list[int], used: list[Footprint], resource: str) -> list[int]:
    return [offered[node] - taken_by(used[node], resource) for node in range(len(used))]


def _take(free: list[int], amount: int, counts: Counts) -> None:
    if amount:
        for node, count in counts.items():
            free[node] -= count * amount


def _sorted_nodes(store: Store) -> list[Node]:
    return [store.nodes[name] for name in sorted(store.nodes)]


def _indexes(nodes: list[Node]) -> dict[str, int]:
    return {node.key: index for index, node in enumerate(nodes)}


def _match_all(selectors: list[Selector | None], labels: dict[str, str]) -> bool:
    for selector in selectors:  # noqa: SIM110 (a generator costs more than the tests)
        if not matches(selector, labels):
            return False
    return True


def _count(counts: Counts, indexes: dict[str, int], pods: list[Pod], leaving: bool) -> None:
    for pod in pods:
        node = indexes.get(pod.node)
        if node is not None and (leaving or not pod.status.terminating):
            counts[node] = counts.get(node, 0) + 1


def _by_labels(store: Store) -> _selection.ByLabels:
    return _selection.by_labels(_selection.readable(store.pods.values()))


def _repellers(store: Store) -> list[tuple[PodTerm, str, Iterable[str]]]:
    found: list[tuple[PodTerm, str, Iterable[str]]] = []
    for (lazy, namespace, unmerged), nodes in store.repellers.items():
        for term in lazy.value().terms:
            if unmerged is not None:
                keys = term.match_keys, term.mismatch_keys
                selector = with_label_keys(term.selector, unmerged.value().labels, *keys)
                term = term._replace(selector=selector)
            found.append((term, namespace, nodes))
    return found


def _nominees(store: Store) -> list[Pod]:
    pending = _selection.readable(store.pods_on(PENDING).pods())
    return [pod for pod in pending if pod.status.nominated_node and not pod.status.terminating]
