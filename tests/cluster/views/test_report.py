import json

from kubeqty import Quantity
from kubeqty.cluster import ClusterState
from tests.cluster.objects import NODES, PODS, node, pod, state_of


def test_the_whole_report():
    report = state_of(node(cpu="1"), pod(cpu="1500m"), pod("lost", "gone"), pod("new", "")).report()
    amounts = {
        "allocatable": {"cpu": 1000, "memory": 2**33, "pods": 110},
        "requested": {"cpu": 1500, "memory": 0, "pods": 1},
        "limits": {"cpu": 0, "memory": 0},
        "free": {"cpu": -500, "memory": 2**33, "pods": 109},
    }
    flags = {"schedulable": True, "ready": False, "uncertain": False, "virtual": False}
    assert report == {
        "version": 1,
        "kubernetes": "1.36",
        "units": {"cpu": "millicores", "memory": "bytes", "pods": "count"},
        "totals": amounts | {"available": {"cpu": 0, "memory": 0, "pods": 0}, "devices": []},
        "nodes": {"n1": amounts | flags | {"taints": [], "usage": None, "devices": []}},
        "missing_nodes": {"gone": {"requested": {"cpu": 1000, "pods": 1}}},
        "namespaces": {"shop": {"requested": {"cpu": 2500, "pods": 2}, "limits": {}}},
        "pending": [
            {
                "status": "waiting",
                "count": 1,
                "requests": {"cpu": 1000},
                "node_selector": {},
                "node_affinity": None,
                "tolerations": [],
                "scheduler": "default-scheduler",
                "examples": ["shop/new"],
            }
        ],
        "problems": [],
        "warnings": [],
    }


def test_pending_pods_are_grouped_when_alike():
    refused = {
        "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
    }
    a, b = {"key": "a", "operator": "Exists"}, {"key": "b", "value": "1"}
    leaving = pod("leaving", "")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    state = state_of(
        pod("p1", "", tolerations=[a, b], status=refused),
        pod("p2", "", tolerations=[b, a], status=refused, cpu="1000m"),
        pod("gated", "", schedulingGates=[{"name": "quota"}]),
        pod("zoned", "", nodeSelector={"zone": "a"}, schedulerName="volcano"),
        pod("failed", "", status={"phase": "Failed"}),
        leaving,
    )
    pending = state.report()["pending"]
    assert [(each["status"], each["count"]) for each in pending] == [
        ("unschedulable", 2),
        ("gated", 1),
        ("waiting", 1),
    ]
    assert pending[0]["tolerations"] == [a, b | {"operator": "Equal"}]
    assert (pending[2]["node_selector"], pending[2]["scheduler"]) == ({"zone": "a"}, "volcano")


def test_nodes_by_name():
    state = ClusterState.load(NODES, PODS)
    gpu = state.nodes["gpu-1"]
    assert len(state.nodes) == 12 and "nowhere" not in state.nodes
    assert gpu.free == gpu.allocatable - gpu.requested
    assert (gpu.free["nvidia.com/gpu"], gpu.allocatable["memory"]) == (3, Quantity("708Gi"))
    assert gpu.labels["example.com/pool"] == "gpu"
    assert gpu.taints == [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]
    assert gpu.schedulable and not state.nodes["cordoned-1"].schedulable
    assert gpu.ready and not state.nodes["notready-1"].ready


def test_changing_a_result_does_not_change_the_state():
    state = ClusterState.load(NODES, PODS)
    report = state.report()
    before = json.dumps(report)
    assert json.loads(before) == report
    for entry in *report["nodes"].values(), *report["namespaces"].values():
        entry["requested"].clear()
        entry.get("allocatable", {}).clear()
    state.nodes["gpu-1"].labels.clear()
    assert json.dumps(state.report()) == before and state.nodes["gpu-1"].labels


def test_a_new_node_has_nothing_to_offer():
    state = state_of({"kind": "Node", "metadata": {"name": "new"}})
    assert state.nodes["new"].allocatable == {} and not state.fit({})


def test_pending_pods_keep_their_node_affinity():
    terms = [
        {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n1"]}]},
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    state = state_of(pod(node="", affinity={"nodeAffinity": required}))
    assert state.report()["pending"][0]["node_affinity"] == terms
