"""From an amount in nano-units to text: canonical for machines, short for people."""

from bisect import bisect_right

from kubeqty._units import (
    BINARY_CAP,
    BINARY_SI,
    DECIMAL_EXPONENT,
    MAX_EXPONENT,
    NANOS_PER_SUFFIX,
    NANOS_PER_UNIT,
    SUFFIXES,
)

# All run from the smallest unit up.
_BINARY = [suffix for suffix in SUFFIXES if suffix.endswith("i")]
_DECIMAL = [suffix for suffix in SUFFIXES if not suffix.endswith("i")]
_BINARY_SIZES = [NANOS_PER_SUFFIX[suffix] for suffix in _BINARY]
_DECIMAL_SIZES = [NANOS_PER_SUFFIX[suffix] for suffix in _DECIMAL]


def canonical(nanos: int, format: str) -> str:
    if not nanos:
        return "0"
    if format == DECIMAL_EXPONENT:
        return _with_exponent(nanos)
    suffixes = _DECIMAL
    if format == BINARY_SI and not nanos % NANOS_PER_UNIT and abs(nanos) >= NANOS_PER_SUFFIX["Ki"]:
        # Past the cap, a binary suffix would read back as the cap.
        suffixes = ["", *_BINARY] if abs(nanos) <= BINARY_CAP else [""]
    suffix = next(suffix for suffix in suffixes[::-1] if not nanos % NANOS_PER_SUFFIX[suffix])
    return f"{nanos // NANOS_PER_SUFFIX[suffix]}{suffix}"


def _with_exponent(nanos: int) -> str:
    coefficient, exponent = nanos, -9
    while not coefficient % 1000 and exponent + 3 <= MAX_EXPONENT:
        coefficient //= 1000
        exponent += 3
    return f"{coefficient}e{exponent}" if exponent else str(coefficient)


def humanize(nanos: int, format: str) -> str:
    """The largest unit that shows the amount exactly in a few places, or else "~" and two."""
    size = abs(nanos)
    if not size:
        return "0"
    suffixes = [_DECIMAL[bisect_right(_DECIMAL_SIZES, size) - 1]]
    if _BINARY_SIZES[0] <= size <= BINARY_CAP:
        binary = _BINARY[bisect_right(_BINARY_SIZES, size) - 1]
        suffixes.insert(0 if format == BINARY_SI else 1, binary)
    for places in (2, 3):
        scaled = nanos * 10**places
        for suffix in suffixes:
            if not scaled % NANOS_PER_SUFFIX[suffix]:
                return _with_point(scaled // NANOS_PER_SUFFIX[suffix], places) + suffix
    unit = NANOS_PER_SUFFIX[suffixes[0]]
    nearest = (size * 100 + unit // 2) // unit
    return f"~{_with_point(nearest if nanos > 0 else -nearest, 2)}{suffixes[0]}"


def plain_decimal(nanos: int) -> str:
    """The shortest exact text with no suffix and no exponent."""
    return _with_point(nanos, 9)


def _with_point(figure: int, places: int) -> str:
    digits = str(figure).zfill(places + 1 + (figure < 0))
    return f"{digits[:-places]}.{digits[-places:]}".rstrip("0").rstrip(".")
