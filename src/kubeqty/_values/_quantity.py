"""Quantity: one amount, held as the API server's parser holds it.

The amount is `_millis` thousandths, plus `_large` nano-units unless that is None. `_millis` is a
machine word when this module is compiled, and stays below 2**62 so that two can be added. It holds
any usual amount alone. `_large` is a Python int, for what is finer or larger. A sum goes on in the
word beside it, which can never cancel it.
"""

from __future__ import annotations

from decimal import Decimal
from numbers import Rational
from operator import index

from kubeqty._parsing import _exact, _messages
from kubeqty._parsing._scanner import plain_millis
from kubeqty._parsing._units import (
    BINARY_CAP,
    BINARY_SI,
    DECIMAL_EXPONENT,
    DECIMAL_SI,
    INT64_MAX,
    MAX_EXPONENT,
    MAX_LENGTH,
    NANOS_PER_SUFFIX,
    NANOS_PER_UNIT,
)
from kubeqty._values import _text
from kubeqty._values._compiled import SignatureOf, is_compiled, publish

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fractions import Fraction
    from typing import Any

    from kubeqty._parsing._exact import Amount, Rounding

_WORD_LIMIT = 2**62
_EXACT = (Decimal, Rational)

# Once compiled, these are C variables, which are quicker to reach than imported names.
_BINARY, _DECIMAL, _EXPONENT = BINARY_SI, DECIMAL_SI, DECIMAL_EXPONENT
_BINARY_SUFFIXES, _DECIMAL_SUFFIXES = ("", *_text.BINARY), (*_text.DECIMAL,)
_CAP, _HIGHEST_EXPONENT = INT64_MAX, MAX_EXPONENT
_scan_millis = plain_millis
_BLANK: Any = object()  # Has the constructor leave the fields to its caller.

_NANOS_PER_MILLI = 1_000_000
_LARGE_NANOS = _NANOS_PER_MILLI * _WORD_LIMIT
_LARGEST_UNITS = _WORD_LIMIT // 1000
_ALWAYS_PRINTABLE = 10 ** (MAX_LENGTH - 8)  # Leaves room for a sign and any exponent.
_NEVER_PRINTABLE = 10 ** (2 * MAX_LENGTH + 9)


class Quantity:
    """An exact, immutable amount, such as `Quantity("1.5Gi")` or `Quantity("250m")`."""

    __slots__ = ("_format", "_is_long", "_large", "_millis", "_saturated")
    __signature__ = SignatureOf(lambda value: None)
    _is_quantity = True  # For _exact.py, which cannot import this class.

    # Type checkers read this, and Cython drops it. Cython would compile what is under
    # TYPE_CHECKING, and pyright would pass over what is under a plain False.
    if 0 > 1:

        def __init__(self, value: Amount) -> None: ...

    def __cinit__(self, value: Any) -> None:
        self._large: Any = None
        self._saturated = self._is_long = False
        if value is _BLANK:
            return
        millis = _scan_millis(value)
        if millis is None:
            self._read(value)
            return
        self._millis = millis
        self._format = _BINARY if _ends_with_i(value) and not 0 < self._millis < 1000 else _DECIMAL
        if self._millis >= _WORD_LIMIT:
            self._hold(millis * _NANOS_PER_MILLI)

    def _read(self, value: Any) -> None:
        if isinstance(value, Quantity):
            other = value
            self._millis, self._large, self._is_long = other._millis, other._large, other._is_long
            self._format, self._saturated = other._format, other._saturated
            return
        if type(value) is int and abs(value) < _LARGEST_UNITS:
            self._millis, self._format = value * 1000, _DECIMAL
            return
        coefficient, exponent, format = _exact.read(value)
        nanos, _ = _exact.rescale(coefficient, exponent + 9, away_from_zero=True)
        if format == _BINARY and abs(nanos) > BINARY_CAP:
            nanos, self._saturated = BINARY_CAP if nanos > 0 else -BINARY_CAP, True
        self._format = _DECIMAL if format == _BINARY and 0 < abs(nanos) < NANOS_PER_UNIT else format
        self._hold(nanos)
        self._check_printable(value)

    def _hold(self, nanos: int) -> None:
        size = abs(nanos)
        if size >= _LARGE_NANOS or nanos % _NANOS_PER_MILLI:
            self._millis, self._large, self._is_long = 0, nanos, size >= _ALWAYS_PRINTABLE
        else:
            self._millis, self._large = nanos // _NANOS_PER_MILLI, None

    def _nanos(self) -> int:
        if self._large is None:
            return self._millis * _NANOS_PER_MILLI
        nanos: int = self._large + self._millis * _NANOS_PER_MILLI if self._millis else self._large
        return nanos

    def _check_printable(self, source: object) -> None:
        """Refuse an amount whose canonical text would be too long to read back."""
        if self._is_long and (abs(self._large) >= _NEVER_PRINTABLE or len(str(self)) > MAX_LENGTH):
            raise _messages.limit_error(source)

    @classmethod
    def _restore(cls, nanos: int, format: str, saturated: bool) -> Quantity:
        # Stored pickles call this by name, with these arguments.
        quantity = Quantity.__new__(cls, _BLANK)  # type: ignore[call-arg]
        _fill(quantity, nanos, format, saturated)
        return quantity

    def __reduce__(self) -> tuple[object, ...]:
        return type(self)._restore, (self._nanos(), self._format, self._saturated)

    @property
    def nanos(self) -> int:
        """The amount in billionths."""
        return self._nanos()

    @property
    def format(self) -> str:
        """How `str()` writes it: "BinarySI", "DecimalSI" or "DecimalExponent"."""
        return self._format

    @property
    def saturated(self) -> bool:
        """Whether the input had a binary suffix and was capped at 2**63 - 1."""
        return self._saturated

    def to(self, unit: str = "", *, rounding: Rounding = "exact") -> int:
        """The amount as a whole number of `unit`. Rounding up is away from zero."""
        if (
            type(unit) is not str
            or unit not in NANOS_PER_SUFFIX
            or rounding not in _exact.ROUNDINGS
        ):
            _exact.check_options(unit, rounding)
        count, rest = divmod(self._nanos(), NANOS_PER_SUFFIX[unit])
        if not rest:
            return count
        if rounding == "exact":
            raise _messages.fractional_error(self, unit or "units", count)
        return count + 1 if (rounding == "up") == (count >= 0) else count

    def to_decimal(self) -> Decimal:
        """The exact amount, whatever the decimal context."""
        if self._large is None and not self._millis % 1000:
            return Decimal(self._millis // 1000)
        return Decimal(_text.plain_decimal(self._nanos()))

    def humanize(self) -> str:
        """Short text for people. A rounded figure starts with "~", and so does not parse."""
        return _text.humanize(self._nanos(), self._format)

    def __str__(self) -> str:
        if self._large is None:
            return _canonical(self._millis, -3, self._format)
        return _canonical(self._nanos(), -9, self._format)

    def __repr__(self) -> str:
        return f"Quantity({str(self)!r})"

    def __format__(self, spec: str) -> str:
        if spec.endswith("d"):
            return format(int(self), spec)
        is_numeric = spec.endswith(("e", "E", "f", "F", "g", "G", "n", "%"))
        return format(self.to_decimal() if is_numeric else str(self), spec)

    def __int__(self) -> int:
        if self._large is None and not self._millis % 1000:
            return self._millis // 1000
        return self.to()

    def __float__(self) -> float:
        return self._nanos() / NANOS_PER_UNIT

    def __round__(self, ndigits: int | None = None) -> Any:
        """As for a Fraction, a tie goes to the even one. With no `ndigits` it gives an int."""
        if ndigits is None:
            return round(self._nanos(), -9) // NANOS_PER_UNIT
        nanos = self._nanos()
        places = max(index(ndigits) - 9, -nanos.bit_length())  # Past that, all round to zero.
        return self._times(round(nanos, places), nanos) if nanos else self

    def __hash__(self) -> int:
        if self._large is None and not self._millis % 1000:
            return hash(self._millis // 1000)
        return hash(self.to_decimal())  # Python's numbers all hash alike when they are equal.

    def __bool__(self) -> bool:
        return self._millis != 0 or self._large is not None

    def _sign(self) -> int:
        if self._large is None:
            return (self._millis > 0) - (self._millis < 0)
        return _sign_of(self._nanos())

    def _compare(self, other: Any) -> int:
        """The sign of the difference from a Quantity, an int, a Fraction or a Decimal."""
        if type(other) is not Quantity and isinstance(other, Decimal):
            exact = self.to_decimal()
            return (exact > other) - (exact < other)
        if not isinstance(other, Quantity):
            scaled = int(other.numerator) * NANOS_PER_UNIT
            return _sign_of(self._nanos() * int(other.denominator) - scaled)
        right = other
        if self._large is None and right._large is None:
            return (self._millis > right._millis) - (self._millis < right._millis)
        return _sign_of(self._nanos() - right._nanos())

    def __eq__(self, other: object) -> bool:
        if type(other) is not Quantity and isinstance(other, Decimal) and other.is_nan():
            return False
        return self._compare(other) == 0 if _is_exact(other) else NotImplemented

    def __lt__(self, other: Quantity | int | Decimal | Fraction) -> bool:
        return self._compare(other) < 0 if _is_exact(other) else NotImplemented

    def __le__(self, other: Quantity | int | Decimal | Fraction) -> bool:
        return self._compare(other) <= 0 if _is_exact(other) else NotImplemented

    def __gt__(self, other: Quantity | int | Decimal | Fraction) -> bool:
        return self._compare(other) > 0 if _is_exact(other) else NotImplemented

    def __ge__(self, other: Quantity | int | Decimal | Fraction) -> bool:
        return self._compare(other) >= 0 if _is_exact(other) else NotImplemented

    def _plus(self, other: Quantity, sign: int) -> Quantity:
        format = self._format if self._millis or self._large is not None else other._format
        millis = self._millis + sign * other._millis
        if other._large is not None or self._is_long or not -_WORD_LIMIT < millis < _WORD_LIMIT:
            return from_nanos(self._nanos() + sign * other._nanos(), format)
        total = of_millis(millis, format)
        total._large = self._large
        return total

    def _times(self, numerator: int, denominator: int) -> Quantity:
        """Rounded away from zero."""
        product = self._nanos() * numerator
        nanos, rest = divmod(product, denominator)
        return from_nanos(nanos + 1 if rest and nanos >= 0 else nanos, self._format)

    def _is_fractional(self) -> bool:
        return (self._millis % 1000 if self._large is None else self._large % NANOS_PER_UNIT) != 0

    def _times_in(self, capacity: Quantity) -> int:
        if self._large is None and capacity._large is None:
            return capacity._millis // self._millis
        return capacity._nanos() // self._nanos()

    def _rounded_up(self, in_millis: bool) -> int:
        if self._large is not None:
            return self.to("m" if in_millis else "", rounding="up")
        if in_millis:
            return self._millis
        return (self._millis + 999) // 1000 if self._millis > 0 else self._millis // 1000

    def __neg__(self) -> Quantity:
        if self._large is None:
            return of_millis(-self._millis, self._format)
        return from_nanos(-self._nanos(), self._format)

    def __abs__(self) -> Quantity:
        return self._times(self._sign(), 1)

    def __add__(self, other: Quantity | int) -> Quantity:
        return self._plus(_operand(other), 1) if _is_operand(other) else NotImplemented

    def __radd__(self, other: int) -> Quantity:
        return _operand(other)._plus(self, 1) if _is_operand(other) else NotImplemented

    def __sub__(self, other: Quantity | int) -> Quantity:
        return self._plus(_operand(other), -1) if _is_operand(other) else NotImplemented

    def __rsub__(self, other: int) -> Quantity:
        return _operand(other)._plus(self, -1) if _is_operand(other) else NotImplemented

    def __mul__(self, factor: float | Decimal | Fraction) -> Quantity:
        return _product(self, factor)

    def __rmul__(self, factor: float | Decimal | Fraction) -> Quantity:
        return _product(self, factor)

    def __truediv__(self, divisor: Quantity | float | Decimal | Fraction) -> Any:
        """A Fraction if the divisor is a Quantity, and otherwise a Quantity."""
        if isinstance(divisor, Quantity):
            from fractions import Fraction  # Too slow an import to pay for up front.

            return Fraction(self._nanos(), divisor.nanos)
        ratio = integer_ratio(divisor)
        return NotImplemented if ratio is None else self._times(ratio[1], ratio[0])

    def __floordiv__(self, divisor: Quantity) -> int:
        return (
            _operand(divisor)._times_in(self) if isinstance(divisor, Quantity) else NotImplemented
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        # Only pydantic calls this, so the core still depends on nothing.
        from kubeqty.integrations.pydantic import _quantity_schema

        return _quantity_schema()


if is_compiled(Quantity):
    _publish(Quantity, b"kubeqty.Quantity", False)  # type: ignore[name-defined]  # noqa: F821
else:
    publish(Quantity, "Quantity")


def of_millis(millis: int, format: str) -> Quantity:
    """`millis` must be an int64."""
    quantity = Quantity(_BLANK)
    quantity._millis, quantity._format = millis, format
    if not -_WORD_LIMIT < millis < _WORD_LIMIT:
        quantity._hold(quantity._nanos())
    return quantity


def from_nanos(nanos: int, format: str = DECIMAL_SI) -> Quantity:
    quantity = Quantity(_BLANK)
    _fill(quantity, nanos, format, False)
    quantity._check_printable(nanos)
    return quantity


def _fill(quantity: Quantity, nanos: int, format: str, saturated: bool) -> None:
    quantity._hold(nanos)
    quantity._format, quantity._saturated = format, saturated


def _ends_with_i(text: str) -> bool:
    return text[len(text) - 1] == "i"


def _is_operand(value: object) -> bool:
    return isinstance(value, Quantity) or (isinstance(value, int) and not isinstance(value, bool))


def _is_exact(value: object) -> bool:
    return _is_operand(value) or (isinstance(value, _EXACT) and not isinstance(value, bool))


def _operand(value: Any) -> Quantity:
    return value if isinstance(value, Quantity) else _of_units(value)


def _of_units(count: int) -> Quantity:
    if -_LARGEST_UNITS < count < _LARGEST_UNITS:
        return of_millis(count * 1000, _DECIMAL)
    quantity = Quantity(_BLANK)  # Too large a sum is refused, but not too large a term.
    _fill(quantity, count * NANOS_PER_UNIT, _DECIMAL, False)
    return quantity


def _sign_of(number: int) -> int:
    return 1 if number > 0 else -1 if number else 0


def _product(quantity: Quantity, factor: Any) -> Quantity:
    if type(factor) is int and quantity._large is None:
        millis = factor * quantity._millis
        if -_WORD_LIMIT < millis < _WORD_LIMIT:
            return of_millis(millis, quantity._format)
    ratio = integer_ratio(factor)
    return NotImplemented if ratio is None else quantity._times(ratio[0], ratio[1])


def integer_ratio(number: object) -> tuple[int, int] | None:
    """A factor as (numerator, denominator), or None if it is no number."""
    if isinstance(number, (float, Decimal)):
        coefficient, exponent, _ = _exact.read(number)
        return coefficient * 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
    if hasattr(number, "numerator") and hasattr(number, "denominator"):
        return (
            None if isinstance(number, bool) else (int(number.numerator), int(number.denominator))
        )
    return None


def _canonical(figure: int, exponent: int, format: str) -> str:
    """The text of figure * 10**exponent. Cython makes one copy for words, and one for any int."""
    if not figure:
        return "0"
    while exponent < 0 and not figure % 1000:
        figure //= 1000
        exponent += 3
    if format == _BINARY and exponent == 0 and not -1024 < figure < 1024:
        power = 0
        # Past the cap, a binary suffix would read back as the cap.
        while not figure % 1024 and (power or -_CAP <= figure <= _CAP):
            figure //= 1024
            power += 1
        return f"{figure}{_BINARY_SUFFIXES[power]}"
    highest = _HIGHEST_EXPONENT if format == _EXPONENT else 18
    while exponent + 3 <= highest and not figure % 1000:
        figure //= 1000
        exponent += 3
    if format == _EXPONENT and exponent:
        return f"{figure}e{exponent}"
    return f"{figure}{_DECIMAL_SUFFIXES[exponent // 3 + 3]}"
