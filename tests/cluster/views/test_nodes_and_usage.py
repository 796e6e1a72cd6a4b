import copy
import dataclasses
import pickle

import pytest

from kubeqty import Resources
from kubeqty.cluster import ClusterState, NodeState
from tests.cluster.objects import event, node, pod, ready_node, state_of


def sample(kind, name, **content):
    metadata = {"name": name, "namespace": "shop" if kind == "PodMetrics" else None}
    return {"apiVersion": "metrics.k8s.io/v1beta1", "kind": kind, "metadata": metadata, **content}


def test_available_nodes():
    state = state_of(
        ready_node("good", "a"),
        ready_node("over", "b"),
        ready_node("cordoned", "a", spec={"unschedulable": True}),
        node("starting"),
        pod(node="over", cpu="5"),
    )
    assert list(state.nodes.where(available=True)) == ["good", "over"]
    assert list(state.nodes.where(available=False, selector="topology.kubernetes.io/zone")) == [
        "cordoned"
    ]
    totals = state.report()["totals"]
    assert (totals["free"]["cpu"], totals["available"]["cpu"]) == (11000, 4000)


def test_a_node_has_its_name_and_capacity():
    item = ready_node("n1")
    item["status"]["capacity"] = {"cpu": "5"}
    found = state_of(item).nodes["n1"]
    assert (found.name, found.capacity, found.usage) == ("n1", Resources({"cpu": 5}), None)


def test_a_node_is_of_the_moment_when_it_was_looked_up():
    state = state_of(node(labels={"pool": "a"}), pod("first"))
    looked_up = [state.nodes["n1"], *state.nodes.values()]
    state.ingest([pod("second"), node(cpu="8")])
    for found in looked_up:
        assert (found.free["cpu"], found.allocatable["cpu"], found.labels) == (3, 4, {"pool": "a"})


@pytest.mark.parametrize(
    "again",
    [
        copy.deepcopy,
        dataclasses.replace,
        lambda found: NodeState(**dataclasses.asdict(found)),
        lambda found: pickle.loads(pickle.dumps(found)),
    ],
)
def test_a_node_is_a_whole_dataclass_before_any_field_is_read(again):
    state = state_of(ready_node("n1"), pod())
    twin = again(state.nodes["n1"])
    assert twin == state.nodes["n1"] and (twin.name, twin.free["cpu"]) == ("n1", 3)
    assert not hasattr(twin, "fre")


def test_deleting_a_node_does_not_disturb_a_loop():
    state = state_of(node("a"), node("b"))
    seen = []
    for name, _ in state.nodes.items():
        state.ingest(event("DELETED", node("b")))
        seen.append(name)
    assert seen == ["a", "b"] and list(state.nodes) == ["a"]


def test_usage_is_a_sample_or_nothing():
    containers = [{"name": name, "usage": {"cpu": "1500001n", "memory": "1Ki"}} for name in "ab"]
    state = state_of(
        *(node("n1"), node("n2"), pod("web"), pod("quiet")),
        sample("NodeMetrics", "n1", usage={"cpu": "250000001n", "memory": "1Mi"}),
        sample("PodMetrics", "web", containers=containers),
    )
    assert state.pods["shop/web"].usage == Resources({"cpu": "3000002n", "memory": "2Ki"})
    assert state.pods["shop/quiet"].usage is state.nodes["n2"].usage is None
    nodes = state.report()["nodes"]
    assert (nodes["n1"]["usage"], nodes["n2"]["usage"]) == ({"cpu": 251, "memory": 2**20}, None)
    pyarrow = pytest.importorskip("pyarrow")
    assert pyarrow.table(state.nodes.to_arrow())["usage.cpu"].to_pylist() == [251, None]

    state.ingest([event("DELETED", pod("web")), event("ADDED", pod("web", uid="u2"))])
    assert state.pods["shop/web"].usage is None


def test_the_report_warns_until_every_page_has_come():
    def page(name, **metadata):
        return {"kind": "PodList", "metadata": metadata, "items": [pod(name)]}

    state = ClusterState.load(node())
    assert "no pods" in state.report()["warnings"][0]
    state.ingest(page("first", **{"continue": "abc"}))
    assert state.report()["warnings"] == ["the PodList is paged, and the input lacks its last page"]
    assert state.fit({"cpu": 1}).unchecked == ["missingPage"]
    state.ingest(page("last"))
    assert state.report()["warnings"] == []
