"""The example autoscaler, with a clock and a cloud that the tests play."""

import runpy

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.devices import GPU, asking
from tests.cluster.objects import labelled, ready_node, unschedulable
from tests.cluster.storage import running, using
from tests.support import ROOT

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "autoscaler.py"))


def pooled(name, pool):
    return ready_node(name, labels={"pool": pool})


def waiting(name, pool, **more):
    made = unschedulable(name, uid=name, cpu="3", nodeSelector={"pool": pool}, **more)
    return labelled(made, f"ReplicaSet/{pool}")


FULL = [pooled("c1", "cpu"), pooled("g1", "gpu")]
FULL += [running(f"on-{name}", name, owner=None, cpu="4") for name in ("c1", "g1")]


@pytest.fixture
def step():
    """Gives what the autoscaler asks of the cloud, when it sees these objects at that second."""
    calls = []
    autoscaler = EXAMPLE["Autoscaler"](
        "pool", lambda each, count: calls.append((each.pool, count)), calls.append
    )

    def run(now, *items):
        calls.clear()
        autoscaler.step(ClusterState.load(items), now)
        return calls.copy()

    return run


def test_an_order_is_made_once_and_holds_up_no_other_pool(step):
    gpu, cpu = waiting("g", "gpu"), [waiting(f"c{n}", "cpu") for n in range(2)]
    assert step(0, *FULL, gpu) == [("gpu", 1)]
    assert step(10, *FULL, gpu, *cpu) == [("cpu", 2)]
    assert step(20, *FULL, gpu, *cpu, pooled("c2", "cpu")) == []
    assert step(300, *FULL, gpu, *cpu, pooled("c2", "cpu")) == []
    assert step(305, *FULL, gpu, *cpu, pooled("c2", "cpu")) == [("gpu", 1)]


def test_no_pod_waits_for_the_spare_room_of_an_undelivered_node(step):
    gpu, plain = waiting("g", "gpu"), unschedulable("plain", cpu="1")
    assert step(0, *FULL, gpu) == [("gpu", 1)]
    assert step(10, *FULL, gpu, plain) == [("cpu", 1)]


def test_pods_try_another_pool_once_their_order_has_failed(step):
    items = [*FULL, waiting("g", "gpu"), unschedulable("plain", cpu="1")]
    assert step(0, *items) == [("gpu", 1)]
    assert step(300, *items) == [("cpu", 1)]
    assert step(310, *items) == [("gpu", 1)]


def test_a_pool_is_remembered_with_the_gpus_that_its_last_node_lacked(step):
    sound = ready_node("g1", labels={"pool": "gpu"}, **{GPU: "1"})
    assert step(0, sound) == step(10, pooled("g1", "gpu")) == []
    assert step(20, *FULL[::2], waiting("g", "gpu", containers=asking())) == [("gpu", 1)]


def test_saved_prices_are_not_mixed_with_weights_by_size():
    types = ClusterState.load(FULL).node_types("label:pool", cost={"cpu": "0.2", "gpu": 3})
    ordered = []
    autoscaler = EXAMPLE["Autoscaler"]("pool", lambda t, _: ordered.append(t.pool), types=types)
    autoscaler.step(ClusterState.load([*FULL[::2], unschedulable("plain")]), 0)
    assert ordered == ["cpu"]


def test_a_pool_comes_back_from_zero(step):
    assert step(0, *FULL) == []
    assert step(10, FULL[0], FULL[2], waiting("g", "gpu")) == [("gpu", 1)]


def test_it_acts_on_no_doubt(step):
    items = [*FULL, waiting("g", "gpu", volumes=using("unknown"))]
    items += [pooled("c2", "cpu"), running("p", "c2", schedulerName="other"), ready_node("spare")]
    assert step(0, *items) == step(1000, *items) == []


def test_a_node_goes_only_after_it_has_been_removable_for_a_while(step):
    idle = [*FULL, pooled("c2", "cpu"), pooled("c3", "cpu")]
    assert step(0, *idle) == step(500, *idle, running("p", "c2", owner=None)) == []
    assert step(600, *idle) == ["c3"]
    assert step(610, *idle) == step(620, *idle[:-1]) == []
    assert step(1220, *idle[:-1]) == ["c2"]
