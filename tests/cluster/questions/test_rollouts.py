"""Updates go pod by pod, by their controllers' rules."""

import pytest

from kubeqty.packing import NodeType
from tests.cluster.objects import ready_node, state_of, workload
from tests.cluster.storage import running

SMALL, TIGHT = NodeType("small", {"cpu": "2"}), ["tight"]
ONE_AT_A_TIME = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


def nodes(names, cpu="2"):
    return [ready_node(name, cpu=cpu) for name in names]


def old_pods(name, homes, cpu="1"):
    pods = [
        running(f"{name}-1-{n}", home, f"ReplicaSet/{name}-1", app=name, cpu=cpu)
        for n, home in enumerate(homes)
    ]
    for pod in pods:
        pod["metadata"]["labels"]["pod-template-hash"] = "1"
    return pods


def update(name, replicas, cpu, strategy=ONE_AT_A_TIME, kind="Deployment"):
    manifest = workload(name, replicas, cpu=cpu, kind=kind, namespace="shop")
    manifest["spec"]["strategy" if kind == "Deployment" else "updateStrategy"] = strategy
    return manifest


def test_a_rollout_may_stall_after_its_first_pod():
    state, larger = state_of(*nodes("abc"), *old_pods("web", "aab")), update("web", 3, "2")
    (placed,) = state.place(larger).workloads
    assert placed.placed == 1 and "the rollout stalls" in placed.reason
    assert len(state.place(larger).state.pods) == 3
    plan = state.plan([SMALL], larger)
    assert plan and plan.add == {"small": 1}
    assert state.place(update("web", 3, "2", {"type": "Recreate"}))


def test_two_rollouts_cannot_use_one_spare_node():
    fixed = [running(f"fixed-{node}", node, "StatefulSet/fixed") for node in "ab"]
    state = state_of(*nodes("abc"), *fixed, *old_pods("x", "a"), *old_pods("y", "b"))
    assert state.place(update("x", 1, "2")) and state.place(update("y", 1, "2"))
    both = state.place(update("x", 1, "2"), update("y", 1, "2"))
    assert [each.placed for each in both.workloads] == [1, 0]


def test_the_old_replica_set_is_scaled_up_first():
    state = state_of(*nodes("ab"), *old_pods("web", "a", "2"))
    assert "the rollout stalls" in state.place(update("web", 2, "1")).workloads[0].reason
    assert state.place(update("web", 1, "1"))
    roomy = state_of(*nodes("abc"), *old_pods("web", "a", "2")).place(update("web", 2, "1"))
    assert roomy and [pod.requests["cpu"] for pod in roomy.state.pods.values()] == [1, 1]


def test_an_unready_old_pod_goes_first():
    pods = old_pods("web", "ab", "2")
    pods[1]["status"]["conditions"][0]["status"] = "False"
    strategy = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    placement = state_of(*nodes("ab"), *pods).place(update("web", 2, "3", strategy))
    assert list(placement.state.pods) == ["shop/web-1-0"]


@pytest.mark.parametrize(
    ("kind", "strategy", "staying"),
    [
        ("StatefulSet", {"type": "OnDelete"}, 2),
        ("StatefulSet", {"rollingUpdate": {"partition": 1}}, 1),
        ("StatefulSet", {}, 0),
        ("DaemonSet", {"type": "OnDelete"}, 2),
        ("DaemonSet", {}, 0),
    ],
)
def test_old_pods_that_stay_keep_their_room(kind, strategy, staying):
    pods = [running(f"db-{n}", node, f"{kind}/db", cpu="2") for n, node in enumerate("ab")]
    state, smaller = state_of(*nodes("ab"), *pods), update("db", 2, "1", strategy, kind)
    placement = state.place(smaller, workload("web", 2), assume=TIGHT)
    assert [each.placed for each in placement.workloads] == [2 - staying, 2 - staying]
    assert len(placement.state.pods) == 4 - staying
    assert bool(state.plan([SMALL], smaller, workload("web", 2)).add) == bool(staying)


def test_a_stateful_set_stops_at_the_first_pod_that_finds_no_node():
    pods = [running(f"db-{n}", node, "StatefulSet/db") for n, node in enumerate("ab")]
    placement = state_of(*nodes("ab"), *pods).place(update("db", 2, "3", {}, "StatefulSet"))
    assert "the rollout stalls" in placement.workloads[0].reason
    assert list(placement.state.pods) == ["shop/db-0"]


def test_a_new_daemon_pod_comes_where_there_is_no_old_one():
    state = state_of(*nodes("ab"), running("agent-a", "a", "DaemonSet/agent"))
    placement = state.place(update("agent", 1, "1", {"type": "OnDelete"}, "DaemonSet"))
    assert placement and placement.workloads[0].nodes == {"b": 1}


def test_a_stateful_set_that_only_grows_keeps_its_pods_while_the_new_ones_wait():
    pods = [running(f"db-{n}", node, "StatefulSet/db", cpu="2") for n, node in enumerate("ab")]
    state = state_of(*nodes("ab"), *pods)
    placement = state.place(update("db", 3, "2", {}, "StatefulSet"))
    assert placement.workloads[0].nodes == {"a": 1, "b": 1} and not placement
    assert [pod.node for pod in placement.state.pods.values()] == ["a", "b"]
    assert state.place(update("db", 3, "1", {}, "StatefulSet")).workloads[0].placed == 0
