"""Budgets, preemption and updates, where the recorded verdicts do not reach."""

import pickle

import pytest

from kubeqty.cluster import ClusterState, IngestError
from kubeqty.packing import NodeType
from tests.cluster.objects import apart, labelled, ready_node, state_of, unschedulable, workload
from tests.cluster.storage import budget, made, quota, running

NODES = [ready_node("n1"), ready_node("n2")]
URGENT = made("PriorityClass", "urgent", value=100)
SMALL = NodeType("small", {"cpu": 4})


def urgent(replicas=1, **spec):
    return workload("urgent", replicas, priorityClassName="urgent", **spec)


def test_a_preemption_policy_with_no_class_is_refused_or_in_doubt():
    patient = workload(preemptionPolicy="Never")
    assert state_of(*NODES).place(patient).unchecked == ["priorityClassName"]
    assert "preemptionPolicy must be" in state_of(*NODES, URGENT).place(patient).workloads[0].reason


def in_force(hard, used):
    return quota(**hard) | {"status": {"hard": hard, "used": used}}


LIMITED = in_force({"limits.cpu": "8"}, {"limits.cpu": "0"})
DEFAULTS = {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}


@pytest.mark.parametrize(
    ("policies", "placed", "words"),
    [
        ([in_force({"pods": "3"}, {"pods": "3"})], 3, ""),
        ([in_force({"pods": "2"}, {"pods": "3"})], 2, "quota q: 0 of 2 pods left"),
        ([in_force({"services": "2"}, {"services": "3"})], 3, ""),
        ([LIMITED], 0, "each container must specify limits.cpu"),
        ([LIMITED, made("LimitRange", "sizes", "shop", spec=DEFAULTS)], 3, ""),
    ],
)
def test_a_quota_that_came_or_shrank_later_refuses_a_successor(policies, placed, words):
    state = state_of(*NODES, *[running(f"w{n}") for n in range(3)], *policies)
    drained = state.drain("n1")
    (found,) = drained.workloads
    assert (found.placed, bool(drained)) == (placed, not words) and words in found.reason
    shrunk = state.shrink("label:kubernetes.io/hostname", keep=["n2"])
    assert bool(shrunk) == (not words) and words in shrunk.kept.get("n1", "")


@pytest.mark.parametrize(("namespace", "doubts"), [("shop", ["ResourceQuota"]), ("other", [])])
def test_an_unreadable_quota_puts_its_own_namespaces_successors_in_doubt(namespace, doubts):
    spoilt = made("ResourceQuota", "q", namespace, spec={"hard": {"pods": "many"}})
    state = state_of(*NODES, running("w"), spoilt, errors="collect")
    assert state.drain("n1").unchecked == doubts
    assert state.shrink("label:kubernetes.io/hostname", keep=["n2"]).doubts == doubts
    assert state.drain("n1", assume=doubts)


def test_a_budget_slows_a_drain_or_blocks_it_for_good():
    pods = [running(f"w{n}") for n in range(3)]
    assert state_of(*NODES, *pods, budget(maxUnavailable=1)).drain("n1")
    # Only two successors have room, so the third never becomes healthy.
    tight = state_of(NODES[0], ready_node("n2", cpu="1"), *pods, budget(maxUnavailable=1)).drain(
        "n1"
    )
    assert [(each.wanted, each.placed) for each in tight.workloads] == [(2, 1)]
    assert list(tight.blocked.values()) == ["the budget shop/web needs 2 healthy, and has 2"]
    assert pickle.loads(pickle.dumps(tight)) == tight


def test_a_budget_among_the_manifests_holds_in_a_later_drain():
    state = state_of(*NODES).place(workload(namespace="shop"), budget(minAvailable=1)).state
    assert list(state.drain("n1").blocked) == ["shop/web-new-0"]


def test_a_budget_that_cannot_be_read():
    with pytest.raises(IngestError, match="minAvailable: 'half' is no count or percentage"):
        ClusterState.load([budget(minAvailable="half")])
    state = state_of(*NODES, running("w"), budget(minAvailable="half"), errors="collect")
    assert state.drain("n1").unchecked == ["disruptionBudgets"]


def test_a_missing_page_of_pods_puts_even_an_empty_nodes_drain_in_doubt():
    page = {"kind": "PodList", "metadata": {"continue": "more"}, "items": []}
    assert ClusterState.load(NODES, page).drain("n1").unchecked == ["missingPage"]


def test_a_pod_that_is_already_disrupted_breaks_no_budget():
    pods = [running("guarded", cpu="4"), running("other", "n2", cpu="4", app="x", priority=1)]
    strict = budget(minAvailable=1) | {"status": {"observedGeneration": 1, "currentHealthy": 1}}
    assert state_of(*NODES, *pods, URGENT, strict).fit(urgent()).preemption.node == "n2"
    strict["status"]["disruptedPods"] = {"guarded": "2026-01-05T10:00:00Z"}
    assert state_of(*NODES, *pods, URGENT, strict).fit(urgent()).preemption.node == "n1"


def test_a_nominated_pod_waits_for_its_victims():
    cause = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
    victim = running("victim", cpu="4", status={"conditions": [cause]})
    nominee = unschedulable("next", priority=5, status={"nominatedNodeName": "n1"})
    state = state_of(*NODES, victim, running("other", "n2", cpu="4"), nominee)
    assert state.fit(state.pods["shop/next"]).preemption
    victim["metadata"]["deletionTimestamp"] = "2026-01-05T10:00:00Z"
    state.ingest([victim])
    assert state.fit(state.pods["shop/next"]).preemption is None


def test_among_many_nodes_it_goes_on_until_no_budget_is_broken():
    nodes = [ready_node(f"n{n:03}") for n in range(150)]
    pods = [
        running(f"p{n}", f"n{n:03}", cpu="4", app="x" if n == 140 else "web") for n in range(150)
    ]
    state = ClusterState.load([*nodes, *pods, URGENT, budget(maxUnavailable=0)])
    assert state.fit(urgent()).preemption.victims == ["shop/p140"]


def test_place_preempts_for_each_replica_and_the_other_questions_never_do():
    state = state_of(
        *NODES, URGENT, *(running(f"p{n}", f"n{n % 2 + 1}", cpu="2") for n in range(4))
    )
    placement = state.place(urgent(3, cpu="2"))
    assert placement and len(placement.evicted) == 3 and len(placement.state.pods) == 4
    assert not state.place(urgent(preemptionPolicy="Never"), URGENT | {"preemptionPolicy": "Never"})
    plan = state.plan([SMALL], urgent(2, cpu="2"))
    assert plan.add == {"small": 1} and not plan.placement.evicted
    state.ingest([running("p0", cpu="2", priority=100)])
    assert not state.drain("n1").evicted and not state.drain("n1")


def test_a_victim_of_the_same_call_lowers_its_workloads_count():
    placement = state_of(NODES[0], URGENT).place(workload("low", 4), urgent(cpu="2"))
    low, high = placement.workloads
    assert (low.placed, low.nodes, high.placed, len(placement.evicted)) == (2, {"n1": 2}, 1, 2)
    assert not placement and "preempted" in low.reason and len(placement.state.pods) == 3


def deployed(replicas, cpu="1", **spec):
    """Spread over the two nodes."""
    pods = [running(f"web-{n}", f"n{n % 2 + 1}", cpu=cpu, **spec) for n in range(replicas)]
    return [
        labelled(each, "ReplicaSet/web-5d", app="web", **{"pod-template-hash": "5d"})
        for each in pods
    ]


def update(replicas, strategy=None, **spec):
    manifest = workload("web", replicas, namespace="shop", **spec)
    manifest["spec"] |= {"strategy": strategy, "replicas": replicas}
    return manifest


def test_an_update_takes_the_room_and_the_quota_of_its_old_pods():
    state = state_of(*NODES, *deployed(8))
    placement = state.place(update(8), quota(pods="8", **{"count/deployments.apps": "1"}))
    assert placement and len(placement.state.pods) == 8 and not state.fit(update(8))
    assert not placement.state.pods.keys() & state.pods.keys()
    assert state.place(update(None)).workloads[0].wanted == 8  # An autoscaler sets its count.
    assert "taken to have changed" in state.place(update(9)).workloads[0].reason
    assert not state.place(update(8) | {"metadata": {"name": "web", "namespace": "other"}})
    assert not state.plan([SMALL], update(8)).add and state.plan([SMALL], update(9)).add


@pytest.mark.parametrize(
    ("strategy", "stalls"),
    [
        (None, True),  # A quarter of two is none.
        ({"rollingUpdate": {"maxUnavailable": 1}}, False),
        ({"rollingUpdate": {"maxUnavailable": "50%"}}, False),
        ({"rollingUpdate": {"maxUnavailable": "10%", "maxSurge": 0}}, False),
        ({"type": "Recreate"}, False),
    ],
)
@pytest.mark.parametrize("spec", [{"cpu": "3"}, {"affinity": apart("web")}], ids=["room", "apart"])
def test_a_rollout_that_lets_no_pod_go_needs_room_for_one_more(strategy, stalls, spec):
    state = state_of(*NODES, *deployed(2, **spec))
    placement = state.place(update(2, strategy, **spec))
    plan = state.plan([SMALL], update(2, strategy, **spec))
    assert bool(placement) != stalls and ("stalls" in placement.workloads[0].reason) == stalls
    assert plan and plan.add == ({"small": 1} if stalls else {})
    assert (placement.state.pods.keys() == state.pods.keys()) == stalls


def test_a_rollout_gets_its_room_from_scaling_down_or_from_another_update():
    state = state_of(*NODES, *deployed(8))
    assert state.place(update(3))
    old = [running(f"db-{n}", f"n{n + 1}", "StatefulSet/db", cpu="2") for n in range(2)]
    state = state_of(*NODES, *deployed(2, "2"), *old)
    smaller = workload("db", 1, kind="StatefulSet", namespace="shop", cpu="2")
    assert not state.place(update(2, cpu="2")) and state.place(update(2, cpu="2"), smaller)
    assert not state.place(update(2, cpu="2"), smaller, quota(pods="3"))


def test_an_update_of_a_daemon_set_and_of_pods_that_are_pending():
    agents = [running(f"a{n}", f"n{n}", "DaemonSet/agent", cpu="3") for n in (1, 2)]
    manifest = workload("agent", kind="DaemonSet", namespace="shop", cpu="3")
    assert state_of(*NODES, *agents).place(manifest)
    manifest["spec"]["updateStrategy"] = {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}
    assert not state_of(*NODES, *agents).place(manifest)
    waiting = labelled(
        unschedulable("old", cpu="4"), "ReplicaSet/web-5d", **{"pod-template-hash": "5d"}
    )
    assert state_of(waiting).plan([SMALL], update(1, cpu="4")).add == {"small": 1}


@pytest.mark.parametrize(("before", "after"), [(2, 1), (1, 2)])
def test_a_budget_follows_an_update_that_scales_its_pods(before, after):
    pods = [running(f"web-{n}", "n1", "StatefulSet/web") for n in range(before)]
    status = {"observedGeneration": 1, "desiredHealthy": 1, "disruptionsAllowed": before - 1}
    status |= {"currentHealthy": before, "expectedPods": before}
    state = state_of(*NODES, *pods, budget(minAvailable=1) | {"status": status})
    scaled = state.place(workload("web", after, kind="StatefulSet", namespace="shop")).state
    assert (bool(state.drain("n1")), bool(scaled.drain("n1"))) == (before == 2, after == 2)


def test_a_new_workload_that_comes_first_takes_the_room_that_a_rollout_needs():
    old = running("web-1-a", "n1", "ReplicaSet/web-1", cpu="2")
    old["metadata"]["labels"]["pod-template-hash"] = "1"
    state = state_of(NODES[0], old)
    web, new = (workload(name, namespace="shop", cpu="2") for name in ("web", "new"))
    assert state.place(web, new).unchecked == ["tight"] and not state.plan([SMALL], web, new).add
    assert "the rollout stalls" in state.place(new, web).workloads[1].reason
    assert state.plan([SMALL], new, web).add == {"small": 1}


def test_a_plan_does_not_count_an_updated_daemon_set_twice_on_a_new_node():
    old = running("agent-a", "n1", "DaemonSet/agent", cpu="2")
    state = state_of(ready_node("n1", labels={"pool": "p"}), old)
    agent = workload("agent", kind="DaemonSet", namespace="shop", cpu="2")
    plan = state.plan(state.node_types("label:pool"), agent, workload(replicas=6))
    assert plan and plan.add == {"p": 2}
    assert plan.placement.state.report()["totals"]["free"]["cpu"] == 0


def test_a_successor_on_an_unready_node_does_not_free_its_budget():
    def drained(dead_cpu, *others):
        dead = ready_node("dead", cpu=dead_cpu)
        dead["status"]["conditions"][0]["status"] = "False"
        pods = [running(f"w{n}", cpu="100m") for n in range(2)]
        return state_of(NODES[0], dead, *others, *pods, budget(minAvailable=1)).drain("n1")

    assert list(drained("4").blocked) == ["shop/w1"]
    assert drained("1", ready_node("n2", cpu="64")).unchecked == ["tight"]
