"""What the scheduler's recorded verdicts do not reach."""

from dataclasses import replace

import pytest

from kubeqty import Resources
from tests.cluster.objects import (
    HOST,
    ZONE,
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

ZONED = [ready_node("a1", "a"), ready_node("a2", "a"), ready_node("b1", "b")]


def listening(**port):
    return [container(cpu="100m") | {"ports": [{"containerPort": 80, "hostPort": 80, **port}]}]


@pytest.mark.parametrize(
    ("held", "wanted", "clashes"),
    [
        ({}, {}, True),
        ({}, {"protocol": "UDP"}, False),
        ({"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}, False),
        ({"hostIP": "10.0.0.1"}, {"hostIP": "0.0.0.0"}, True),
    ],
)
def test_host_ports(held, wanted, clashes):
    state = state_of(ready_node("n1"), pod(containers=listening(**held)))
    found = state.fit(workload(containers=listening(**wanted)))
    assert (found.replicas, found.reasons) == ((0, {"n1": ["host_port"]}) if clashes else (1, {}))


def test_a_resident_repels_its_whole_domain():
    state = state_of(*ZONED, pod("db", "a1", affinity=apart("web", ZONE)))
    found = state.fit(workload(), namespace="shop")
    assert found.reasons == {name: ["existing_anti_affinity"] for name in ("a1", "a2")}
    assert state.fit(workload(), namespace="other").feasible == ["a1", "a2", "b1"]


def test_the_first_of_a_group_chooses_its_domain():
    found = state_of(*ZONED).fit(workload(affinity=apart("web", ZONE, "podAffinity")))
    assert found.feasible == ["a1", "a2", "b1"] and found.nodes == {"a1": 4, "a2": 4}


@pytest.mark.parametrize(("more", "replicas"), [({}, 9), ({"minDomains": 3}, 2), ({"skew": 3}, 11)])
def test_spread_stops_at_the_smallest_domain(more, replicas):
    asked = workload(topologySpreadConstraints=[spread("web", **more)])
    assert state_of(*ZONED).fit(asked).replicas == replicas


@pytest.mark.parametrize(("priority", "replicas"), [(0, 1), (5, 1), (6, 4)])
def test_a_nominee_holds_room_against_pods_of_no_higher_priority(priority, replicas):
    nominee = unschedulable("next", cpu="3", priority=5, status={"nominatedNodeName": "n1"})
    state = state_of(ready_node("n1"), nominee)
    assert state.fit(pod("other", "", priority=priority)).replicas == replicas
    assert state.fit(state.pods["shop/next"]).feasible == ["n1"]


def test_a_pending_pod_does_not_block_itself():
    pending = labelled(unschedulable("web", affinity=apart("web")), app="web")
    state = state_of(ready_node("n1"), pending)
    assert state.fit(pending).nodes == state.fit(state.pods["shop/web"]).nodes == {"n1": 1}


def test_a_pod_state_can_be_tried_with_other_requests():
    state = state_of(ready_node("n1"), unschedulable("big", cpu="4500m"))
    big = state.pods["shop/big"]
    assert state.fit(big).nearest == ("n1", Resources({"cpu": "500m"}))
    assert state.fit(replace(big, requests=Resources({"cpu": 4})))


def test_a_named_node_skips_the_scheduler():
    taint = {"key": "k", "effect": "NoSchedule"}
    state = state_of(ready_node("n1", spec={"taints": [taint]}), ready_node("n2"))
    found = state.fit(workload(nodeName="n1"))
    assert (found.nodes, found.reasons) == ({"n1": 4}, {"n2": ["node_name"]})


@pytest.mark.parametrize(
    ("tolerate", "fits"),
    [("gpu", True), ("gpu=yes:NoSchedule", True), ("gpu=no", False), ("gpu:NoExecute", False)],
)
def test_tolerate(tolerate, fits):
    taint = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
    state = state_of(ready_node("n1", spec={"taints": [taint]}))
    assert bool(state.fit({"cpu": 1}, tolerate=[tolerate])) == fits
    with pytest.raises(ValueError, match="key=value:Effect"):
        state.fit({"cpu": 1}, tolerate=["gpu:Never"])


def test_a_devices_own_taint_is_a_refusal_in_doubt():
    taints = {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
    state = state_of(ready_node("n1", spec=taints, **{"nvidia.com/gpu": "1"}))
    found = state.fit(workload(containers=[container(limits={"nvidia.com/gpu": "1"})]))
    assert not found and found.unchecked == ["ExtendedResourceToleration"]
    assert state.fit({"nvidia.com/gpu": 1})  # Bare amounts tolerate it.


def test_a_namespace_selector_needs_the_namespaces():
    resident = labelled(pod("db", "a1"), app="db")
    term = apart("db", HOST, namespaceSelector={"matchLabels": {"team": "x"}})
    assert state_of(*ZONED, resident).fit(workload(affinity=term)).unchecked == [
        "namespaceSelector"
    ]
    namespace = {"kind": "Namespace", "metadata": {"name": "shop", "labels": {"team": "x"}}}
    found = state_of(*ZONED, resident, namespace).fit(workload(affinity=term))
    assert (found.unchecked, found.reasons) == ([], {"a1": ["pod_anti_affinity"]})


def test_a_fit_follows_each_change_and_a_copy_does_not():
    shy = [pod(name, "a1", affinity=apart("web")) for name in ("shy", "shyer")]
    state, web = state_of(*ZONED, *shy), workload(namespace="shop")
    assert state.fit(web).feasible == ["a2", "b1"]
    before = state.copy()
    tainted = ready_node("b1", spec={"taints": [{"key": "k", "effect": "NoSchedule"}]})
    for change, feasible in [
        (event("DELETED", shy[0]), ["a2", "b1"]),
        (event("DELETED", shy[1]), ["a1", "a2", "b1"]),
        (tainted, ["a1", "a2"]),
        (event("DELETED", ZONED[1]), ["a1"]),
    ]:
        state.ingest(change)
        assert state.fit(web).feasible == feasible
    assert before.fit(web).feasible == ["a2", "b1"]
