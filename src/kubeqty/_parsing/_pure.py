"""The pure-Python twin of _native.pyx: a short way for usual text, the exact path for the rest."""

from __future__ import annotations

from decimal import Decimal

from kubeqty._parsing import _exact
from kubeqty._parsing._dropin import parse_leniently
from kubeqty._parsing._units import BINARY_CAP, NANOS_PER_SUFFIX, NANOS_PER_UNIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kubeqty._parsing._exact import Amount, Overflow, Rounding, Scanned

_LONGEST = 32
_MOST_KEPT = 4096
_SUFFIX_LETTERS = "".join(set("".join(NANOS_PER_SUFFIX)))
_NANOS_PER_MILLI = NANOS_PER_UNIT // 1000

_decimals: dict[str, Decimal] = {}


def plain_nanos(text: object) -> int | None:
    """The value in nano-units of usual text that needs no rounding, sign or cap; else None."""
    if type(text) is not str or len(text) > _LONGEST or not text.isascii():
        return None
    number = text.rstrip(_SUFFIX_LETTERS)
    factor = NANOS_PER_SUFFIX.get(text[len(number) :])
    if factor is None:
        return None
    if number.isdigit():
        nanos = int(number) * factor
    else:
        whole, _, fraction = number.partition(".")
        digits = whole + fraction
        if not digits.isdigit():
            return None
        nanos, remainder = divmod(int(digits) * factor, 10 ** len(fraction))
        if remainder:
            return None
    return nanos if nanos <= BINARY_CAP else None


def plain_millis(text: object) -> int | None:
    """The value in thousandths of usual text, if that is whole and an int64; else None."""
    nanos = plain_nanos(text)
    if nanos is None or nanos % _NANOS_PER_MILLI or nanos > BINARY_CAP // 1000:
        return None
    return nanos // _NANOS_PER_MILLI


def parse_quantity(quantity: object) -> Decimal:
    """Return the amount as a Decimal, as `kubernetes.utils.parse_quantity` does."""
    if type(quantity) is not str or len(quantity) > _LONGEST:
        return parse_leniently(quantity)
    if quantity.isdecimal():
        return Decimal(quantity)
    result = _decimals.get(quantity)
    if result is None:
        if len(_decimals) >= _MOST_KEPT:
            _decimals.clear()
        result = _decimals[quantity] = parse_leniently(quantity)
    return result


def parse_bytes(
    value: Amount, *, unit: str = "", rounding: Rounding = "exact", overflow: Overflow = "raise"
) -> int:
    """Return the amount in whole bytes, from 0 to 2**63 - 1. A bare number is in `unit`."""
    if unit == "" and rounding in _exact.ROUNDINGS and overflow in _exact.OVERFLOWS:
        nanos = plain_nanos(value)
        if nanos is not None and not nanos % NANOS_PER_UNIT:
            return nanos // NANOS_PER_UNIT
    return _exact.to_int64(value, 0, unit, rounding, overflow)


def parse_millis(
    value: Amount, *, rounding: Rounding = "exact", overflow: Overflow = "raise"
) -> int:
    """Return the amount in thousandths, from 0 to 2**63 - 1."""
    if rounding in _exact.ROUNDINGS and overflow in _exact.OVERFLOWS:
        millis = plain_millis(value)
        if millis is not None:
            return millis
    return _exact.to_int64(value, -3, "", rounding, overflow)


def scan_quantity(value: Amount, *, scale: int = 0) -> Scanned:
    """Return value / 10**scale, rounded away from zero and clamped to int64, with flags."""
    return _exact.scan(value, scale)
