"""Pods by whatever the filters look for: a label, a host port, or a selector that repels.

Each index is made when it is first asked for. Versions of a store share most of their pods, so
they share one PodIndex too, which catches up with the version that it is asked about.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._selection import readable
from kubeqty.cluster._store._store import VACANT, NodePods, Store, changed_keys

Found = TypeVar("Found")

# Gives the places of a pod in one index. Each has an outer key and an inner one.
Places = Callable[[Pod], Iterable[tuple[Any, Any]]]
Index = dict[Any, dict[Any, set[Pod]]]


class PodIndex:
    def __init__(self) -> None:
        self._pods_by_node: dict[str, NodePods] = {}
        self._by_namespace: dict[str, set[Pod]] | None = None
        self._by_label: dict[str, Index] = {}  # For each namespace, the keys that were asked for
        self._others: dict[Places, Index] = {}

    @property
    def by_namespace(self) -> dict[str, set[Pod]]:
        if self._by_namespace is None:
            self._by_namespace = {}
            for pod in self._pods():
                _count(self._by_namespace, pod.namespace, pod, 1)
        return self._by_namespace

    def by(self, places: Places, among: Callable[[list[Pod]], list[Pod]] = list) -> Index:
        """`among` quickly leaves out pods that have no place."""
        index = self._others.get(places)
        if index is None:
            index = {}
            for pod in among(self._pods()):
                for outer, inner in places(pod):
                    _count(index.setdefault(outer, {}), inner, pod, 1)
            self._others[places] = index
        return index

    def _pods(self) -> list[Pod]:
        if self._by_namespace:
            return [pod for pods in self._by_namespace.values() for pod in pods]
        return readable([pod for held in self._pods_by_node.values() for pod in held.pods()])

    def with_labels(self, namespace: str, wanted: Sequence[tuple[str, Sequence[str]]]) -> list[Pod]:
        """Pods that include all that have one of the values of each key."""
        fewest = [self.by_namespace.get(namespace, set())]
        for key, values in wanted:
            by_value = self._by_value(namespace, key)
            found = [by_value[value] for value in set(values) if value in by_value]
            if sum(map(len, found)) < sum(map(len, fewest)):
                fewest = found
        return [pod for pods in fewest for pod in pods]

    def naming(self, keys_of: Callable[[Pod], list[str]], key: str) -> list[Pod]:
        """The pods that name one claim."""
        return list(self.by(_places_by(keys_of)).get("", {}).get(key, ()))

    def named(self, keys_of: Callable[[Pod], list[str]]) -> list[str]:
        """The claims that any pod names."""
        return list(self.by(_places_by(keys_of)).get("", ()))

    def count(self, pod: Pod, sign: int) -> None:
        if self._by_namespace is not None:
            _count(self._by_namespace, pod.namespace, pod, sign)
        if pod.namespace in self._by_label:
            index = self._by_label[pod.namespace]
            labels = pod.labels.value().labels
            for key in index.keys() & labels.keys():
                _count_nested(index, key, labels[key], pod, sign)
            if not index:
                del self._by_label[pod.namespace]
        for places, index in self._others.items():
            for outer, inner in places(pod):
                _count_nested(index, outer, inner, pod, sign)

    def follow(self, store: Store) -> None:
        if store.pods_by_node is self._pods_by_node:
            return
        is_blank = self._by_namespace is None and not self._others
        for node in () if is_blank else changed_keys(self._pods_by_node, store.pods_by_node):
            before, now = (
                set(self._pods_by_node.get(node, VACANT).pods()),
                store.pods_on(node).pods(),
            )
            for pod in before.symmetric_difference(now):
                if pod.problem is None:
                    self.count(pod, -1 if pod in before else 1)
        self._pods_by_node = store.pods_by_node

    def _by_value(self, namespace: str, key: str) -> dict[str, set[Pod]]:
        """A key that no pod has is not kept."""
        found = self._by_label.get(namespace, {}).get(key)
        if found is None:
            found = {}
            for pod in self.by_namespace.get(namespace, ()):
                value = pod.labels.value().labels.get(key)
                if value is not None:
                    _count(found, value, pod, 1)
            if found:
                self._by_label.setdefault(namespace, {})[key] = found
        return found


def look_up(store: Store, ask: Callable[..., Found], *arguments: Any) -> Found:
    """Calls `ask` with the index of a frozen store. What that gives must not be part of the index.

    The index is taken out meanwhile. So no other thread uses it, and one that an interruption
    leaves half changed is never used again.
    """
    idle: list[PodIndex] = store.lasting.setdefault("indexes", [])
    try:
        index = idle.pop()
    except IndexError:
        index = PodIndex()
    index.follow(store)
    found = ask(index, *arguments)
    idle.append(index)
    return found


@cache
def _places_by(keys_of: Callable[[Pod], list[str]]) -> Places:
    return lambda pod: [("", key) for key in keys_of(pod)] if pod.claims.data else ()


def _count(index: dict[Any, set[Pod]], key: Hashable, pod: Pod, sign: int) -> None:
    pods = index.get(key)
    if sign > 0:
        if pods is None:
            pods = index[key] = set()
        pods.add(pod)
    elif pods is not None:
        pods.discard(pod)
        if not pods:
            del index[key]


def _count_nested(index: Index, outer: Hashable, inner: Hashable, pod: Pod, sign: int) -> None:
    _count(index.setdefault(outer, {}), inner, pod, sign)
    if not index[outer]:
        del index[outer]
