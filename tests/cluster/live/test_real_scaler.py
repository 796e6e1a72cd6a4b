"""A scaler on a real control plane. The test plays the cloud, and the clock."""

import json
import subprocess
import sys
import time
from collections import Counter
from itertools import count

import pytest

from kubeqty.cluster import Scaler, Watcher
from kubeqty.packing import NodeType
from tests.cluster.live.control_plane import wait_for
from tests.cluster.objects import workload
from tests.cluster.storage import budget
from tests.support import ROOT

pytestmark = pytest.mark.live

POOLS = {"spot": ("4", 1), "small": ("4", 2), "large": ("16", 9)}  # CPUs, and the price
TYPES = [
    NodeType(pool, {"cpu": cpu, "memory": "8Gi"}, price, labels={"pool": pool})
    for pool, (cpu, price) in POOLS.items()
]
BURN_IN = {"key": "example.com/burn-in", "effect": "NoSchedule"}


class Cloud:
    """It has no spot nodes. A node registers two turns after its order, and burns in for two."""

    def __init__(self, plane):
        self.plane, self.numbers, self.due = plane, count(), []
        self.asked, self.removed, self.least_healthy = Counter(), [], []

    def add_nodes(self, order):
        self.asked[order.type.name] += order.count
        if order.type.name == "spot":
            return False
        self.due += [[f"{order.type.name}-{next(self.numbers)}", 0] for _ in range(order.count)]
        return True

    def turn(self):
        for node in self.due:
            node[1] += 1
            name, pool = node[0], node[0].partition("-")[0]
            if node[1] == 2:
                spec = {"taints": [BURN_IN]}
                self.plane.add_node(name, labels={"pool": pool}, cpu=POOLS[pool][0], spec=spec)
            elif node[1] == 4:
                self.plane.call("PATCH", f"nodes/{name}", {"spec": {"taints": None}})
                wait_for(lambda name=name: self.pods_on(name))
        self.due = [node for node in self.due if node[1] < 4]

    def pods_on(self, name):
        """The scheduler takes a moment to try again the pods that it had refused."""
        pods = self.plane.items("Pod")
        return name in {pod["spec"].get("nodeName") for pod in pods} or all(
            pod["spec"].get("nodeName") for pod in pods
        )

    def remove_node(self, name):
        """As kubectl drains, it asks again while a budget refuses."""
        self.removed.append(name)
        self.plane.cordon(name)
        for pod in self.plane.items("Pod"):
            if pod["spec"].get("nodeName") == name:
                wait_for(lambda pod=pod: self.plane.evict(pod["metadata"]["name"], "shop"))
                self.least_healthy.append(self.running("web"))
        self.plane.delete("Node", name)

    def running(self, app):
        pods = self.plane.call("GET", f"pods?labelSelector=app={app}")["items"]
        staying = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        return sum(pod["status"]["phase"] == "Running" for pod in staying)


class Loop:
    """The scaler restarts from its saved memory before every step, and so in mid-order too."""

    def __init__(self, plane, watcher):
        self.plane, self.watcher, self.cloud = plane, watcher, Cloud(plane)
        self.clock, self.saved, self.waiting = count(time.time(), 30), None, []

    def run_until_calm(self, pods, **options):
        """Returns what was asked of the cloud meanwhile, and the pools of the nodes at the end."""
        self.cloud.asked.clear()
        calm = 0
        for _ in range(60):
            self.cloud.turn()
            self.plane.wait_for_budgets()
            wait_for(lambda: self._has_caught_up(pods))
            calm = 0 if self._step(options) or self.cloud.due else calm + 1
            if calm == 8:
                pools = Counter(node.labels["pool"] for node in self.watcher.nodes.values())
                return self.cloud.asked, pools
        pytest.fail(f"it never stops: {self.cloud.asked}, {self.cloud.removed}")

    def _step(self, options):
        times = {"startup_seconds": 36_000, "unneeded_seconds": 60}
        scaler = Scaler("label:pool", types=TYPES, saved=self.saved, **times, **options)
        step = scaler.step(self.watcher, next(self.clock))
        for order in step.add:
            if not self.cloud.add_nodes(order):
                scaler.failed(order)
        for name in step.remove:
            self.cloud.remove_node(name)
        self.saved, self.waiting = json.loads(json.dumps(scaler.to_dict())), step.waiting
        return step.add or step.remove or step.cancel

    def _has_caught_up(self, pods):
        places, state = self.plane.settled(pods), self.watcher.snapshot()
        nodes = {n["metadata"]["name"]: "taints" in n["spec"] for n in self.plane.items("Node")}
        has_nodes = nodes == {name: bool(node.taints) for name, node in state.nodes.items()}
        return has_nodes and places == {pod.name: pod.node or None for pod in state.pods.values()}


def web(replicas):
    return workload("web", replicas, cpu="1", namespace="shop")


def gang(replicas):
    manifest = workload("train", replicas, cpu="15", namespace="shop")
    manifest["spec"]["template"]["metadata"]["labels"]["jobset.sigs.k8s.io/jobset-name"] = "train"
    return manifest


def test_it_grows_from_zero_serves_a_gang_replaces_a_dear_node_and_shrinks_back(managed):
    with Watcher(kubeconfig=managed.kubeconfig) as watcher:
        loop = Loop(managed, watcher)
        managed.apply(web(8), budget(maxUnavailable=1))
        assert loop.run_until_calm(8) == ({"spot": 2, "small": 2}, {"small": 2})

        managed.apply(gang(3))
        assert loop.run_until_calm(11, max_nodes={"large": 2}) == ({}, {"small": 2})
        assert [placed.cause for placed in loop.waiting] == ["gang"]
        assert loop.run_until_calm(11) == ({"large": 3}, {"small": 2, "large": 3})

        # The three new pods take the spare CPU of each large node, and outlast the gang.
        managed.apply(web(11))
        assert loop.run_until_calm(14)[0] == {}
        managed.apply(gang(0))
        assert loop.run_until_calm(11)[1] == {"small": 3}
        assert min(loop.cloud.least_healthy) >= 10

        managed.apply(web(0))
        assert loop.run_until_calm(0) == ({}, {})


def test_the_example_orders_a_node_and_saves_its_memory(managed, tmp_path):
    managed.add_node("n1", labels={"pool": "small"})
    managed.apply(web(5))
    managed.settled(5)
    memory = tmp_path / "memory.json"
    command = [sys.executable, ROOT / "examples/autoscaler.py", "pool", memory, managed.kubeconfig]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        first = example.stdout.readline()
        example.terminate()
    assert first == "add 1 of small to the pool small\n"
    assert [order["count"] for order in json.loads(memory.read_bytes())["orders"]] == [1]
