"""DRA devices on the command line."""

import json

from tests.cluster.devices import (
    DRIVER,
    allocated,
    device_class,
    gpu,
    offer,
    request,
    template,
    waiting,
)
from tests.cluster.objects import ready_node
from tests.support import DATA, needs_cel

REPORTED = DATA / "reported" / "dra-gpus" / "state.yaml"
CLUSTER = [ready_node(name, labels={"pool": "gpu"}) for name in ("n1", "n2")]
CLUSTER += [offer("n1", [gpu(0), gpu(1), gpu(2, "L4")]), offer("n2", 2), allocated("a", "n1", 0)]


def rows_with(words, shown):
    return [line.split() for line in shown.splitlines() if words in line]


def test_the_reported_cluster_has_one_free_gpu_of_four(kubeqty):
    report = json.loads(kubeqty("report", REPORTED, "-o", "json")[1])
    counts = [{"driver": DRIVER, "product": "", "total": 4, "free": 1}]
    assert report["nodes"]["dra-1"]["devices"] == report["totals"]["devices"] == counts
    shown = kubeqty("report", REPORTED)[1]
    assert (
        shown.splitlines()[0].endswith("REQ DRA GPU") and rows_with("dra-1", shown)[0][-1] == "3/4"
    )


@needs_cel
def test_one_of_the_reported_pods_fits_and_two_need_a_node(kubeqty):
    by = "label:kubernetes.io/hostname"
    status, shown, _ = kubeqty("plan", "--by", by, "--state", REPORTED, "-o", "json")
    plan = json.loads(shown)
    assert (status, plan["add"]) == (0, {"dra-1": 1})
    assert plan["workloads"][0]["nodes"] == {"dra-1": 1, "dra-1-new-1": 2}


def test_the_totals_of_the_table_have_a_row_for_each_product(kubeqty):
    shown = kubeqty("report", "-", stdin=CLUSTER)[1]
    assert [row[1:6] for row in rows_with(f"dra/{DRIVER}", shown)] == [
        ["H100", "25%", "1", "4", "3"],
        ["L4", "0%", "0", "1", "1"],
    ]


def test_csv_by_node_and_by_label(kubeqty):
    def rows(*options):
        shown = kubeqty("report", "-", "-o", "csv", *options, stdin=CLUSTER)[1]
        return [line.replace(f"dra/{DRIVER} ", "") for line in shown.splitlines() if "dra/" in line]

    assert rows() == ["n1,H100,count,2,1,0,1", "n1,L4,count,1,0,0,1", "n2,H100,count,2,0,0,2"]
    assert rows("--by", "label:pool") == ["gpu,H100,count,4,1,0,3", "gpu,L4,count,1,0,0,1"]


def test_a_products_name_stays_text(kubeqty):
    cluster = [ready_node("n1"), offer("n1", [gpu(0, '\x1b[31m,"x"\n')])]
    assert "\x1b" not in kubeqty("report", "-", stdin=cluster)[1]


@needs_cel
def test_a_bad_selector_buys_nothing_and_is_named(kubeqty):
    cluster = [*CLUSTER, device_class(), template(request(1, "device.driver ==")), *waiting(9)]
    status, shown, _ = kubeqty("plan", "--by", "label:pool", "--state", "-", stdin=cluster)
    assert status == 3 and "Add no nodes" in shown and "--assume deviceSelector" in shown
