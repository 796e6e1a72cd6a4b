import copy
import pickle
from collections import Counter

import pytest

from kubeqty import Resources
from kubeqty.cluster import ClusterState, pod_requests
from tests.cluster.objects import (
    NODES,
    PODS,
    container,
    event,
    labelled,
    nonzero,
    pod,
    read_json,
    ready_node,
    state_of,
    unschedulable,
)

CAPTURED = ClusterState.load(NODES, PODS)


def small_state():
    leaving = pod("old", "n2")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    web = {"app": "web", "tier": "a", "pod-template-hash": "5d"}
    return state_of(
        ready_node("n1"),
        ready_node("n2"),
        labelled(pod("web-1", priority=7), "ReplicaSet/web-5d", **web),
        labelled(pod("web-2", "n2"), "ReplicaSet/web-5d", **web, canary="true"),
        labelled(pod("db-0", namespace="data", cpu="2"), "StatefulSet/db", app="db", tier="b"),
        labelled(unschedulable("big", "no room", cpu="64"), "ReplicaSet/big-77", app="big"),
        pod("gated", "", schedulingGates=[{"name": "wait"}]),
        pod("new", ""),
        pod("done", status={"phase": "Succeeded"}),
        leaving,
    )


STATE = small_state()


def names(view):
    return " ".join(key.partition("/")[2] for key in view)


def test_a_pod():
    found = STATE.pods["shop/web-1"]
    assert (found.namespace, found.name, found.uid, found.node) == ("shop", "web-1", "u1", "n1")
    assert (found.priority, found.status, found.workload) == (7, "bound", "Deployment/web")
    assert (found.requests, found.limits, found.usage) == (Resources({"cpu": 1}), Resources(), None)
    big = STATE.pods["shop/big"]
    assert (big.node, big.message, big.workload) == (None, "no room", "ReplicaSet/big-77")
    assert pickle.loads(pickle.dumps(found)) == found
    assert "shop/done" not in STATE.pods and len(STATE.pods) == 7


def test_every_captured_pod_has_the_amounts_of_its_object():
    unfinished = [
        item
        for item in read_json(PODS)["items"]
        if item["status"]["phase"] not in ("Succeeded", "Failed")
    ]
    assert len(CAPTURED.pods) == len(unfinished)
    for item in unfinished:
        found = CAPTURED.pods["{namespace}/{name}".format(**item["metadata"])]
        assert nonzero(found.requests) == nonzero(pod_requests(item))
        assert found.labels == item["metadata"].get("labels", {})


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"node": "n1"}, "db-0 web-1"),
        ({"node": "n9"}, ""),
        ({"namespace": "data"}, "db-0"),
        ({"status": "pending"}, "big gated new"),
        ({"status": "waiting"}, "new"),
        ({"status": "terminating"}, "old"),
        ({"status": "bound", "node": "n2"}, "web-2"),
        ({"status": "gated", "node": "n2"}, ""),
        ({"selector": {"app": "web"}}, "web-1 web-2"),
        ({"selector": "app=web,tier in (a,b),!canary"}, "web-1"),
        ({"selector": " app == web , canary "}, "web-2"),
        ({"selector": "app,app notin (web, big)"}, "db-0"),
        ({"selector": "tier!=a", "node": "n1"}, "db-0"),
        ({"selector": "", "namespace": "data"}, "db-0"),
    ],
)
def test_where(wanted, expected):
    view = STATE.pods.where(**wanted)
    assert names(view) == expected and len(view) == len(expected.split())
    assert [key for key in STATE.pods if key in view] == list(view)
    stepwise = STATE.pods
    for key, value in wanted.items():
        stepwise = stepwise.where(**{key: value})
    assert dict(stepwise.items()) == dict(view)


@pytest.mark.parametrize("text", ["app=web,", "app in a", "a in (b", "=web", "a=b=c", "a b", "a>x"])
def test_a_bad_selector_is_refused(text):
    with pytest.raises(ValueError, match="selector"):
        STATE.pods.where(selector=text)


def test_a_huge_selector_is_refused():
    with pytest.raises(ValueError, match="limit"):
        STATE.pods.where(selector="a," * 10**6)


def test_totals():
    by_workload = STATE.pods.totals("workload")
    assert {key: each["requested"]["pods"] for key, each in by_workload.items()} == {
        "": 3,
        "data/StatefulSet/db": 1,
        "shop/Deployment/web": 2,
        "shop/ReplicaSet/big-77": 1,
    }
    assert STATE.pods.totals("label:tier")["a"] == {
        "pending": {},
        "requested": {"cpu": 2000, "pods": 2},
        "limits": {},
    }
    assert STATE.pods.totals("node")[""]["requested"] == {"cpu": 66000, "pods": 3}
    with pytest.raises(ValueError, match="label:KEY"):
        STATE.pods.totals("team")


def test_totals_agree_with_the_report():
    bound = Counter()
    for each in CAPTURED.pods.values():
        bound[each.namespace] += each.node is not None
    report = CAPTURED.report()
    for name, totals in CAPTURED.pods.totals("node").items():
        if name in report["nodes"]:
            assert totals["requested"].items() <= report["nodes"][name]["requested"].items()
    assert +bound == {
        name: each["requested"]["pods"] for name, each in report["namespaces"].items()
    }


def test_a_view_follows_the_state_and_items_are_of_one_moment():
    state = small_state()
    view, seen = state.pods.where(node="n1"), []
    for key, _ in view.items():
        state.ingest(event("DELETED", pod("web-1")))
        seen.append(key)
    assert seen == ["data/db-0", "shop/web-1"] and names(view) == "db-0"


@pytest.mark.parametrize("duplicate", [ClusterState.copy, copy.copy, copy.deepcopy])
def test_a_copy_is_independent_both_ways(duplicate):
    state = small_state()
    twin, before = duplicate(state), state.report()
    twin.ingest([event("DELETED", pod("web-1")), event("ADDED", pod("extra", "n2"))])
    assert state.report() == before != twin.report()
    after = twin.report()
    state.ingest([event("DELETED", pod("web-2")), event("DELETED", ready_node("n1"))])
    assert twin.report() == after and "shop/web-2" in twin.pods


def test_pickling_a_state_says_what_to_use():
    with pytest.raises(TypeError, match=r"ClusterState.*report\(\)"):
        pickle.dumps(STATE)


def test_alike_tells_apart_only_what_a_filter_reads():
    state = state_of(
        *[labelled(unschedulable(f"a{n}"), run=str(n)) for n in range(3)],
        unschedulable("b", nodeSelector={"disk": "ssd"}),
        unschedulable("c", containers=[container(cpu="1") | {"ports": [{"hostPort": 80}]}]),
    )
    assert [[each.name for each in group] for group in state.pods.alike()] == [
        ["a0", "a1", "a2"],
        ["b"],
        ["c"],
    ]


def test_to_arrow():
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table(STATE.pods.where(namespace="shop", selector="app").to_arrow())
    assert table.schema.field("requests.cpu").type == pyarrow.int64()
    assert table.select(["name", "node", "requests.cpu"]).to_pydict() == {
        "name": ["big", "web-1", "web-2"],
        "node": [None, "n1", "n2"],
        "requests.cpu": [64000, 1000, 1000],
    }
    assert pyarrow.table(ClusterState().pods.to_arrow()).num_rows == 0


def test_polars_takes_both_tables():
    polars = pytest.importorskip("polars")
    totals = CAPTURED.report()["totals"]
    assert polars.DataFrame(CAPTURED.nodes.to_arrow())["free.cpu"].sum() == totals["free"]["cpu"]
    assert len(polars.DataFrame(CAPTURED.pods.to_arrow())) == len(CAPTURED.pods)
