import json
import sys

import pytest

from tests.cluster.objects import (
    NODES,
    PODS,
    container,
    labelled,
    pod,
    ready_node,
    unschedulable,
    workload,
)
from tests.cluster.storage import claim, quota, using

CAPTURED = ["--state", NODES, "--state", PODS]


@pytest.fixture
def saved(tmp_path):
    def save(*items):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps(items))
        return path

    return save


def test_a_refusal_on_many_nodes_is_short(kubeqty, saved):
    state = saved(*[ready_node(f"n{n}", cpu=f"{1000 + n}m") for n in range(300)], pod(node="n0"))
    status, out, _ = kubeqty("fit", "cpu=1500m", "--state", state)
    assert status == 1 and out.splitlines() == [
        "cpu=1500m does not fit: 1 replica wanted, room for 0 on 0 of 300 nodes",
        "    300 nodes: insufficient cpu",
        "--all-nodes lists every node.",
        "Nearest miss: 201m less cpu fits n299",
    ]
    assert kubeqty("fit", "cpu=2", "--all-nodes", "--state", state)[1].count("\n  n") == 300
    answer = json.loads(kubeqty("fit", "cpu=2", "-o", "json", "--state", state)[1])["workloads"][0]
    assert (answer["fits"], answer["tally"]) == (False, {"insufficient:cpu": 300})


def test_fit_reads_every_manifest_and_suggests_tolerate(kubeqty, saved):
    manifests = ["-f", saved(workload("huge", cpu="999")), "-f", saved(workload())]
    status, out, _ = kubeqty("fit", *manifests, *CAPTURED)
    assert status == 1 and "huge does not fit" in out and "web fits" in out
    training = saved(workload(containers=[{"resources": {"limits": {"nvidia.com/gpu": 1}}}]))
    assert "--tolerate nvidia.com/gpu" in " ".join(
        kubeqty("fit", "-f", training, *CAPTURED)[1].split()
    )
    assert kubeqty("fit", "nvidia.com/gpu=1", "--tolerate", "nvidia.com/gpu", *CAPTURED)[0] == 0


def test_why(kubeqty, saved):
    waiting = [unschedulable(f"big-{n}", "0/1: Insufficient cpu.", cpu="4500m") for n in range(2)]
    state = saved(ready_node("node-7"), pod(node="elsewhere"), *waiting)
    assert kubeqty("why", "--state", state)[1].splitlines() == [
        "shop/big-0 and 1 more (unschedulable): cpu=4.5",
        "       1 node: insufficient cpu",
        "  The scheduler said: 0/1: Insufficient cpu.",
        "  To mend it: 500m less cpu fits node-7",
    ]
    (group,) = json.loads(kubeqty("why", "big-1", "-o", "json", "--state", state)[1])["groups"]
    assert group["nearest"] == {"node": "node-7", "lacks": {"cpu": 500}}
    assert "is not pending" in kubeqty("why", "shop/web", "--state", state)[1]
    assert kubeqty("why", "shop/absent", "--state", state)[0] == 2
    assert "tolerating google.com/tpu" in kubeqty("why", "pending-untolerated-a1", *CAPTURED)[1]


def test_place_and_drain(kubeqty, saved):
    state = [
        "--state",
        saved(ready_node("a"), ready_node("b"), labelled(pod(node="a", uid=""), "Job/etl")),
    ]
    application = saved(workload("web", 4), {"kind": "Service"})
    assert kubeqty("place", "-f", application, *state)[::2] == (0, "kubeqty: skipped Service\n")
    assert kubeqty("place", "--drain", "a", *state)[0] == 0
    status, out, _ = kubeqty("place", "--drain", "a", "-f", application, *state)
    assert status == 1 and "Deployment web       4       3  no node takes more" in out
    flow = saved(workload(), {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow"})
    status, out, err = kubeqty("place", "-f", flow, *state)
    assert (status, out) == (2, "") and "Workflow" in err


@pytest.mark.parametrize("command", [["place"], ["plan", "--by", "label:pool"]])
def test_a_refused_claim_is_named(kubeqty, saved, command):
    manifests = saved(workload(), claim(), quota(persistentvolumeclaims="0"))
    asked = [*command, "-f", manifests, "--state", saved(ready_node("a", labels={"pool": "p"}))]
    status, out, _ = kubeqty(*asked)
    assert status == 1 and "1 of 1 pod can be placed; 1 claim would be refused." in out
    assert "Refused: shop/PersistentVolumeClaim/data: quota q" in out
    answer = json.loads(kubeqty(*asked, "-o", "json")[1])
    assert not answer["fits"] and list(answer["refused"]) == ["shop/PersistentVolumeClaim/data"]


def test_a_drain_that_places_nothing_says_only_what_stops_it(kubeqty, saved):
    state = saved(ready_node("a"), ready_node("b"), pod(node="a"))
    assert kubeqty("place", "--drain", "a", "--state", state)[1].startswith("1 pod would be lost.")


def test_plan(kubeqty, saved):
    state = ["--state", saved(ready_node("a", labels={"pool": "p"}), unschedulable("big", cpu="6"))]
    types = saved({"name": "large", "resources": {"cpu": 8}, "cost": 0.1})
    answer = json.loads(kubeqty("plan", "--types", types, "-o", "json", *state)[1])
    assert (answer["add"], answer["cost"], answer["fits"]) == ({"large": 1}, "0.1", True)
    status, out, _ = kubeqty("plan", "--by", "label:pool", "-f", saved(workload("web", 5)), *state)
    assert status == 1 and out.startswith("Add 1 node.\n  1 x p, for:") and "--cost" in out
    assert "no node type takes it: 1 with insufficient cpu" in out
    assert kubeqty("plan", *state)[0] == kubeqty("plan", "--by", "label:team", *state)[0] == 2


def test_a_plan_for_no_pod(kubeqty, saved):
    state = saved(ready_node("a", labels={"pool": "p"}))
    status, out, _ = kubeqty("plan", "--by", "label:pool", "--state", state)
    assert (status, out) == (0, "Add no nodes.\n\nNo pod needs a node.\n")


def test_explain_answers_for_each_template_by_release(kubeqty, saved):
    held = {"template": {"spec": {"containers": [container(cpu="100m")]}}}
    ray = {"kind": "RayCluster", "spec": {"headGroupSpec": held, "workerGroupSpecs": [held]}}
    out = kubeqty("explain", saved(ray), "-o", "json", "--kubernetes", "1.37")[1]
    found = [each["requests"]["cpu"]["amount"] for each in json.loads(out)["workloads"]]
    assert found == ["100m", "200m"]
    assert "a release such as" in kubeqty("explain", saved(ray), "--kubernetes", "latest")[2]


@pytest.mark.parametrize(("name", "meant"), [("memroy", "memory"), ("gpu", "nvidia.com/gpu")])
def test_a_misspelled_resource_is_not_passed_off_as_a_shortage(kubeqty, saved, name, meant):
    manifest = saved(workload(containers=[container(**{name: "1"})]))
    for arguments in ["fit", f"{name}=1"], ["place", "-f", manifest]:
        status, _, err = kubeqty(*arguments, *CAPTURED)
        assert (status, err) == (1, f"kubeqty: no node has {name}; did you mean {meant}?\n")


def test_why_does_not_advise_asking_for_no_device_at_all(kubeqty, saved):
    gpu = {"nvidia.com/gpu": "2"}
    holder = pod(node="full", containers=[container(**gpu)])
    state = saved(
        ready_node("full", **gpu), holder, unschedulable("late", containers=[container(**gpu)])
    )
    assert "or add a node" in kubeqty("why", "--state", state)[1]


def test_long_reasons_take_their_own_lines_on_a_terminal(kubeqty, saved, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    lines = kubeqty("place", "-f", saved(workload(cpu="999")), *CAPTURED)[1].splitlines()
    assert lines[2].split() == ["Deployment", "web", "1", "0"] and max(map(len, lines)) <= 80
    assert lines[3].startswith("  no node takes more")


def test_a_label_of_pods_is_not_taken_for_a_missing_prefix(kubeqty, saved):
    state = saved(ready_node("n1"), labelled(pod(), team="ml"))
    assert "pods -l team=VALUE" in kubeqty("report", state, "--by", "label:team")[2]
    assert "no unfinished pod" in kubeqty("pods", state, "-A", "-n", "shpo")[2]


def test_why_does_not_advise_a_node_for_a_claim_that_does_not_exist(kubeqty, saved):
    state = saved(ready_node("n1"), claim(), unschedulable("late", volumes=using("typo")))
    assert "To mend it: see to its claim" in kubeqty("why", "--state", state)[1]
