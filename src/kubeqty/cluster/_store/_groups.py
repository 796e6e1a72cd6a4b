"""The objects of one kind in groups, such as by namespace or by node.

The groups are made when they are first asked for. A later version of the store redoes only those
whose objects have changed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._store._store import Store, changed_keys

Groups = dict[Any, dict[str, Any]]  # Each has its objects' content, by their keys.
GroupsOf = Callable[[ApiObject], Iterable[Hashable]]


def grouped(store: Store, kind: str, groups_of: GroupsOf) -> Groups:
    """The store must be frozen, and the groups must not be changed."""
    filed = store.objects.get(kind)
    if not filed:
        return {}
    before, groups = store.lasting.get((kind, groups_of), ({}, {}))
    if before is not filed:
        groups = _following(groups, before, filed, groups_of)
        store.lasting[kind, groups_of] = filed, groups
    found: Groups = groups
    return found


def in_namespace(store: Store, kind: str, namespace: str) -> dict[str, Any]:
    """By key, in order. The content of one that could not be read is None."""
    return dict(sorted(grouped(store, kind, _namespace_of).get(namespace, {}).items()))


def may_hold_more(store: Store, kind: str, namespace: str | None = None) -> bool:
    """Whether the namespace, or else the cluster, may have one that is not known."""
    spoilt = grouped(store, kind, _namespace_of_problem)
    return store.hides(kind) or bool(spoilt if namespace is None else namespace in spoilt)


def _namespace_of(filed: ApiObject) -> list[str]:
    return [filed.key.rpartition("/")[0]]


def _namespace_of_problem(filed: ApiObject) -> list[str]:
    return _namespace_of(filed) if filed.problem else []


def _following(
    old: Groups, before: dict[str, ApiObject], now: dict[str, ApiObject], groups_of: GroupsOf
) -> Groups:
    changed: Groups = {}
    for key in changed_keys(before, now):
        for filed in filter(None, (before.get(key), now.get(key))):
            for group in groups_of(filed):
                if group not in changed:
                    changed[group] = old.get(group, {}).copy()
                if filed is now.get(key):
                    changed[group][key] = filed.content
                else:
                    changed[group].pop(key, None)
    groups = old | changed
    for group in [group for group, members in changed.items() if not members]:
        del groups[group]
    return groups
