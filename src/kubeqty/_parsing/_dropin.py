"""The lenient rules of the official client's `parse_quantity` and `format_quantity`."""

import decimal
from decimal import Decimal

from kubeqty._errors import quote
from kubeqty._parsing._units import SUFFIXES

# Python's default context, spelled out because a program may change decimal.DefaultContext.
CONTEXT = decimal.Context(
    prec=28,
    rounding=decimal.ROUND_HALF_EVEN,
    Emin=-999999,
    Emax=999999,
    capitals=1,
    clamp=0,
    flags=[],
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)

_divide, _quantize, _write = CONTEXT.divide, CONTEXT.quantize, CONTEXT.to_sci_string

_FACTORS = {
    suffix: Decimal(f"1e{exponent}") if exponent < 0 else Decimal(10**exponent << shift)
    for suffix, (exponent, shift) in {**SUFFIXES, "K": SUFFIXES["k"]}.items()
    if suffix
}


def parse_leniently(quantity: object) -> Decimal:
    if type(quantity) is not str:
        if isinstance(quantity, int | float | Decimal):
            return Decimal(quantity, CONTEXT)
        quantity = str(quantity)
    suffix = quantity[-1:]
    if suffix == "i":
        suffix = quantity[-2:]
    factor = _FACTORS.get(suffix)
    try:
        if factor is None:
            return Decimal(quantity, CONTEXT)
        return CONTEXT.multiply(Decimal(quantity[: -len(suffix)], CONTEXT), factor)
    except decimal.DecimalException:
        raise ValueError(f"Invalid number format: {quote(quantity)}") from None


def format_quantity(
    quantity_value: Decimal | int, suffix: str | None, quantize: Decimal | None = None
) -> str:
    """Write an amount with the given suffix, as `kubernetes.utils.format_quantity` does."""
    if not suffix:
        return _write(quantity_value) if type(quantity_value) is Decimal else str(quantity_value)
    # The client reads only the two ends of a suffix that ends in "i".
    factor = _FACTORS.get(suffix) or (suffix.endswith("i") and _FACTORS.get(f"{suffix[0]}i"))
    if not factor:
        raise ValueError(f"{quantity_value} has unknown suffix {quote(suffix)}")
    try:
        scaled = _divide(quantity_value, factor)
    except TypeError:  # Such as a NumPy integer, which divides itself.
        with decimal.localcontext(CONTEXT):
            scaled = quantity_value / factor
    if quantize is not None:
        scaled = _quantize(scaled, quantize)
    text = _write(scaled)
    return f"{scaled:f}{suffix}" if "E" in text else text + suffix
