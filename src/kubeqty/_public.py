"""What gives a class or a function its public name."""

from typing import Any, TypeVar, get_type_hints

Named = TypeVar("Named")


def public(named: Named) -> Named:
    """Tracebacks and pickles then name its package, and so load in any later release."""
    target: Any = named
    if isinstance(target, type) and target.__annotations__:
        target.__annotations__ = get_type_hints(target)  # They can be found only in its own module.
    target.__module__ = target.__module__.partition("._")[0]
    return named
