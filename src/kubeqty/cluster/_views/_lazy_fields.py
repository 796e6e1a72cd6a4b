"""A frozen dataclass whose fields are worked out only when they are first read, or are
newer than a pickle."""

from __future__ import annotations

from dataclasses import MISSING, fields
from typing import TYPE_CHECKING, Any

from kubeqty._typing import Self


class LazyFields:
    """Its source has a method for each field. Such a field must have no plain default."""

    @classmethod
    def _reading(cls, source: object, **known: object) -> Self:
        made = object.__new__(cls)  # A frozen dataclass's own constructor is slow.
        vars(made).update(known, _source=source)
        return made

    if not TYPE_CHECKING:  # A type checker would take any name for a field.

        def __getattr__(self, name: str) -> Any:
            if name not in self.__dataclass_fields__ or "_source" not in vars(self):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return vars(self).setdefault(name, getattr(self._source, name)())

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A field that is newer than the pickle gets its default."""
        for each in fields(self):  # type: ignore[arg-type]
            if each.name not in state and each.default_factory is not MISSING:
                vars(self)[each.name] = each.default_factory()
        vars(self).update(state)


def none() -> None:
    """A default_factory."""
