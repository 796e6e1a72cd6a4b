import pickle

import pytest

from kubeqty import Resources
from tests.cluster.objects import (
    apart,
    container,
    event,
    labelled,
    pod,
    ready_node,
    spread,
    state_of,
    unschedulable,
    workload,
)

NODES = [ready_node("a", "x"), ready_node("b", "y")]


def policy(kind, name, **content):
    return {"kind": kind, "metadata": {"name": name, "namespace": "shop"}, **content}


def counts(placement):
    return [(each.name, each.wanted, each.placed) for each in placement.workloads]


def test_each_workload_counts_against_the_next():
    state = state_of(*NODES)
    before = state.report()
    placement = state.place(workload("web", 5), workload("db", 4))
    assert counts(placement) == [("Deployment web", 5, 5), ("Deployment db", 4, 3)]
    assert not placement and placement.workloads[0].nodes == {"a": 3, "b": 2}
    assert [each.reason for each in placement.workloads] == [
        "",
        "no node takes more: 2 with insufficient cpu",
    ]
    assert state.report() == before
    assert placement.state.report()["totals"]["free"]["cpu"] == 0
    assert pickle.loads(pickle.dumps(placement)) == placement


def test_and_then():
    first = state_of(*NODES).place(workload("web", 2, affinity=apart("web")))
    assert list(first.state.pods.totals("workload")) == ["default/Deployment/web"]
    assert not first.state.fit(workload("web", 1))
    assert len(first.state.place(workload("db", 2), workload("db", 2)).state.pods) == 6


def test_daemon_sets_go_first():
    placement = state_of(*NODES).place(workload("web", 8), workload("agent", kind="DaemonSet"))
    assert counts(placement) == [("Deployment web", 8, 6), ("DaemonSet agent", 2, 2)]


def test_a_better_order_is_pointed_out():
    placement = state_of(*NODES).place(workload("small", 2), workload("large", 1, cpu="4"))
    assert placement.workloads[1].reason.endswith("largest first, 1 would be placed")


def test_two_billion_replicas_fill_the_cluster():
    huge = workload("web", 2 * 10**9, cpu="100m", topologySpreadConstraints=[spread("web")])
    assert state_of(*NODES).place(huge).workloads[0].nodes == {"a": 40, "b": 40}


def test_a_pending_pod_is_bound_and_not_copied():
    state = state_of(*NODES, unschedulable("late"))
    after = state.place(state.pods.where(status="pending")).state
    assert [(key, each.node) for key, each in after.pods.items()] == [("shop/late", "a")]


def test_policies_apply_from_the_state_and_follow_events():
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]}
    amounts = {"hard": {"requests.cpu": "10"}, "used": {"requests.cpu": "3"}}
    quota = policy("ResourceQuota", "team-a", spec={"hard": amounts["hard"]}, status=amounts)
    state = state_of(*NODES, policy("LimitRange", "sizes", spec=defaults), quota)
    bare = workload("web", 4, namespace="shop", containers=[{"name": "app"}])
    (placed,) = state.place(bare).workloads
    assert (placed.placed, placed.requests) == (3, Resources({"cpu": 2}))
    assert placed.reason == "quota team-a: 7 of 10 requests.cpu left, and each pod asks for 2"
    assert state.fit(bare).replicas == 3
    state.ingest(event("DELETED", quota))
    assert state.place(bare)


def test_a_quota_among_the_manifests_counts_the_states_pods():
    quota = policy("ResourceQuota", "q", spec={"hard": {"pods": "3"}})
    placement = state_of(*NODES, pod(node="a")).place(quota, workload("web", 3), namespace="shop")
    assert placement.workloads[0].placed == 2
    assert not placement.state.fit(workload("more"), namespace="shop")


def test_a_device_with_no_limit_is_in_doubt_for_fit_and_refused_by_place():
    state = state_of(ready_node("a", **{"nvidia.com/gpu": "1"}))
    asked = workload(containers=[container(**{"nvidia.com/gpu": "1"})])
    assert (state.fit(asked).replicas, state.fit(asked).unchecked) == (1, ["limits"])
    assert "nvidia.com/gpu" in state.place(asked).workloads[0].reason


def test_a_request_above_its_limit_fits_nowhere():
    found = state_of(*NODES).fit(workload(containers=[container(cpu="2", limits={"cpu": "1"})]))
    assert not found and found.reasons == {"a": ["admission"], "b": ["admission"]}
    assert "limit" in found.rejected["a"]


def test_drain():
    mirror = pod("static", "a", cpu="100m")
    mirror["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "x"}
    state = state_of(
        *NODES,
        mirror,
        labelled(pod("agent", "a", cpu="100m"), "DaemonSet/agent"),
        *[labelled(pod(f"db-{n}", "a"), "StatefulSet/db") for n in range(2)],
        pod("alone", "b"),
    )
    drained = state.drain("a")
    assert drained and counts(drained) == [("shop/StatefulSet/db", 2, 2)]
    assert list(drained.state.pods.where(node="a")) == ["shop/agent", "shop/static"]
    assert not drained.state.nodes["a"].schedulable and state.nodes["a"].schedulable

    both = state.drain("a", "b")
    assert not both and both.lost == ["shop/alone"] and both.workloads[0].placed == 0
    with pytest.raises(ValueError, match="no node 'c'"):
        state.drain("c")


def test_pods_may_come_from_any_iterator():
    state = state_of(*NODES, unschedulable("late"))
    assert counts(state.place(each for each in state.pods.values())) == [("Pod late", 1, 1)]


def test_a_better_order_is_pointed_out_after_a_quotas_refusal():
    quota = policy("ResourceQuota", "q", spec={"hard": {"pods": "1"}})
    stuck, large = workload("stuck", nodeSelector={"no": "such"}), workload("large", cpu="2")
    reason = state_of(*NODES).place(quota, stuck, large, namespace="shop").workloads[1].reason
    assert reason.endswith("asks for 1; in another order, largest first, 1 would be placed")


def test_a_class_that_only_the_manifests_lack_is_refused_and_in_doubt():
    other, asked = policy("PriorityClass", "other", value=1), workload(priorityClassName="high")
    of_manifests = state_of(*NODES).place(other, asked)
    of_state = state_of(*NODES, other).place(asked)
    assert not of_manifests and of_manifests.unchecked == ["priorityClassName"]
    assert not of_state and of_state.unchecked == []


def test_a_pod_needs_a_container():
    (placed,) = state_of(*NODES).place(workload(containers=[])).workloads
    assert (placed.placed, placed.reason) == (0, "a pod needs at least one container")
