"""A cluster of 60 nodes in real trouble. Each answer's first screen must show the true cause."""

import json

import pytest

from kubeqty._cli import _report_text
from kubeqty._cli._views import Wish, view_of
from kubeqty.cluster import ClusterState
from tests.cluster.objects import HOST, apart, labelled, ready_node, spread, unschedulable
from tests.cluster.storage import budget, running

GPU, NAME = "nvidia.com/gpu", "ip-10-40-1-{}.us-west-2.compute.internal"
DEAD, FULL_DISK = NAME.format(57), NAME.format(59)
POOLS = ["general"] * 45 + ["kafka"] * 3 + ["gpu"] * 9 + ["db", "general", "cache"]


def taint(key):
    return {"taints": [{"key": key, "effect": "NoSchedule"}]}


def machine(number, pool):
    more = {"cpu": "8", "memory": "32Gi", "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    more |= {GPU: "8", "spec": taint(GPU)} if pool == "gpu" else {}
    node = ready_node(NAME.format(number), "abc"[number % 3], labels={"pool": pool}, **more)
    if NAME.format(number) == DEAD:
        node["status"]["conditions"][0]["status"] = "Unknown"
        node["spec"] = taint("node.kubernetes.io/unreachable")
    if NAME.format(number) == FULL_DISK:
        node["status"]["conditions"].append({"type": "DiskPressure", "status": "True"})
        node["spec"] = taint("node.kubernetes.io/disk-pressure")
    return node


def waiting(name, count, owner, pool, labels=None, **spec):
    spec = {"cpu": "1", "nodeSelector": {"pool": pool}} | spec
    pods = [unschedulable(f"{name}-{n + 3}", **spec) for n in range(count)]
    return [labelled(pod, owner, app=name, **labels or {}) for pod in pods]


def troubled():
    items = [machine(number, pool) for number, pool in enumerate(POOLS)]
    items += [running(f"web-{n}", NAME.format(n), app="web") for n in range(45)]
    items += [
        running(f"kafka-{n}", NAME.format(45 + n), "StatefulSet/kafka", app="kafka")
        for n in range(3)
    ]
    items += waiting("kafka", 1, "StatefulSet/kafka", "kafka", affinity=apart("kafka"))
    items += waiting("typo", 20, "Job/typo", "genral", cpu="10m")
    items += waiting("db", 1, "StatefulSet/db", "db") + waiting("cache", 1, "Job/cache", "cache")
    trainer = {"containers": [{"name": "c", "resources": {"requests": {GPU: "8"}}}]}
    trainer["tolerations"] = [{"key": GPU, "operator": "Exists"}]
    gang = {"scheduling.x-k8s.io/pod-group": "llm"}
    items += waiting("llm", 12, "Job/llm", "gpu", gang, schedulerName="volcano", **trainer)
    return [*items, budget("kafka", "kafka", minAvailable=3)]


@pytest.fixture
def ask(kubeqty, monkeypatch):
    """The first screen, as one line."""
    monkeypatch.setenv("LINES", "24")

    def first_screen(*arguments, state=None):
        source = ["-"] if arguments[0] in ("report", "pods") else ["--state", "-"]
        status, out, err = kubeqty(*arguments, *source, stdin=state or troubled())
        first_screen.status = status
        return " ".join(" ".join([*out.splitlines()[:23], err]).split())

    return first_screen


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("statefulset/kafka", ["Cause: a pod that its anti-affinity avoids"]),
        ("sts/db", ["Cause: untolerated taint node.kubernetes.io/unreachable", "not ready"]),
        ("shop/Job/cache", [f"it would fit {FULL_DISK}, so see to that node: disk pressure"]),
        ("jobs.batch/typo", ["no node has pool=genral; did you mean general?"]),
        ("job/llm", ["only a part of its gang", "room for 9 on 9 nodes", "kubeqty plan"]),
        ("replicaset/web", ["No pod of replicaset/web is pending."]),
    ],
)
def test_why_names_what_refuses_the_nodes_that_came_nearest(ask, name, words):
    screen = ask("why", name)
    assert [each for each in words if each not in screen] == []


def test_the_summary_leads_with_the_largest_demand(ask):
    screen = ask("why")
    assert screen.startswith("35 pods are pending, in 5 groups. 12 pods: there is room for only")
    assert f"such as 12 of shop/Job/llm ({GPU}=8)" in screen and "did you mean general?" in screen


def test_a_report_shows_trouble_first(ask, kubeqty):
    screen = ask("report")
    assert screen.index(DEAD) < screen.index(FULL_DISK) < screen.index(NAME.format(0))
    out = kubeqty("report", "-", stdin=troubled())[1]
    assert f"1 not ready: {DEAD}\n1 disk pressure: {FULL_DISK}\n" in out
    assert "shop/Job/typo, 20 unschedulable" in out and "hugepages" not in out


def test_a_watched_report_keeps_its_trouble_on_a_small_screen(monkeypatch):
    monkeypatch.setenv("LINES", "24")
    view = view_of(ClusterState.load(troubled()), Wish(None, None, None, False))
    lines = _report_text.lines(view, 23)
    assert len(lines) <= 23 and DEAD in lines[1] and f"1 disk pressure: {FULL_DISK}" in lines


def test_a_pool_counts_its_ready_nodes(kubeqty):
    rows = kubeqty("report", "-", "--by", "label:pool", stdin=troubled())[1].splitlines()
    assert rows[0].endswith("READY") and rows[2].startswith("db,") and rows[2].endswith("0/1")


def test_labels_become_columns(ask, kubeqty):
    assert " POOL ZONE " in ask("report", "-L", "pool,topology.kubernetes.io/zone")
    out = kubeqty("report", "-", "-L", "pool", "-L", "absent", "-o", "json", stdin=troubled())[1]
    assert json.loads(out)["nodes"][DEAD]["labels"] == {"pool": "db", "absent": None}
    assert "labels.pool" in ask("report", "-L", "pool", "-o", "csv")
    assert "--by replaces" in ask("report", "-L", "pool", "--by", "namespace")


def test_long_names_lose_the_part_that_they_share(kubeqty):
    pods = [running(f"checkout-service-5dbc55f4bf-{n}", NAME.format(n)) for n in range(45)]
    rows = kubeqty("pods", "-", "--no-headers", stdin=pods)[1].splitlines()
    assert "…" in rows[0].split()[-1]
    assert len({row.split()[-1] for row in rows}) == 45 and max(map(len, rows)) <= 80


def test_drain_says_what_blocks_it_and_what_to_do(ask):
    screen = ask("drain", "-l", "pool=kafka")
    assert ask.status == 1 and "Blocked: shop/kafka-0" in screen and "A budget allows" in screen
    assert ask("drain", NAME.format(0), f"node/{NAME.format(1)}").startswith("2 of 2 pods can")
    assert ask.status == 0 and ask("drain", NAME.format(0)) == ask(
        "place", "--drain", NAME.format(0)
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["-l", "pool=genral"], "no node matches"), (["absent"], "absent"), ([], "give NODE")],
)
def test_drain_refuses_what_names_no_node(ask, arguments, words):
    assert words in ask("drain", *arguments) and ask.status == 2


def test_shrink_lists_pools_and_savings(ask):
    screen = ask("shrink", "--by", "label:pool", *(f"--cost={pool}=2" for pool in set(POOLS)))
    assert "NODE POOL SAVES" in screen and "of general" in screen and "What keeps" in screen


def test_what_keeps_a_node_names_the_removal_or_the_policy_behind_it():
    nodes = [ready_node(name, labels={"pool": "p"}) for name in "ab"]
    found = ClusterState.load([*nodes, running("x", "a")]).shrink("label:pool")
    assert found.kept["a"].endswith("there is no other node once b is removed")
    rule = [spread("web", HOST)]
    pods = [running(name, name, app="web", topologySpreadConstraints=rule) for name in "ab"]
    kept = ClusterState.load(nodes + pods).shrink("label:pool").kept
    assert "nodeTaintsPolicy: Honor" in kept["a"]
