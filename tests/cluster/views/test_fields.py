"""What an autoscaler reads of each pod and node, besides amounts."""

import json
import pickle
from dataclasses import replace
from datetime import datetime, timezone

import pytest

from kubeqty import Resources
from kubeqty.cluster import ClusterState, ContainerState
from tests.cluster.objects import (
    CAPTURE,
    NODES,
    PODS,
    container,
    encodings,
    event,
    pod,
    read_json,
    ready_node,
    unschedulable,
)
from tests.support import native_only, time_of

KEY = "example.com/owner"
CREATED = datetime(2026, 1, 5, 10, tzinfo=timezone.utc)


def described(item):
    item["metadata"]["creationTimestamp"] = "2026-01-05T10:00:00Z"
    item["metadata"]["annotations"] = {KEY: 'a "b" é', "other": "passed over"}
    return item


def worker(name, state="running"):
    statuses = [{"name": "log", "state": {"waiting": {}}}, {"name": "ray", "state": {state: {}}}]
    status = {"phase": "Running", "podIP": "10.0.0.7", "containerStatuses": statuses}
    status["initContainerStatuses"] = [{"name": "proxy", "state": {"terminated": {}}}]
    status["conditions"] = [{"type": "Ready", "status": str(state == "running")}]
    containers = [container("ray", {"cpu": "2"}, cpu="1500m"), container("log"), container("new")]
    inits = [container("setup"), container("proxy", restartPolicy="Always", memory="1Gi")]
    return described(pod(name, status=status, containers=containers, initContainers=inits))


def machine():
    made = described(ready_node("n1", spec={"providerID": "aws:///us-east-1a/i-0abc"}))
    pairs = [("InternalIP", "10.0.0.1"), ("Hostname", "n1"), ("InternalIP", "fd00::1")]
    made["status"]["addresses"] = [{"type": kind, "address": each} for kind, each in pairs]
    made["status"]["conditions"].append({"type": "DiskPressure", "status": "Unknown"})
    return made


ITEMS = [machine(), worker("a"), worker("b", "waiting"), worker("c"), unschedulable("d")]
SOURCES = encodings([event("ADDED", each) for each in ITEMS])


@pytest.mark.parametrize("source", SOURCES, ids=range(len(SOURCES)))
def test_the_fields_in_every_encoding(source):
    state = ClusterState.load(source, annotations=[KEY])
    a, b, c, d = state.pods.values()
    assert (a.phase, a.ready, a.created, a.ip) == ("Running", True, CREATED, "10.0.0.7")
    assert a.containers == [
        ContainerState("ray", Resources({"cpu": "1500m"}), Resources({"cpu": 2}), "running"),
        ContainerState("log", Resources(), Resources(), "waiting"),
        ContainerState("new", Resources(), Resources(), ""),
        ContainerState("proxy", Resources({"memory": "1Gi"}), Resources(), "terminated"),
    ]
    assert (b.ready, b.containers[0].state, c.containers) == (False, "waiting", a.containers)
    assert (d.phase, d.ready, d.created, d.ip, d.annotations) == ("Pending", False, None, "", {})
    node = state.nodes["n1"]
    assert (node.created, node.provider_id) == (CREATED, "aws:///us-east-1a/i-0abc")
    assert node.addresses == {"InternalIP": "10.0.0.1", "Hostname": "n1"}
    assert node.conditions == {"Ready": "True", "DiskPressure": "Unknown"}
    assert a.annotations == node.annotations == {KEY: 'a "b" é'}
    assert pickle.loads(pickle.dumps([a, node])) == [a, node] and replace(a) == a
    assert ClusterState.load(source).pods["shop/a"].annotations == {}
    twin = state.copy()
    twin.ingest([worker("e")])
    assert twin.pods["shop/e"].annotations == a.annotations


@native_only
def test_the_numbers_are_those_of_a_real_servers_protobuf():
    from_json = ClusterState.load(NODES, PODS)
    from_wire = ClusterState.load(
        *(next(CAPTURE.glob(f"{each}.pb*")) for each in ("nodes", "pods"))
    )
    assert dict(from_wire.pods.items()) == dict(from_json.pods.items())
    assert dict(from_wire.nodes.items()) == dict(from_json.nodes.items())
    written = {"{namespace}/{name}".format(**p["metadata"]): p for p in read_json(PODS)["items"]}
    for key, each in from_wire.pods.items():
        assert each.ip == written[key]["status"].get("podIP", "")
        assert each.created == time_of(written[key]["metadata"]["creationTimestamp"])
    assert {"running"} <= {c.state for p in from_wire.pods.values() for c in p.containers}


def test_the_fields_in_arrow():
    pyarrow = pytest.importorskip("pyarrow")
    state = ClusterState.load(ITEMS, annotations=[KEY])
    a, _, _, d = pyarrow.table(state.pods.to_arrow()).to_pylist()
    assert (a["phase"], a["ready"], a["created"], a["ip"]) == ("Running", True, CREATED, "10.0.0.7")
    assert (d["created"], d["ip"], d[f"annotations.{KEY}"]) == (None, None, None)
    first = a["containers"][0]
    assert (first["name"], first["state"], first["requests.cpu"]) == ("ray", "running", 1500)
    (node,) = pyarrow.table(state.nodes.to_arrow()).to_pylist()
    assert (node["created"], node["addresses.InternalIP"]) == (CREATED, "10.0.0.1")
    assert (node["provider_id"][:3], node["conditions.Ready"]) == ("aws", "True")
    assert pyarrow.table(ClusterState().pods.to_arrow()).num_rows == 0


def test_held_and_pending():
    leaving = pod("leaving")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-05T10:00:00Z"
    pods = ClusterState.load([pod("a"), leaving, unschedulable("b", cpu="3")]).pods
    assert list(pods.where(status="held")) == ["shop/a", "shop/leaving"]
    totals = pods.totals("namespace")["shop"]
    assert (totals["requested"]["cpu"], totals["pending"]) == (5000, {"cpu": 3000, "pods": 1})
    assert pods.totals("node")["n1"]["pending"] == {}


def test_warnings_need_no_report():
    state = ClusterState.load([pod()])
    assert state.warnings == state.report()["warnings"] != []


@pytest.mark.parametrize(
    ("keys", "error"),
    [(KEY, TypeError), (["a b"], ValueError), ([1], ValueError), (["a"] * 257, ValueError)],
)
def test_bad_keys_of_annotations(keys, error):
    with pytest.raises(error, match="annotation"):
        ClusterState(annotations=keys)


def test_a_time_that_no_datetime_holds_is_none():
    made = pod()
    made["metadata"]["creationTimestamp"] = "9" * 18
    assert ClusterState.load(json.dumps(made).encode()).pods["shop/web"].created is None
