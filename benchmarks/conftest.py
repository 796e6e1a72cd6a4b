"""Races kubeqty against its peers, a round of each in turn, and prints one table."""

import gc
import json
import shutil
import time
from pathlib import Path

import pytest

import kubeqty
from benchmarks import generate
from benchmarks.table import RESULTS, Row, duration, table
from kubeqty.cluster import ClusterState

LEAST_ROUNDS = 2
ENOUGH_SECONDS = 2  # A contestant that has run for this long sits out the other rounds.
SECTIONS = [
    "scalars",
    "values",
    "columns",
    "ingest",
    "loop",
    "devices",
    "shrink",
    "days",
    "growth",
    "packing",
]

_rows = []


def pytest_addoption(parser):
    parser.addoption(
        "--cluster",
        type=Path,
        help="a folder with nodes.json, pods.json, nodes.pb and pods.pb, to load instead",
    )


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(SECTIONS)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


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


@pytest.fixture(scope="module")
def huge_state(huge):
    return ClusterState.load(huge / "nodes.pb", huge / "pods.pb")


@pytest.fixture
def figure(request):
    """Add a row to the table. The first line of its module's docstring is its section."""
    section = request.module.__doc__.splitlines()[0].rstrip(".")

    def add(work, ours="", peer="", theirs="", ratio=None, is_charted=False):
        if kubeqty.BACKEND != "native":
            work, is_charted = f"{work}, on the pure backend", False
        _rows.append(Row(section, work, ours, peer, theirs, ratio, is_charted))

    return add


@pytest.fixture
def race(figure):
    """Each contestant's figure is the CPU time of its best round, since noise only adds.

    A contestant is a function, or a pair of them. The first of a pair prepares each round, untimed.
    """

    def run(title, ours, peers=None, *, per=1, rounds=40, clock=time.process_time, chart=()):
        contestants = {**(peers or {}), "kubeqty": ours}
        times = {name: [] for name in contestants}
        gc.collect()
        gc.freeze()  # Else every collection walks the inputs of earlier races.
        for number in range(rounds):
            for name, contestant in contestants.items():
                if number < LEAST_ROUNDS or sum(times[name]) < ENOUGH_SECONDS:
                    times[name].append(timed(contestant, clock))
        gc.unfreeze()
        best = {name: min(seconds) / per for name, seconds in times.items()}
        own = best.pop("kubeqty")
        for name, seconds in best.items():
            figure(title, duration(own), name, duration(seconds), seconds / own, name in chart)
        if not best:
            figure(title, duration(own))

    return run


def timed(contestant, clock):
    *preparations, function = contestant if isinstance(contestant, tuple) else [contestant]
    for prepare in preparations:
        prepare()
    gc.collect()
    start = clock()
    _result = function()  # Held, so that freeing it is not timed.
    return clock() - start


def pytest_terminal_summary(terminalreporter):
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{kubeqty.BACKEND}.json").write_text(json.dumps(_rows, indent=1))
    if terminalreporter.verbosity > -2:  # `make bench` is quieter, and prints both backends' rows.
        terminalreporter.write_line(table(_rows))
