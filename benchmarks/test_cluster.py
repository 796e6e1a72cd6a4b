import gzip
import json
import shutil
import subprocess
import tracemalloc
from functools import partial

import msgspec
import pytest
from kubernetes import watch

from benchmarks import generate, peers, tuned_script
from kubeqty.cluster import ClusterState
from kubeqty.integrations import ray
from tests.cluster import wire
from tests.cluster.objects import nonzero

ENCODINGS = {"json": "JSON", "pb": "Protobuf"}
SCRIPT = "the tuned msgspec script"


def load(folder, suffix):
    state = ClusterState.load(folder / f"nodes.{suffix}", folder / f"pods.{suffix}")
    return state, state.report()


def reading(script, folder):
    return lambda: script((folder / "nodes.json").read_bytes(), (folder / "pods.json").read_bytes())


def skip(*documents):
    return [msgspec.json.decode(each, type=msgspec.Raw) for each in documents]


def pieces(path):
    with open(path, "rb") as file:
        while file.read(256 * 1024):
            pass


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    folder = generate.write_cluster(tmp_path_factory.mktemp("huge"), 150_000, 5_000)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return generate.write_cluster(tmp_path_factory.mktemp("usual"))


def test_totals_are_right(cluster):
    report = load(cluster, "json")[1]
    assert report == load(cluster, "pb")[1]
    for name, requested in reading(tuned_script.totals, cluster)()[1].items():
        assert nonzero(report["nodes"][name]["requested"]) == nonzero(requested)
    if (cluster / "expected.json").exists():
        for name, scheduler in json.loads((cluster / "expected.json").read_text())["nodes"].items():
            for column, amounts in scheduler.items():
                assert nonzero(report["nodes"][name][column]) == nonzero(amounts)


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_load(race, cluster, suffix):
    floor = "msgspec skipping the document", reading(skip, cluster)
    if suffix == "pb":
        floor = "a copy of the bytes, in pieces", partial(pieces, cluster / "pods.pb")
    rivals = {
        SCRIPT: reading(tuned_script.totals, cluster),
        "msgspec, summing only containers": reading(peers.with_msgspec, cluster),
    }
    race(
        f"{ENCODINGS[suffix]} load and report",
        partial(load, cluster, suffix),
        rivals,
        floor=floor,
        chart=SCRIPT,
    )


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_load_from_memory(race, cluster, suffix):
    texts, ours = (
        [(cluster / f"{kind}.{each}").read_bytes() for kind in ("nodes", "pods")]
        for each in ("json", suffix)
    )
    floor = ("msgspec skipping the document", partial(skip, *texts)) if suffix == "json" else None
    rivals = {SCRIPT: partial(tuned_script.totals, *texts)}
    race(
        f"{ENCODINGS[suffix]} load and report, from memory",
        lambda: ClusterState.load(*ours).report(),
        rivals,
        floor=floor,
    )


def test_load_beside_slower_peers(race, cluster):
    scripts = {
        "orjson": peers.with_orjson,
        "ijson": peers.with_ijson,
        "the client's models": peers.with_models,
    }
    rivals = {name: reading(script, cluster) for name, script in scripts.items()}
    race(
        "JSON load and report, beside slower peers",
        partial(load, cluster, "json"),
        rivals,
        rounds=3,
    )


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_all_different(race, usual, suffix, tmp_path):
    generate.write_cluster(tmp_path, all_different=True)
    title = f"{ENCODINGS[suffix]}, the usual generated cluster"
    race(
        title,
        partial(load, usual, suffix),
        {"every pod a different shape": partial(load, tmp_path, suffix)},
    )


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_ten_times_the_size(race, usual, huge, suffix):
    # Rounds of equal length, since a short one more often escapes the noise.
    race(
        f"{ENCODINGS[suffix]}, 5,000 nodes and 150,000 pods",
        partial(load, huge, suffix),
        {"ten loads of a tenth of that": lambda: [load(usual, suffix) for _ in range(10)]},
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
    state, decoder = load(usual, suffix)[0], watch.Watch()
    rivals = {
        "the client's decoding": lambda: [
            decoder.unmarshal_event(line.decode(), "V1Pod") for line in lines
        ]
    }
    title = f"{ENCODINGS[suffix]} watch event, 20 to a call"
    race(title, lambda: list(map(state.ingest, lots)), rivals, per=len(events), rounds=5)


@pytest.mark.parametrize("cpu", ["2", "200"])
def test_fit(race, huge, cpu):
    full, empty = load(huge, "pb")[0], ClusterState.load(huge / "nodes.pb")
    demand = {"cpu": cpu, "memory": f"{2 * int(cpu)}Gi"}
    title = f"fit, per node of 5,000, when {len(full.fit(demand).rejected):,} refuse"
    race(
        title,
        partial(full.fit, demand),
        {"the same with no pods": partial(empty.fit, demand)},
        per=5000,
    )


def test_ray_report(race):
    def state(nodes):
        amounts = {"CPU": 16.0, "GPU": 0.5, "memory": 2.0**36, f"CPU_group_{'ab' * 18}": 4.0}
        return {
            "nodeStates": [
                {"nodeId": f"{n:056x}", "totalResources": amounts, "availableResources": amounts}
                for n in range(nodes)
            ],
            "pendingResourceRequests": [
                {"count": "3", "request": {"resourcesBundle": {"CPU": 0.1, "memory": float(n)}}}
                for n in range(10 * nodes)
            ],
        }

    tenth = state(2000)
    race(
        "Ray report, 20,000 nodes and 200,000 demands",
        partial(ray.cluster_report, state(20_000)),
        {"ten reports on a tenth of that": lambda: [ray.cluster_report(tenth) for _ in range(10)]},
        rounds=3,
    )
