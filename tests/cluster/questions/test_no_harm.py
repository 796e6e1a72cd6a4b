"""No drain or removal that gets a yes loses work or data."""

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import HOST, NO_BUDGETS, ready_node, state_of, unschedulable
from tests.cluster.questions.test_shrink import BY, SAFE_TO_EVICT, marked, pooled, why_it_stays
from tests.cluster.storage import bound, budget, running, scratch, storage_class, using

NODES = [ready_node("n1"), ready_node("n2")]
LEAVING = [
    {"spec": {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}},
    {"spec": {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}},
    {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}},
]
ANYWHERE = [{"operator": "Exists"}]


def changed(item, **parts):
    return item | {key: item[key] | more for key, more in parts.items()}


def terminating(item):
    return changed(item, **LEAVING[-1])


def member(number, node="n1", **more):
    return running(f"db-{number}", node, "StatefulSet/db", app="db", **more)


def owned_by(api_version, kind, policy):
    made = running("p", owner=f"{kind}/o", restartPolicy=policy)
    made["metadata"]["ownerReferences"][0]["apiVersion"] = api_version
    return made


@pytest.mark.parametrize("medium", ["", "Memory"])
def test_a_drain_refuses_an_emptydir_as_kubectl_does(medium):
    volumes = [{"name": "tmp", "emptyDir": {"medium": medium}}]
    daemon = running("logs", owner="DaemonSet/logs", volumes=volumes)
    state = state_of(*NODES, running("p", volumes=volumes), daemon)
    drained = state.drain("n1")
    assert drained.blocked == {"shop/p": "the data in its emptyDir tmp would be deleted"}
    assert not drained and drained.state.pods["shop/p"].node == "n1"
    assert state.drain("n1", delete_emptydir_data=True)


@pytest.mark.parametrize(
    ("owner", "lost", "doubts", "why"),
    [
        (("apps/v1", "ReplicaSet", "Always"), [], [], None),
        (("v1", "ReplicationController", "Always"), [], [], None),
        (("batch/v1", "Job", "Never"), [], [], "of the Job o would lose its work"),
        (("argoproj.io/v1alpha1", "Workflow", "Never"), ["shop/p"], [], "lose its work"),
        (("batch.volcano.sh/v1alpha1", "Job", "OnFailure"), ["shop/p"], [], "lose its work"),
        (("ray.io/v1", "RayCluster", "Always"), [], ["unknownController"], "unknownController"),
    ],
)
def test_only_some_controllers_are_known_to_make_a_pod_again(owner, lost, doubts, why):
    drained = state_of(*NODES, owned_by(*owner)).drain("n1")
    assert (drained.lost, drained.unchecked) == (lost, doubts)
    found = why_it_stays(owned_by(*owner))
    assert why in found if why else found is None
    assert why_it_stays(marked(owned_by(*owner), **{SAFE_TO_EVICT: "true"})) is None
    assert why_it_stays(marked(owned_by(*owner), **{SAFE_TO_EVICT: "on-completion"}))


def test_a_pod_that_is_safe_to_evict_is_still_lost_and_still_under_its_budget():
    bare = marked(running("p", owner=None), **{SAFE_TO_EVICT: "true"})
    assert state_of(pooled("n1"), bare).shrink(BY).placement.lost == ["shop/p"]
    assert "the budget shop/web" in why_it_stays(bare, budget(minAvailable=1))
    assert ClusterState.load([pooled("n1"), bare]).shrink(BY).doubts == ["disruptionBudgets"]


def test_a_pod_that_is_marked_as_a_daemon_goes_with_its_node():
    mark = {"cluster-autoscaler.kubernetes.io/daemonset-pod": "true"}
    assert why_it_stays(marked(running("p", owner="AgentSet/a", cpu="5"), **mark)) is None


def test_a_stateful_sets_terminating_pod_still_needs_a_place():
    drained = state_of(*NODES, terminating(member(0)), terminating(running("p"))).drain("n1")
    assert [(each.name, each.nodes) for each in drained.workloads] == [
        ("shop/StatefulSet/db", {"n2": 1})
    ]
    assert [(pod.name, pod.status) for pod in drained.state.pods.values()] == [("db-0", "bound")]
    assert "nowhere to go" in why_it_stays(terminating(member(0, cpu="5")))

    cordoned = ready_node("old", spec={"unschedulable": True})
    for old in [cordoned], []:
        state = state_of(pooled("n1"), *old, terminating(member(0, "old")))
        assert state.shrink(BY).kept["n1"] == "the pending pod shop/db-0 needs its room"


@pytest.mark.parametrize(
    ("other", "doubts"),
    [
        (member(1, "n2", ready=False), ["orderedReady"]),
        (terminating(member(1, "n2")), ["orderedReady"]),
        (member(1, "", status={"phase": "Pending"}), ["orderedReady"]),
        (member(1, "n2"), []),
        (member(10, "n2", ready=False), []),
        (member(1, "n1", ready=False), []),
    ],
)
def test_a_stateful_set_may_wait_for_an_earlier_pod(other, doubts):
    assert state_of(*NODES, member(2), other).drain("n1").unchecked == doubts


def test_files_of_a_real_cluster_must_say_that_it_has_no_budget():
    real, written = running("p"), changed(running("p"), metadata={"uid": None})
    assert ClusterState.load([*NODES, real]).drain("n1").unchecked == ["disruptionBudgets"]
    for items in [written], [real, NO_BUDGETS], [real, budget(app="other", minAvailable=1)]:
        assert ClusterState.load([*NODES, *items]).drain("n1")


@pytest.mark.parametrize("leaving", LEAVING)
def test_a_leaving_node_takes_no_pod_and_its_own_pods_keep_their_room(leaving):
    old, free = changed(ready_node("old"), **leaving), running("p", tolerations=ANYWHERE)
    assert not state_of(pooled("n1"), old, free).drain("n1")
    assert not state_of(pooled("n1"), old, free).shrink(BY)
    assert not state_of(pooled("n1"), old, running("job", "old", "Job/etl")).shrink(BY)
    both = state_of(pooled("n1"), changed(pooled("old"), **leaving))
    assert both.shrink(BY, min_nodes={"main": 1}).remove == ["old"]


@pytest.mark.parametrize(
    "marks",
    [
        {"labels": {"pool": "main", "node-role.kubernetes.io/control-plane": ""}},
        {"labels": {"pool": "main", "node-role.kubernetes.io/master": "true"}},
        {"labels": {"pool": "main", "node-role.kubernetes.io/etcd": "true"}},
    ],
)
def test_a_control_plane_node_stays(marks):
    kept = state_of(ready_node("n1", **marks)).shrink(BY).kept
    assert kept == {"n1": "it is part of the control plane"}


def test_the_last_node_that_reaches_a_bound_volume_stays():
    assert "pv-d, a volume that only it reaches" in why_it_stays(*bound("d", "n1", HOST))
    in_zone = state_of(pooled("n1", "a"), pooled("n2", "a"), *bound("d", "a")).shrink(BY)
    assert len(in_zone.remove) == len(in_zone.kept) == 1
    claim, volume = bound("d", "n1", HOST)
    assert why_it_stays(volume | {"status": {"phase": "Released"}}) is None
    assert "in doubt: volumes" in why_it_stays(claim)


def test_an_ephemeral_volume_keeps_no_node():
    claim, volume = bound("p-scratch", "n1", HOST)
    claim["metadata"]["ownerReferences"] = [{"name": "p", "uid": "p", "controller": True}]
    assert why_it_stays(running("p", volumes=scratch()), claim, volume, storage_class()) is None


def test_a_pod_of_low_priority_needs_no_node_but_every_other_reason_holds():
    low = {"cpu": "5", "priority": -100}
    assert why_it_stays(running("p", **low)) is None
    assert why_it_stays(running("p"), unschedulable("w", cpu="4", priority=-100)) is None
    assert "nowhere to go" in why_it_stays(running("p", **low), min_priority=-100)
    assert "lose its work" in why_it_stays(running("p", owner="Job/etl", **low))
    assert "budget" in why_it_stays(running("p", **low), budget(minAvailable=1))
    assert "volumes" in why_it_stays(running("p", volumes=using("d"), **low))


def test_the_scheduler_of_gkes_packing_profile_is_no_doubt():
    assert why_it_stays(running("p", schedulerName="gke.io/optimize-utilization-scheduler")) is None


def test_text_is_not_taken_for_leave_to_delete_data():
    state = state_of(ready_node("n1"))
    with pytest.raises(TypeError, match="must be True or False"):
        state.drain("n1", delete_emptydir_data="false")
    with pytest.raises(TypeError, match="must be True or False"):
        state.shrink("label:kubernetes.io/hostname", delete_emptydir_data="false")
