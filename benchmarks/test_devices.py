"""1,000 nodes of 8 devices, half of them claimed."""

import itertools
import random

import pytest

from benchmarks import generate
from benchmarks.loop import Loop
from kubeqty.cluster import ClusterState
from tests.cluster import devices
from tests.cluster.objects import event

NODE_COUNT = 1000
NAMES = [f"node-{number:05}" for number in range(NODE_COUNT)]


def claims_on(node):
    return [devices.allocated(f"{node}-{each}", node, each) for each in range(4)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = generate.write_cluster(tmp_path_factory.mktemp("devices"), 30_000, NODE_COUNT)
    return folder / "nodes.pb", folder / "pods.pb"


@pytest.fixture(scope="module")
def state(files):
    """As from a real driver, no two devices are the same: each has its own id."""
    state = ClusterState.load(*files)
    state.ingest(devices.device_class())
    for number, name in enumerate(NAMES):
        ids = [
            {"uuid": {"string": f"GPU-{name}-{each}"}, "index": {"int": each}} for each in range(8)
        ]
        product = ["H100", "A100", "L40S"][number % 3]
        gpus = [devices.gpu(each, product, attributes=own) for each, own in enumerate(ids)]
        state.ingest([devices.offer(name, gpus), *claims_on(name)])
    return state


def claim_events():
    """Yield lots that free 25 claimed devices, and claim those of the last lot again."""
    randomly, gone = random.Random(1), []
    while True:
        back, gone = gone, [claims_on(name)[0] for name in randomly.sample(NAMES, 25)]
        yield [event("ADDED", each) for each in back] + [event("DELETED", each) for each in gone]


def asking_for(gibibytes):
    expressions = (
        f"device.attributes['{devices.DRIVER}'].productName == 'H100'",
        f"device.capacity['{devices.DRIVER}'].memory.compareTo(quantity('{gibibytes}Gi')) >= 0",
    )
    return [devices.template(devices.request(2, " && ".join(expressions))), devices.trainer()]


def test_report(race, state, files):
    ours, theirs = Loop(state), Loop(ClusterState.load(*files))
    rivals = {"The same without devices": theirs.asking(ClusterState.report)}
    race("`report()`, after 100 events", ours.asking(ClusterState.report), rivals)


def test_fit(race, state):
    sizes = itertools.count(1)
    assert state.fit(asking_for(80))
    race("`fit` with a new selector", lambda: state.fit(asking_for(next(sizes))).replicas, rounds=5)
    manifests = asking_for(80)
    ours = Loop(state, claim_events()).asking(lambda now: now.fit(manifests).replicas)
    race("`fit` with a known one, after 50 claims changed", ours, rounds=15)
