"""Threads that hammer what is shared. On a free-threaded build they really run at once."""

import gc
import sys
import sysconfig
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from kubeqty import parse_quantity
from tests.support import native_only, run_python


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(*functions):
    with ThreadPoolExecutor(len(functions)) as pool:
        return [future.result() for future in [pool.submit(each) for each in functions]]


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL")
def test_importing_leaves_the_gil_off():
    modules = "kubeqty.columns, kubeqty.cluster._decode._native"
    assert run_python(f"import sys, {modules}; print(sys._is_gil_enabled())").stdout == "False\n"


def test_the_cache_while_its_texts_are_replaced():
    def parse():
        return all(
            parse_quantity(f"{n}m") * 1000 == parse_quantity(f"{n}") == n
            for n in range(8_000)
            for _ in range(3)
        )

    assert all(together(*[parse] * 6))


def test_a_shared_state():
    cluster = pytest.importorskip("kubeqty.cluster", exc_type=ImportError)
    from tests.cluster.objects import encodings, event, node, pod

    state = cluster.ClusterState.load(node(cpu="100"))

    def writer(name):
        def write():
            for step in range(150):
                pair = [event("ADDED" if step % 3 else "DELETED", pod(name + n)) for n in "12"]
                state.ingest(encodings(pair)[-1])
            return True

        return write

    def read():
        """Pods come and go in pairs, so an odd count is half an ingest."""
        seen = [state.report()["totals"]["requested"]["pods"] for _ in range(300)]
        return not any(n % 2 for n in [*seen, *(state.fit({"cpu": 1}).replicas for _ in seen)])

    assert all(together(*map(writer, "abcd"), read, read))
    assert state.nodes["n1"].requested["cpu"] == 8


def test_columns_of_a_list_that_changes():
    columns = pytest.importorskip("kubeqty.columns", exc_type=ImportError)
    values = ["1Ki"] * 5000

    def change():
        for n in range(200):
            values[:] = [f"{1024}"] * (n * 97 % 5000)
        return True

    def parse():
        return all(set(columns.parse_bytes_column(values).to_list()) <= {1024} for _ in range(20))

    assert all(together(change, parse, parse, parse))


@native_only
def test_offsets_that_change_during_a_scan():
    nanoarrow = pytest.importorskip("nanoarrow")
    from kubeqty.columns import parse_bytes_column

    count = 50_000
    offsets = array("i", range(0, 3 * count + 1, 3))
    column = nanoarrow.c_array_from_buffers(
        nanoarrow.string(), count, [None, offsets, b"1Ki" * count]
    )

    def change():
        for n in range(100_000):
            at = 1 + n * 7919 % (count - 1)
            offsets[at] = 2**31 - 1
            offsets[at] = 3 * at
        return True

    def parse():
        for _ in range(50):
            with suppress(ValueError):
                assert set(parse_bytes_column(column).to_list()) == {1024}
        return True

    assert all(together(change, parse, parse))


def test_a_source_that_reuses_its_buffer():
    cluster = pytest.importorskip("kubeqty.cluster", exc_type=ImportError)
    from tests.cluster.objects import encodings, event, pod

    class Reusing:
        def __init__(self, data):
            self.data, self.buffer = data, bytearray(100)

        def read(self, size):
            piece, self.data = self.data[:100], self.data[100:]
            self.buffer[: len(piece)] = piece
            return memoryview(self.buffer)[: len(piece)]

    data = encodings([event("ADDED", pod(f"p{n}")) for n in range(50)])[-1]
    load = cluster.ClusterState.load
    assert load(Reusing(data)).report() == load(data).report()


@pytest.mark.clock
def test_reports_in_several_threads_leave_the_garbage_collector_on(monkeypatch):
    pytest.importorskip("yaml")
    from kubeqty.cluster import ClusterState

    disable = gc.disable
    monkeypatch.setattr(gc, "disable", lambda: time.sleep(0.001) or disable())
    state = ClusterState()
    together(*[lambda: [state.report() for _ in range(50)]] * 4)
    assert gc.isenabled()
