import copy
import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given

from kubeqty import Quantity, QuantityError
from tests.scanner import model
from tests.scanner.strategies import near_quantities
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
