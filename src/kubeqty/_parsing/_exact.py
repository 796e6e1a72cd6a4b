"""The grammar and the strict rules, in integers of any size.

The scanners answer what is usual and valid. All else comes here, so each error is raised once.
"""

from __future__ import annotations

import operator
from collections import namedtuple
from decimal import Decimal

from kubeqty import _errors
from kubeqty._parsing import _messages
from kubeqty._parsing._units import (
    BINARY_SI,
    DECIMAL_EXPONENT,
    DECIMAL_SI,
    INT64_MAX,
    MAX_EXPONENT,
    MAX_LENGTH,
    MAX_SCALE,
    MIN_SCALE,
    SUFFIXES,
)

TYPE_CHECKING = False  # Importing typing would take longer than all the rest of kubeqty.
if TYPE_CHECKING:
    from typing import Literal, NamedTuple, Protocol, SupportsIndex, TypeAlias

    class Parsed(Protocol):
        """A Quantity, which the parsers take as input."""

        @property
        def nanos(self) -> int: ...
        @property
        def format(self) -> str: ...

    Amount: TypeAlias = "str | float | Decimal | SupportsIndex | Parsed"
    Rounding: TypeAlias = Literal["exact", "up", "down"]
    Overflow: TypeAlias = Literal["raise", "saturate"]


if not TYPE_CHECKING:
    Scanned = namedtuple("Scanned", ["value", "exact", "saturated"])
    Scanned.__doc__ = "The answer of `scan_quantity`."
else:

    class Scanned(NamedTuple):
        """A `value`, whether it is `exact`, and whether it was `saturated` to int64."""

        value: int
        exact: bool
        saturated: bool


ROUNDINGS = ("exact", "up", "down")
OVERFLOWS = ("raise", "saturate")

_NOUNS = {0: "bytes", -3: "milli-units"}
_SMALLEST_TOO_LONG: int = 10**MAX_LENGTH
_DIGITS = "0123456789"


def read(value: object, unit: str = "") -> tuple[int, int, str]:
    """Return (coefficient, exponent, format): the value is coefficient * 10**exponent."""
    if isinstance(value, str):
        return _read_text(value, unit)
    if hasattr(type(value), "_is_quantity"):
        parsed: Parsed = value  # type: ignore[assignment]
        return parsed.nanos, -9, parsed.format
    # An int may know its own unit, as a pydantic Millis field does.
    return _with_suffix(*_read_number(value), getattr(type(value), "_quantity_suffix", unit))


def _read_text(text: str, unit: str) -> tuple[int, int, str]:
    unsigned = _without_sign(text)
    suffix = unsigned.lstrip(_DIGITS + ".")
    whole, _, fraction = unsigned[: len(unsigned) - len(suffix)].partition(".")
    power = _without_sign(suffix[1:])
    is_exponent = suffix.startswith(("e", "E")) and power.isascii() and power.isdigit()
    if not (whole or fraction) or "." in fraction or not (is_exponent or suffix in SUFFIXES):
        raise _messages.syntax_error(text)
    if len(text) > MAX_LENGTH or (is_exponent and int(power) > MAX_EXPONENT):
        raise _messages.limit_error(text)

    coefficient = -int(whole + fraction) if text[0] == "-" else int(whole + fraction)
    if is_exponent:
        return coefficient, int(suffix[1:]) - len(fraction), DECIMAL_EXPONENT
    return _with_suffix(coefficient, -len(fraction), suffix or unit)


def _without_sign(text: str) -> str:
    return text[1:] if text.startswith(("+", "-")) else text


def _with_suffix(coefficient: int, exponent: int, suffix: str) -> tuple[int, int, str]:
    suffix_exponent, shift = SUFFIXES[suffix]
    return coefficient << shift, exponent + suffix_exponent, BINARY_SI if shift else DECIMAL_SI


def _read_number(value: object) -> tuple[int, int]:
    if isinstance(value, float) and value.is_integer():
        return int(value), 0
    if isinstance(value, float | Decimal):
        number = Decimal(float.__repr__(value)) if isinstance(value, float) else value
        sign, digits, exponent = number.as_tuple()
        if isinstance(exponent, str):
            raise _messages.not_finite_error(value)
        if len(digits) > MAX_LENGTH or abs(exponent) > MAX_EXPONENT:
            raise _messages.limit_error(value)
        return int(Decimal((sign, digits, 0))), exponent
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise _messages.wrong_type(value)
    integer = operator.index(value)
    if abs(integer) >= _SMALLEST_TOO_LONG:
        raise _messages.limit_error(value)
    return integer, 0


def divide(numerator: int, denominator: int, *, away_from_zero: bool) -> tuple[int, bool]:
    """Return (quotient, whether it is exact)."""
    quotient, remainder = divmod(abs(numerator), abs(denominator))
    if remainder and away_from_zero:
        quotient += 1
    return quotient if (numerator < 0) == (denominator < 0) else -quotient, not remainder


def rescale(coefficient: int, exponent: int, *, away_from_zero: bool) -> tuple[int, bool]:
    """Return (coefficient * 10**exponent as an integer, whether it is exact)."""
    if exponent >= 0:
        return coefficient * 10**exponent, True
    return divide(coefficient, 10**-exponent, away_from_zero=away_from_zero)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {_errors.quote(value)}")


def check_options(unit: str, rounding: str, overflow: str = "raise") -> None:
    check_choice("unit", unit, tuple(SUFFIXES))
    check_choice("rounding", rounding, ROUNDINGS)
    check_choice("overflow", overflow, OVERFLOWS)


def to_count(value: object, scale: int, unit: str, rounding: str) -> int:
    """The value in units of 10**scale: whole, not negative, and not yet held to int64."""
    coefficient, exponent, _ = read(value, unit)
    if coefficient < 0:
        raise _messages.negative_error(value)
    count, exact = rescale(coefficient, exponent - scale, away_from_zero=rounding == "up")
    if not exact and rounding == "exact":
        raise _messages.fractional_error(value, _NOUNS[scale], count)
    return count


def to_int64(value: object, scale: int, unit: str, rounding: str, overflow: str) -> int:
    """parse_bytes at scale 0, and parse_millis at scale -3."""
    check_options(unit, rounding, overflow)
    count = to_count(value, scale, unit, rounding)
    if count > INT64_MAX and overflow == "raise":
        raise overflow_error(value, scale)
    return min(count, INT64_MAX)


def overflow_error(value: object, scale: int) -> _errors.QuantityOverflowError:
    return _messages.overflow_error(value, _NOUNS[scale])


def scan(value: object, scale: int) -> Scanned:
    if isinstance(scale, bool) or not isinstance(scale, int):
        raise TypeError(f"scale must be an int, not {_errors.quote(scale)}")
    if not MIN_SCALE <= scale <= MAX_SCALE:
        raise ValueError(f"scale must be {MIN_SCALE} to {MAX_SCALE}, not {_errors.quote(scale)}")
    coefficient, exponent, _ = read(value)
    count, exact = rescale(coefficient, exponent - scale, away_from_zero=True)
    clamped = max(-INT64_MAX - 1, min(count, INT64_MAX))
    return Scanned(clamped, exact and clamped == count, clamped != count)
