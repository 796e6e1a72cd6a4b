"""The error for each kind of bad amount, and the mend that its message offers."""

from kubeqty._errors import QuantityError, QuantityOverflowError, quote
from kubeqty._parsing._units import MAX_EXPONENT, MAX_LENGTH, SUFFIXES

FEW_BYTES = 10**6  # Less memory than this is a slip of the unit, such as 512m for 512Mi.

_LONGEST_RESPELLED = 40


def wrong_type(value: object) -> TypeError:
    shown = quote(value) if value is None or isinstance(value, bool) else type(value).__name__
    return TypeError(f"a quantity is text or a number, not {shown}")


def syntax_error(text: str) -> QuantityError:
    expected = "expected a number and an optional suffix, as in 250m, 8G or 8Gi"
    advice = _did_you_mean(_respellings(text)) or expected
    return QuantityError(f"{quote(text)} is not a quantity: {advice}", text, "syntax")


def limit_error(value: object) -> QuantityError:
    limits = f"{MAX_LENGTH:,} characters and an exponent from -{MAX_EXPONENT} to {MAX_EXPONENT}"
    return QuantityError(f"{quote(value)} is past the limit of {limits}", value, "limit")


def not_finite_error(value: object) -> QuantityError:
    return QuantityError(f"{quote(value)} is not a finite amount", value, "not_finite")


def negative_error(value: object) -> QuantityError:
    return QuantityError(f"{quote(value)} is negative", value, "negative")


def fractional_error(
    value: object, noun: str, below: int, *, can_round: bool = True
) -> QuantityError:
    advice = f"it lies between {quote(below)} and {quote(below + 1)}"
    if can_round:
        advice += ', so choose rounding="up" or "down"'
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

    if len(text) > _LONGEST_RESPELLED:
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
