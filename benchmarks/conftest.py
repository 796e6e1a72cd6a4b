"""Races kubeqty against its peers, a round of each in turn, and prints the ratios."""

import gc
import json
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
def cluster(request, tmp_path_factory):
    return request.config.getoption("--cluster") or generate.write_cluster(
        tmp_path_factory.mktemp("usual")
    )


@pytest.fixture
def race(benchmark):
    """Each contestant's figure is its best round, since noise only ever adds time."""

    def run(
        title, ours, peers, *, floor=None, per=1, rounds=40, clock=time.perf_counter, chart=None
    ):
        contestants = {**peers, **({f"floor: {floor[0]}": floor[1]} if floor else {})}
        times = {name: [] for name in ["kubeqty", *contestants]}

        def timed(name, function):
            start = clock()
            result = function()  # Held, so that freeing it is not timed.
            times[name].append((clock() - start) / per)
            return result

        def run_the_others():
            for name, function in contestants.items():
                if sum(times[name]) * per < 15:  # A very slow peer needs no more rounds.
                    timed(name, function)
            gc.collect()

        gc.collect()
        gc.freeze()  # Else every collection walks the inputs of earlier races.
        benchmark.pedantic(timed, ("kubeqty", ours), setup=run_the_others, rounds=rounds)
        best = {name: min(seconds) for name, seconds in times.items()}
        benchmark.extra_info.update(best)
        _races.append({"title": title, "seconds": best, "chart": chart})
        return best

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
