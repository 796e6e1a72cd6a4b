"""From an amount in nano-units to text for people."""

from bisect import bisect_right

from kubeqty._parsing._units import BINARY_CAP, BINARY_SI, NANOS_PER_SUFFIX, SUFFIXES

# All run from the smallest unit up.
BINARY = [suffix for suffix in SUFFIXES if suffix.endswith("i")]
DECIMAL = [suffix for suffix in SUFFIXES if not suffix.endswith("i")]
_BINARY_SIZES = [NANOS_PER_SUFFIX[suffix] for suffix in BINARY]
_DECIMAL_SIZES = [NANOS_PER_SUFFIX[suffix] for suffix in DECIMAL]


def humanize(nanos: int, format: str) -> str:
    """The largest unit that shows the amount exactly in a few places, or else "~" and two."""
    size = abs(nanos)
    if not size:
        return "0"
    suffixes = [DECIMAL[bisect_right(_DECIMAL_SIZES, size) - 1]]
    if _BINARY_SIZES[0] <= size <= BINARY_CAP:
        binary = BINARY[bisect_right(_BINARY_SIZES, size) - 1]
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
