"""python -m benchmarks.rehearse MINUTES"""

import argparse
import signal
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

from benchmarks.rehearse.plane import Plane
from benchmarks.rehearse.questions import Cluster

QUESTIONS = [
    *[("place", "edge")] * 2,
    ("place", "ordinary"),
    ("update", "edge"),
    ("update", "ordinary"),
    ("drain", "edge"),
    ("drain", "ordinary"),
    ("shrink", "edge"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, help="no question starts after so many")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="of the first cluster")
    parser.add_argument(
        "--strategy", default="LeastAllocated", choices=["LeastAllocated", "MostAllocated"]
    )
    parser.add_argument("--assume", action="append", default=[], help="tight skips the rehearsals")
    options, yeses, failures = parser.parse_args(), Counter(), Counter()
    deadline = time.monotonic() + 60 * options.minutes
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the servers are stopped

    with tempfile.TemporaryDirectory() as folder, Plane(Path(folder), options.strategy) as plane:
        for seed in count(options.seed):
            if time.monotonic() > deadline:
                break
            cluster = Cluster(plane, seed, options.assume)
            for kind, margin in QUESTIONS:
                came_true = getattr(cluster, kind)(margin) if time.monotonic() < deadline else None
                if came_true is not None:
                    print(seed, kind, margin, "came true" if came_true else "FAILED", flush=True)
                    for row in (kind, margin), ("all", margin):
                        yeses[row] += 1
                        failures[row] += not came_true

    for row in sorted(yeses):
        print(f"{row[0]:7} {row[1]:9} {failures[row]} of {yeses[row]} yeses failed")


main()
