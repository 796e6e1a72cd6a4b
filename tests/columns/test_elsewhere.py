"""Columns with Dask, and with no data-frame library at all."""

import random
import subprocess
import sys

import pytest

from kubeqty import parse_bytes, parse_millis
from tests.support import ROOT, run_python

nanoarrow = pytest.importorskip("nanoarrow")

from kubeqty.columns import parse_bytes_column


@pytest.mark.slow
def test_two_dask_workers_agree_with_one_process(tmp_path):
    pytest.importorskip("distributed")
    pd = pytest.importorskip("pandas")
    randomly = random.Random(2)
    rows = [
        (
            n % 4,
            randomly.choice("ab"),
            f"{randomly.randrange(999)}m",
            randomly.choice(["1.1Gi", "1Ei"]),
        )
        for n in range(2000)
    ]
    frame = pd.DataFrame(rows, columns=["day", "team", "cpu", "memory"])
    frame.to_parquet(tmp_path / "history", partition_cols=["day"])
    expected = []
    for team, members in frame.groupby("team"):
        memory = sum(parse_bytes(text, rounding="up") for text in members["memory"])
        expected += [
            f"{team} {memory} bytes",
            f"{team} {sum(map(parse_millis, members['cpu']))} millicores",
        ]
    command = [sys.executable, ROOT / "examples" / "dask_totals.py", tmp_path / "history"]
    assert subprocess.check_output(command, text=True).splitlines() == expected


def test_nanoarrow_alone_is_enough():
    column = parse_bytes_column(nanoarrow.c_array(["1Ki", None] * 20, nanoarrow.string()))
    assert nanoarrow.Array(column).to_pylist() == [1024, None] * 20
    code = """
import sys; sys.modules.update(numpy=None, pyarrow=None)
from kubeqty.columns import parse_bytes_column as parse
print(parse(parse(["1Ki", None])).to_list())
"""
    assert run_python(code).stdout == "[1024, None]\n"


def test_pandas_without_pyarrow():
    pytest.importorskip("pandas")
    code = """
import sys; sys.modules.update(pyarrow=None)
import pandas; from kubeqty.columns import parse_bytes_column as parse
print(parse(pandas.Series(["1Ki", None])).to_list())
"""
    assert run_python(code).stdout == "[1024, None]\n"
