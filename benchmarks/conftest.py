"""Races kubeqty against its peers, a round of each in turn, and prints the ratios."""

import gc
import json
import shutil
import time
from pathlib import Path

import pytest

import kubeqty
from benchmarks import generate
from tests.support import ROOT

RESULTS = ROOT / "build" / "benchmarks"
_races, _figures = [], []


def pytest_addoption(parser):
    parser.addoption(
        "--cluster",
        type=Path,
        help="a folder with nodes.json, pods.json, nodes.pb and pods.pb, to load instead",
    )


@pytest.fixture(scope="session")
def usual(tmp_path_factory):
    return generate.write_cluster(tmp_path_factory.mktemp("usual"))


@pytest.fixture(scope="session")
def cluster(request):
    return request.config.getoption("--cluster") or request.getfixturevalue("usual")


@pytest.fixture(scope="session")
def huge(tmp_path_factory):
    folder = generate.write_cluster(tmp_path_factory.mktemp("huge"), 150_000, 5_000)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def race():
    """Each contestant's figure is the CPU time of its best round, since noise only adds."""

    def run(
        title, ours, peers, *, floor=None, per=1, rounds=40, clock=time.process_time, chart=None
    ):
        contestants = {**peers, **({f"floor: {floor[0]}": floor[1]} if floor else {})}
        times = {name: [] for name in ["kubeqty", *contestants]}

        gc.collect()
        gc.freeze()  # Else every collection walks the inputs of earlier races.
        for _ in range(rounds):
            for name, function in {**contestants, "kubeqty": ours}.items():
                if sum(times[name]) * per < 15:  # A very slow one needs no more rounds.
                    gc.collect()
                    start = clock()
                    result = function()  # Held, so that freeing it is not timed.
                    times[name].append((clock() - start) / per)
                    del result
        gc.unfreeze()
        best = {name: min(seconds) for name, seconds in times.items()}
        _races.append({"title": title, "seconds": best, "chart": chart})

    return run


@pytest.fixture
def figure():
    """Report a measurement that is no race."""
    return _figures.append


def duration(seconds):
    unit, size = next(
        pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)] if seconds >= pair[1]
    )
    return f"{seconds / (size or 1e-9):.1f} {unit}"


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    terminalreporter.section(f"kubeqty, {kubeqty.BACKEND} backend: a peer's time over kubeqty's")
    for each in _races:
        ours = each["seconds"]["kubeqty"]
        write(f"{each['title']:<66}{duration(ours):>10}")
        for name, seconds in list(each["seconds"].items())[1:]:
            write(f"    {name:<62}{duration(seconds):>10}{seconds / ours:>9.2f}x")
    for line in _figures:
        write(line)
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{kubeqty.BACKEND}.json").write_text(json.dumps(_races, indent=1))
