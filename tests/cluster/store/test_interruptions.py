"""Whenever a signal's handler raises, an ingest is whole or absent."""

import json
import signal
import sys
import time

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import apart, event, labelled, node, pod, workload

pytestmark = [
    pytest.mark.clock,
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer"),
    pytest.mark.timeout(method="thread"),  # The other method takes the timer.
]


class Interruption(BaseException):
    pass


def interrupted(work, seconds):
    """Whether the work was still going on."""

    def interrupt(*_):
        raise Interruption

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        work()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except Interruption:
        return True
    finally:
        signal.signal(signal.SIGALRM, previous)
    return False


def pods(numbers, cpu):
    return [
        labelled(pod(f"p{n}", f"n{n % 9}", cpu=cpu, affinity=apart(f"a{n % 5}")), app=f"a{n % 5}")
        for n in numbers
    ]


def contents(state):
    return state.report(), list(state.pods), state.skipped, state.fit(workload("a1", cpu="0"))


@pytest.mark.xfail(
    sys.version_info[:2] == (3, 14), reason="`with` may keep a lock there", raises=RuntimeError
)
@pytest.mark.parametrize("held", [0, 60])
@pytest.mark.parametrize("is_shared", [False, True])
def test_all_or_nothing(held, is_shared):
    first = [*(node(f"n{n}") for n in range(10)), *pods(range(held), "1m")]
    changes = [event("DELETED", each) for each in first[8:20]]
    changes += [*pods(range(30, 120), "2m"), {"kind": "Service"}]
    before, after = contents(ClusterState.load(first)), contents(ClusterState.load(first, changes))
    state, start = ClusterState.load(first), time.perf_counter()
    state.ingest(changes)
    duration, count = time.perf_counter() - start, 0
    for step in range(1, 150):
        state = ClusterState.load(first)
        copy = state.copy() if is_shared else None
        count += interrupted(lambda: state.ingest(changes), duration * step / 120)  # noqa: B023
        found = contents(state)
        assert found in (before, after) and (copy is None or contents(copy) == before)
        state.ingest(changes if found == before else changes[:-1])
        assert contents(state) == after
    assert count


@pytest.mark.parametrize("encode", [list, lambda items: json.dumps(items).encode()])
def test_a_long_ingest_is_stopped_before_its_commit(encode):
    state, source = ClusterState(), encode(pods(range(100), "1m") * 1000)
    assert interrupted(lambda: state.ingest(source), 0.002) and not state.pods


def test_a_source_that_ingests_is_refused():
    def source():
        yield node()
        state.ingest(pod())

    state = ClusterState()
    with pytest.raises(RuntimeError, match="a source cannot call ingest"):
        state.ingest(source())
    state.ingest(pod())
    assert (len(state.nodes), len(state.pods)) == (0, 1)
