"""Whether a kind was read, and so what it means that the store lacks an object of that kind."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from functools import cache
from typing import Any

from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._store._derived import Derived
from kubeqty.cluster._store._store import Store


class Coverage(Enum):
    """How much the store knows of one kind."""

    WHOLE = auto()
    # Files do not mention it, or the server does not have it. There is taken to be none of it,
    # unless something refers to one.
    ABSENT = auto()
    SWITCHED_OFF = auto()  # A live state was told not to read it.
    PARTIAL = auto()  # It was refused, a page is missing, or one of its objects is unreadable.

    @property
    def is_whole(self) -> bool:
        return self is Coverage.WHOLE

    @property
    def may_hide_some(self) -> bool:
        """Even such as nothing refers to."""
        return self is Coverage.SWITCHED_OFF or self is Coverage.PARTIAL


def coverage(store: Store, kind: Kind[Any], namespace: str | None = None) -> Coverage:
    """Within one namespace, or else the whole cluster."""
    if store.had_bad_objects:
        spoilt = _namespaces_with_problems(kind).of(store)
        if spoilt and (namespace is None or namespace in spoilt):
            return Coverage.PARTIAL
    return _of_listing(store, kind.name)


def may_exist(store: Store, kind: Kind[Any], key: str) -> bool:
    """For an object that is referred to, and of which the store has no content."""
    held = store.held(kind).get(key)
    return not _of_listing(store, kind.name).is_whole if held is None else held.problem is not None


def lacks_any(store: Store, kind: Kind[Any], keys: Iterable[str]) -> bool:
    return not all(store.content(kind, key) for key in keys)


def _of_listing(store: Store, kind: str) -> Coverage:
    if store.pages.lacks_some(kind):
        return Coverage.PARTIAL
    if kind in store.objects and kind not in store.partial:
        return Coverage.WHOLE
    if not store.reading.is_live or kind in store.unserved:
        return Coverage.ABSENT
    return Coverage.PARTIAL if store.notices.get(kind) else Coverage.SWITCHED_OFF


@cache
def _namespaces_with_problems(kind: Kind[Any]) -> Derived[set[str]]:
    def build(store: Store) -> set[str]:
        return {key.rpartition("/")[0] for key, held in store.held(kind).items() if held.problem}

    return Derived([kind], build)
