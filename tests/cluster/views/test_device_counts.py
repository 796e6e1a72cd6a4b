"""DRA devices in the report and its forms."""

import gzip
import json
from collections import Counter

import pytest

from tests.cluster.devices import (
    DRIVER,
    GPU,
    allocated,
    counter_sets,
    device_class,
    gpu,
    offer,
    partition,
    plain_holder,
)
from tests.cluster.objects import event, ready_node, state_of
from tests.cluster.scheduling.test_claim_verdicts import FOLDER, load
from tests.cluster.scheduling.test_verdicts import encodings

CLUSTER = [ready_node("n1"), ready_node("n2"), offer("n1", [gpu(0), gpu(1), gpu(2, "L4")])]
CLUSTER += [offer("fabric", 4, allNodes=True), allocated("held", "n1", 0)]


def counted(total, free, product="H100"):
    return {"driver": DRIVER, "product": product, "total": total, "free": free}


def test_each_node_and_the_totals():
    state = state_of(*CLUSTER)
    report, own = state.report(), [counted(2, 1), counted(1, 1, "L4")]
    assert state.nodes["n1"].devices == report["nodes"]["n1"]["devices"] == own
    assert state.nodes["n2"].devices == report["nodes"]["n2"]["devices"] == []
    assert report["totals"]["devices"] == [counted(6, 5), counted(1, 1, "L4")]


def test_a_caller_may_change_the_counts_that_it_gets():
    state = state_of(ready_node("n1"), ready_node("n2"), offer("n1", 2), offer("n2", 2))
    report = state.report()
    for own in state.nodes["n1"].devices, report["nodes"]["n1"]["devices"]:
        own[0]["free"] = 0
    report["totals"]["devices"][0]["free"] = 0
    assert state.nodes["n2"].devices == state.report()["nodes"]["n1"]["devices"] == [counted(2, 2)]


@encodings
def test_the_captured_cluster_beside_a_plain_count(suffix):
    slices, claims = (
        json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))["items"]
        for name in ("resourceslices", "resourceclaims")
    )
    taken = {
        (each["driver"], each["pool"], each["device"])
        for claim in claims
        for each in claim["status"].get("allocation", {}).get("devices", {}).get("results", [])
        if not each.get("adminAccess")
    }
    specs, expected, found = [each["spec"] for each in slices], Counter(), Counter()
    for spec in specs:
        pool = spec["driver"], spec["pool"]["name"]
        newest = max(
            s["pool"]["generation"] for s in specs if (s["driver"], s["pool"]["name"]) == pool
        )
        for device in spec.get("devices", []) if spec["pool"]["generation"] == newest else ():
            for where in filter(None, ["totals", spec.get("nodeName")]):
                expected[where, spec["driver"], "total"] += 1
                expected[where, spec["driver"], "free"] += (*pool, device["name"]) not in taken
    report = load(suffix).report()
    for where, row in [("totals", report["totals"]), *report["nodes"].items()]:
        for each in row["devices"]:
            found.update({(where, each["driver"], key): each[key] for key in ("total", "free")})
    assert taken and found == expected


def test_counts_follow_events():
    state, held = state_of(ready_node("n1")), allocated("held", "n1", 0, 1)
    newer = offer("n1", 3, name="newer", generation=2)
    steps = [(offer("n1", 4), 4, 4), (held, 4, 2), (allocated("again", "n1", 1), 4, 2)]
    steps += [(allocated("admin", "n1", 2, adminAccess=True), 4, 2), (newer, 3, 1)]
    steps += [(event("DELETED", held), 3, 2), (event("DELETED", newer), 4, 3)]
    for change, total, free in steps:
        state.ingest([change])
        report = state.report()
        assert report["nodes"]["n1"]["devices"] == report["totals"]["devices"]
        assert report["totals"]["devices"] == [counted(total, free)]
    state.ingest([event("DELETED", offer("n1", 4))])
    assert state.report()["totals"]["devices"] == []


def test_partitions_that_overlap_count_as_whole_devices():
    sizes = {"whole": "80Gi", "left": "40Gi", "right": "40Gi"}
    parts = [partition(f"{of}-{name}", of, size) for of in "ab" for name, size in sizes.items()]
    sliced = offer("n1", parts, sharedCounters=counter_sets("a", "b"))
    state = state_of(ready_node("n1"), sliced, allocated("held", "n1", "a-left"))
    assert state.nodes["n1"].devices == [counted(2, 1)]


@pytest.mark.parametrize("resource", [GPU, "other.io/card"])
def test_a_gpu_that_a_plugin_offers_too_is_counted_once(resource):
    state = state_of(
        ready_node("n1", **{resource: "4"}), offer("n1", 4), device_class(resource=resource)
    )
    totals = state.report()["totals"]
    assert (totals["allocatable"][resource], totals["devices"]) == (4, [])
    assert state.nodes["n1"].devices == []


def test_a_request_that_a_class_serves_counts_only_among_the_devices():
    held = plain_holder("a", "n1", 0, 1)
    state = state_of(ready_node("n1"), offer("n1", 4), device_class(resource=GPU), *held)
    report = state.report()
    for row in report["nodes"]["n1"], report["totals"]:
        assert row["devices"] == [counted(4, 2)]
        assert not row["free"].get(GPU) and not row["requested"].get(GPU)


def test_arrow():
    table = pytest.importorskip("pyarrow").table(state_of(*CLUSTER).nodes.to_arrow())
    assert table["devices"].to_pylist() == [[counted(2, 1), counted(1, 1, "L4")], []]


def test_prometheus():
    collector = pytest.importorskip("kubeqty.integrations.prometheus").Collector(state_of(*CLUSTER))
    lines = [each for each in collector.text().decode().splitlines() if "H100" in each]
    assert sorted(lines) == [
        f'kubeqty_devices_free{{driver="{DRIVER}",product="H100"}} 5.0',
        f'kubeqty_devices{{driver="{DRIVER}",product="H100"}} 6.0',
        f'kubeqty_node_devices_free{{driver="{DRIVER}",node="n1",product="H100"}} 1.0',
        f'kubeqty_node_devices{{driver="{DRIVER}",node="n1",product="H100"}} 2.0',
    ]
    sampled = [each for family in collector.collect() for each in family.samples]
    assert sorted(s.value for s in sampled if s.labels.get("product") == "H100") == [1, 2, 5, 6]
