"""Objects in groups, such as by namespace or by node. A later version redoes only what changed."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Generic, TypeVar

from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._store import Store

Group = TypeVar("Group", bound=Hashable)
Member = TypeVar("Member")
Membership = tuple[Group, str, Member]  # With the member's key


def regrouped(
    groups: dict[Group, dict[str, Member]],
    went: Iterable[Membership[Group, Member]],
    came: Iterable[Membership[Group, Member]],
) -> dict[Group, dict[str, Member]]:
    """It copies only the groups that change. The order within one depends on its history."""
    changed: dict[Group, dict[str, Member]] = {}
    for group, key, _ in went:
        if group not in changed:
            changed[group] = groups[group].copy()
        changed[group].pop(key, None)
    for group, key, member in came:
        if group not in changed:
            changed[group] = groups.get(group, {}).copy()
        changed[group][key] = member
    if not changed:
        return groups

    result = groups | changed
    for group, members in changed.items():
        if not members:
            del result[group]
    return result


class Groups(Derived[dict[Group, dict[str, Member]]], Generic[Group, Member]):
    """The readable objects of one kind. `groups_of` takes the key and the content of one."""

    def __init__(
        self, kind: Kind[Member], groups_of: Callable[[str, Member], Iterable[Group]]
    ) -> None:
        super().__init__([kind], self._build, self._patched)
        self._kind, self._groups_of = kind, groups_of

    def _build(self, store: Store) -> dict[Group, dict[str, Member]]:
        return regrouped({}, (), self._memberships(store.contents(self._kind).items()))

    def _patched(
        self, groups: dict[Group, dict[str, Member]], store: Store, changes: Changes
    ) -> dict[Group, dict[str, Member]]:
        kind, keys = self._kind, changes.keys(self._kind)
        went = self._memberships((key, changes.before(kind, key)) for key in keys)
        came = self._memberships((key, store.content(kind, key)) for key in keys)
        return regrouped(groups, went, came)

    def _memberships(
        self, objects: Iterable[tuple[str, Member | None]]
    ) -> list[Membership[Group, Member]]:
        return [
            (group, key, content)
            for key, content in objects
            if content is not None
            for group in self._groups_of(key, content)
        ]


def in_namespace(store: Store, kind: Kind[Member], namespace: str) -> dict[str, Member]:
    """By key, in order."""
    members: dict[str, Member] = _by_namespace(kind).of(store).get(namespace, {})
    return dict(sorted(members.items()))


@cache
def _by_namespace(kind: Kind[Member]) -> Groups[str, Member]:
    return Groups(kind, lambda key, _: [key.partition("/")[0]])
