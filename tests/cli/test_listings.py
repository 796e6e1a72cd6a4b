import csv
import io
import json
import re

import pytest
import yaml

from kubeqty._cli import _report_text
from kubeqty._cli._commands import run
from kubeqty._cli._views import Wish, view_of
from kubeqty.cluster import ClusterState
from tests.cluster.objects import NODES, PODS, container, labelled, pod, ready_node, unschedulable
from tests.cluster.views.test_fields import ITEMS, KEY

GPU = "nvidia.com/gpu"
MANY = [
    *[ready_node(f"pool-gpu-0123abcd-{n:03}", **{GPU: "8"}) for n in range(200)],
    pod(node="pool-gpu-0123abcd-007", containers=[container(cpu="1", **{GPU: "6"})]),
    *[unschedulable(f"p{n}", cpu=f"{n + 5}") for n in range(100)],
]
SAMPLES = [
    {"kind": "NodeMetrics", "metadata": {"name": "n1"}, "usage": {"cpu": "250m"}},
    {
        "kind": "PodMetrics",
        "metadata": {"name": "web", "namespace": "shop"},
        "containers": [{"usage": {"cpu": "125m"}}],
    },
]


def test_many_nodes_take_a_line_each(kubeqty):
    lines = kubeqty("report", "-", "--sort", "gpu", stdin=MANY)[1].splitlines()
    assert 200 < len(lines) <= 250 and max(map(len, lines)) <= 80
    assert lines[0].endswith("GPU") and lines[1].endswith("6/8") and "-007" in lines[1]


@pytest.mark.parametrize("height", [3, 10, 24])
def test_a_watched_report_keeps_its_totals_within_the_screen(height):
    view = view_of(ClusterState.load(MANY), Wish(None, None, None, False))
    lines = _report_text.lines(view, height)
    assert len(lines) <= height and (height < 10 or "TOTAL, 200 nodes" in "".join(lines))


def test_a_selector_narrows_the_totals(kubeqty):
    def report(*options):
        return json.loads(kubeqty("report", NODES, PODS, "-o", "json", *options)[1])

    tpus = report("-l", "example.com/pool in (tpu)")
    assert list(tpus["nodes"]) == ["tpu-1", "tpu-2"]
    assert {"nodes": 2} | tpus["totals"] == report("--by", "label:example.com/pool")["groups"][
        "tpu"
    ]
    assert sum(each["requested"]["pods"] for each in tpus["namespaces"].values()) == 4
    assert report("-l", "!absent")["totals"] == report()["totals"]
    assert report("--by", "workload")["groups"] == ClusterState.load(PODS).pods.totals("workload")


@pytest.mark.parametrize(
    ("command", "figure"),
    [(["report"], " 250m"), (["report", "--by", "namespace"], ">125m"), (["pods"], " 125m")],
)
def test_usage_stands_beside_requests_and_is_never_a_false_zero(kubeqty, command, figure):
    state = [ready_node("n1"), ready_node("n2"), pod("web"), pod("quiet"), *SAMPLES]
    assert figure in kubeqty(*command, "-", "--usage", stdin=state)[1]
    rows = csv.DictReader(
        io.StringIO(kubeqty(*command, "-", "--usage", "-o", "csv", stdin=state)[1])
    )
    assert {row.get("usage", row.get("usage.cpu")) for row in rows} == {"", figure[1:-1]}


def test_pods(kubeqty):
    def names(*options):
        found = json.loads(kubeqty("pods", NODES, PODS, "-o", "json", *options)[1])["pods"]
        return [each["name"] for each in found]

    assert names("--pending", "-n", "quarry", "--sort", "cpu")[0] == "pending-too-big-a2"
    assert len(names("--node", "gpu-1")) == 3
    assert kubeqty("pods", PODS, "--node", "tpu-1")[1].splitlines()[-1].startswith("TOTAL, 2 pods")
    assert "expected one of cpu" in kubeqty("pods", PODS, "--sort", "ram")[2]
    assert kubeqty("pods", PODS, "-l", "a in")[0] == 2


EKS = "ip-192-168-100-{}.ap-southeast-2.compute.internal"


def eks_cluster(pending=0):
    nodes = [
        ready_node(EKS.format(n), cpu="96", **{"nvidia.com/gpu": "8"}) for n in range(100, 103)
    ]
    asks = [
        container(cpu="1500m", memory="1Gi", **{"nvidia.com/gpu": "8", "ephemeral-storage": "1"})
    ]
    name = "a-training-job-with-a-long-name-worker-group-{}"
    pods = [
        labelled(pod(name.format(n), EKS.format(n), containers=asks), "Job/train")
        for n in (100, 101)
    ]
    waiting = [unschedulable(f"w{n}", cpu=f"{100 + n}") for n in range(pending)]
    return [*nodes, *pods, *(labelled(each, "Job/train") for each in waiting)]


def test_a_narrow_report_says_of_each_column_that_it_is_what_is_free(kubeqty):
    heading, full, _, empty, *_ = kubeqty("report", "-", stdin=eks_cluster())[1].splitlines()
    assert heading.split() == ["NODE", "FREE", "CPU", "FREE", "MEM", "FREE", "GPU"]
    assert (full.split()[-1], empty.split()[-1]) == ("0", "8")


def test_pods_take_one_line_each_and_a_pipe_gets_whole_names(kubeqty, monkeypatch, capfd, tmp_path):
    lines = kubeqty("pods", "-", stdin=eks_cluster())[1].splitlines()
    assert max(map(len, lines)) <= 80 and "group-100" in lines[1] and "group-101" in lines[2]
    (tmp_path / "a.json").write_text(json.dumps(eks_cluster()))
    monkeypatch.delenv("COLUMNS")
    assert run(["pods", str(tmp_path), "--no-headers"]) == 0
    rows = [line.split() for line in capfd.readouterr().out.splitlines()]
    assert [row[-1] for row in rows] == [EKS.format(100), EKS.format(101)]


def test_pending_pods_of_a_workload_have_a_column_of_their_own(kubeqty):
    heading, row, *_ = kubeqty("report", "-", "--by", "workload", stdin=eks_cluster(1))[1].split(
        "\n"
    )
    assert (heading.split()[1:3], row.split()[1:3]) == (["CPU", "PENDING"], ["3", "100"])
    csv = kubeqty("report", "-", "--by", "workload", "-o", "csv", stdin=eks_cluster(1))[1]
    assert "limits,pending\nshop/Job/train,cpu,millicores,103000,0,100000\n" in csv


def test_why_sums_up_many_groups_by_cause(kubeqty):
    state = [*eks_cluster(450), unschedulable("picky", nodeSelector={"a": "b"}, namespace="lab")]
    lines = kubeqty("why", "--state", "-", stdin=state)[1].splitlines()
    assert len(lines) < 24 and lines[0] == "451 pods are pending, in 451 groups."
    assert {"450 pods: insufficient cpu", "1 pod: node selector a=b does not match"} <= {*lines}
    assert kubeqty("why", "--all", "--state", "-", stdin=state)[1].count("To mend it") == 451
    for arguments in ["why", "-n", "lab"], ["-n", "lab", "why"], ["why", "pod/picky"]:
        out = kubeqty(*arguments, "--state", "-", stdin=state)[1]
        assert out.startswith("lab/picky (unschedulable)") and "shop/" not in out
    assert kubeqty("why", "picky", "-n", "shop", "--state", "-", stdin=state)[0] == 2


@pytest.mark.parametrize("command", [["report"], ["pods"], ["why", "--state"]], ids=str)
def test_yaml_holds_what_json_does(kubeqty, command):
    state = [*eks_cluster(2), labelled(pod(), a="1e3", b="y", c="\x1b[31m", d="0o7")]
    as_json, as_yaml = (
        kubeqty(*command, "-", "-o", each, stdin=state)[1] for each in ("json", "yaml")
    )
    assert yaml.safe_load(as_yaml) == json.loads(as_json)
    assert not re.search(r": (1e3|y|0o7)\n|\x1b", as_yaml)


def test_the_details_of_pods_and_nodes(kubeqty):
    how = ["-", "--annotation", KEY, "-o"]
    first = json.loads(kubeqty("pods", *how, "json", stdin=ITEMS)[1])["pods"][0]
    assert (first["created"], first["ip"], first["ready"]) == (
        "2026-01-05T10:00:00Z",
        "10.0.0.7",
        True,
    )
    assert first["containers"][0] == {
        "name": "ray",
        "requests": {"cpu": 1500},
        "limits": {"cpu": 2000},
        "state": "running",
    }
    heading = kubeqty("pods", *how, "csv", stdin=ITEMS)[1].splitlines()[0]
    assert heading.endswith(f"limits.memory,phase,ready,created,ip,annotations.{KEY}")
    node = json.loads(kubeqty("report", *how, "json", stdin=ITEMS)[1])["nodes"]["n1"]
    assert (node["addresses"]["InternalIP"], list(node["annotations"])) == ("10.0.0.1", [KEY])
    assert "free,created,provider_id," in kubeqty("report", *how, "csv", stdin=ITEMS)[1]
    assert "10.0.0.1     aws:///" in kubeqty("report", "-", "--wide", stdin=ITEMS)[1]
