"""What is raised for a bad amount, and the mend that its message offers."""

from __future__ import annotations

import reprlib

from kubeqty._units import MAX_EXPONENT, MAX_LENGTH, SUFFIXES

FEW_BYTES = 10**6  # Less memory than this is a slip of the unit, such as 512m for 512Mi.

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
        return next((each for each in cls.__subclasses__() if each.__name__ == name), cls)(
            *arguments
        )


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


def quote(value: object) -> str:
    """A repr that is short, and quick to make, however large the value."""
    if isinstance(value, str):
        cut = "..." if len(value) > _QUOTED_LENGTH else ""
        return repr(value[:_QUOTED_LENGTH] + cut)
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length():,} bits"
    text = _SHALLOW.repr(value) if isinstance(value, dict | list | tuple) else repr(value)
    return text if len(text) <= _QUOTED_LENGTH else f"{text[:_QUOTED_LENGTH]}..."


def wrong_type(value: object) -> TypeError:
    shown = quote(value) if value is None or isinstance(value, bool) else type(value).__name__
    return TypeError(f"a quantity is text or a number, not {shown}")


def syntax_error(text: str) -> QuantityError:
    advice = (
        _did_you_mean(_respellings(text))
        or "expected a number and an optional suffix, as in 250m, 8G or 8Gi"
    )
    return QuantityError(f"{quote(text)} is not a quantity: {advice}", text, "syntax")


def limit_error(value: object) -> QuantityError:
    limits = f"{MAX_LENGTH:,} characters and an exponent from -{MAX_EXPONENT} to {MAX_EXPONENT}"
    return QuantityError(f"{quote(value)} is past the limit of {limits}", value, "limit")


def not_finite_error(value: object) -> QuantityError:
    return QuantityError(f"{quote(value)} is not a finite amount", value, "not_finite")


def negative_error(value: object) -> QuantityError:
    return QuantityError(f"{quote(value)} is negative", value, "negative")


def fractional_error(value: object, noun: str, below: int) -> QuantityError:
    advice = f"it lies between {quote(below)} and {quote(below + 1)}"
    if noun == "bytes" and isinstance(value, str) and value.endswith("m") and below < FEW_BYTES:
        advice = _not_megabytes(value)
    message = f"{quote(value)} is not a whole number of {noun}: {advice}"
    return QuantityError(message, value, "fractional")


def few_bytes_error(value: str, count: int) -> QuantityError:
    message = f"{quote(value)} is only {count:,} bytes: {_not_megabytes(value)}"
    return QuantityError(message, value, "fractional")


def _not_megabytes(text: str) -> str:
    return f"m means thousandths; {_did_you_mean([text[:-1] + 'Mi', text[:-1] + 'M'])}"


def overflow_error(value: object, noun: str) -> QuantityOverflowError:
    message = f"{quote(value)} overflows int64: it is more than 2**63 - 1 {noun}"
    return QuantityOverflowError(message, value, "overflow")


def _did_you_mean(choices: list[str]) -> str:
    return f"did you mean {' or '.join(map(quote, choices))}?" if choices else ""


def _respellings(text: str) -> list[str]:
    """The quantities that someone who wrote `text` may have meant."""
    import re  # Slow to import, and only needed once something is wrong.

    if len(text) > _QUOTED_LENGTH:
        return []
    match = re.fullmatch(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))\s*([A-Za-z]*)\s*", text)
    if not match:
        return []
    number, written = match.groups()
    if written in SUFFIXES:
        return [number + written]
    stem = written.lower().removesuffix("b")
    meant = [suffix for suffix in SUFFIXES if suffix.lower() in (stem, f"{stem}i")]
    return [number + suffix for suffix in meant if SUFFIXES[suffix][0] >= 0]
