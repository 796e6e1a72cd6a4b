"""A dict whose copy costs only as much as has changed."""

from __future__ import annotations

from typing import Any

_FEW_CHANGES = 64


class SharedDict:
    """A copy lays its changes over the original's entries. No value may be None.

    Once it has been copied, the original must not change.
    """

    def __init__(self, entries: dict[Any, Any]) -> None:
        self._base = entries
        self._changes: dict[Any, Any] | None = None  # None while the base is its own
        self._size = len(entries)

    def __len__(self) -> int:
        return self._size

    def get(self, key: Any) -> Any:
        if self._changes is not None and key in self._changes:
            return self._changes[key]
        return self._base.get(key)

    def entries(self) -> dict[Any, Any]:
        """The result must not be changed."""
        if not self._changes:
            return self._base
        merged = self._base.copy()
        for key, value in self._changes.items():
            if value is None:
                merged.pop(key, None)
            else:
                merged[key] = value
        return merged

    def copy(self) -> SharedDict:
        twin = SharedDict(self._base)
        twin._changes = {} if self._changes is None else self._changes.copy()
        twin._size = self._size
        return twin

    def put(self, key: Any, value: Any) -> Any:
        """None removes the entry. Returns what the key held before."""
        held = self.get(key)
        self._size += (value is not None) - (held is not None)
        if self._changes is None:
            if value is None:
                self._base.pop(key, None)
            else:
                self._base[key] = value
        else:
            self._changes[key] = value
            if len(self._changes) > _FEW_CHANGES + len(self._base) // 32:
                self._base = self.entries()
                self._changes = None
        return held
