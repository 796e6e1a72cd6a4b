"""The drop-in pair against the official client."""

import decimal
import enum
import itertools
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeqty import format_quantity, parse_quantity
from tests.parsing.strategies import texts
from tests.support import quantity_rows

pytest.importorskip("kubernetes", minversion="37")  # Earlier ones parse a little differently.
client = pytest.importorskip("kubernetes.utils.quantity")


class Shouting(str):
    def __str__(self):
        return "5Ki"


class Size(str, enum.Enum):
    SMALL = "1Gi"


def result(function, *args):
    try:
        value = function(*args)
    except Exception as error:
        return type(error)
    return (type(value), value.as_tuple()) if isinstance(value, Decimal) else value


def assert_same(value):
    expected = result(client.parse_quantity, value)
    for turn in "first", "as it is kept", "from the cache":
        assert result(parse_quantity, value) == expected, (value, turn)


def test_texts_that_differ_in_one_place_never_share_a_cached_result():
    for length in range(1, 19):
        for place, character in itertools.product(range(length), "01.\0"):
            assert_same("1" * place + character + "1" * (length - place - 1))
        assert_same("0" * length + "7")


def test_reference_inputs():
    for row in quantity_rows("parse"):
        assert_same(row["input"])


def test_every_short_string():
    for length in range(5):
        for letters in itertools.product("05.-eEKkmi _", repeat=length):
            assert_same("".join(letters))


@pytest.mark.parametrize(
    "value",
    [
        *["1K", "1 Gi", " 1", "NaN", "sNaNk", "Infinity", "infGi", "nan", "1mi", "1ki", "١٢Mi"],
        *["1e999999E", "1e-999999n", "1e9999999999999999999", "0.000m", "1.50k", "9" * 40 + "Ki"],
        *[
            Shouting("1"),
            Size.SMALL,
            True,
            0.1,
            float("inf"),
            None,
            b"1",
            [],
            10**40,
            Decimal("1.0"),
        ],
    ],
    ids=repr,
)
def test_odd_inputs(value):
    assert_same(value)


@given(texts)
def test_any_text(text):
    assert_same(text)


@given(
    st.decimals() | st.integers() | st.floats() | st.none(),
    st.sampled_from([None, "", "Ki", "Gi", "Ei", "m", "n", "K", "k", "E", "ki", "Kxi", "i", "GB"]),
    st.sampled_from([None, Decimal(1), Decimal("0.01"), Decimal(0), 1]),
)
def test_format_quantity(value, suffix, quantize):
    arguments = value, suffix, quantize
    assert result(format_quantity, *arguments) == result(client.format_quantity, *arguments)


def test_the_callers_context_is_neither_used_nor_changed():
    values = ["123456789Ki", "987654.321m", "1" * 30 + "k", "abc", 0.25]
    expected = [result(client.parse_quantity, value) for value in values]
    with decimal.localcontext(prec=2, traps=[decimal.FloatOperation], flags=[]) as context:
        assert [result(parse_quantity, value) for value in values] == expected
        assert format_quantity(Decimal(123456), "k") == "123.456k"
        assert not any(context.flags.values())
