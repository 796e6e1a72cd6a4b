"""A live snapshot of 170 nodes and 5,000 pods."""

import json
import os
import subprocess
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from kubernetes import client, config

from benchmarks import generate, peers
from benchmarks.shape_cached import requested_by_node
from kubeqty.cluster import Watcher, snapshot
from tests.cluster.live.control_plane import ControlPlane, find_programs

pytestmark = [pytest.mark.live, pytest.mark.timeout(1200)]

POD_COUNT, NODE_COUNT = 5000, 170
IDLE_SECONDS = 20


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:

        def create(encodings):
            pod = json.loads(encodings[0])
            metadata = pod["metadata"]
            for key in "uid", "resourceVersion", "managedFields":
                del metadata[key]
            path = f"namespaces/{metadata['namespace']}/pods"
            plane.call("POST", path, pod)
            status = pod["status"] | {"phase": "Running"}  # So that every peer reads every pod.
            plane.call("PATCH", f"{path}/{metadata['name']}/status", {"status": status})

        pods = list(generate.pods(POD_COUNT, NODE_COUNT))
        for name in {json.loads(text)["metadata"]["namespace"] for text, _ in pods}:
            plane.call("POST", "namespaces", {"metadata": {"name": name}})
        for number in range(NODE_COUNT):
            plane.call("POST", "nodes", generate.node(number))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create, pods))
        yield plane


@pytest.fixture(scope="module")
def api_client(plane):
    return config.new_client_from_config(str(plane.kubeconfig))


def test_kubectl(race, plane, api_client):
    """kubectl's time is that of its process, and leaves out reading what it prints."""
    kubectl = [find_programs()["kubectl"], "--kubeconfig", plane.kubeconfig]
    command = [*kubectl, "get", "nodes,pods", "-A", "-o", "json", "--cache-dir", plane.folder]
    peers = {
        "`kubectl get -o json`": lambda: subprocess.run(command, capture_output=True, check=True)
    }

    def clock():
        return time.process_time() + os.times().children_user + os.times().children_system

    race("CPU time", lambda: snapshot(api_client).report(), peers, rounds=5, clock=clock)


def test_snapshot(race, figure, api_client, monkeypatch):
    api = client.CoreV1Api(api_client)
    lists = api.list_node, api.list_pod_for_all_namespaces
    contestants = {
        "kubeqty": lambda: snapshot(api_client).report(),
        "the client's list and a sum": lambda: (
            api.list_node(),
            peers.models_by_node(api.list_pod_for_all_namespaces().items),
        ),
        "the client's raw JSON with the msgspec script": lambda: requested_by_node(
            [get(_preload_content=False).data for get in lists][1]
        ),
    }
    ours, *rivals = contestants.items()
    race("CPU time", ours[1], dict(rivals), rounds=9)

    received = []
    read_body = urllib3.HTTPResponse._fp_read

    def counting(*args, **options):
        data = read_body(*args, **options)
        received.append(len(data))
        return data

    monkeypatch.setattr(urllib3.HTTPResponse, "_fp_read", counting)
    for name, function in contestants.items():
        received.clear()
        start = time.perf_counter()
        function()
        wall, size = time.perf_counter() - start, sum(received)
        tracemalloc.start()
        function()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figure(
            name, f"{wall:.2f} s wall, {size / 1e6:.1f} MB received, {peak / 1e6:.1f} MB of heap"
        )


def test_idle_watcher(figure, api_client):
    with Watcher(api_client):
        start = time.process_time()
        time.sleep(IDLE_SECONDS)
        share = (time.process_time() - start) / IDLE_SECONDS
    figure("An idle watcher of every kind", f"{share:.2%} of a core")
