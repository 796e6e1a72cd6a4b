"""What is raised for a bad amount."""

from __future__ import annotations

import reprlib
import sys
import warnings

_QUOTED_LENGTH = 40
_SHALLOW = reprlib.Repr()
_SHALLOW.maxlevel = 2


class PublicError(ValueError):
    """A private kind of a public error is pickled by way of the public one, whose name lasts."""

    def __reduce__(self) -> str | tuple[object, ...]:
        kind = type(self)
        if not (kind.__module__.startswith("kubeqty.") and "._" in kind.__module__):
            return super().__reduce__()
        public = next(each for each in kind.__mro__ if "._" not in each.__module__)
        return public._restore, (kind.__name__, *self.args), vars(self)  # type: ignore[attr-defined]

    @classmethod
    def _restore(cls, name: str, *arguments: object) -> PublicError:
        # Stored pickles call this by name, with these arguments.
        subclasses = {subclass.__name__: subclass for subclass in cls.__subclasses__()}
        return subclasses.get(name, cls)(*arguments)


class QuantityError(PublicError):
    """An amount that cannot be read, or that does not have the form that was asked for.

    `input` is the value as it was given. `reason` is "syntax", "limit", "not_finite", "negative",
    "fractional" or "overflow". `row` is set when the value came from a column.
    """

    def __init__(
        self, message: str, input: object = None, reason: str = "syntax", row: int | None = None
    ) -> None:
        super().__init__(message)
        self.input = input
        self.reason = reason
        self.row = row


class QuantityOverflowError(QuantityError, OverflowError):
    """An amount past 2**63 - 1."""


class FieldTypeError(QuantityError, TypeError):
    """A value such as None inside a larger input, where it is bad data as much as a bad type."""


def in_field(field: str, value: object, error: QuantityError | TypeError) -> QuantityError:
    """The same error, with a message that says where the value was found."""
    if isinstance(error, QuantityError):
        return type(error)(f"{field}: {error}", value, error.reason)
    return FieldTypeError(f"{field}: {error}", value)


def read_flag(name: str, given: object) -> bool:
    """Text such as "false", from an environment variable, would be true."""
    if isinstance(given, str):
        raise TypeError(f"{name} must be True or False, not {quote(given)}")
    return bool(given)


def quote(value: object) -> str:
    """A repr that is short, and quick to make, however large the value."""
    if isinstance(value, str):
        cut = "..." if len(value) > _QUOTED_LENGTH else ""
        return repr(value[:_QUOTED_LENGTH] + cut)
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length():,} bits"
    text = _SHALLOW.repr(value) if isinstance(value, dict | list | tuple) else repr(value)
    return text if len(text) <= _QUOTED_LENGTH else f"{text[:_QUOTED_LENGTH]}..."


def warn(message: str) -> None:
    """The warning points at the caller's own line, however deep in kubeqty it is raised."""
    frame, level, own = sys._getframe(), 1, ("kubeqty.", "contextlib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(own):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
