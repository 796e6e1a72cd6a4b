import pickle
from decimal import Context, Decimal, localcontext

import pytest

from kubeqty import (
    Quantity,
    QuantityError,
    QuantityOverflowError,
    parse_bytes,
    parse_millis,
    scan_quantity,
)
from tests.support import MAX


class Text(str):
    pass


class Index:
    def __index__(self):
        return 7


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ("0", {}, 0),
        ("-0", {}, 0),
        ("1Gi", {}, 2**30),
        (Text("1Gi"), {}, 2**30),
        ("1E", {}, 10**18),
        ("1E3", {}, 1000),
        (Index(), {}, 7),
        (2.0**62, {}, 2**62),
        (Decimal("1.5E3"), {}, 1500),
        (Quantity("2Ki"), {"unit": "Mi"}, 2048),
        (4096, {"unit": "Mi"}, 4294967296),
        ("4096", {"unit": "M"}, 4096000000),
        (0.5, {"unit": "Gi"}, 2**29),
        ("4Gi", {"unit": "M"}, 2**32),
        ("129e6", {"unit": "Mi"}, 129000000),
        ("3.7Mi", {"rounding": "up"}, 3879732),
        ("3.7Mi", {"rounding": "down"}, 3879731),
        ("1e-1000", {"rounding": "up"}, 1),
        ("8Ei", {"overflow": "saturate"}, MAX),
        ("0" * 1023 + "1", {}, 1),
    ],
)
def test_parse_bytes(value, options, expected):
    assert parse_bytes(value, **options) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [("250m", 250), ("2", 2000), (2, 2000), (0.1, 100), ("1.5", 1500)]
)
def test_parse_millis(value, expected):
    assert parse_millis(value) == expected


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        *[(text, "syntax") for text in ["", "Gi", ".", " 1", "1\n", "NaN", "1e3Mi", "１", "1_0"]],
        pytest.param("x" * 5000, "syntax", id="long-syntax"),
        pytest.param("1" * 1025, "limit", id="just-too-long"),
        pytest.param("1e" + "9" * 10**6, "limit", id="long-exponent"),
        pytest.param(-(1 << 10**7), "limit", id="huge-int"),
        ("-1e1001", "limit"),
        ("1e-10000000", "limit"),
        (Decimal("1e999999999"), "limit"),
        (float("nan"), "not_finite"),
        (float("-inf"), "not_finite"),
        (Decimal("sNaN"), "not_finite"),
        (-1, "negative"),
        ("-0.5", "negative"),
        ("100m", "fractional"),
        ("3.7Mi", "fractional"),
        (f"{2**64}.5", "fractional"),
        ("8Ei", "overflow"),
        ("1e1000", "overflow"),
        (2.0**63, "overflow"),
        (2**63, "overflow"),
    ],
)
def test_refusals(value, reason):
    with pytest.raises(QuantityError) as caught:
        parse_bytes(value)
    assert caught.value.reason == reason
    assert caught.value.input is value
    assert isinstance(caught.value, QuantityOverflowError) == (reason == "overflow")
    assert isinstance(caught.value, OverflowError) == (reason == "overflow")
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ("6GiB", "mean '6Gi'?"),
        ("8GB", "mean '8G' or '8Gi'?"),
        ("512mb", "mean '512M' or '512Mi'?"),
        ("1K", "mean '1k' or '1Ki'?"),
        ("1 Gi", "mean '1Gi'?"),
        ("100B", "mean '100'?"),
        ("512m", "mean '512Mi'"),
        ("1024m", "mean '1024Mi'"),
    ],
)
def test_messages_offer_the_mend(text, mend):
    with pytest.raises(QuantityError) as caught:
        parse_bytes(text)
    assert repr(text) in str(caught.value) and mend in str(caught.value)


@pytest.mark.parametrize("function", [parse_bytes, parse_millis, scan_quantity, Quantity])
@pytest.mark.parametrize("value", [True, None, b"1", [1]])
def test_other_types_are_refused(function, value):
    with pytest.raises(TypeError, match="text or a number"):
        function(value)


@pytest.mark.parametrize("name", ["unit", "rounding", "overflow"])
@pytest.mark.parametrize("value", ["MB", None, []])
def test_a_bad_option_is_refused_even_where_it_would_not_matter(name, value):
    with pytest.raises(ValueError, match=f"{name} must be one of"):
        parse_bytes("1Gi", **{name: value})


@pytest.mark.parametrize("scale", [-10, 19, 2**70])
def test_scale_is_bounded(scale):
    with pytest.raises(ValueError, match="scale must be -9 to 18"):
        scan_quantity("1", scale=scale)


def test_scan_names_its_fields():
    scanned = scan_quantity("-1500m")
    assert (scanned.value, scanned.exact, scanned.saturated) == (-2, False, False)
    assert scan_quantity("-8Ei") == (-(2**63), True, False)


def test_the_decimal_context_is_ignored():
    with localcontext(Context(prec=2)):
        assert parse_bytes(Decimal("123456789")) == 123456789
        assert Quantity("123456789m").to_decimal() == Decimal("123456.789")


@pytest.mark.parametrize("text", ["8GB", "8Ei"])
def test_errors_pickle(text):
    with pytest.raises(QuantityError) as caught:
        parse_bytes(text)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), vars(copy)) == (
        caught.type,
        str(caught.value),
        vars(caught.value),
    )


def test_an_amount_that_is_not_whole_mentions_rounding():
    with pytest.raises(QuantityError, match='choose rounding="up" or "down"'):
        parse_bytes("1288490188800m")
