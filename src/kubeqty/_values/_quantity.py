"""Quantity: one amount, held as the API server's parser holds it."""

from __future__ import annotations

from decimal import Decimal

from kubeqty import _errors, _exact
from kubeqty._scanner import plain_nanos
from kubeqty._units import (
    BINARY_CAP,
    BINARY_SI,
    DECIMAL_SI,
    MAX_LENGTH,
    NANOS_PER_SUFFIX,
    NANOS_PER_UNIT,
)
from kubeqty._values import _text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fractions import Fraction
    from typing import Any, overload

    from kubeqty._exact import Amount, Rounding

_ALWAYS_PRINTABLE = 10 ** (MAX_LENGTH - 8)  # Leaves room for a sign and any exponent.
_NEVER_PRINTABLE = 10 ** (2 * MAX_LENGTH + 9)


class Quantity(_exact.Parsed):
    """An exact, immutable amount, such as Quantity("1.5Gi") or Quantity("250m")."""

    __slots__ = ("_saturated",)
    _saturated: bool

    def __new__(cls, value: Amount) -> Quantity:
        if isinstance(value, Quantity):
            return cls._restore(value._nanos, value._format, value._saturated)
        nanos = plain_nanos(value)
        if nanos is not None:
            format = BINARY_SI if str(value).endswith("i") else DECIMAL_SI
        else:
            coefficient, exponent, format = _exact.read(value)
            nanos, _ = _exact.rescale(coefficient, exponent + 9, away_from_zero=True)
        if format == BINARY_SI:
            if abs(nanos) > BINARY_CAP:
                return cls._restore(BINARY_CAP if nanos > 0 else -BINARY_CAP, format, True)
            if 0 < abs(nanos) < NANOS_PER_UNIT:
                format = DECIMAL_SI
        _check_printable(nanos, format, value)
        return cls._restore(nanos, format, False)

    @classmethod
    def _restore(cls, nanos: int, format: str, saturated: bool) -> Quantity:
        # Stored pickles call this by name, with these arguments.
        quantity = object.__new__(cls)
        quantity._nanos = nanos
        quantity._format = format
        quantity._saturated = saturated
        return quantity

    def __reduce__(self) -> tuple[object, ...]:
        return type(self)._restore, (self._nanos, self._format, self._saturated)

    @property
    def nanos(self) -> int:
        """The amount in billionths."""
        return self._nanos

    @property
    def format(self) -> str:
        """How str() writes it: "BinarySI", "DecimalSI" or "DecimalExponent"."""
        return self._format

    @property
    def saturated(self) -> bool:
        """Whether the input had a binary suffix and was capped at 2**63 - 1."""
        return self._saturated

    def to(self, unit: str = "", *, rounding: Rounding = "exact") -> int:
        """The amount as a whole number of `unit`. Rounding up is away from zero."""
        _exact.check_options(unit, rounding)
        size = NANOS_PER_SUFFIX[unit]
        count, exact = _exact.divide(self._nanos, size, away_from_zero=rounding == "up")
        if not exact and rounding == "exact":
            raise _errors.fractional_error(self, unit or "units", self._nanos // size)
        return count

    def to_decimal(self) -> Decimal:
        """The exact amount, whatever the decimal context."""
        return Decimal(_text.plain_decimal(self._nanos))

    def humanize(self) -> str:
        """Short text for people. A rounded figure starts with "~", and so does not parse."""
        return _text.humanize(self._nanos, self._format)

    def __str__(self) -> str:
        return _text.canonical(self._nanos, self._format)

    def __repr__(self) -> str:
        return f"Quantity({str(self)!r})"

    def __hash__(self) -> int:
        whole, fraction = divmod(self._nanos, NANOS_PER_UNIT)
        return hash((whole, fraction) if fraction else whole)

    def __bool__(self) -> bool:
        return bool(self._nanos)

    def __eq__(self, other: object) -> bool:
        nanos = _operand_nanos(other)
        return NotImplemented if nanos is None else self._nanos == nanos

    def __lt__(self, other: Quantity | int) -> bool:
        nanos = _operand_nanos(other)
        return NotImplemented if nanos is None else self._nanos < nanos

    def __le__(self, other: Quantity | int) -> bool:
        nanos = _operand_nanos(other)
        return NotImplemented if nanos is None else self._nanos <= nanos

    def __gt__(self, other: Quantity | int) -> bool:
        nanos = _operand_nanos(other)
        return NotImplemented if nanos is None else self._nanos > nanos

    def __ge__(self, other: Quantity | int) -> bool:
        nanos = _operand_nanos(other)
        return NotImplemented if nanos is None else self._nanos >= nanos

    def __neg__(self) -> Quantity:
        return from_nanos(-self._nanos, self._format)

    def __abs__(self) -> Quantity:
        return from_nanos(abs(self._nanos), self._format)

    def __add__(self, other: Quantity | int) -> Quantity:
        nanos = _operand_nanos(other)
        if nanos is None:
            return NotImplemented
        return from_nanos(self._nanos + nanos, _format_of_sum(self, other))

    def __radd__(self, other: int) -> Quantity:
        return NotImplemented if _operand_nanos(other) is None else Quantity(other) + self

    def __sub__(self, other: Quantity | int) -> Quantity:
        return NotImplemented if _operand_nanos(other) is None else self + -other

    def __rsub__(self, other: int) -> Quantity:
        return NotImplemented if _operand_nanos(other) is None else Quantity(other) - self

    def __mul__(self, factor: float | Decimal | Fraction) -> Quantity:
        ratio = _integer_ratio(factor)
        return NotImplemented if ratio is None else self._times(*ratio)

    __rmul__ = __mul__

    if TYPE_CHECKING:

        @overload
        def __truediv__(self, divisor: Quantity) -> Fraction: ...
        @overload
        def __truediv__(self, divisor: float | Decimal | Fraction) -> Quantity: ...
        def __truediv__(self, divisor: object) -> Fraction | Quantity: ...

    else:

        def __truediv__(self, divisor: object) -> Fraction | Quantity:
            if isinstance(divisor, Quantity):
                from fractions import Fraction  # Too slow an import to pay for up front.

                return Fraction(self._nanos, divisor._nanos)
            ratio = _integer_ratio(divisor)
            return NotImplemented if ratio is None else self._times(ratio[1], ratio[0])

    def __floordiv__(self, divisor: Quantity) -> int:
        return self._nanos // divisor._nanos if isinstance(divisor, Quantity) else NotImplemented

    def _times(self, numerator: int, denominator: int) -> Quantity:
        nanos, _ = _exact.divide(self._nanos * numerator, denominator, away_from_zero=True)
        return from_nanos(nanos, self._format)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        # Only pydantic calls this, so the core still depends on nothing.
        from kubeqty.integrations.pydantic import _quantity_schema

        return _quantity_schema()


def from_nanos(nanos: int, format: str = DECIMAL_SI) -> Quantity:
    _check_printable(nanos, format, nanos)
    return Quantity._restore(nanos, format, False)


def _check_printable(nanos: int, format: str, source: object) -> None:
    """Refuse an amount whose canonical text would be too long to read back."""
    size = abs(nanos)
    if size >= _ALWAYS_PRINTABLE and (
        size >= _NEVER_PRINTABLE or len(_text.canonical(nanos, format)) > MAX_LENGTH
    ):
        raise _errors.limit_error(source)


def _operand_nanos(operand: object) -> int | None:
    if isinstance(operand, Quantity):
        return operand._nanos
    if isinstance(operand, int) and not isinstance(operand, bool):
        return operand * NANOS_PER_UNIT
    return None


def _format_of_sum(left: Quantity, right: Quantity | int) -> str:
    if left:
        return left._format
    return right._format if isinstance(right, Quantity) else DECIMAL_SI


def _integer_ratio(number: object) -> tuple[int, int] | None:
    if isinstance(number, float | Decimal):
        coefficient, exponent, _ = _exact.read(number)
        return coefficient * 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
    if hasattr(number, "numerator") and hasattr(number, "denominator"):
        return (
            None if isinstance(number, bool) else (int(number.numerator), int(number.denominator))
        )
    return None
