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
ByLabel = dict[str, dict[str, PodsByKey]]  # By its key, and then its value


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
    """The pods of one namespace, with an index for each label that a selector has asked for.

    Few namespaces are asked about, so changes are applied only when one is.
    """

    def __init__(self, pods: PodsByKey, indexes: ByLabel, changes: dict[str, Pod | None]) -> None:
        self._held = pods, indexes, changes  # Replaced as one, since threads share it

    def pods(self) -> PodsByKey:
        pods, indexes, changes = self._held
        if changes:
            went = {key: pods[key] for key in changes if key in pods}
            came = {key: pod for key, pod in changes.items() if pod}
            pods = pods | came
            for key in went.keys() - came:
                del pods[key]
            indexes = {
                label: regrouped(by_value, _labelled(went, label), _labelled(came, label))
                for label, by_value in indexes.items()
            }
            self._held = pods, {label: found for label, found in indexes.items() if found}, {}
        return pods

    def selected(self, selector: Selector) -> list[Pod]:
        fewest = [self.pods()]
        for key, values in required_values(selector):
            by_value = self._by_value(key)
            found = [by_value[value] for value in set(values) if value in by_value]
            if sum(map(len, found)) < sum(map(len, fewest)):
                fewest = found
        return with_labels([pod for pods in fewest for pod in pods.values()], selector)

    def patched(self, went: PodsByKey, came: PodsByKey) -> NamespacePods | None:
        """None if no pod is left."""
        pods, indexes, changes = self._held
        changes = changes | dict.fromkeys(went) | came
        twin = NamespacePods(pods, indexes, changes)
        return twin if len(changes) < len(pods) // 8 or twin.pods() else None

    def _by_value(self, key: str) -> dict[str, PodsByKey]:
        """A key that no pod has is not kept, so that questions cannot fill the memory."""
        pods, known, _ = self._held
        found = known.get(key) or by_label(list(pods.values()), key)
        if found:
            self._held = pods, known | {key: found}, {}
        return found


def _labelled(pods: PodsByKey, label: str) -> list[Membership[str, Pod]]:
    values = [(pod.labels.value().labels.get(label), key, pod) for key, pod in pods.items()]
    return [(value, key, pod) for value, key, pod in values if value is not None]


def _built(store: Store) -> dict[str, NamespacePods]:
    found = by_namespace(readable(store.pods.values()))
    return {namespace: NamespacePods(pods, {}, {}) for namespace, pods in found.items()}


def _patched(
    last: dict[str, NamespacePods], store: Store, changes: Changes
) -> dict[str, NamespacePods]:
    went, came = map(by_namespace, changes.pods())
    namespaces = last.copy()
    for name in went.keys() | came.keys():
        patched = namespaces.pop(name, NO_PODS).patched(went.get(name, {}), came.get(name, {}))
        if patched:
            namespaces[name] = patched
    return namespaces


NO_PODS = NamespacePods({}, {}, {})
BY_NAMESPACE = Derived([POD], _built, _patched)
