import csv
import io
import json

import pytest

from kubeqty._cli import _report_text
from kubeqty._cli._views import Wish, view_of
from kubeqty.cluster import ClusterState
from tests.cluster.objects import NODES, PODS, container, pod, ready_node, unschedulable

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
