"""Pods by whatever the filters look for. Each index is made when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic

from kubeqty.cluster._rules._selectors import required_values
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._kinds import POD
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._groups import Group, Membership, regrouped
from kubeqty.cluster._store._selection import by_label, by_namespace, readable, with_labels
from kubeqty.cluster._store._store import Store

PodsByKey = dict[str, Pod]


class PodGroups(Derived[dict[Group, PodsByKey]], Generic[Group]):
    """Pods in the groups that a function gives for each. `among` quickly leaves out the others."""

    def __init__(
        self,
        groups_of: Callable[[Pod], Iterable[Group]],
        among: Callable[[list[Pod]], list[Pod]] = list,
    ) -> None:
        super().__init__([POD], self._build, self._patched)
        self.groups_of, self._among = groups_of, among

    def _build(self, store: Store) -> dict[Group, PodsByKey]:
        pods = readable(self._among(store.pods.values()))
        return regrouped({}, (), self._memberships(pods))

    def _patched(
        self, groups: dict[Group, PodsByKey], store: Store, changes: Changes
    ) -> dict[Group, PodsByKey]:
        went, came = map(self._among, changes.pods())
        return regrouped(groups, self._memberships(went), self._memberships(came))

    def _memberships(self, pods: list[Pod]) -> list[Membership[Group, Pod]]:
        return [(group, pod.key, pod) for pod in pods for group in self.groups_of(pod)]


class NamespacePods:
    """The pods of one namespace, with an index for each label that a selector has asked for."""

    def __init__(self, pods: PodsByKey) -> None:
        self.pods = pods
        self._by_label: dict[str, dict[str, PodsByKey]] = {}

    def selected(self, selector: Selector) -> list[Pod]:
        fewest = [self.pods]
        for key, values in required_values(selector):
            by_value = self._by_value(key)
            found = [by_value[value] for value in set(values) if value in by_value]
            if sum(map(len, found)) < sum(map(len, fewest)):
                fewest = found
        return with_labels([pod for pods in fewest for pod in pods.values()], selector)

    def patched(self, went: PodsByKey, came: PodsByKey) -> NamespacePods:
        twin = NamespacePods(self.pods.copy())
        for key in went:
            del twin.pods[key]
        twin.pods |= came
        for key, by_value in self._by_label.items():
            if patched := regrouped(by_value, _labelled(went, key), _labelled(came, key)):
                twin._by_label[key] = patched
        return twin

    def _by_value(self, key: str) -> dict[str, PodsByKey]:
        """A key that no pod has is not kept, so that questions cannot fill the memory."""
        found = self._by_label.get(key) or by_label(list(self.pods.values()), key)
        if found:
            self._by_label = self._by_label | {key: found}  # Other threads may be reading it.
        return found


def _labelled(pods: PodsByKey, label: str) -> list[Membership[str, Pod]]:
    values = [(pod.labels.value().labels.get(label), key, pod) for key, pod in pods.items()]
    return [(value, key, pod) for value, key, pod in values if value is not None]


def _built(store: Store) -> dict[str, NamespacePods]:
    found = by_namespace(readable(store.pods.values()))
    return {namespace: NamespacePods(pods) for namespace, pods in found.items()}


def _patched(
    last: dict[str, NamespacePods], store: Store, changes: Changes
) -> dict[str, NamespacePods]:
    went, came = map(by_namespace, changes.pods())
    namespaces = last.copy()
    for name in went.keys() | came.keys():
        patched = namespaces.pop(name, NO_PODS).patched(went.get(name, {}), came.get(name, {}))
        if patched.pods:
            namespaces[name] = patched
    return namespaces


NO_PODS = NamespacePods({})
BY_NAMESPACE = Derived([POD], _built, _patched)
