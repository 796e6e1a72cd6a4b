"""Situations in which people have been given a wrong answer."""

import json

from kubeqty.cluster import ClusterState
from tests.cluster.objects import NO_BUDGETS, labelled, pod, ready_node
from tests.cluster.storage import running, using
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


def test_a_budget_blocks_a_drain(kubeqty):
    status, out, _ = kubeqty("place", "--drain", "n1", "--state", state("budget-blocks-drain"))
    assert status == 1 and "Blocked: default/web-1, since the budget default/web" in out


def test_files_with_no_budgets_and_an_emptydir_each_stop_a_drain(kubeqty):
    items = [
        ready_node("n1"),
        ready_node("n2"),
        running("p", volumes=[{"name": "t", "emptyDir": {}}]),
    ]
    command = ["place", "--drain", "n1", "--state", "-"]
    status, out, _ = kubeqty(*command, stdin=items)
    assert status == 1 and "add --delete-emptydir-data" in out
    status, out, _ = kubeqty(*command, "--delete-emptydir-data", stdin=items)
    assert status == 3 and "--raw /apis/policy/v1/poddisruptionbudgets" in " ".join(out.split())
    assert kubeqty(*command, "--delete-emptydir-data", stdin=[*items, NO_BUDGETS])[0] == 0


def test_an_operators_pods_are_a_doubt(kubeqty):
    folder = state("operator-made-pods").parent
    how = ["place", "-f", folder / "workload.yaml", "--state", folder / "state.yaml"]
    status, out, _ = kubeqty(*how)
    assert status == 3 and "--assume unknownKind" in out
    assert not json.loads(kubeqty(*how, "-o", "json")[1])["fits"]
    assert kubeqty(*how, "--assume", "unknownKind")[0] == 0


def test_an_eviction_is_said_prominently(kubeqty, tmp_path):
    folder = state("evictable-filler").parent
    how = ["-f", folder / "workload.yaml", "--state", folder / "state.yaml"]
    status, out, _ = kubeqty("place", *how)
    assert status == 0 and out.splitlines()[1].startswith("This would EVICT")
    assert "By preemption" in kubeqty("fit", *how)[1]
    cluster = [ready_node("n1"), pod("low", cpu="4"), pod("high", "", priority=1)]
    assert "has evicted shop/low" in kubeqty("why", "--state", "-", stdin=cluster)[1]


def test_a_plan_that_only_a_doubt_stops(kubeqty):
    cluster = [
        ready_node("n1", labels={"pool": "a"}),
        pod(cpu="4"),
        pod("db", "", volumes=using("data")),
    ]
    how = ["plan", "--by", "label:pool", "--state", "-"]
    status, out, _ = kubeqty(*how, stdin=cluster)
    assert status == 3 and "Add no nodes" in out and "Load the claims" in out
    assert kubeqty(*how, "--assume", "volumes", stdin=cluster)[0] == 0
