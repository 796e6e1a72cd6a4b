"""One row of a column of a million."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pyarrow as pa
import pytest
from kubernetes.utils import parse_quantity as client_parse

from kubeqty._parsing._units import NANOS_PER_SUFFIX
from kubeqty.columns import parse_bytes_column

COUNT = 1_000_000


@pytest.fixture(scope="module")
def texts():
    """Binary and decimal suffixes, plain bytes and decimal points, in no order."""
    randomly = random.Random(1)
    forms = {
        lambda: f"{randomly.randrange(1, 65536)}Mi": 35,
        lambda: f"{randomly.randrange(1, 512)}Gi": 20,
        lambda: f"{randomly.randrange(10**8)}Ki": 10,
        lambda: f"{randomly.randrange(1, 5000)}{randomly.choice('kMG')}": 15,
        lambda: str(randomly.randrange(10**11)): 10,
        lambda: f"{randomly.randrange(64)}.{randomly.choice([5, 25, 75])}Gi": 10,
    }
    return [form() for form in randomly.choices(list(forms), list(forms.values()), k=COUNT)]


def polars_expression():
    """It goes through floats, and so is not exact."""
    factors = {suffix: nanos / 10**9 for suffix, nanos in NANOS_PER_SUFFIX.items()}
    text = pl.col("text")
    number = text.str.strip_chars_end("kKMGTPEi")
    factor = text.str.slice(number.str.len_bytes()).replace_strict(factors, return_dtype=pl.Float64)
    return (number.cast(pl.Float64) * factor).cast(pl.Int64)


def test_arrow(race, texts):
    assert pl.thread_pool_size() == 1, "set POLARS_MAX_THREADS=1, as `make bench` does"
    column, frame = pa.array(texts), pl.LazyFrame({"text": texts}).select(polars_expression())
    expected = pa.array(parse_bytes_column(column))
    digits = expected.cast(pa.string())
    assert frame.collect().to_series().to_list() == expected.to_pylist()
    name = "pyarrow's cast of plain digits"
    peers = {name: lambda: digits.cast(pa.int64()), "A Polars expression, in floats": frame.collect}
    race("Arrow column", lambda: parse_bytes_column(column), peers, per=COUNT, chart=[name])


def test_list(race, texts):
    peers = {"A loop over the client's parser": lambda: [int(client_parse(each)) for each in texts]}
    race("Python list", lambda: parse_bytes_column(texts), peers, per=COUNT, rounds=7)


def test_two_threads(race, texts):
    column = pa.array(texts)
    halves = column[: COUNT // 2], column[COUNT // 2 :]
    with ThreadPoolExecutor(2) as pool:
        peers = {"One thread": lambda: parse_bytes_column(column)}
        race(
            "Two threads on two halves, in wall time",
            lambda: list(pool.map(parse_bytes_column, halves)),
            peers,
            per=COUNT,
            rounds=60,
            clock=time.perf_counter,
        )
