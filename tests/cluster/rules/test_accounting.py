"""The scheduler's own figures, and each rule alone."""

import gzip
import json

import pytest

from kubeqty import Resources
from kubeqty.cluster import ClusterState, explain_pod, pod_limits, pod_requests
from tests.cluster.objects import (
    CAPTURE,
    NODES,
    PODS,
    container,
    encodings,
    event,
    node,
    nonzero,
    pod,
    read_json,
    state_of,
)
from tests.support import DATA, native_only

PROTOBUF = [CAPTURE / "nodes.pb", CAPTURE / "pods.pb"]


@pytest.mark.parametrize(
    ("expected", "sources"),
    [
        ("expected.json", [NODES, PODS]),
        ("expected.json", [PODS, NODES]),
        ("expected.json", [CAPTURE / "kubectl-list.json.gz"]),
        ("expected.json", [CAPTURE / "kubectl-list.yaml.gz"]),
        pytest.param("expected.json", PROTOBUF, marks=native_only),
        ("expected-after.json", [NODES, PODS, CAPTURE / "watch.jsonl"]),
        pytest.param("expected-after.json", [*PROTOBUF, CAPTURE / "watch.pb"], marks=native_only),
    ],
)
def test_every_node_has_the_schedulers_totals(expected, sources):
    report = ClusterState.load(*sources).report()
    scheduler = read_json(CAPTURE / expected)
    for section in "nodes", "missing_nodes":
        assert report[section].keys() == scheduler[section].keys()
        for name, totals in scheduler[section].items():
            for column, amounts in totals.items():
                assert nonzero(report[section][name].get(column, {})) == nonzero(amounts), name
    pods = PODS if expected == "expected.json" else CAPTURE / "pods-after.json.gz"
    assert json.dumps(report) == json.dumps(ClusterState.load(NODES, pods).report())


def test_every_pod_has_the_schedulers_request():
    scheduler = read_json(CAPTURE / "expected-pods.json")["pods"]
    counted = 0
    for item in read_json(PODS)["items"]:
        expected = scheduler.get("{namespace}/{name}".format(**item["metadata"]))
        if expected:
            counted += 1
            assert nonzero(pod_requests(item).to_scheduler_units()) | {"pods": 1} == expected
        else:
            assert not ClusterState.load(item).report()["namespaces"]
    assert counted == 111


def sidecar(name, **amounts):
    return container(name, restartPolicy="Always", **amounts)


def resized(reason=None, statuses="containerStatuses", **status):
    conditions = (
        [{"type": "PodResizePending", "status": "True", "reason": reason}] if reason else []
    )
    return {"conditions": conditions, statuses: [{"name": "app", **status}]}


ACTUAL = {"requests": {"cpu": "500m"}, "limits": {"cpu": "3"}}
LIMITED = [container(cpu="1", limits={"cpu": "2"})]


@pytest.mark.parametrize(
    ("fields", "requests", "limits"),
    [
        ({"containers": [container(n, memory="1.1Gi") for n in "abc"]}, {"memory": 3543348020}, {}),
        ({"initContainers": [container("a", cpu="3"), sidecar("s", cpu="1")]}, {"cpu": 3000}, {}),
        ({"initContainers": [sidecar("s", cpu="1"), container("a", cpu="3")]}, {"cpu": 4000}, {}),
        ({"resources": {"requests": {"cpu": "5", "x/y": "1"}}}, {"cpu": 5000}, {}),
        (
            {"containers": LIMITED, "overhead": {"cpu": "100m", "memory": "1"}},
            {"cpu": 1100, "memory": 1},
            {"cpu": 2100},
        ),
        (
            {"containers": [container(limits={"cpu": "0"})], "overhead": {"cpu": "1"}},
            {"cpu": 1000},
            {},
        ),
        (
            {"containers": LIMITED, "status": resized(resources=ACTUAL)},
            {"cpu": 1000},
            {"cpu": 3000},
        ),
        ({"status": resized("Infeasible", resources=ACTUAL)}, {"cpu": 500}, {"cpu": 3000}),
        ({"status": resized("Deferred", resources=ACTUAL)}, {"cpu": 1000}, {"cpu": 3000}),
        ({"status": resized(resources={}, allocatedResources={"cpu": "7"})}, {"cpu": 7000}, {}),
        ({"status": resized(allocatedResources={"cpu": "7"})}, {"cpu": 1000}, {}),
        (
            {
                "containers": [],
                "initContainers": [container(cpu="100m")],
                "status": resized(statuses="initContainerStatuses", resources=ACTUAL),
            },
            {"cpu": 100},
            {},
        ),
        ({"containers": [container(n, memory="9E") for n in "ab"]}, {"memory": 18 * 10**18}, {}),
        ({"cpu": " 1e-1 "}, {"cpu": 100}, {}),
    ],
)
def test_each_rule(fields, requests, limits):
    item = pod(**fields)
    assert nonzero(pod_requests(item).to_scheduler_units()) == requests
    assert nonzero(pod_limits(item).to_scheduler_units()) == limits
    entry = state_of(node(), item).report()["nodes"]["n1"]
    assert (nonzero(entry["requested"]), nonzero(entry["limits"])) == (
        requests | {"pods": 1},
        limits,
    )


def test_pods_that_differ_only_in_a_condition_are_not_confused():
    pods = [pod(why, status=resized(why, resources=ACTUAL)) for why in ("Infeasible", "Deferred")]
    assert state_of(node(), *pods).nodes["n1"].requested == Resources(
        {"cpu": 1.5, "memory": 0, "pods": 2}
    )


@pytest.mark.parametrize("release", ["1.34", "1.36", "1.37"])
def test_every_row_of_each_release(release):
    with gzip.open(DATA / "releases.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    assert len(rows) == 1500
    items = []
    for number, row in enumerate(rows):
        item, expected = row["pod"], row[release]
        assert {
            "requests": nonzero(pod_requests(item, kubernetes=release).to_scheduler_units()),
            "limits": nonzero(pod_limits(item, kubernetes=release).to_scheduler_units()),
        } == {"requests": {}, "limits": {}} | expected, item
        for side, decisions in explain_pod(item, kubernetes=release).items():
            totals = Resources(
                {name: sum(n for _, n in each.parts) for name, each in decisions.items()}
            )
            assert nonzero(totals.to_scheduler_units()) == expected.get(side, {})
        items.append(event("ADDED", item | {"kind": "Pod", "metadata": {"name": f"p{number:04}"}}))
    for source in encodings(items):
        pods = ClusterState.load(source, kubernetes=release).pods.values()
        assert [
            {
                "requests": each.requests.to_scheduler_units(),
                "limits": each.limits.to_scheduler_units(),
            }
            for each in pods
        ] == [{"requests": {}, "limits": {}} | row[release] for row in rows]


@pytest.mark.parametrize(
    ("version", "name"),
    [("1.29", "1.29"), ("v1.34.3-gke.100", "1.34"), ("1.36+", "1.36"), ("1.41.0", "1.41")],
)
def test_a_release_is_named_as_servers_name_it(version, name):
    report = ClusterState(kubernetes=version).report()
    assert report["kubernetes"] == name and bool(report["warnings"]) == (name == "1.41")


@pytest.mark.parametrize("version", [1.3, "latest", "2.0", "", None])
def test_a_release_that_is_no_release_is_refused(version):
    for call in ClusterState, lambda **options: pod_requests(pod(), **options):
        with pytest.raises(ValueError, match="kubernetes must be a release"):
            call(kubernetes=version)


def test_a_manifests_pod_level_defaults_follow_the_release():
    spec = {
        "containers": [container(cpu="1", memory="1Gi", limits={"cpu": "2"})],
        "resources": {"requests": {"cpu": "3"}},
    }
    assert pod_limits(spec) == {"cpu": 2} and pod_limits(spec, kubernetes="1.37") == {"cpu": 3}


def test_many_init_containers_take_linear_time():
    inits = [
        container(f"i{n}", restartPolicy="Always" if n % 2 else None, **{f"x.io/r{n}": "1"})
        for n in range(20_000)
    ]
    item = pod(initContainers=inits)
    assert len(pod_requests(item)) == len(explain_pod(item)["requests"]) == 20_001
    assert len(state_of(node(), item).nodes["n1"].requested) == 20_003
