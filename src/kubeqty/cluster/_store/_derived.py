"""The one way for an index or a cache to follow the store."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from kubeqty.cluster._schema._kinds import POD, Kind
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._selection import readable
from kubeqty.cluster._store._store import VACANT, Store, changed_keys

Value = TypeVar("Value")
Content = TypeVar("Content")
Sources = Mapping[Kind[Any], dict[str, Any]]  # As `Store.held` gives each


class _Difference:
    """How one kind differs between two versions. All that follow the same step share one."""

    def __init__(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        self.before, self._after = before, after
        self.keys = [] if before is after else changed_keys(before, after)

    @cached_property
    def pods(self) -> tuple[list[Pod], list[Pod]]:
        went: list[Pod] = []
        came: list[Pod] = []
        for node in self.keys:
            old = set(self.before.get(node, VACANT).pods())
            new = set(self._after.get(node, VACANT).pods())
            went += old - new
            came += new - old
        return readable(went), readable(came)


class Changes:
    """How some kinds in a store differ from another version, which may be a later one."""

    def __init__(self, before: Sources, store: Store) -> None:
        self._differences: dict[Kind[Any], _Difference] = {}
        for kind, held in before.items():
            if (kind, id(held)) not in store.derived:
                store.derived[kind, id(held)] = _Difference(held, store.held(kind))
            self._differences[kind] = cast(_Difference, store.derived[kind, id(held)])

    def __bool__(self) -> bool:
        return any(difference.keys for difference in self._differences.values())

    def keys(self, kind: Kind[Any]) -> list[str]:
        """Of the objects that came, went or changed. For pods, these are their nodes' names."""
        return self._differences[kind].keys

    def before(self, kind: Kind[Content], key: str) -> Content | None:
        held = self._differences[kind].before.get(key)
        return cast("Content | None", held and held.content)

    def pods(self) -> tuple[list[Pod], list[Pod]]:
        """Those that went, and those that came. One that changed is in both."""
        return self._differences[POD].pods


class Derived(Generic[Value]):
    """A value that is worked out from some kinds in a store, when it is first asked for.

    For another version of that store, `patch` makes a new value from the last one and the changes.
    It must give what `build` would, and must not change the last one, which others may be reading.
    With no `patch`, the value is built again whenever one of the kinds has changed.
    """

    def __init__(
        self,
        sources: Sequence[Kind[Any]],
        build: Callable[[Store], Value],
        patch: Callable[[Value, Store, Changes], Value] | None = None,
    ) -> None:
        self._sources, self.build, self._patch = sources, build, patch

    def of(self, store: Store) -> Value:
        """The store must be frozen."""
        if self not in store.derived:
            sources = {kind: store.held(kind) for kind in self._sources}
            store.derived[self] = value = self._following(store)
            store.last_derived[self] = sources, value
        return cast(Value, store.derived[self])

    def _following(self, store: Store) -> Value:
        if self not in store.last_derived:
            return self.build(store)
        before, last = cast("tuple[Sources, Value]", store.last_derived[self])
        changes = Changes(before, store)
        if not changes:
            return last
        return self._patch(last, store, changes) if self._patch else self.build(store)
