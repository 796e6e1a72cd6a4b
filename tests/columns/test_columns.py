"""Row for row the scalar functions, in every container."""

import gc
import pickle
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeqty import Quantity, QuantityError, parse_bytes, parse_millis
from tests.parsing.model import FACTORS
from tests.parsing.strategies import near_quantities, texts
from tests.support import MAX, quantity_rows

np = pytest.importorskip("numpy")
pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pytest.importorskip("nanoarrow")
from kubeqty.columns import parse_bytes_column, parse_millis_column

ROWS = [row["input"] for row in quantity_rows("parse") if "\0" not in row["input"]]
for position in range(3, len(ROWS), 11):
    ROWS[position] = None


def polars_series(values, dtype=None):
    pl = pytest.importorskip("polars")  # It has no free-threaded wheel.
    return pl.Series(values, dtype=dtype and getattr(pl, dtype))


def padded(values, arrow_type=None):
    return pa.array(["x", None, "y", *values, "z"], arrow_type)[3:-1]


CONTAINERS = {
    "list": list,
    "iterator": iter,
    "numpy object": lambda values: np.array(values, object),
    "numpy StringDType": lambda values: np.array(values, np.dtypes.StringDType(na_object=None)),
    "string": lambda values: pa.array(values, pa.string()),
    "sliced": padded,
    "large_string": lambda values: padded(values, pa.large_string()),
    "string_view": lambda values: padded(values, pa.string_view()),
    "many view buffers": lambda values: pa.concat_arrays(
        [pa.array(values[n : n + 99], pa.string_view()) for n in range(0, len(values) + 1, 99)]
    ),
    "chunked": lambda values: pa.chunked_array([values[:3], [], values[3:]], pa.string()),
    "dictionary": lambda values: padded(values).dictionary_encode(),
    "null in dictionary": lambda values: padded(values).dictionary_encode("encode"),
    "chunked dictionary": lambda values: pa.chunked_array(
        [values[:5], values[5:]], pa.string()
    ).dictionary_encode(),
    "pandas": pd.Series,
    "pandas object": lambda values: pd.Series(values, dtype=object).fillna(np.nan),
    "pandas python string": lambda values: pd.Series(values, dtype="string[python]"),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas index": pd.Index,
    "pandas array": lambda values: pd.array(values, dtype="string"),
    "polars": polars_series,
    "polars categorical": lambda values: polars_series(values, "Categorical"),
}


def assert_row_for_row(container, values, **options):
    pairs = [(parse_bytes_column, parse_bytes), (parse_millis_column, parse_millis)]
    for column_function, scalar in pairs[: 1 if "unit" in options else 2]:
        results, errors, saturated = [None] * len(values), {}, []
        for row, value in enumerate(values):
            try:
                if value is not None:
                    results[row] = scalar(value, **options | {"overflow": "raise"})
            except QuantityError as error:
                if error.reason == "overflow" and options.get("overflow") == "saturate":
                    results[row] = MAX
                    saturated.append(row)
                else:
                    errors[row] = error.reason
        column = column_function(container(values), errors="null", **options)
        assert (column.to_list(), column.errors, column.saturated) == (results, errors, saturated)
        exported = pa.array(column)
        exported.validate(full=True)
        assert exported.to_pylist() == results and len(column) == len(values)


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container(name):
    assert_row_for_row(CONTAINERS[name], ROWS)
    assert_row_for_row(CONTAINERS[name], ROWS[:999], unit="Mi", rounding="up", overflow="saturate")
    assert_row_for_row(CONTAINERS[name], [])
    assert_row_for_row(CONTAINERS[name], [None] * 9)


@given(
    st.lists(near_quantities | texts.map(lambda text: text.encode(errors="ignore").decode())),
    st.sampled_from(["sliced", "string_view"]),
    st.sampled_from(list(FACTORS)),
    st.sampled_from(["exact", "up", "down"]),
)
def test_any_text(values, name, unit, rounding):
    assert_row_for_row(CONTAINERS[name], values, rounding=rounding)
    assert_row_for_row(CONTAINERS[name], values, unit=unit, rounding=rounding)


def test_every_length_suffix_and_stray_character():
    values = []
    for suffix, factor in FACTORS.items():
        for largest in MAX // factor, MAX // (1000 * factor):
            values += [f"{largest + step}{suffix}" for step in (0, 1)]
        for size in range(1, 20):
            digits = "12345678909876543250"[-size:]
            values.append(digits + suffix)
            values += [
                f"{digits[:n]}{c}{digits[n:]}{suffix}" for n in range(size + 1) for c in "./:é"
            ]
    for rounding in "exact", "up":
        assert_row_for_row(padded, values, rounding=rounding)


@pytest.mark.parametrize("dtype", [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)])
def test_integers(dtype):
    values = [0, 1, 100, np.iinfo(dtype).min, np.iinfo(dtype).max]
    assert_row_for_row(lambda values: np.array(values, dtype), values, unit="Ki")
    assert_row_for_row(lambda values: pa.array([5, *values], dtype)[1:], [*values, None])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats(dtype):
    randomly = random.Random(1)
    numbers = [0.1, 0.25, -0.0, -1, 1e-5, 2.0**62, 2.0**63, 0.1 + 0.2, np.nan, np.inf]
    numbers += [round(10 ** randomly.uniform(-3, 17), randomly.randrange(5)) for _ in range(2000)]
    with np.errstate(over="ignore"):
        array = np.array(numbers).astype(dtype)
    for container in array, pa.array(array):
        assert_row_for_row(lambda _, container=container: container, array.tolist(), rounding="up")


def test_other_values():
    assert_row_for_row(list, [Decimal("1.5"), Quantity("1Ki"), np.int64(3), 2**70, "\ud800"])
    assert_row_for_row(pa.array, [Decimal("1.50"), Decimal("-2"), None])
    for dtype in "U", "S":
        assert_row_for_row(lambda values, dtype=dtype: np.array(values, dtype), ["1Gi", "x", ""])
    assert parse_bytes_column(np.ma.array([1, 2], mask=[True, False])).to_list() == [None, 2]
    assert parse_bytes_column(pd.Series(["1k", 2, pd.NA, np.nan])).to_list() == [
        1000,
        2,
        None,
        None,
    ]
    assert parse_millis_column(pd.Series([0.5, np.nan])).to_list() == [500, None]


@pytest.mark.parametrize("name", CONTAINERS)
def test_an_error_names_the_first_bad_row(name):
    with pytest.raises(QuantityError, match=r"row 5000: '8GB' .* '8Gi'") as caught:
        parse_bytes_column(CONTAINERS[name](["1"] * 5000 + ["8GB", "8Ei"]))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.row, error.input, error.reason) == (5000, "8GB", "syntax")


def test_a_bad_dictionary_entry_that_no_row_uses_is_no_error():
    column = pa.DictionaryArray.from_arrays(pa.array([1, 1], pa.int8()), ["bad", "1Ki"])
    assert parse_bytes_column(column).to_list() == [1024, 1024]


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ("1Gi", "str"),
        (["1", True], "row 1: .* True"),
        (pa.array([True]), "bool"),
        (pa.array([b"1"]).dictionary_encode(), "binary"),
        (pa.table({"cpu": ["1"]}), "one column"),
        (pd.DataFrame({"cpu": ["1"]}), "DataFrame"),
        (np.array([1], "datetime64[s]"), "datetime64"),
    ],
)
def test_an_unsupported_type_is_refused_by_name(values, name):
    with pytest.raises(TypeError, match=name):
        parse_bytes_column(values)


def test_a_type_that_only_polars_has_is_refused_by_name():
    with pytest.raises(TypeError, match="i128"):
        parse_bytes_column(polars_series([1], "Int128"))


def test_bad_options_are_refused_with_no_rows():
    with pytest.raises(ValueError, match="errors must be"):
        parse_bytes_column([], errors="coerce")


def test_offsets_outside_the_data_are_refused():
    offsets = np.array([0, 1, 2, 3], "int32")
    strings = pa.Array.from_buffers(
        pa.string(), 3, [None, pa.py_buffer(offsets), pa.py_buffer(b"123")]
    )
    offsets[1] = 10**9
    entries = pa.DictionaryArray.from_arrays([0, 7], ["1"], safe=False)
    for corrupt in strings, entries:
        with pytest.raises(ValueError, match="corrupt Arrow array"):
            parse_bytes_column(corrupt, errors="null")


def test_no_consumer_copies_and_each_outlives_the_column():
    column = parse_bytes_column(pa.array(["1Ki"] * 100))
    arrow, series, array = pa.array(column), polars_series(column), np.asarray(column)
    assert arrow.buffers()[1].address == series.to_arrow().buffers()[1].address == array.ctypes.data
    assert not array.flags.writeable and np.array(column).flags.writeable
    del column
    gc.collect()
    assert arrow.to_pylist() == series.to_list() == array.tolist() == [1024] * 100


def test_a_column_can_be_assigned_in_pandas():
    frame = pd.DataFrame({"text": ["1k", "2k"]})
    frame["bytes"] = parse_bytes_column(frame["text"])
    assert frame["bytes"].tolist() == [1000, 2000]


def test_numpy_refuses_nulls():
    with pytest.raises(ValueError, match="cannot hold nulls"):
        np.asarray(parse_bytes_column(["1", None]))


def test_a_column_pickles():
    column = parse_bytes_column(["1", None, "x", "8Ei"], errors="null", overflow="saturate")
    copy = pickle.loads(pickle.dumps(column))
    assert (copy.to_list(), copy.errors, copy.saturated) == (
        [1, None, None, MAX],
        {2: "syntax"},
        [3],
    )
    assert polars_series(copy).to_list() == copy.to_list()


@pytest.mark.parametrize("name", ["decimal32", "decimal64", "decimal256"])
def test_other_widths_of_decimal_are_refused_by_name(name):
    with pytest.raises(TypeError, match=f"{name}; cast it to decimal128"):
        parse_millis_column(pa.array([1], getattr(pa, name)(5, 2)))
