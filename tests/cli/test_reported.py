"""Situations in which people have been given a wrong answer."""

import json

from kubeqty.cluster import ClusterState
from tests.cluster.objects import labelled, pod, ready_node
from tests.support import DATA


def state(case):
    return DATA / "reported" / case / "state.yaml"


def test_cores_and_counts_get_no_suffix(kubeqty):
    assert " 1024 " in kubeqty("report", state("cores-in-kibi"))[1]
    nodes = [ready_node(f"n{n}", cpu="1008", **{"x.io/slot": "1024"}) for n in range(3)]
    shown = kubeqty("report", "-", stdin=nodes)[1]
    assert " 3024 " in shown and " 3072 " in shown and " 0/1024" in shown
    assert "(1024 short)" in kubeqty("fit", "cpu=2032", "--state", "-", stdin=nodes)[1]


def test_a_virtual_node_is_marked_and_not_available(kubeqty):
    report = json.loads(kubeqty("report", state("virtual-node"), "-o", "json")[1])
    assert report["totals"]["available"]["cpu"] == 2000
    assert [name for name, each in report["nodes"].items() if each["virtual"]] == ["virtual-1"]
    shown = kubeqty("report", state("virtual-node"))[1]
    assert "virtual, tainted" in shown or "t: tainted, v: virtual" in shown


def test_an_empty_label_value_is_a_value(kubeqty):
    by = "label:node-role.kubernetes.io/worker"
    status, shown, _ = kubeqty("plan", "--by", by, "--state", state("empty-label-value"), "-ojson")
    assert (status, json.loads(shown)["add"]) == (0, {"worker": 1})
    nodes = [ready_node("a", labels={"role": ""}), ready_node("b")]
    shown = kubeqty("report", "-", "--by", "label:role", stdin=nodes)[1]
    assert "(empty), 1 node" in shown and "<none>, 1 node" in shown
    pods = ClusterState.load(labelled(pod("a"), role=""), pod("b")).pods
    assert list(pods.totals("label:role")) == ["", "(empty)"]
