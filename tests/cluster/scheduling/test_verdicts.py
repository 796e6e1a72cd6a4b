"""The verdicts of a real scheduler and a real API server."""

import gzip
import json
import re
from collections import Counter

import pytest

from kubeqty.cluster import ClusterState, pod_requests
from tests.cluster.objects import node, nonzero, read_json
from tests.support import DATA, native_only

PLACEMENT = DATA / "placement"
VERDICTS = json.loads(gzip.decompress((PLACEMENT / "verdicts.json.gz").read_bytes()))
CODES = {
    "were unschedulable": "cordoned",
    "had untolerated taint": "taint",
    "node affinity/selector": "node_affinity",
    "[NodeAffinity]": "node_affinity",
    "free ports": "host_port",
    "Too many pods": "insufficient:pods",
    "topology spread": "spread",
    "match pod affinity": "pod_affinity",
    "match pod anti-affinity": "pod_anti_affinity",
    "existing pods anti-affinity": "existing_anti_affinity",
}
encodings = pytest.mark.parametrize("suffix", ["json", pytest.param("pb", marks=native_only)])


def tally_of(message):
    tally = Counter()
    for count, reason in re.findall(r"(?::|,) (\d+) (.*?)(?=, \d|\.$|\. )", message):
        codes = [code for words, code in CODES.items() if words in reason]
        codes += [f"insufficient:{reason.split()[1]}"] * reason.startswith("Insufficient")
        for code in codes:
            tally[code] += int(count)
    return tally


def tally(found):
    return Counter(code for codes in found.reasons.values() for code in codes)


def load(suffix):
    names = "nodes", "pods", "namespaces"
    return ClusterState.load(*(PLACEMENT / f"{name}.{suffix}.gz" for name in names))


@encodings
def test_every_probe_as_written_and_as_stored(suffix):
    state = load(suffix)
    assert len(VERDICTS["probes"]) == 300
    for probe in VERDICTS["probes"]:
        stored = state.pods["{namespace}/{name}".format(**probe["pod"]["metadata"])]
        for demand in probe["pod"], stored:
            found = state.fit(demand)
            assert (found.feasible, tally(found)) == (probe["nodes"], tally_of(probe["message"])), (
                probe
            )
            assert bool(found) == bool(probe["nodes"])
            assert sorted([*found.nodes, *found.rejected]) == list(state.nodes)


@encodings
def test_every_fleet(suffix):
    state = load(suffix)
    assert len(VERDICTS["fleets"]) == 24
    for fleet in VERDICTS["fleets"]:
        assert state.fit(fleet["pod"]).replicas == fleet["replicas"], fleet
        assert sum(each.placed for each in state.place([fleet["pod"]] * 60).workloads) == min(
            fleet["replicas"], 60
        )


@pytest.mark.slow
def test_the_replicas_that_fit_counts_can_be_reached_one_by_one():
    state = load("json")
    for probe in VERDICTS["probes"][::4]:
        left = Counter(state.fit(probe["pod"]).nodes)
        if sum(left.values()) > 150:
            continue
        now = state.copy()
        for number in range(sum(left.values())):
            zones = Counter(
                now.nodes[each].labels.get("topology.kubernetes.io/zone")
                for each in left.elements()
            )
            options = [each for each in now.fit(probe["pod"]).feasible if left[each]]
            assert options, (probe, zones)
            chosen = max(options, key=left.get)
            left[chosen] -= 1
            head = probe["pod"]["metadata"] | {"name": f"copy-{number}"}
            spec = probe["pod"]["spec"] | {"nodeName": chosen}
            now.ingest({"kind": "Pod", "metadata": head, "spec": spec})
        assert not now.fit(probe["pod"])


def test_every_case_of_admission():
    with gzip.open(DATA / "admission.jsonl.gz") as lines:
        cases = [json.loads(line) for line in lines]
    assert len(cases) == 200
    vast = {"cpu": "1000", "memory": "10Ti", "ephemeral-storage": "10Ti", "nvidia.com/gpu": "100"}
    for case in cases:
        state = ClusterState.load(node(**vast), case["policies"])
        spec = {"replicas": case["wanted"], "template": {"spec": case["spec"]}}
        placement = state.place({"kind": "ReplicaSet", "spec": spec}, namespace=case["namespace"])
        (placed,) = placement.workloads
        assert placed.placed == case["admitted"], (case, placed)
        assert bool(placed.reason) == ("refusal" in case) != bool(placement)
        if case["admitted"]:
            stored = pod_requests({"metadata": {"uid": "u"}, "spec": case["stored_spec"]})
            assert placed.requests == nonzero(stored)


@pytest.mark.parametrize(
    ("case", "expected"), read_json(DATA / "reported" / "expected.json").items()
)
def test_every_reported_case(case, expected):
    folder = DATA / "reported" / case
    placement = ClusterState.load(folder / "state.yaml").place(folder / "workload.yaml")
    counts = {key: sum(getattr(each, key) for each in placement.workloads) for key in expected}
    preempts = case == "evictable-filler"
    assert (counts, placement.unchecked) == (expected, [])
    assert bool(placement) == bool(placement.evicted) == preempts
