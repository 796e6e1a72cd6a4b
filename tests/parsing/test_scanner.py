"""The scanner against Go's answers, a model in fractions, and its own twin."""

import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeqty import Quantity, QuantityError, parse_bytes, parse_millis, scan_quantity
from kubeqty._parsing import _pure
from tests.parsing import model
from tests.parsing.strategies import texts
from tests.support import native_only, outcome, quantity_rows

ROUNDINGS = ["exact", "up", "down"]


def value_or_reason(function, *args, **options):
    try:
        return function(*args, **options)
    except QuantityError as error:
        return error.reason


def assert_matches_model(text, scales=(-9, -3, 0, 3, 18)):
    for rounding in ROUNDINGS:
        for function, per_unit in (parse_bytes, 1), (parse_millis, 1000):
            expected = model.count(text, per_unit, rounding=rounding)
            assert value_or_reason(function, text, rounding=rounding) == expected, text
    for scale in scales:
        assert value_or_reason(scan_quantity, text, scale=scale) == model.scan(text, scale), text


def test_every_reference_row():
    rows = quantity_rows("parse")
    assert len(rows) == 6000
    for row in rows:
        text = row["input"]
        assert_matches_model(text)
        if not row["valid"]:
            with pytest.raises(QuantityError):
                Quantity(text)
            continue
        assert model.written(text) == Fraction(row["exact"])
        quantity = Quantity(text)
        found = quantity.nanos, quantity.format, str(quantity), quantity.saturated
        assert found == (int(row["nanos"]), row["format"], row["canonical"], row["capped"]), text


def test_every_short_string():
    for length in range(5):
        for letters in itertools.product("019.+-eEKmi ", repeat=length):
            assert_matches_model("".join(letters), scales=[0])


def test_every_ascii_suffix():
    for first, second in itertools.product(map(chr, range(128)), ["", "i", "3", "B"]):
        assert_matches_model(f"2{first}{second}")


@pytest.mark.parametrize("suffix", model.FACTORS)
@pytest.mark.parametrize("edge", [2**63, 2**64, Fraction(2**63, 1000)])
def test_both_sides_of_the_largest_values(suffix, edge):
    for places, step, sign in itertools.product([0, 1, 3, 9, 18], range(-2, 3), ["", "-"]):
        figure = max(int(edge / model.FACTORS[suffix] * 10**places) + step, 0)
        whole, fraction = divmod(figure, 10**places)
        point = f".{fraction:0{places}}" if places else ""
        assert_matches_model(f"{sign}{whole}{point}{suffix}")


@given(
    texts,
    st.sampled_from(list(model.FACTORS)),
    st.sampled_from(ROUNDINGS),
    st.sampled_from(["raise", "saturate"]),
    st.integers(-9, 18),
)
def test_any_text_with_any_options(text, unit, rounding, overflow, scale):
    assert_matches_model(text, [scale])
    options = {"unit": unit, "rounding": rounding, "overflow": overflow}
    assert value_or_reason(parse_bytes, text, **options) == model.count(text, **options)


@native_only
@given(texts | st.integers() | st.floats() | st.decimals() | st.booleans() | st.none())
def test_the_twins_give_equal_values_and_equal_errors(value):
    from kubeqty._parsing import _native

    for name in "parse_bytes", "parse_millis", "scan_quantity", "parse_quantity":
        native, pure = (outcome(getattr(twin, name), value) for twin in (_native, _pure))
        assert repr(native) == repr(pure)
