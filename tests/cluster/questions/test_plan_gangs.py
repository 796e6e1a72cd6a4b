"""Plans and removals with ordered and starting nodes, gangs, slices and queues."""

import json
from dataclasses import replace

import pytest

from kubeqty.cluster import ClusterState, read_node_types
from tests.cluster import devices, storage
from tests.cluster.objects import (
    HOST,
    ZONE,
    apart,
    born,
    container,
    ready_node,
    spread,
    state_of,
    unschedulable,
    workload,
)
from tests.cluster.questions.test_plan import GPU, LARGE, SMALL, starting, waiting
from tests.cluster.storage import running
from tests.support import needs_cel

BY, JOBSET = "label:pool", "jobset.sigs.k8s.io/jobset-name"
UID = "0c1f6b1e-5a52-4c0e-9d1b-7f3a2e8c4d90"


def gang(count, name="train", key=JOBSET, **spec):
    pods = waiting(count, name, **{"cpu": "4"} | spec)
    for pod in pods:
        pod["metadata"].setdefault("annotations" if "group-name" in key else "labels", {})[key] = (
            name
        )
    return pods


def causes(plan):
    return [(placed.placed, placed.cause) for placed in plan.placement.workloads]


def test_ordered_nodes_are_used_and_are_not_bought():
    state, capped = state_of(*waiting(12)), replace(SMALL, max_nodes=1)
    plan = state.plan([capped], ordered={"small": 2})
    assert plan and (plan.add, list(plan.nodes), str(plan.cost)) == (
        {"small": 1},
        ["small-new-1"],
        "0.1",
    )
    with pytest.raises(ValueError, match="no node type 'smal'"):
        state.plan([SMALL], ordered={"smal": 1})


BURN_IN = {"key": "example.com/burn-in", "effect": "NoSchedule"}
UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
LATE = replace(SMALL, labels=SMALL.labels | {"late": "yes"})


@pytest.mark.parametrize(
    ("node", "more", "added"),
    [
        (starting("n1", LATE, ready=True, taints=[BURN_IN]), [], 0),
        (starting("n1", LATE, ready=True, taints=[BURN_IN]), [running("p", cpu="1m")], 1),
        (starting("n1", SMALL, ready=True), [], 0),
        (starting("n1", replace(SMALL, labels={"pool": "small", "late": "no"})), [], 1),
        (starting("n1", replace(LATE, resources={"cpu": 2})), [], 1),
        (starting("n1", LATE, taints=[UNREACHABLE]), [], 1),
    ],
)
def test_which_nodes_are_starting(node, more, added):
    state = state_of(node, *more, *waiting(1, nodeSelector={"late": "yes"}))
    assert sum(state.plan([LATE]).add.values()) == added
    assert added or state.shrink(BY, types=[LATE]).kept == {"n1": "it is starting"}


def test_no_type_is_copied_from_a_starting_node_or_from_the_control_plane():
    plane = ready_node(
        "plane", labels={"pool": "small", "node-role.kubernetes.io/control-plane": ""}, cpu="2"
    )
    old = ready_node("old", labels=LATE.labels)
    types = state_of(old, plane, starting("young", SMALL, ready=True)).node_types(BY)
    assert types == state_of(old).node_types(BY)


def test_an_idle_cpu_node_is_not_waited_for():
    state = state_of(
        starting("n1", SMALL, ready=True), *waiting(1, containers=[container(**{GPU: "1"})])
    )
    (placed,) = state.plan(state.node_types(BY)).placement.workloads
    assert placed.reason.endswith(f"if new nodes have {GPU}, add it to their type's resources")
    assert placed.cause == f"insufficient:{GPU}"


def test_a_written_type_runs_linux():
    assert state_of(*waiting(1, nodeSelector={"kubernetes.io/os": "linux"})).plan([SMALL]).add
    assert "kubernetes.io/os" not in SMALL.to_dict()["labels"]


@pytest.mark.parametrize(
    "key",
    [
        *(
            "scheduling.k8s.io/group-name",
            "pod-group-name",
            "scheduling.x-k8s.io/pod-group",
            JOBSET,
        ),
        *("training.kubeflow.org/job-name", "leaderworkerset.sigs.k8s.io/group-key"),
    ],
)
def test_a_gang_is_bought_for_whole_or_not_at_all(key):
    state = state_of(*gang(4, key=key))
    assert state.plan([replace(SMALL, max_nodes=4)]).add == {"small": 4}
    plan = state.plan([replace(SMALL, max_nodes=3)])
    assert not plan.add and causes(plan) == [(0, "gang")]


def test_a_scheduling_group_is_a_gang():
    state = state_of(*waiting(2, cpu="4", schedulingGroup={"podGroupName": "g"}))
    assert state.plan([SMALL]).add == {"small": 2}
    assert not state.plan([replace(SMALL, max_nodes=1)]).add


def test_the_group_that_a_scheduler_names_for_an_ordinary_workload_is_no_gang():
    pods = waiting(4, cpu="4")
    for pod in pods:
        pod["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": f"podgroup-{UID}"}
    assert state_of(*pods).plan([replace(SMALL, max_nodes=3)]).add == {"small": 3}


def test_a_gang_that_cannot_be_served_holds_up_nobody():
    pods = [born(pod, 1) for pod in gang(7, "a")] + [born(pod, 3) for pod in gang(3, "b")]
    pods += [born(pod, 2) for pod in gang(3, "c")] + waiting(1, "d", cpu="4")
    plan = state_of(*pods).plan([replace(SMALL, max_nodes=5)])
    assert plan.add == {"small": 4} and causes(plan) == [(0, "gang"), (0, "gang"), (3, ""), (1, "")]


ZONES = [
    replace(SMALL, name="a", cost=1, max_nodes=2, labels={ZONE: "a"}),
    replace(SMALL, name="b", cost=3, labels={ZONE: "b"}),
    replace(SMALL, name="c", cost=2, labels={ZONE: "c"}),
]


def test_pods_that_share_a_domain_get_the_cheapest_that_takes_them_all():
    def together(count, name, make=gang):
        return make(count, name, cpu="4", affinity=apart(name, ZONE, "podAffinity"))

    assert state_of(*together(4, "x")).plan(ZONES).add == {"c": 4}
    assert state_of(*together(4, "x", waiting)).plan(ZONES).add == {"c": 4}
    assert state_of(*together(2, "x"), *together(2, "y")).plan(ZONES).add == {"a": 2, "c": 2}
    idle = [ready_node(f"b{number}", "b") for number in range(3)]
    assert state_of(*idle, *together(4, "x")).plan(ZONES).add == {"b": 1}


def test_kueue_chooses_a_domain_that_takes_a_whole_job():
    job = workload("train", 3, cpu="4")
    job["spec"]["template"]["metadata"]["annotations"] = {
        "kueue.x-k8s.io/podset-required-topology": ZONE
    }
    nodes = [ready_node(f"{zone}{number}", zone) for zone in "ab" for number in range(2)]
    assert not state_of(*nodes).place(job)
    placement = state_of(*nodes, ready_node("b2", "b")).place(job)
    assert placement and placement.workloads[0].nodes.keys() == {"b0", "b1", "b2"}
    assert ClusterState().plan(ZONES, job).add == {"c": 3}


def test_a_pod_group_among_the_manifests_is_a_doubt():
    group = {
        "apiVersion": "scheduling.x-k8s.io/v1alpha1",
        "kind": "PodGroup",
        "spec": {"minMember": 9},
    }
    assert state_of(ready_node("n1")).place(group, workload()).unchecked == ["unknownKind"]


def test_nothing_is_bought_for_pods_that_their_queue_holds_back():
    pods = waiting(3, cpu="4", schedulerName="kai-scheduler")
    plan = state_of(ready_node("idle"), *pods).plan([SMALL])
    assert not plan.add and causes(plan) == [(1, "queue")]
    assert state_of(*pods).plan([SMALL]).add == {"small": 3}


def hosts(count=4):
    labels = {"pool": "tpu", "cloud.google.com/gke-tpu-topology": "2x2x4"}
    return [ready_node(f"h{n}", labels=labels, **{"google.com/tpu": "4"}) for n in range(count)]


def test_a_slice_comes_and_goes_whole():
    assert [each.group_size for each in state_of(*hosts()).node_types(BY)] == [4]
    assert len(state_of(*hosts()).shrink(BY).remove) == 4
    busy = state_of(*hosts(), running("p", "h2", "Job/j")).shrink(BY)
    assert not busy and busy.kept["h0"] == "its pool goes whole or not at all, and h2 stays"
    plain = [ready_node(name, labels=SMALL.labels) for name in "ab"]
    state = state_of(*plain, running("p", "a", "Job/j"))
    assert state.shrink(BY).remove == ["b"]
    assert not state.shrink(BY, types=[replace(SMALL, group_size=2)])


def test_a_gang_keeps_the_nodes_that_it_runs_on_or_can_complete_on():
    nodes, member = [ready_node(name, labels=SMALL.labels) for name in "ab"], running("p", "a")
    member["metadata"]["labels"][JOBSET] = "g"
    assert state_of(*nodes, member).shrink(BY).causes == {"a pod is part of a gang": ["a"]}
    state = state_of(*nodes, *gang(3))
    assert not state.shrink(BY)
    assert state.shrink(BY, types=[replace(SMALL, max_nodes=0)]).remove == ["a", "b"]


def test_shrink_leaves_room_for_manifests_and_takes_prices_from_types():
    state = state_of(*(ready_node(name, labels=SMALL.labels) for name in "abc"))
    found = state.shrink(BY, workload(replicas=5), types=[SMALL])
    assert len(found.remove) == 1 and str(found.saving) == "0.1"
    assert not found.placement.state.plan([SMALL], workload(replicas=5)).add


def test_a_node_stays_that_would_serve_a_pending_pod_once_it_is_empty():
    items = [ready_node(name, labels=SMALL.labels) for name in "abc"]
    items += [ready_node("unpooled", cpu="3"), *(running(name, name) for name in "abc")]
    assert len(state_of(*items).shrink(BY).remove) == 3
    assert len(state_of(*items, *waiting(2, cpu="4")).shrink(BY).remove) == 1


def test_the_pods_of_a_leaving_node_are_bought_for_together():
    leaving = ready_node(
        "n1", cpu="16", spec={"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}
    )
    plan = state_of(leaving, *(running(f"p{n}") for n in range(16))).plan([SMALL, LARGE])
    assert plan and plan.add == {"large": 1}


def test_min_domains_buys_only_the_nodes_that_it_needs():
    pods = waiting(12, cpu="100m", topologySpreadConstraints=[spread("web", HOST, minDomains=3)])
    assert state_of(ready_node("n1"), *pods).plan([SMALL]).add == {"small": 2}


def test_each_leader_leaves_room_for_its_follower():
    pods = [pod for n in "ab" for pod in waiting(1, f"lead-{n}", cpu="2")]
    for n in "ab":
        pods += waiting(1, f"follow-{n}", cpu="2", affinity=apart(f"lead-{n}", kind="podAffinity"))
    plan = state_of(*pods).plan([SMALL])
    assert plan and plan.add == {"small": 2}
    together = waiting(3, cpu="2", affinity=apart("web", kind="podAffinity"))
    assert state_of(*together).plan([SMALL, LARGE]).add == {"large": 1}


def test_a_daemon_set_counts_once_on_new_nodes():
    agent = workload("agent", kind="DaemonSet", namespace="shop", cpu="5")
    assert state_of(*waiting(1)).plan([SMALL, LARGE], agent).add == {"large": 1}
    old = [ready_node("n1", cpu="5"), running("a", "n1", "DaemonSet/agent", cpu="5")]
    assert state_of(*old, *waiting(4)).plan([SMALL, LARGE], agent).add == {"small": 1}


def test_a_job_is_not_bought_for_beside_its_pending_pods():
    job = workload("web", kind="Job", namespace="shop", cpu="4") | {"apiVersion": "batch/v1"}
    job["spec"] = {"parallelism": 3, "template": job["spec"]["template"]}
    assert state_of(*waiting(2, cpu="4")).plan([SMALL], job).add == {"small": 3}


def saved(types):
    return read_node_types(json.dumps([each.to_dict() for each in types]).encode())


@needs_cel
def test_a_copied_type_has_partitions_and_each_devices_own_attributes():
    parts = [devices.partition(0, "card", "80Gi"), devices.partition(1, "card", "40Gi")]
    parts.append(devices.partition(2, "card", "40Gi", attributes={"type": {"string": "last"}}))
    items = [ready_node("n1", labels={"pool": "p"}), devices.device_class()]
    items.append(devices.offer("n1", parts, sharedCounters=devices.counter_sets("card")))
    last = f"'type' in device.attributes['{devices.DRIVER}']"
    for selector, added in (devices.SMALL, 2), (last, 5), ("true", 5):
        state = state_of(*items, devices.template(devices.request(1, selector)))
        assert state.plan(saved(state.node_types(BY)), devices.trainer(6)).add == {"p": added}


@needs_cel
def test_pods_that_each_name_a_claim_are_bought_for_in_one_round():
    items = [ready_node("n1", labels={"pool": "p"}), devices.device_class(), devices.offer("n1", 2)]
    for n in range(120):
        items += [
            devices.device_claim(f"c{n}"),
            unschedulable(f"p{n}", resourceClaims=devices.sharing(f"c{n}")),
        ]
    state = state_of(*items)
    assert state.plan(state.node_types(BY)).add == {"p": 59}


def test_a_copied_type_has_the_storage_of_an_empty_node():
    items = [
        ready_node("n1", labels={"pool": "p"}),
        storage.storage_class(),
        storage.reporting_driver(),
    ]
    state = state_of(*items, storage.capacity("n1", "10Gi"), *storage.bound("old", "n1", HOST))
    (copied,) = saved(state.node_types(BY))
    assert str(copied.storage["disk"]) == "20Gi"
    job = workload(replicas=5, cpu="1m", volumes=storage.scratch())
    assert state.plan([copied], job).add == {"p": 2}


def test_each_shortfall_has_a_cause():
    state = state_of(ready_node("n1"))
    manifests = [
        workload("a", cpu="9"),
        workload("b", nodeSelector={"a": "b"}),
        workload("c", 2, namespace="shop"),
    ]
    placement = state.place(*manifests, storage.quota(pods="1"), workload("d"))
    assert [each.cause for each in placement.workloads] == [
        "insufficient:cpu",
        "node_affinity",
        "quota",
        "",
    ]
    assert causes(state_of(*waiting(1, priority=-99)).plan([SMALL])) == [(0, "priority")]
