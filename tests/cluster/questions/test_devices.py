"""What the scheduler's own verdicts do not cover: later releases, doubts, drains and plans."""

import sys
from collections import Counter
from dataclasses import replace

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.cluster._rules._cel import _allowance, _functions
from kubeqty.cluster._scheduling._devices import _allocator
from kubeqty.packing import NodeType
from tests.cluster.devices import (
    BROKEN,
    DRIVER,
    GPU,
    LARGE,
    SMALL,
    allocated,
    counter_sets,
    device_claim,
    device_class,
    from_template,
    gpu,
    holder,
    offer,
    partition,
    plain_holder,
    plain_trainer,
    request,
    sharing,
    template,
    trainer,
    waiting,
)
from tests.cluster.objects import event, ready_node, state_of, workload
from tests.cluster.storage import budget, made, running
from tests.support import needs_cel

NODES = [ready_node("n1"), ready_node("n2")]
CLUSTER = [*NODES, device_class(resource=GPU), template()]
OWN = f"device.attributes['{DRIVER}']"


def typed(name, count, cost=1, memory="80Gi"):
    devices = [{"driver": DRIVER, "count": count, "capacity": {"memory": memory}}]
    return NodeType(name, {"cpu": 4}, cost, devices=devices)


def fit_with(*expressions, devices=2):
    asked = template(request(1, *expressions))
    return state_of(*CLUSTER, offer("n1", devices), asked).fit(trainer())


@pytest.fixture
def without_cel(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python.cel", None)
    for cached in _functions.environment, _allowance._compiled, _allocator.allocator_for:
        cached.cache_clear()


def test_without_the_extra_devices_are_counted_and_a_claim_is_a_doubt(without_cel):
    state = state_of(*CLUSTER, offer("n1", 2), *holder("a", "n1", 0), *waiting(3))
    assert state.nodes["n1"].devices[0]["free"] == 1
    plan = state.plan([typed("four", 4)])
    for answer in (
        state.fit(trainer()),
        state.fit(plain_trainer()),
        state.place(trainer()),
        state.drain("n1"),
        plan.placement,
    ):
        assert not answer and answer.unchecked == ["devicesExtra"]
    assert not plan.add and state.fit(workload()) and state.fit(trainer(), assume=["devicesExtra"])


@needs_cel
@pytest.mark.parametrize(
    "expression", ["", "device.driver ==", "nothing(device)", "pod.name == 'a'", "[1].isSorted()"]
)
def test_a_selector_that_does_not_compile_is_a_doubt(expression):
    found = fit_with(expression)
    assert not found and found.unchecked == ["deviceSelector"]


@needs_cel
@pytest.mark.parametrize("expression", [f"{OWN}.missing == 1", "device.driver", "1 / 0 == 1"])
def test_a_selector_that_fails_on_a_device_refuses_every_node(expression):
    found = fit_with(expression)
    assert (found.reasons["n2"], found.replicas, found.unchecked) == (["device_error"], 0, [])


@needs_cel
@pytest.mark.parametrize("missing", ["DeviceClass", "ResourceClaimTemplate", "ResourceClaim"])
def test_a_kind_that_the_files_lack_is_a_doubt(missing):
    items = [*CLUSTER, offer("n1", 2), *holder("a", "n1", 0)]
    found = state_of(*[each for each in items if each["kind"] != missing]).fit(trainer())
    assert not found and found.unchecked == ["resourceClaims"]


@needs_cel
def test_files_that_lack_the_claim_of_a_served_request_are_a_doubt():
    user, _ = plain_holder("a", "n1", 0)
    found = state_of(*CLUSTER, offer("n1", 1), user).fit(plain_trainer())
    assert not found and found.unchecked == ["resourceClaims"]


@needs_cel
def test_a_device_that_serves_several_claims_is_a_doubt_only_if_it_is_selected():
    devices = [gpu(0, allowMultipleAllocations=True), gpu(1, memory="24Gi")]
    assert fit_with(devices=devices).unchecked == ["consumableCapacity"]
    assert fit_with(SMALL, devices=devices)


@needs_cel
def test_a_search_past_its_bound_is_a_doubt():
    sides = [gpu(n, attributes={"side": {"int": n // 2}}) for n in range(40)]
    unlike = template(request(21), constraints=[{"distinctAttribute": f"{DRIVER}/side"}])
    found = state_of(*CLUSTER, offer("n1", sides), unlike).fit(trainer())
    assert not found and found.unchecked == ["deviceSearchLimit"]
    too_many = state_of(*CLUSTER, offer("n1", 14), template(request(15))).fit(trainer())
    assert not too_many and not too_many.unchecked


@needs_cel
@pytest.mark.parametrize(
    ("resource", "release", "nodes"),
    [
        (GPU, "1.36", {"n1": 2, "plugin": 1}),
        (f"deviceclass.resource.kubernetes.io/{DRIVER}", "1.36", {"n1": 2, "plugin": 2}),
        (GPU, "1.35", {"plugin": 1}),
    ],
)
def test_a_class_serves_a_request_where_no_plugin_does(resource, release, nodes):
    items = [*CLUSTER, ready_node("plugin", **{GPU: "2"}), offer("n1", 5), offer("plugin", 4)]
    state = ClusterState.load(items, kubernetes=release)
    assert state.fit(plain_trainer(1, resource, 2)).nodes == state.fit({resource: 2}).nodes == nodes
    assert state.place(plain_trainer(9, resource, 2)).workloads[0].nodes == nodes


@needs_cel
def test_the_newest_class_wins_a_resource():
    older, newer = device_class(resource=GPU), device_class("small", GPU)
    newer["spec"]["selectors"] = [{"cel": {"expression": SMALL}}]
    for year, each in enumerate([older, newer], 2025):
        each["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
    state = state_of(*NODES, older, newer, offer("n1", [gpu(0), gpu(1, memory="24Gi")]))
    assert state.fit(plain_trainer()).replicas == 1


@needs_cel
def test_taints_of_devices_and_of_rules():
    rule = {"deviceSelector": {"pool": "n2", "device": "gpu-0"}, "taint": BROKEN}
    devices = [gpu(0, taints=[BROKEN]), gpu(1, taints=[BROKEN | {"effect": "None"}])]
    state = state_of(*CLUSTER, offer("n1", devices), offer("n2", 3))
    assert state.fit(trainer()).nodes == {"n1": 1, "n2": 3}
    state.ingest([made("DeviceTaintRule", "rule", spec=rule)])
    assert state.fit(trainer()).nodes == {"n1": 1, "n2": 2}
    tolerant = template(request(tolerations=[{"key": "broken", "operator": "Exists"}]))
    assert state.fit([trainer(), tolerant]).nodes == {"n1": 2, "n2": 3}


@needs_cel
def test_partitions_share_the_counters_of_their_device():
    sizes = {"whole": "80Gi", "left": "40Gi", "right": "40Gi"}
    parts = [partition(f"{of}-{name}", of, size) for of in "ab" for name, size in sizes.items()]
    cluster = [offer("n1", parts, sharedCounters=counter_sets("a", "b")), device_class(), *NODES]
    cluster += [template(request(1, SMALL)), template(request(1, LARGE), name="whole")]
    half, whole = trainer(9), trainer(9, from_template("whole"), "whole")
    state = state_of(*cluster)
    assert [state.fit(each).replicas for each in (half, whole)] == [4, 2]
    assert [each.placed for each in state.place(trainer(), whole).workloads] == [1, 1]
    state.ingest([allocated("held", "n1", "b-left")])
    assert [state.fit(each).replicas for each in (half, whole)] == [3, 1]


@needs_cel
def test_a_pool_that_lacks_a_slice_gives_nothing_after_1_34():
    items = [*CLUSTER, offer("n1", 2, slices=2)]
    states = [ClusterState.load(items, kubernetes=each) for each in ("1.34", "1.35")]
    assert [each.fit(trainer()).replicas for each in states] == [2, 0]


@needs_cel
def test_matching_follows_events():
    state, held = state_of(*CLUSTER), allocated("held", "n1", 0, 1)
    newer = offer("n1", 3, name="newer", generation=2)
    steps = [(offer("n1", 4), 4), (held, 2), (newer, 1), (event("DELETED", held), 3)]
    steps += [(event("DELETED", newer), 4), (offer("fabric", 2, allNodes=True), 6)]
    for change, room in [*steps, (template(request(2)), 3)]:
        state.ingest([change])
        assert state.copy().fit(trainer()).replicas == room


@needs_cel
@pytest.mark.parametrize("hold", [holder, plain_holder])
def test_a_drain_finds_each_pod_new_devices(hold):
    state = state_of(
        *CLUSTER, offer("n1", 2), offer("n2", 1), *hold("a", "n1", 0), *hold("b", "n1", 1)
    )
    (found,) = state.drain("n1").workloads
    assert found.nodes == {"n2": 1} and "without the devices" in found.reason
    state.ingest([offer("n2", 3)])
    moved = state.drain("n1")
    assert moved and [each.devices[0]["free"] for each in moved.state.nodes.values()] == [2, 1]


@needs_cel
def test_a_drain_frees_a_shared_claim_only_when_all_its_users_go():
    def drained(*owners):
        users = [
            running(f"p{n}", "n1", owner, resourceClaims=sharing("one"))
            for n, owner in enumerate(owners)
        ]
        claim = allocated("one", "n1", 0, users=[each["metadata"]["name"] for each in users])
        return state_of(*CLUSTER, offer("n1", 1), offer("n2", 1), claim, *users).drain("n1")

    moved = drained("ReplicaSet/web", "ReplicaSet/web")
    assert moved and moved.workloads[0].nodes == {"n2": 2}
    assert [each.devices[0]["free"] for each in moved.state.nodes.values()] == [1, 0]
    stuck = drained("ReplicaSet/web", "DaemonSet/agent")
    assert not stuck and not stuck.workloads[0].placed
    assert [each.devices[0]["free"] for each in stuck.state.nodes.values()] == [0, 1]


@needs_cel
def test_pods_that_share_a_claim_follow_the_first():
    state = state_of(*CLUSTER, offer("n1", 1), offer("n2", 1), device_claim("one"))
    placement = state.place(trainer(3, sharing("one")), trainer(2, sharing("one"), "more"))
    assert placement and len({node for each in placement.workloads for node in each.nodes}) == 1
    assert placement.state.report()["totals"]["devices"][0]["free"] == 1


@needs_cel
@pytest.mark.parametrize(("hold", "manifest"), [(holder, trainer), (plain_holder, plain_trainer)])
def test_an_update_takes_over_the_devices_of_its_old_pods(hold, manifest):
    state = state_of(*CLUSTER, offer("n1", 1), *hold("a", "n1", 0, owner="StatefulSet/train"))
    assert state.place(manifest() | {"kind": "StatefulSet"})
    assert not state.place(manifest(name="other"))


@needs_cel
def test_a_plan_rations_devices_and_buys_those_that_are_selected():
    types = [NodeType("cpu", {"cpu": 64}, 0.1), typed("small", 4, 1, "24Gi"), typed("large", 4, 3)]
    state = state_of(*CLUSTER, template(request(2, LARGE), name="pair"), *waiting(3, "pair"))
    plan = state.plan(types, trainer(9))
    assert plan and plan.add == {"small": 2, "large": 2}
    after = plan.placement.state
    assert after.report()["totals"]["devices"][0]["free"] == 1 and not after.plan(types).add
    assert state_of(*CLUSTER).plan(types, plain_trainer(5)).add == {"small": 2}
    (found,) = state_of(*CLUSTER, template(request(5))).plan(types, trainer()).placement.workloads
    assert found.reason == "no node type takes it: 3 without the devices that it claims"


@needs_cel
def test_a_plan_buys_one_node_for_the_pods_that_share_a_claim():
    state = state_of(device_class(), device_claim("one"))
    plan = state.plan([typed("four", 4)], trainer(9, sharing("one"), cpu="1"))
    assert plan.add == {"four": 1} and plan.placement.workloads[0].placed == 4
    plan = state.plan([typed("four", 4)], trainer(9, sharing("one")))
    assert plan and plan.add == {"four": 1}


@needs_cel
def test_a_plan_mixes_claims_and_requests_that_a_plugin_serves():
    types = [typed("dra", 2), replace(typed("plugin", 0), resources={"cpu": 4, GPU: 8})]
    plan = state_of(*CLUSTER).plan(types, trainer(4), plain_trainer(8, name="plain"))
    assert plan and Counter(plan.add) == {"dra": 2, "plugin": 1}


@needs_cel
def test_a_claim_has_at_most_256_users():
    nodes = [ready_node(f"n{n}") for n in range(3)]
    state = state_of(*nodes, device_class(), offer("fabric", 1, allNodes=True), device_claim("one"))
    (found,) = state.place(trainer(300, sharing("one"), cpu="1m")).workloads
    assert found.placed == state.fit(trainer(1, sharing("one"), cpu="1m")).replicas == 256


@needs_cel
def test_a_drain_moves_a_shared_claim_once_a_later_wave_takes_its_last_user():
    early = running("job", "n1", "Job/job", app="job", resourceClaims=sharing("gpu"))
    late = running("web-b", resourceClaims=sharing("gpu"))
    held = allocated("gpu", "n1", 0, users=["job", "web-b"])
    pods = early, running("web-a"), late, budget(maxUnavailable=1)
    assert state_of(*CLUSTER, offer("n1", 1), offer("n2", 1), held, *pods).drain("n1")


@needs_cel
def test_a_type_lacks_the_devices_that_a_daemon_set_takes():
    daemon = holder("agent", "n1", 0, owner="DaemonSet/agent")
    pooled = ready_node("n1", labels={"pool": "gpu"})
    state = state_of(pooled, device_class(), template(), offer("n1", 2), *daemon, *waiting(3))
    assert state.plan(state.node_types("label:pool")).add == {"gpu": 2}
