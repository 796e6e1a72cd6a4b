"""What makes a class behave the same whether or not Cython has compiled it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class SignatureOf:
    """A compiled class's `__signature__`, which imports `inspect` only when that asks."""

    def __init__(self, example: Any) -> None:
        self._example = example

    def __get__(self, instance: object, owner: type) -> object:
        import inspect

        for cls in owner.__mro__:
            if vars(cls).get("__signature__") is self:
                return inspect.signature(self._example)
            if "__new__" in vars(cls) or "__init__" in vars(cls):
                break
        return None  # A subclass has a constructor of its own.


def is_compiled(cls: type) -> bool:
    return "__cinit__" not in vars(cls)


def publish(cls: Any, name: str) -> None:
    """Give an uncompiled class its public name, and the `__new__` that `__cinit__` stands for."""
    initialize = cls.__cinit__

    def __new__(kind: type, *arguments: object, **options: object) -> object:
        made: object = object.__new__(kind)
        initialize(made, *arguments, **options)
        return made

    cls.__new__ = staticmethod(__new__)
    cls.__module__, cls.__name__, cls.__qualname__ = "kubeqty", name, name
