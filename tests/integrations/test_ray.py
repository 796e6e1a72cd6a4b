import json
import re

import pytest

from kubeqty.integrations import ray
from tests.support import DATA

GROUP, SPREAD, PACK = (bytes([first, *range(238, 255)]).hex() for first in (0, 1, 2))


def test_every_tpu_type_that_ray_gives():
    rows = [json.loads(line) for line in (DATA / "tpu-types.jsonl").read_text().splitlines()]
    assert len(rows) == 85
    for row in rows:
        arguments = row["topology"], row["accelerator"]
        nonsense = row.get("result") and re.search(r"^0x|[-_\u0662]", row["topology"])
        if "error" in row or nonsense:
            with pytest.raises(ValueError, match="topology"):
                ray.tpu_node_selectors_to_type(*arguments)
        else:
            assert ray.tpu_node_selectors_to_type(*arguments) == row["result"]


def group(limits=None, requests=None, selector=None, **fields):
    first = {"resources": {"limits": limits, "requests": requests}}
    second = {"resources": {"limits": {"cpu": "64", "nvidia.com/gpu": "8"}}}
    return {
        "template": {"spec": {"containers": [first, second], "nodeSelector": selector}},
        **fields,
    }


TPU_SELECTOR = {
    "cloud.google.com/gke-tpu-topology": "4x4",
    "cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice",
}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (group({"cpu": "1500m"}, {"cpu": 1, "memory": "1.1Ki"}), {"CPU": 2, "memory": 1127}),
        (
            group({"cpu": 4}, rayStartParams={"num-cpus": "0", "num-gpus": "0"}),
            {"CPU": 0, "GPU": 0},
        ),
        (group({"cpu": 1, "a.io/gpu": 0}, {"b.io/gpu": 2}), {"CPU": 1, "GPU": 2}),
        (
            group({"cpu": 1, "google.com/tpu": "4"}, selector=TPU_SELECTOR),
            {"CPU": 1, "TPU": 4, "TPU-v6e-16-head": 1},
        ),
        (group({"cpu": 1, "google.com/tpu": 0}, selector=TPU_SELECTOR), {"CPU": 1}),
        (
            group(
                {"cpu": 1, "google.com/tpu": 4},
                rayStartParams={"resources": r'"{\"TPU\": 8, \"a\": 1}"'},
            ),
            {"CPU": 1, "TPU": 8, "a": 1},
        ),
        (
            group(
                resources={"CPU": "3", "b": "0.5"},
                rayStartParams={"num-cpus": "9", "resources": "x"},
            ),
            {"CPU": 3, "b": 1},
        ),
    ],
)
def test_group_resources(spec, expected):
    assert ray.group_resources(spec) == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (group(), "no CPU"),
        (group({"cpu": 1, "memory": "16Ei"}), "overflows"),
        (group({"cpu": 1, "memory": "4GB"}), "limits.memory: '4GB'"),
        (group(rayStartParams={"num-cpus": "-1"}), "num-cpus: '-1' is negative"),
        (group({"cpu": 1}, rayStartParams={"resources": '"[1]"'}), "rayStartParams.resources"),
        ({}, "template.spec.containers"),
    ],
)
def test_a_bad_group_names_the_field(spec, message):
    with pytest.raises(ValueError, match=message):
        ray.group_resources(spec)


def test_placement_group_labels():
    assert ray.placement_group_label(bytes.fromhex(GROUP)) == f"_PG_{GROUP}"
    assert ray.placement_group_id(f"_PG_{GROUP}").hex() == GROUP
    for label in GROUP, f"_PG_{GROUP}00", "_PG_" + "z" * 36:
        with pytest.raises(ValueError, match="label"):
            ray.placement_group_id(label)
    with pytest.raises(ValueError, match="28 bytes long"):
        ray.placement_group_label(bytes(28))


@pytest.mark.parametrize("style", ["camel", "snake"])
def test_cluster_report(style):
    report = ray.cluster_report(json.loads((DATA / "ray" / f"state-{style}.json").read_text()))
    assert json.loads(json.dumps(report)) == report
    assert report["totals"] == {
        "total": {"CPU": 8, "GPU": 0.3, "memory": 2**34, "worker_group_a": 2},
        "available": {"CPU": 3.7, "GPU": 0.3, "memory": 2**34, "worker_group_a": 0},
        "used": {"CPU": 1.3, "GPU": 0, "memory": 0, "worker_group_a": 2},
        "reserved": {"CPU": 4},
        "reserved_used": {"CPU": 1},
    }
    assert report["nodes"]["fb" * 28]["placement_groups"] == [GROUP]
    assert (report["nodes"]["03" * 28]["status"], report["nodes"]["03" * 28]["total"]) == (
        "DEAD",
        {},
    )
    assert [list(each.values()) for each in report["pending"]] == [
        [{"CPU": 0.1}, 5, None, []],
        [{"CPU": 0.1}, 1, None, ['zone in ["a"]']],
        [{"CPU": 1}, 4, GROUP, []],
    ]
    spread, pack = report["pending_placement_groups"]
    assert (pack["id"], pack["strategy"], pack["state"]) == (PACK, "STRICT_PACK", "PENDING")
    assert [list(each.values()) for each in spread["bundles"]] == [
        [{"GPU": 1}, 2, None, [f"anti_affinity _PG_{SPREAD}"]]
    ]
    assert report["minimum_size"][0]["count"] == 100


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"nodeStates": [{"nodeId": "AA==", "totalResources": {"CPU": "NaN"}}]}, "CPU: nan"),
        ({"nodeStates": [{"nodeId": "AA==", "totalResources": {"CPU": -1.0}}]}, "negative"),
        ({"nodeStates": [{"nodeId": "?"}]}, r"node_states\[0\].node_id"),
        ({"nodeStates": [3]}, "list of messages"),
        ({"pendingResourceRequests": [{"count": "many"}]}, "count: 'many'"),
        ({"items": []}, "no ClusterResourceState"),
    ],
)
def test_a_bad_state_names_the_field(state, message):
    with pytest.raises(ValueError, match=message):
        ray.cluster_report(state)
