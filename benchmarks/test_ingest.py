"""Loading a cluster, from each form that users hold it in."""

import gzip
import json
import shutil
import subprocess
import tracemalloc
from functools import partial

import pytest
import yaml
from kubernetes import client, watch

from benchmarks import generate, peers
from benchmarks.shape_cached import requested_by_node
from kubeqty.cluster import ClusterState, pod_requests
from tests.cluster import wire
from tests.cluster.objects import nonzero

ENCODINGS = {"json": "JSON", "pb": "Protobuf"}
SCRIPT = "the msgspec script, on JSON"
LOOP = "a loop that sums containers' requests"


def files(folder, suffix):
    return [folder / f"{kind}.{suffix}" for kind in ("nodes", "pods")]


def contents(folder, suffix):
    return [path.read_bytes() for path in files(folder, suffix)]


def load(*sources):
    state = ClusterState.load(*sources)
    return state, state.report()


def test_totals_are_right(cluster):
    report = load(*files(cluster, "json"))[1]
    assert report == load(*files(cluster, "pb"))[1]
    for name, requested in requested_by_node(contents(cluster, "json")[1]).items():
        assert nonzero(report["nodes"][name]["requested"] | {"pods": 0}) == nonzero(requested)
    if (cluster / "expected.json").exists():
        for name, scheduler in json.loads((cluster / "expected.json").read_text())["nodes"].items():
            for column, amounts in scheduler.items():
                assert nonzero(report["nodes"][name][column]) == nonzero(amounts)


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_load(race, cluster, suffix):
    rivals = {SCRIPT: partial(requested_by_node, contents(cluster, "json")[1])}
    ours = partial(load, *contents(cluster, suffix))
    race(f"{ENCODINGS[suffix]} load and report", ours, rivals, rounds=25, chart=SCRIPT)


def test_indented(race, cluster):
    nodes, pods = contents(cluster, "json")
    pods = json.dumps(json.loads(pods), indent=4).encode()
    rivals = {SCRIPT: partial(requested_by_node, pods)}
    race("Indented JSON load and report", partial(load, nodes, pods), rivals, rounds=9)


def test_yaml(race, cluster):
    pods = {"kind": "PodList", "items": json.loads(contents(cluster, "json")[1])["items"][:500]}
    text = yaml.dump(pods, Dumper=yaml.CSafeDumper).encode()
    rivals = {
        "PyYAML's C loader and a loop": lambda: peers.dicts_by_node(
            yaml.load(text, yaml.CSafeLoader)["items"]
        ),
        SCRIPT: partial(requested_by_node, generate.compact(pods)),
    }
    race("YAML load and report, 500 pods", partial(load, text), rivals, rounds=3)


def test_dicts(race, cluster):
    pods = json.loads(contents(cluster, "json")[1])["items"]
    rivals = {LOOP: partial(peers.dicts_by_node, pods)}
    race("Dicts, load", partial(ClusterState.load, pods), rivals, rounds=15, chart=LOOP)
    rivals = {LOOP: lambda: [peers.of_dict(each, {}) for each in pods]}
    race(
        "pod_requests of a dict",
        lambda: list(map(pod_requests, pods)),
        rivals,
        per=len(pods),
        rounds=9,
    )


def test_models(race, cluster):
    pods = list(
        map(client.V1Pod.from_dict, json.loads(contents(cluster, "json")[1])["items"][:3000])
    )
    rivals = {LOOP: partial(peers.models_by_node, pods)}
    race("3,000 of the client's models, load", partial(ClusterState.load, pods), rivals, rounds=15)
    rivals = {LOOP: lambda: [peers.of_model(each, {}) for each in pods]}
    race(
        "pod_requests of a model",
        lambda: list(map(pod_requests, pods)),
        rivals,
        per=len(pods),
        rounds=15,
    )


@pytest.fixture(scope="module")
def all_different(tmp_path_factory):
    return generate.write_cluster(tmp_path_factory.mktemp("different"), all_different=True)


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_all_different(race, all_different, suffix):
    rivals = {SCRIPT: partial(requested_by_node, contents(all_different, "json")[1])}
    ours = partial(load, *contents(all_different, suffix))
    race(f"{ENCODINGS[suffix]}, every pod a different shape", ours, rivals, rounds=7)


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_ten_times_the_size(race, usual, huge, suffix):
    # Rounds of equal length, since a short one more often escapes the noise.
    race(
        f"{ENCODINGS[suffix]} files, 5,000 nodes and 150,000 pods",
        partial(load, *files(huge, suffix)),
        {"ten loads of a tenth of that": lambda: [load(*files(usual, suffix)) for _ in range(10)]},
        rounds=5,
    )


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_memory(figure, huge, suffix):
    path, packed = huge / f"pods.{suffix}", huge / f"pods.{suffix}.gz"
    with open(path, "rb") as plain, gzip.open(packed, "wb", 1) as out:
        shutil.copyfileobj(plain, out)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        for name, source in {"a file": path, "a pipe": cat.stdout, "gzip": packed}.items():
            tracemalloc.start()
            state = ClusterState.load(huge / f"nodes.{suffix}", source)
            kept = tracemalloc.get_traced_memory()[0]
            state.report()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            figure(
                f"150,000 pods, {ENCODINGS[suffix]} from {name}: "
                f"{kept / 150_000:.0f} bytes kept a pod, heap peak {peak / 1e6:.0f} MB"
            )


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_watch_events(race, usual, suffix):
    pods = list(generate.pods(10_000, 500))
    types = ["MODIFIED", "MODIFIED", "DELETED", "ADDED"] * 2500
    pods = list(zip(types, pods, strict=True))
    lines = [
        b'{"type":"%b","object":{"kind":"Pod",%b}\n' % (kind.encode(), pod[0][1:])
        for kind, pod in pods
    ]
    frames = [wire.frame(kind, "Pod", pod[1]) for kind, pod in pods]
    events = frames if suffix == "pb" else lines
    # As on a busy connection: a few events at a time, each lot applied before the next.
    lots = [b"".join(events[start : start + 20]) for start in range(0, len(events), 20)]
    state, decoder = load(*files(usual, suffix))[0], watch.Watch()
    rivals = {
        "the client's decoding": lambda: [
            decoder.unmarshal_event(line.decode(), "V1Pod") for line in lines
        ]
    }
    title = f"{ENCODINGS[suffix]} watch event, 20 to a call"
    race(title, lambda: list(map(state.ingest, lots)), rivals, per=len(events), rounds=3)
