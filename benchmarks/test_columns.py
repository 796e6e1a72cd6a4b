import random
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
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
    peers = {name: lambda: digits.cast(pa.int64()), "a Polars expression": frame.collect}
    floor = "a copy of the result", np.asarray(expected).copy
    race(
        "Arrow column",
        lambda: parse_bytes_column(column),
        peers,
        floor=floor,
        per=COUNT,
        chart=name,
    )


def test_list(race, texts):
    peers = {"a loop over the client's parser": lambda: [int(client_parse(each)) for each in texts]}
    race("Python list", lambda: parse_bytes_column(texts), peers, per=COUNT, rounds=7)


def test_two_threads(race, texts):
    column = pa.array(texts)
    halves = column[: COUNT // 2], column[COUNT // 2 :]
    with ThreadPoolExecutor(2) as pool:
        peers = {"one thread": lambda: parse_bytes_column(column)}
        race(
            "Two threads on two halves, in wall time",
            lambda: list(pool.map(parse_bytes_column, halves)),
            peers,
            per=COUNT,
            rounds=60,
            clock=time.perf_counter,
        )


def test_ten_million_rows(race, figure, texts):
    column = pa.array(texts)
    long = pa.concat_arrays([column] * 10)
    peers = {"ten columns of a million": lambda: [parse_bytes_column(column) for _ in range(10)]}
    race("Ten million rows", lambda: parse_bytes_column(long), peers, per=len(long), rounds=7)
    tracemalloc.start()
    parse_bytes_column(long)
    peak = tracemalloc.get_traced_memory()[1]
    figure(f"Ten million rows: heap peak of {peak / len(long):.2f} bytes a row")
    tracemalloc.stop()
