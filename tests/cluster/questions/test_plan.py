import pickle
import random
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from itertools import permutations

import pytest

from kubeqty import Resources
from kubeqty.cluster import ClusterState, IngestError, read_node_types
from kubeqty.packing import NodeType
from tests.cluster.objects import (
    HOST,
    ZONE,
    apart,
    container,
    labelled,
    pod,
    ready_node,
    spread,
    state_of,
    unschedulable,
    workload,
)

GPU = "nvidia.com/gpu"
GPU_TAINT = {"key": GPU, "value": "", "effect": "NoSchedule"}
SMALL = NodeType("small", {"cpu": 4, "memory": "8Gi"}, 0.1, labels={"pool": "small"})
LARGE = NodeType("large", {"cpu": 16, "memory": "64Gi"}, 0.35, labels={"pool": "large"})
GPUS = NodeType("gpu", {"cpu": 8, GPU: 2}, 2, labels={"pool": "gpu"}, taints=[GPU_TAINT])
ZONED = [replace(SMALL, name=zone, labels={ZONE: zone}) for zone in "abc"]


def waiting(count, app="web", **more):
    return [
        labelled(unschedulable(f"{app}-{n}", **more), f"Job/{app}", app=app) for n in range(count)
    ]


def starting(name, node_type, minutes=1, *, ready=False, taints=()):
    size = {
        key: str(node_type.resources[key])
        for key in ("cpu", "memory")
        if key in node_type.resources
    }
    made = ready_node(
        name, labels=node_type.labels, spec={"taints": [*taints, *node_type.taints]}, **size
    )
    created = datetime.now(timezone.utc) - timedelta(minutes=minutes)
    made["metadata"]["creationTimestamp"] = f"{created:%Y-%m-%dT%H:%M:%SZ}"
    made["status"]["conditions"][0]["status"] = str(ready)
    return made


def per(label, plan, app="web"):
    state = plan.placement.state
    pods = state.pods.where(selector={"app": app}, status="bound").values()
    return Counter(state.nodes[each.node].labels[label] for each in pods)


def test_existing_room_comes_first_and_the_rest_is_cheapest():
    state = state_of(ready_node("n1"), *waiting(24))
    plan = state.plan([SMALL, LARGE, GPUS])
    assert (plan.add, plan.cost) == ({"small": 1, "large": 1}, Decimal("0.45"))
    assert plan.placement and per(HOST, plan) == {"n1": 4, "small-new-1": 4, "large-new-1": 16}
    assert plan.nodes == {"small-new-1": "small", "large-new-1": "large"}
    after = plan.placement.state
    assert after.nodes["small-new-1"].allocatable["pods"] == 110 and not after.plan([SMALL]).add
    assert list(state.nodes) == ["n1"] and pickle.loads(pickle.dumps(plan)) == plan


def test_pods_that_no_node_would_help_are_left_out():
    nominee = unschedulable("next", cpu="4", status={"nominatedNodeName": "n1"})
    gated = pod("gated", "", schedulingGates=[{"name": "wait"}])
    daemon = labelled(unschedulable("agent", cpu="8"), "DaemonSet/agent")
    quota = {"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": "4"}}}
    plan = state_of(ready_node("n1"), nominee, gated, daemon).plan(
        [SMALL], quota, workload("w", 99)
    )
    (placed,) = plan.placement.workloads
    assert (plan.add, placed.placed) == ({"small": 1}, 4) and "quota q" in placed.reason


def test_selectors_and_taints_hold_and_the_rest_has_a_reason():
    training = {"containers": [container(**{GPU: "1"})]}
    state = state_of(
        *waiting(3, "train", tolerations=[{"key": GPU, "operator": "Exists"}], **training),
        *waiting(1, "intolerant", **training),
        *waiting(1, "picky", nodeSelector={"pool": "large"}),
    )
    plan = state.plan([SMALL, LARGE, GPUS])
    assert plan.add == {"large": 1, "gpu": 2} and not plan.placement
    assert plan.placement.workloads[0].reason == (
        f"no node type takes it: 2 with insufficient {GPU}, 1 with an untolerated taint"
    )


@pytest.mark.parametrize(
    "spec",
    [
        {"affinity": apart("web")},
        {"containers": [container(cpu="1") | {"ports": [{"hostPort": 80}]}]},
        {"topologySpreadConstraints": [spread("web", HOST)]},
    ],
)
def test_pods_that_keep_apart_get_a_node_each_and_share_it_with_others(spec):
    full = [ready_node("n1"), pod("filler", cpu="4")]
    plan = state_of(*full, *waiting(5, **spec), *waiting(15, "other")).plan([SMALL, LARGE])
    assert plan.placement and plan.add == {"small": 5} and set(per(HOST, plan).values()) == {1}


def test_a_spread_over_hosts_buys_no_more_than_it_must():
    running = [labelled(pod(f"old-{n}"), app="web") for n in range(4)]
    more = waiting(8, topologySpreadConstraints=[spread("web", HOST)])
    assert state_of(ready_node("n1"), *running, *more).plan([SMALL]).add == {"small": 2}


def test_a_spread_over_zones_uses_the_room_that_new_zones_open():
    state = state_of(
        *(ready_node("n1", "a"), ready_node("n2", "b"), pod("filler", "n2", cpu="4")),
        *waiting(12, topologySpreadConstraints=[spread("web")]),
    )
    plan = state.plan(ZONED)
    assert plan.add == {"b": 1, "c": 1} and per(ZONE, plan) == dict.fromkeys("abc", 4)


def test_a_zone_that_cannot_grow_holds_the_others_back():
    types = [replace(ZONED[0], max_nodes=1), ZONED[1]]
    pods = waiting(40, topologySpreadConstraints=[spread("web")])
    plan = state_of(ready_node("n1", "a"), pod("filler", cpu="4"), *pods).plan(types)
    assert plan.add == {"a": 1, "b": 2} and per(ZONE, plan) == {"a": 4, "b": 5}
    assert plan.placement.workloads[0].reason == "max_nodes is reached for a"
    assert state_of(*pods).plan(types).add == {"b": 10}  # A zone with no node holds nothing back.


def test_zones_apart_and_zones_together():
    apart_plan = state_of(*waiting(4, affinity=apart("web", ZONE))).plan(ZONED)
    assert per(ZONE, apart_plan) == dict.fromkeys("abc", 1)
    together = state_of(*waiting(9, affinity=apart("web", ZONE, "podAffinity"))).plan(ZONED)
    assert list(together.add.values()) == [3] and together.placement


def test_groups_and_priority_under_a_maximum():
    slices = replace(SMALL, group_size=2, max_nodes=3)
    assert state_of(*waiting(1)).plan([slices]).add == {"small": 2}
    plan = state_of(*waiting(8, "low"), *waiting(3, "high", cpu="2", priority=9)).plan([slices])
    assert [each.placed for each in plan.placement.workloads] == [3, 2]


def test_a_daemon_set_among_the_manifests_takes_its_share_of_new_nodes():
    plan = ClusterState().plan([SMALL], workload("web", 9), workload("agent", kind="DaemonSet"))
    assert plan.add == {"small": 3} and [each.placed for each in plan.placement.workloads] == [9, 3]


@pytest.mark.parametrize(
    ("state", "added"),
    [
        ({}, 0),
        ({"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}, 0),
        ({"ready": True}, 0),  # It lacks its GPUs.
        ({"ready": True, "minutes": 16}, 1),
        ({"minutes": 16}, 1),
        ({"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}, 1),
    ],
)
def test_a_starting_node_counts_as_its_type(state, added):
    training = {
        "containers": [container(**{GPU: "1"})],
        "tolerations": [{"operator": "Exists", "key": GPU}],
    }
    plan = state_of(starting("n1", GPUS, **state), *waiting(2, **training)).plan([SMALL, GPUS])
    assert plan.placement and sum(plan.add.values()) == added


@pytest.mark.parametrize("seed", range(4))
def test_a_second_plan_does_not_buy_the_same_demand_again(seed):
    chance, pods = random.Random(seed), []
    for app in "uvwxyz":
        asks = container(cpu=f"{chance.randint(1, 30)}00m", memory=f"{chance.randint(1, 7)}Gi")
        rules = [{}, {}, {"affinity": apart(app)}, {"topologySpreadConstraints": [spread(app)]}]
        pods += waiting(chance.randint(1, 20), app, containers=[asks], **chance.choice(rules))
    types = {each.name: each for each in [*ZONED, replace(LARGE, labels={ZONE: "a", "big": "1"})]}
    state = ClusterState.load(pods)
    first = state.plan(types.values())
    assert first.placement
    assert all(min(each.free.values()) >= 0 for each in first.placement.state.nodes.values())
    state.ingest([starting(name, types[type_name]) for name, type_name in first.nodes.items()])
    second = state.plan(types.values())
    assert second.placement and not second.add


def test_an_endless_demand_is_refused_or_capped():
    endless = workload("web", 2 * 10**9)
    with pytest.raises(ValueError, match="limit of 100,000 nodes"):
        ClusterState().plan([SMALL], endless)
    assert ClusterState().plan([replace(SMALL, max_nodes=3)], endless).add == {"small": 3}


def test_node_types_copy_a_healthy_node_less_its_own_pods():
    passing = {"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}
    state = state_of(
        ready_node("g1", "a", labels={"pool": "gpu", "rack": "1"}, spec={"taints": [GPU_TAINT]}),
        ready_node(
            *("g2", "a"),
            labels={"pool": "gpu", "rack": "2"},
            spec={"taints": [passing, GPU_TAINT]},
            memory="8190Mi",
        ),
        ready_node("g3", labels={"pool": "gpu"}, spec={"unschedulable": True}, cpu="64"),
        ready_node("master"),
        labelled(pod("agent", "g1", cpu="250m"), "DaemonSet/agent"),
        pod("tenant", "g1"),
    )
    (found,) = state.node_types("label:pool", cost={"gpu": 2.5})
    assert (found.name, found.cost, found.taints) == ("gpu", Decimal("2.5"), (GPU_TAINT,))
    assert found.resources == Resources({"cpu": "3750m", "memory": "8Gi", "pods": 109})
    assert found.labels == {"pool": "gpu", ZONE: "a"}
    with pytest.raises(ValueError, match="no price for the pool 'gpu'"):
        state.node_types("label:pool", cost={"cpu": 1})
    with pytest.warns(UserWarning, match="no node has the label:team"):
        assert state.node_types("label:team") == []


def test_unlike_nodes_give_a_type_each_priced_by_size():
    sizes = [("a", "4"), ("a", "8"), ("b", "4")]
    nodes = [
        ready_node(f"n{n}", zone, labels={"pool": "p"}, cpu=cpu)
        for n, (zone, cpu) in enumerate(sizes)
    ]
    assert {each.name: each.cost for each in state_of(*nodes).node_types("label:pool")} == {
        "p/a/4cpu": 5,
        "p/a/8cpu": 9,
        "p/b": 5,
    }


TYPES_FILE = """
- name: gpu
  resources: {cpu: 8, nvidia.com/gpu: 2}
  cost: 2.0
  max_nodes: null
  group_size: 1
  labels: {pool: gpu}
  taints: [{key: nvidia.com/gpu, value: "", effect: NoSchedule}]
"""


def test_types_from_a_file():
    assert read_node_types(TYPES_FILE.encode()) == [GPUS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TYPES_FILE.replace("max_nodes", "maxNodes"), "did you mean max_nodes"),
        (TYPES_FILE.replace("NoSchedule", "noschedule"), "an effect of NoSchedule"),
        (TYPES_FILE.replace("cpu: 8", "cpu: 8 cores"), "resources: cpu: '8 cores'"),
        (TYPES_FILE.replace("null", "many"), "'many' is not a count"),
        (TYPES_FILE.replace("cpu: 8", "memroy: 8Gi"), "did you mean memory"),
        (TYPES_FILE.replace("  cost", "\tcost"), "a tab"),
        (TYPES_FILE * 2, "given twice"),
        ("- name: a", "has no resources"),
        ("[]", "must list"),
        ("words", "must be a mapping"),
    ],
)
def test_a_bad_file_of_types_is_refused(text, message):
    with pytest.raises(IngestError, match=message):
        read_node_types(text.encode())


def test_a_type_with_a_few_bytes_of_memory_is_mentioned():
    with pytest.warns(UserWarning, match="256 bytes of memory"):
        read_node_types(TYPES_FILE.replace("cpu: 8", "memory: 256").encode())


@pytest.mark.parametrize("types", ["label:pool", SMALL, {"small": SMALL}])
def test_types_must_come_in_a_list(types):
    with pytest.raises(TypeError, match="a list of NodeType"):
        ClusterState().plan(types)


def test_a_group_past_the_limit_is_refused_before_it_is_made():
    with pytest.raises(ValueError, match="limit of 100,000 nodes"):
        state_of(*waiting(1)).plan([replace(SMALL, group_size=10**12)])


FOUR = [NodeType(zone, {"cpu": 4, "memory": "16Gi"}, 1, labels={ZONE: zone}) for zone in "abc"]


def full(name, zone=None):
    return [ready_node(name, zone), pod(f"filler-{name}", name, cpu="4")]


def test_a_pod_waits_for_the_one_that_it_needs():
    web, cache = workload("web", affinity=apart("cache", kind="podAffinity")), workload("cache")
    plan = ClusterState().plan(FOUR, web, cache)
    assert plan.placement and plan.add == {"a": 1}
    state = state_of(ready_node("n1")).place(web, cache).state
    assert len(state.pods) == 2
    state.ingest([ready_node("n2")])
    assert [each.nodes for each in state.drain("n1").workloads] == [{"n2": 1}] * 2


def test_a_new_node_that_unseats_spread_pods_does_not_end_the_search():
    both = [spread("web"), spread("web", HOST)]
    nodes = [ready_node(zone, zone, memory="16Gi") for zone in "abc"]
    pods = waiting(11, topologySpreadConstraints=both) + waiting(3, "plain", cpu="500m")
    plan = state_of(*nodes, *pods).plan(FOUR)
    assert plan.placement and plan.add == dict.fromkeys("abc", 1)  # With fewer, the spreads jam.


@pytest.mark.parametrize(("count", "cost"), [(6, 2), (1, 1)])
def test_a_spread_opens_no_zone_that_it_does_not_need(count, cost):
    types = [replace(each, resources={"cpu": 8}) for each in FOUR[:2]]
    types.append(replace(FOUR[2], resources={"cpu": 96}, cost=30))
    pods = waiting(count, topologySpreadConstraints=[spread("web")])
    state = state_of(*full("n1", "a"), *full("n2", "b"), *pods)
    assert {state.plan(each).cost for each in permutations(types)} == {cost}


def test_a_node_that_was_bought_for_a_spread_by_host_is_not_bought_again():
    state = state_of(
        *(ready_node(zone, zone, memory="16Gi") for zone in "bc"),
        *waiting(1, "large", cpu="3"),
        *waiting(2, "wide", containers=[container(cpu="500m", memory="3000Mi")]),
        *waiting(4, "small", cpu="100m"),
        *waiting(6, cpu="500m", topologySpreadConstraints=[spread("web", HOST)]),
    )
    types = {each.name: each for each in FOUR}
    state.ingest([starting(name, types[each]) for name, each in state.plan(FOUR).nodes.items()])
    again = state.plan(FOUR)
    assert again.placement and not again.add


def test_a_new_node_gets_the_labels_and_the_ports_of_its_daemons():
    listening = [container(cpu="1") | {"ports": [{"hostPort": 80}]}]
    agent = labelled(pod("agent", containers=listening), "DaemonSet/agent", app="agent")
    state = state_of(ready_node("n1", "a"), agent, pod("filler", cpu="3"))
    beside = apart("agent", kind="podAffinity")
    near = state.plan(FOUR, workload("web", 4, affinity=beside), namespace="shop")
    assert near.placement and near.add == {"a": 1}
    clashing = state.plan(FOUR, workload("web", containers=listening))
    assert not clashing.add and "host port" in clashing.placement.workloads[0].reason


def test_an_endless_spread_is_refused_before_it_is_placed():
    endless = workload("web", 10**9, topologySpreadConstraints=[spread("web")])
    with pytest.raises(ValueError, match="limit of 100,000 nodes"):
        ClusterState().plan(FOUR, endless)
