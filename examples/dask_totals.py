"""Total each team's requests over a partitioned Parquet data set, on two worker processes.

    python examples/dask_totals.py FOLDER

The data set has the text columns `team`, `cpu` and `memory`.
"""

import sys
from collections import Counter

import dask
import dask.dataframe
from distributed import Client, LocalCluster

from kubeqty.columns import parse_bytes_column, parse_millis_column


def partition_totals(frame):
    totals = Counter()
    for team, rows in frame.groupby("team", observed=True, dropna=False):
        columns = {
            "millicores": parse_millis_column(rows["cpu"], rounding="up"),
            "bytes": parse_bytes_column(rows["memory"], rounding="up"),
        }
        for unit, column in columns.items():
            # Summed as Python ints: a fleet's history can pass int64, where NumPy would wrap.
            totals[team, unit] += sum(filter(None, column.to_list()))
    return totals


def totals(folder):
    frame = dask.dataframe.read_parquet(folder, columns=["team", "cpu", "memory"])
    combined = Counter()
    for partial in dask.compute(*map(dask.delayed(partition_totals), frame.to_delayed())):
        combined.update(partial)
    return combined


if __name__ == "__main__":
    local = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Without this, the scheduler still serves its health page on every interface.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with local, Client(local):
        for (team, unit), total in sorted(totals(sys.argv[1]).items(), key=str):
            print(team, total, unit)
