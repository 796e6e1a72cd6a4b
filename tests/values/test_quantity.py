import copy
import inspect
import math
import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeqty import Quantity, QuantityError, Resources
from tests.parsing import model
from tests.parsing.strategies import near_quantities
from tests.support import MAX, quantity_rows

quantities = near_quantities.filter(lambda text: not isinstance(model.written(text), str)).map(
    Quantity
)


def test_every_reference_sum():
    rows = quantity_rows("arithmetic")
    assert len(rows) == 2000
    for row in rows:
        a, b = Quantity(row["a"]), Quantity(row["b"])
        assert (a > b) - (a < b) == row["cmp"], row
        assert (str(a + b), (a + b).nanos) == (row["add"], int(row["add_nanos"])), row
        assert (str(a - b), (a - b).nanos) == (row["sub"], int(row["sub_nanos"])), row


@given(quantities, quantities)
def test_text_reads_back(a, b):
    for quantity in a, a * 1000, -a, a / 7, b * 0.3:
        assert Quantity(str(quantity)) == quantity
        assert Quantity(quantity.to_decimal()) == quantity


@given(quantities)
def test_humanized_text_is_exact_or_marked(quantity):
    text = quantity.humanize()
    if text.startswith("~"):
        assert abs(model.written(text[1:]) * 10**9 / quantity.nanos - 1) <= Fraction(1, 200)
    else:
        assert model.written(text) * 10**9 == quantity.nanos


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1288490188800m", "1.2Gi"),
        ("1073741824", "1Gi"),
        ("1536Mi", "1.5Gi"),
        ("8G", "8G"),
        ("250m", "250m"),
        ("1234m", "1.234"),
        ("121456780Ki", "~115.83Gi"),
        ("-22277704193", "~-22.28G"),
        ("0", "0"),
    ],
)
def test_humanize(text, expected):
    assert Quantity(text).humanize() == expected


def test_an_amount_too_long_to_read_back_is_refused():
    assert str(Quantity("1000e1000")) == "10000e999"
    for make in lambda: Quantity("9" * 1022 + ".1"), lambda: Quantity("1e1000") * 10**5000:
        with pytest.raises(QuantityError, match="past the limit"):
            make()


def test_arithmetic():
    gi = Quantity("1Gi")
    assert str(sum([gi, gi])) == "2Gi"
    assert (1 - Quantity("250m"), 1 + Quantity("250m")) == (Quantity("750m"), Quantity("1.25"))
    assert (str(gi * 1.5), str(3 * gi), str(gi / 4)) == ("1536Mi", "3Gi", "256Mi")
    assert Quantity(3) * 0.1 == Quantity(3) * Decimal("0.1") == Quantity("300m")
    assert Quantity(3) * Fraction(1, 3) == 1
    assert str(Quantity(-1) / 3) == "-333333334n"
    assert gi / Quantity("3Gi") == Fraction(1, 3)
    assert Quantity(2) // Quantity(0.1) == 20
    assert abs(-gi) == gi and not gi - gi
    assert Quantity(1) <= 1 <= Quantity(1)
    with pytest.raises(ZeroDivisionError):
        gi / 0
    with pytest.raises(QuantityError, match="finite"):
        gi * float("nan")


@pytest.mark.parametrize("operation", [operator.lt, operator.ge, operator.add, operator.sub])
@pytest.mark.parametrize("other", ["1Gi", 1.5, True, None])
def test_only_quantities_and_ints_compare_and_add(operation, other):
    with pytest.raises(TypeError):
        operation(Quantity("1Gi"), other)
    with pytest.raises(TypeError):
        operation(other, Quantity("1Gi"))


@pytest.mark.parametrize("text", ["0", "1", "250m", "-1500m", "1n", "8Gi", "1e40", "1000000001n"])
def test_it_compares_exactly_with_a_decimal_and_a_fraction(text):
    quantity, tiny = Quantity(text), Fraction(1, 10**30)
    fraction = Fraction(quantity.nanos, 10**9)
    for same in quantity.to_decimal(), fraction:
        assert quantity == same == quantity and same <= quantity <= same
        assert hash(quantity) == hash(same)
    assert fraction - tiny < quantity < fraction + tiny
    assert Decimal("-1e999999") < quantity < Decimal("Infinity") and quantity != Decimal("NaN")


def test_equal_values_hash_alike():
    assert len({Quantity("1Ki"), Quantity("1024"), Quantity("1024000m"), 1024}) == 1
    assert Quantity("1") != "1"


def test_to():
    assert Quantity("1.5Gi").to("Mi") == 1536
    assert [Quantity("-1G").to("Mi", rounding=way) for way in ("up", "down")] == [-954, -953]
    with pytest.raises(QuantityError, match="whole number of Mi"):
        Quantity("1G").to("Mi")
    with pytest.raises(ValueError, match="unit must be"):
        Quantity("1G").to("MB")


def test_it_is_immutable():
    for name in "nanos", "format", "other":
        with pytest.raises(AttributeError):
            setattr(Quantity(1), name, 2)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("text", ["9Ei", "1e3", "0Ki", "-250m"])
def test_copies_are_whole(text, protocol):
    quantity = Quantity(text)
    for twin in pickle.loads(pickle.dumps(quantity, protocol)), copy.copy(quantity):
        assert (twin, twin.format, twin.saturated) == (
            quantity,
            quantity.format,
            quantity.saturated,
        )


def test_a_stored_pickle_opens():
    stored = (
        b"c__builtin__\ngetattr\n(ckubeqty\nQuantity\nV_restore\ntR"
        b"(L9223372036854775807000000000L\nVBinarySI\nI01\ntR."
    )
    quantity = pickle.loads(stored)
    assert (quantity, quantity.format, quantity.saturated) == (MAX, "BinarySI", True)


def test_float_and_int():
    assert (float(Quantity("1500m")), float(Quantity("1Ki")), int(Quantity("-2k"))) == (
        1.5,
        1024,
        -2000,
    )
    assert int(Quantity("1000E")) == 10**21 and float(Quantity("100n")) == 1e-7
    with pytest.raises(QuantityError) as caught:
        int(Quantity("1500m"))
    assert caught.value.reason == "fractional"


@pytest.mark.parametrize(
    ("text", "spec", "expected"),
    [
        ("1.5Gi", "", "1536Mi"),
        ("1.5Gi", ">8", "  1536Mi"),
        ("250m", "f<6", "250mff"),
        ("250m", ".2f", "0.25"),
        ("9007199254740993", ",.1f", "9,007,199,254,740,993.0"),
        ("250m", ".0%", "25%"),
        ("1Ki", ",d", "1,024"),
    ],
)
def test_format_specs(text, spec, expected):
    assert format(Quantity(text), spec) == expected


EDGES = [2**bits + step for bits in (0, 31, 32, 62, 63, 64) for step in (-1, 0, 1)]
near_words = st.builds(
    lambda edge, sign, unit, rest: sign * edge * unit + rest,
    st.sampled_from(EDGES),
    st.sampled_from([1, -1]),
    st.sampled_from([1, 10**6, 10**9]),
    st.sampled_from([0, 0, 0, 1, -(10**6)]),
)


def away(fraction):
    return math.ceil(fraction) if fraction > 0 else math.floor(fraction)


@given(st.lists(near_words, min_size=2, max_size=5), st.sampled_from([0, -1, 3, 2**31, 2**64]))
def test_every_operation_at_the_edges_of_machine_words(amounts, factor):
    values = [Quantity(f"{nanos}n") for nanos in amounts]
    total, nanos = sum(values[1:]), sum(amounts[1:])  # A sum may be held in two parts.
    other, twin = values[0], Quantity(f"{nanos}n")
    assert (total, hash(total), str(total), bool(total)) == (
        twin,
        hash(twin),
        str(twin),
        nanos != 0,
    )
    results = total + other, other + total, total - other, -total, abs(total), total * factor
    expected = nanos + amounts[0], nanos + amounts[0], nanos - amounts[0], -nanos, abs(nanos)
    assert [each.nanos for each in results] == [*expected, nanos * factor]
    assert (total + factor).nanos == -(-factor - total).nanos == nanos + factor * 10**9
    assert (total < other, total >= other) == (nanos < amounts[0], nanos >= amounts[0])
    assert (total > factor, (total / 7).nanos) == (nanos > factor * 10**9, away(Fraction(nanos, 7)))
    assert not other or total // other == nanos // amounts[0]
    assert total.to(rounding="down") == int(Fraction(nanos, 10**9))
    assert Resources({"cpu": total, "memory": total}).to_scheduler_units() == {
        "cpu": away(Fraction(nanos, 10**6)),
        "memory": away(Fraction(nanos, 10**9)),
    }
    assert Quantity(str(total)).nanos == Quantity(total.to_decimal()).nanos == nanos
    assert nanos % 10**9 or hash(total) == hash(int(total)) == hash(nanos // 10**9)


class Labelled(Quantity):
    def __new__(cls, value, label=""):
        made = super().__new__(cls, value)
        made.label = label
        return made


def test_a_subclass_may_have_its_own_constructor():
    value = Labelled("1Gi", "disk")
    assert (value, value.label, type(value + value)) == (2**30, "disk", Quantity)
    assert type(pickle.loads(pickle.dumps(value))) is Labelled
    assert list(inspect.signature(Labelled).parameters) == ["value", "label"]


def test_construction_takes_one_value_once():
    quantity = Quantity(value="1")
    quantity.__init__("2")
    assert quantity == 1 and b"_values" not in pickle.dumps(quantity)
    with pytest.raises(TypeError):
        Quantity()


@pytest.mark.parametrize("text", ["500m", "1500m", "2500m", "-1500m", "1.2Gi", "1234567n", "9E"])
def test_round_works_as_for_a_fraction(text):
    quantity = Quantity(text)
    exact = Fraction(quantity.nanos, 10**9)
    assert type(round(quantity)) is int and round(quantity) == round(exact)
    for digits in range(-21, 12):
        assert round(quantity, digits) == round(exact, digits)
    assert round(quantity, -(10**12)) == Quantity(0) and round(quantity, 10**12) == quantity
