"""An independent statement of the strict rules, in fractions and one regular expression."""

import math
import re
from fractions import Fraction

MAX = 2**63 - 1
FACTORS = {
    **{name: Fraction(1000) ** (n - 3) for n, name in enumerate([*"num", "", *"kMGTPE"])},
    **{f"{name}i": Fraction(1024) ** (n + 1) for n, name in enumerate("KMGTPE")},
}
GRAMMAR = re.compile(
    r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([-+]?[0-9]+)|([numkMGTPE]|[KMGTPE]i))?"
)


def written(text, unit=""):
    """The value of the text, or the reason that it has none."""
    match = GRAMMAR.fullmatch(text)
    if not match:
        return "syntax"
    number, exponent, suffix = match.groups()
    if len(text) > 1024 or abs(int(exponent or 0)) > 1000:
        return "limit"
    factor = Fraction(10) ** int(exponent) if exponent else FACTORS[suffix or unit]
    return Fraction(number) * factor


def count(text, per_unit=1, unit="", rounding="exact", overflow="raise"):
    value = written(text, unit)
    if isinstance(value, str):
        return value
    value *= per_unit
    if value < 0:
        return "negative"
    if rounding == "exact" and value.denominator != 1:
        return "fractional"
    whole = math.ceil(value) if rounding == "up" else math.floor(value)
    return "overflow" if whole > MAX and overflow == "raise" else min(whole, MAX)


def scan(text, scale):
    value = written(text)
    if isinstance(value, str):
        return value
    value /= Fraction(10) ** scale
    whole = math.ceil(value) if value > 0 else math.floor(value)
    clamped = max(-MAX - 1, min(MAX, whole))
    return clamped, clamped == value, clamped != whole
