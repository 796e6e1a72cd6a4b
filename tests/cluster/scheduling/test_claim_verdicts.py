"""A real scheduler's verdicts on pods with volumes and devices."""

import gzip
import json
import re
from collections import Counter

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.scheduling.test_verdicts import encodings, tally, tally_of
from tests.support import DATA, needs_cel

FOLDER = DATA / "claims"
VERDICTS = json.loads(gzip.decompress((FOLDER / "verdicts.json.gz").read_bytes()))
CODES = {
    "max volume count": "volume_limit",
    "PersistentVolume's node affinity": "volume_affinity",
    "volumes to bind": "volume_binding",
    "free storage": "volume_capacity",
    "volume zone": "volume_zone",
    "ReadWriteOncePod": "volume_in_use",
    "allocate all claims": "devices",
    "resourceclaim not available": "devices",
}
groups = pytest.mark.parametrize("group", ["volumes", pytest.param("devices", marks=needs_cel)])


def load(suffix):
    files = [each for each in FOLDER.glob(f"*.{suffix}.gz") if "verdicts" not in each.name]
    return ClusterState.load(*files, kubernetes="1.34")


def expected_tally(message):
    if not re.search(r"available: \d", message):
        is_of_a_volume = "persistentvolume" in message.lower()
        code = "volume_claim" if is_of_a_volume else "device_claim"
        return {"device_error" if message.startswith("running") else code: 18}
    expected = tally_of(message)
    for count, reason in re.findall(r"(?::|,) (\d+) (.*?)(?=, \d|\.$|\. )", message):
        expected += Counter({code: int(count) for words, code in CODES.items() if words in reason})
    return expected


@encodings
@groups
def test_every_probe_as_written_and_as_stored(suffix, group):
    state = load(suffix)
    probes = [each for each in VERDICTS["probes"] if each["group"] == group]
    assert len(probes) == 120
    for probe in probes:
        stored = state.pods["{namespace}/{name}".format(**probe["pod"]["metadata"])]
        for demand in probe["pod"], stored:
            found = state.fit(demand)
            assert (found.feasible, found.unchecked) == (probe["nodes"], []), probe
            assert tally(found) == expected_tally(probe["message"]), probe
            assert sorted([*found.nodes, *found.rejected]) == list(state.nodes)
            assert state.place(demand).workloads[0].placed == bool(probe["nodes"])


@encodings
@groups
def test_every_fleet(suffix, group):
    state = load(suffix)
    for fleet in VERDICTS["fleets"]:
        if ("resourceClaims" in fleet["pod"]["spec"]) == (group == "devices"):
            assert state.fit(fleet["pod"]).replicas == fleet["replicas"], fleet
            job = {"kind": "Job", "spec": {"parallelism": 50, "template": fleet["pod"]}}
            job["metadata"] = {"name": "job", "namespace": fleet["pod"]["metadata"]["namespace"]}
            for placement in state.place(job), state.place([fleet["pod"]] * 50):
                assert sum(each.placed for each in placement.workloads) == fleet["replicas"], fleet
                assert not placement.state.fit(fleet["pod"]).replicas
