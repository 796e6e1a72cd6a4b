"""The example autoscaler on a real control plane. The test plays the cloud, and the clock."""

import runpy
from collections import Counter
from itertools import count

import pytest

from kubeqty.cluster import Watcher
from tests.cluster.live.control_plane import wait_for
from tests.cluster.objects import apart, workload
from tests.cluster.storage import budget
from tests.support import ROOT

pytestmark = pytest.mark.live

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "autoscaler.py"))
SIZES = {"small": "4", "large": "16"}


class Cloud:
    def __init__(self, plane):
        self.plane, self.numbers, self.calls = plane, count(), []
        self.evicted, self.least_healthy = Counter(), []

    def add(self, pool):
        name = f"{pool}-{next(self.numbers)}"
        self.plane.add_node(name, labels={"pool": pool}, cpu=SIZES[pool])

    def add_nodes(self, node_type, wanted):
        self.calls.append(("add", node_type.pool))
        for _ in range(wanted):
            self.add(node_type.pool)

    def remove_node(self, name):
        """As kubectl drains, it asks again while a budget refuses."""
        self.calls.append(("remove", name))
        self.plane.cordon(name)
        for pod in self.plane.items("Pod"):
            if pod["spec"].get("nodeName") == name:
                wait_for(lambda pod=pod: self.plane.evict(pod["metadata"]["name"], "shop"))
                self.evicted[pod["metadata"]["labels"]["app"]] += 1
                self.least_healthy.append(self.running("web"))
        self.plane.delete("Node", name)

    def running(self, app):
        pods = self.plane.call("GET", f"pods?labelSelector=app={app}")["items"]
        staying = [each for each in pods if "deletionTimestamp" not in each["metadata"]]
        return sum(each["status"]["phase"] == "Running" for each in staying)


def deployment(name, replicas, cpu, **spec):
    return workload(name, replicas, cpu=cpu, namespace="shop", **spec)


def test_it_grows_for_a_burst_and_shrinks_afterwards(managed):
    cloud, clock = Cloud(managed), count(0, 200)
    autoscaler = EXAMPLE["Autoscaler"]("pool", cloud.add_nodes, cloud.remove_node)
    cloud.add("small")
    cloud.add("large")

    def caught_up(watcher, pods):
        """It lists the pods anew each time, since an unschedulable one may be bound meanwhile."""
        nodes, state = managed.settled(pods), watcher.snapshot()
        names = {each["metadata"]["name"] for each in managed.items("Node")}
        seen = {pod.name: pod.node or None for pod in state.pods.values()}
        return seen == nodes and state.nodes.keys() == names and (state, nodes, names)

    def run_until_calm(watcher, pods):
        """That is a run of turns with no call, which outlasts both of the example's delays."""
        calm = 0
        for _ in range(100):
            managed.settled(pods)
            managed.wait_for_budgets()
            state, nodes, names = wait_for(lambda: caught_up(watcher, pods))
            before = len(cloud.calls)
            autoscaler.step(state, next(clock))
            calm = calm + 1 if len(cloud.calls) == before else 0
            if calm == 6:
                assert all(nodes.values())
                return nodes, names
        pytest.fail(f"it never stops: {cloud.calls}")

    ledger = deployment("ledger", 1, "1")
    marks = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
    ledger["spec"]["template"]["metadata"]["annotations"] = marks
    # The burst leaves a little room on each of many nodes, over which the others then scatter.
    small = {"nodeSelector": {"pool": "small"}}
    burst = [deployment("batch", 8, "2500m", **small), deployment("train", 2, "15")]
    steady = [deployment("web", 8, "500m"), deployment("cache", 3, "1", affinity=apart("cache"))]
    with Watcher(kubeconfig=managed.kubeconfig) as watcher:
        managed.apply(*burst)
        run_until_calm(watcher, 10)
        managed.apply(*steady, ledger, budget(minAvailable=7))
        at_peak, most = run_until_calm(watcher, 22)
        cloud.calls.clear()
        cloud.evicted.clear()
        cloud.least_healthy.clear()

        managed.apply(deployment("batch", 0, "2500m", **small), deployment("train", 0, "15"))
        at_end, fewest = run_until_calm(watcher, 12)

    assert len(most) >= 10 and len(fewest) == 3  # The cache needs three.
    assert {action for action, _ in cloud.calls} == {"remove"}
    assert cloud.evicted["web"] and min(cloud.least_healthy) >= 7
    (name,) = [each for each in at_peak if each.startswith("ledger")]
    assert at_end[name] == at_peak[name] and not cloud.evicted["ledger"]
