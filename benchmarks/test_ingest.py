"""Loading 500 nodes and 15,000 pods."""

import json
import os
import subprocess
import sys
import tracemalloc
from functools import partial

import msgspec
import pytest
import yaml
from kubernetes import client, watch

from benchmarks import generate, peers
from benchmarks.shape_cached import requested_by_node
from kubeqty.cluster import ClusterState, pod_requests
from kubeqty.cluster._decode._native import FORMS
from tests.cluster import wire
from tests.cluster.objects import nonzero

VECTORS = FORMS[0].upper()  # The widest that this machine has. simdjson gains far more from them.
ENCODINGS = {"json": "JSON", "pb": "Protobuf"}
SCRIPT, SIMDJSON = "The msgspec script, on JSON", f"The simdjson program ({VECTORS}), on JSON"
LOOP = "A loop over containers"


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
    pods = contents(cluster, "json")[1]
    by_script, by_simdjson = requested_by_node(pods), {}
    for name, resource, amount in map(str.split, peers.with_simdjson(pods)().decode().splitlines()):
        by_simdjson.setdefault(name, {})[resource] = int(amount)
    assert by_script and by_script.keys() == by_simdjson.keys()
    for name, requested in [*by_script.items(), *by_simdjson.items()]:
        assert nonzero(report["nodes"][name]["requested"] | {"pods": 0}) == nonzero(requested)
    if (cluster / "expected.json").exists():
        for name, scheduler in json.loads((cluster / "expected.json").read_text())["nodes"].items():
            for column, amounts in scheduler.items():
                assert nonzero(report["nodes"][name][column]) == nonzero(amounts)


def rivals_on(pods):
    return {SCRIPT: partial(requested_by_node, pods), SIMDJSON: peers.with_simdjson(pods)}


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_load(race, cluster, suffix):
    ours = partial(load, *contents(cluster, suffix))
    rivals = rivals_on(contents(cluster, "json")[1])
    race(f"{ENCODINGS[suffix]}, load and report", ours, rivals, rounds=20, chart=rivals)


def test_indented(race, cluster):
    nodes, pods = contents(cluster, "json")
    pods = msgspec.json.format(pods, indent=4)
    race("Indented JSON", partial(load, nodes, pods), rivals_on(pods), rounds=7)


def test_all_different(race, tmp_path):
    folder = generate.write_cluster(tmp_path, all_different=True)
    rivals = rivals_on(contents(folder, "json")[1])
    for suffix, encoding in ENCODINGS.items():
        title = f"{encoding} in which no two pods have the same requests"
        race(title, partial(load, *contents(folder, suffix)), rivals, rounds=9)


def test_first_answers(race, huge):
    states = []
    fresh = lambda: states.append(ClusterState.load(*files(huge, "pb")))  # noqa: E731
    first = fresh, lambda: (state := states.pop(), state.fit({"cpu": "500m", "memory": "1Gi"}))
    race("The first `fit` after a load of 150,000 pods", first, rounds=3)
    command = [sys.executable, "-m", "kubeqty", "report", *files(huge, "pb")]
    report = partial(subprocess.run, command, capture_output=True, check=True)
    title = "`kubeqty report` on those as protobuf, as a process"
    race(
        title, report, rounds=3, clock=lambda: os.times().children_user + os.times().children_system
    )


@pytest.fixture(scope="module")
def dicts(cluster):
    return json.loads(contents(cluster, "json")[1])["items"]


def test_dicts(race, dicts):
    rivals = {LOOP: partial(peers.dicts_by_node, dicts)}
    race("Dicts, load", partial(ClusterState.load, dicts), rivals, rounds=15, chart=[LOOP])
    rivals = {LOOP: lambda: [peers.of_dict(each, {}) for each in dicts]}
    title = "`pod_requests` of one dict"
    race(title, lambda: list(map(pod_requests, dicts)), rivals, per=len(dicts), rounds=9)


def test_models(race, dicts):
    pods = list(map(client.V1Pod.from_dict, dicts[:3000]))
    rivals = {LOOP: partial(peers.models_by_node, pods)}
    race(
        "3,000 of the client's models, load",
        partial(ClusterState.load, pods),
        rivals,
        rounds=15,
        chart=rivals,
    )


def test_yaml(race, dicts):
    pods = {"kind": "PodList", "items": dicts[:300]}
    text = yaml.dump(pods, Dumper=yaml.CSafeDumper).encode()
    rivals = {
        "PyYAML's C loader and that loop": lambda: peers.dicts_by_node(
            yaml.load(text, yaml.CSafeLoader)["items"]
        ),
        SCRIPT: partial(requested_by_node, generate.compact(pods)),
    }
    race("300 pods of YAML", partial(load, text), rivals, rounds=3)


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_ten_times_the_size(race, usual, huge, suffix):
    # Rounds of equal length, since a short one more often escapes the noise.
    race(
        f"{ENCODINGS[suffix]} files of 5,000 nodes and 150,000 pods",
        partial(load, *files(huge, suffix)),
        {"Ten loads of a tenth of that": lambda: [load(*files(usual, suffix)) for _ in range(10)]},
        rounds=3,
    )


def test_memory(figure, huge):
    tracemalloc.start()
    state = ClusterState.load(*files(huge, "json"))
    kept = tracemalloc.get_traced_memory()[0]
    state.report()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figure("Memory that those keep, for each pod", f"{kept / 150_000:.0f} bytes")
    figure("Peak memory while loading those, with a report", f"{peak / 1e6:.0f} MB")


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_watch_events(race, usual, suffix):
    pods = list(generate.pods(2000, 500))
    types = ["MODIFIED", "MODIFIED", "DELETED", "ADDED"] * 500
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
        "The client's decoding of JSON": lambda: [
            decoder.unmarshal_event(line.decode(), "V1Pod") for line in lines
        ]
    }
    title = f"{ENCODINGS[suffix]}, one watch event of 20 in a call"
    race(title, lambda: list(map(state.ingest, lots)), rivals, per=len(events), rounds=9)
