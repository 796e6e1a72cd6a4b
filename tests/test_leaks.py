"""Memory after many calls, on paths that succeed and paths that fail."""

import gc
import itertools
import sys
import tracemalloc
from contextlib import suppress

import pytest

from kubeqty import Quantity, parse_bytes, parse_millis, parse_quantity, scan_quantity
from kubeqty.cluster import ClusterState
from kubeqty.cluster._scheduling._simulation import Simulation
from tests.cluster.objects import (
    REQUIRED,
    container,
    encodings,
    event,
    labelled,
    node,
    pod,
    ready_node,
    workload,
)
from tests.support import ROOT

# CPython keeps up to 4,096 attribute names alive there, which looks like slow growth.
clear_attribute_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


def growth(work, calls):
    """Bytes gained over a round of `calls` calls, after earlier rounds have filled the caches."""
    numbers = itertools.count(1000)
    sizes = []
    gc.freeze()  # Else each collection walks all that earlier tests imported.
    tracemalloc.start()
    # A leak shows in every round, while a cache that is still filling slows down.
    while len(sizes) < 2 or (len(sizes) < 4 and sizes[-1] - sizes[-2] > 5000):
        for _ in range(calls):
            with suppress(ValueError, TypeError):
                work(next(numbers))
        clear_attribute_cache()
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    gc.unfreeze()
    return sizes[-1] - sizes[-2]


def test_the_measure_sees_a_leak():
    kept = []
    assert growth(kept.append, 1000) > 20_000


@pytest.mark.parametrize(
    "function", [parse_bytes, parse_millis, scan_quantity, Quantity, parse_quantity]
)
@pytest.mark.parametrize("form", ["{}Mi", "{}.5m", "{}GB", "-{}", "{}Ei", "{:0100}"])
def test_scalars(function, form):
    # As many calls as the cache has entries, so that it is as full each time.
    assert growth(lambda n: function(form.format(n)), 4096) < 20_000


@pytest.mark.parametrize("errors", ["raise", "null"])
@pytest.mark.parametrize("last", ["1", "x"])
def test_columns(errors, last):
    nanoarrow = pytest.importorskip("nanoarrow")
    from kubeqty.columns import parse_bytes_column

    def work(n):
        values = [f"{n}Ki", None, last] * 9
        for source in nanoarrow.c_array(values, nanoarrow.string()), values:
            parse_bytes_column(source, errors=errors).__arrow_c_array__()

    assert growth(work, 500) < 10_000


@pytest.mark.parametrize(("cpu", "cut"), [("{}m", None), ("{}x", None), ("{}m", -30)])
@pytest.mark.slow
def test_a_state_under_churn(cpu, cut):
    state = ClusterState()

    def work(n):
        amount = cpu.format(n)
        items = [
            node(f"n{n}"),
            pod(f"a{n}", f"n{n}", namespace=f"s{n}", cpu=amount, overhead={f"x/{n}": 1}),
        ]
        items.append(pod(f"b{n}", "", cpu=amount, nodeSelector={"n": f"{n}"}))
        for name in "ADDED", "DELETED":
            for source in encodings([event(name, item) for item in items])[1:]:
                with suppress(ValueError):
                    state.ingest(source[:cut])

    assert growth(work, 300) < 10_000


def test_questions_keep_nothing():
    listening = [container(cpu="1") | {"ports": [{"hostPort": 80}]}]
    state = ClusterState.load([ready_node("n1"), labelled(pod(), app="web")])

    def work(n):
        state.place(workload(containers=listening))
        term = {"labelSelector": {"matchLabels": {f"key-{n}": "1"}}, "topologyKey": f"rack-{n}"}
        avoiding = {"podAntiAffinity": {REQUIRED: [term]}}
        state.fit(workload(affinity=avoiding, nodeSelector={f"pool-{n}": "a"}))

    assert growth(work, 128) < 15_000


def test_a_simulation_is_freed_without_the_garbage_collector():
    state = ClusterState.load(ROOT / "examples" / "zones" / "cluster.yaml")
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(each, Simulation) for each in gc.get_objects())
        state.fit(workload(), namespace="shop"), state.drain("west-1")
        assert sum(isinstance(each, Simulation) for each in gc.get_objects()) == before
    finally:
        gc.enable()
