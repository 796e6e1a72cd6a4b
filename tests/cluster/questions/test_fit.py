from collections import Counter

import pytest

from kubeqty import QuantityError
from kubeqty.cluster import ClusterState, IngestError
from tests.cluster.objects import (
    CAPTURE,
    NODES,
    PODS,
    container,
    node,
    pod,
    read_json,
    ready_node,
    spread,
    state_of,
    workload,
)

CLUSTER = ClusterState.load(NODES, PODS)
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def affinity(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def term(key, operator, *values, part="matchExpressions"):
    return {part: [{"key": key, "operator": operator, "values": list(values)}]}


def test_every_probe_of_the_scheduler():
    for probe in read_json(CAPTURE / "probes.json"):
        for extra, placed in enumerate([probe["free_fits"], probe["free_plus_1_fits"]]):
            amount = f"{probe['free_per_cache_dump'] + extra}{'m' * (probe['resource'] == 'cpu')}"
            asking = pod(
                node="",
                containers=[container(**{probe["resource"]: amount})],
                nodeSelector={"kubernetes.io/hostname": probe["node"]},
                tolerations=[{"operator": "Exists"}],
            )
            assert placed is None or bool(CLUSTER.fit(asking)) == placed, probe


def test_what_the_scheduler_refused_fits_nowhere():
    refused = [
        item
        for item in read_json(PODS)["items"]
        if any(
            each.get("reason") == "Unschedulable" for each in item["status"].get("conditions", [])
        )
    ]
    assert len(refused) == 7
    for item in refused:
        found = CLUSTER.fit(item)
        assert not found and found.replicas == 0 and len(found.rejected) == 12


def test_replicas_and_reasons():
    state = state_of(
        node("roomy", cpu="2"),
        node("slots", pods="3"),
        node("full", pods="1"),
        node("small", cpu="50m", memory="1Mi"),
        node("cordoned", spec={"unschedulable": True}),
        pod(node="full"),
    )
    found = state.fit({"cpu": 0.1, "memory": "3Mi", "nvidia.com/gpu": 0})
    assert (found.replicas, found.nodes, found.unchecked) == (23, {"roomy": 20, "slots": 3}, [])
    assert found.rejected == {
        "cordoned": "cordoned",
        "full": "insufficient pods (1 short)",
        "small": "insufficient cpu (50m short), insufficient memory (2Mi short)",
    }


def test_an_overcommitted_resource_matters_only_if_it_is_asked_for():
    assert state_of(node(), pod(cpu="9")).fit({"memory": "1Gi"}).replicas == 8


@pytest.mark.parametrize("amount", [float("nan"), float("inf"), "8GB", None, -1])
def test_an_unreadable_demand_never_fits(amount):
    with pytest.raises(QuantityError, match="memory"):
        CLUSTER.fit({"memory": amount})


LABELLED = state_of(
    node("a", labels={"zone": "x", "gen": "5"}),
    node("b", labels={"zone": "y", "gen": "new"}),
    node("c"),
)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodeSelector": {"gen": 5}}, "a"),
        ({"nodeName": "b"}, "b"),
        ({"affinity": affinity(term("zone", "In", "x", "y"))}, "ab"),
        ({"affinity": affinity(term("zone", "NotIn", "x"))}, "bc"),
        ({"affinity": affinity(term("zone", "Exists"))}, "ab"),
        ({"affinity": affinity(term("zone", "DoesNotExist"))}, "c"),
        ({"affinity": affinity(term("gen", "Gt", "4"))}, "a"),
        ({"affinity": affinity(term("gen", "Gt", "5"), term("gen", "Lt", "5"))}, ""),
        ({"affinity": affinity(term("gen", "Lt", "10"), term("zone", "In", "y"))}, "ab"),
        ({"affinity": affinity(term("metadata.name", "NotIn", "a", part="matchFields"))}, "bc"),
        ({"affinity": affinity(term("zone", "Exists")), "nodeSelector": {"zone": "y"}}, "b"),
        ({"affinity": affinity({})}, ""),
        ({"affinity": affinity()}, ""),
        ({"affinity": {"nodeAffinity": {}}}, "abc"),
    ],
)
def test_selectors_and_affinity(spec, expected):
    assert "".join(LABELLED.fit(pod(node="", **spec)).nodes) == expected


def test_an_unknown_operator_is_refused():
    with pytest.raises(IngestError, match="'in' is none of In"):
        LABELLED.fit(pod(node="", affinity=affinity(term("zone", "in", "x"))))


TAINTED = state_of(
    node("a", spec={"taints": [{"key": "k", "value": "v", "effect": "NoSchedule"}]}),
    node("b", spec={"taints": [{"key": "k", "effect": "NoExecute"}]}),
    node("c", spec={"taints": [{"key": "k", "effect": "PreferNoSchedule"}]}),
    node("d", spec={"unschedulable": True}),
)


@pytest.mark.parametrize(
    ("toleration", "expected"),
    [
        ({"key": "other", "operator": "Exists"}, "c"),
        ({"key": "k", "value": "v"}, "ac"),
        ({"key": "k"}, "bc"),
        ({"key": "k", "operator": "Exists", "effect": "NoExecute"}, "bc"),
        ({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}, "cd"),
        ({"operator": "Exists"}, "abcd"),
    ],
)
def test_taints_and_cordons(toleration, expected):
    assert "".join(TAINTED.fit(pod(node="", tolerations=[toleration])).nodes) == expected


def test_a_daemon_set_runs_once_a_node_and_on_cordoned_ones():
    daemons = {"kind": "DaemonSet", "spec": {"template": pod(node="")}}
    assert TAINTED.fit(daemons).nodes == {"c": 1, "d": 1}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"topologySpreadConstraints": [{"whenUnsatisfiable": "ScheduleAnyway"}]}, []),
        ({"containers": [{"ports": [{"hostPort": 80}]}]}, []),
        ({"schedulingGates": [{"name": "wait"}]}, ["schedulingGates"]),
        ({"containers": [container(**{"example.com/fpga": "1"})]}, ["DeviceClass"]),
        ({"containers": [{"ports": [{"containerPort": 80}]}], "volumes": [{"emptyDir": {}}]}, []),
        ({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}, ["volumes"]),
        ({"resourceClaims": [{"name": "gpu"}]}, ["resourceClaims"]),
        ({"runtimeClassName": "kata", "schedulerName": "x"}, ["runtimeClassName", "schedulerName"]),
    ],
)
def test_what_is_not_evaluated_is_listed(spec, expected):
    assert LABELLED.fit(pod(node="", **spec)).unchecked == expected


def test_many_replicas_spread_by_two_shared_keys():
    nodes = [
        ready_node(f"n{n}", "abc"[n % 3], labels={"rack": str(n % 10)}, cpu="110")
        for n in range(150)
    ]
    both = [spread("web"), spread("web", "rack")]
    found = ClusterState.load(nodes).fit(workload(topologySpreadConstraints=both))
    assert found.replicas > 0.98 * 150 * 110 and max(found.nodes.values()) == 110
    for domains in 3, 10:
        counts = Counter()
        for name, count in found.nodes.items():
            counts[int(name[1:]) % domains] += count
        assert max(counts.values()) - min(counts.values()) <= 1
