"""Objects as other libraries give them, and the first mistakes that their users make."""

import asyncio
import json
from collections import deque
from types import SimpleNamespace

import pytest

from kubeqty.cluster import ClusterState, IngestError, pod_requests, read_workloads, snapshot
from tests.cluster.objects import NODES, PODS, read_json, workload

OBJECTS = [
    {"apiVersion": "v1", "kind": kind, **item}
    for kind, path in [("Node", NODES), ("Pod", PODS)]
    for item in read_json(path)["items"]
]


def of_lightkube(item):
    return pytest.importorskip("lightkube.codecs").from_dict(item)


def of_kr8s(item):
    return getattr(pytest.importorskip("kr8s.asyncio.objects"), item["kind"])(item)


def of_kopf(item):
    return pytest.importorskip("kopf").Body(item)


def of_kubernetes_asyncio(item):
    client = pytest.importorskip("kubernetes_asyncio.client")
    reader = client.ApiClient.__new__(client.ApiClient)  # A whole one needs an event loop.
    reader.configuration = client.Configuration()
    return reader.deserialize(SimpleNamespace(data=json.dumps(item)), f"V1{item['kind']}")


@pytest.mark.parametrize("convert", [of_lightkube, of_kr8s, of_kopf, of_kubernetes_asyncio])
def test_a_clients_objects_load_as_they_are(convert):
    objects, expected = list(map(convert, OBJECTS)), ClusterState.load(OBJECTS).report()
    assert ClusterState.load(objects).report() == expected == ClusterState.load(*objects).report()
    assert pod_requests(objects[-1]) == pod_requests(OBJECTS[-1])


class Listing:
    """As lightkube's `list` gives: iterable, and no iterator."""

    def __init__(self, items):
        self._items = items

    def __iter__(self):
        return iter(self._items)


@pytest.mark.parametrize("wrap", [iter, deque, Listing, lambda of: dict(enumerate(of)).values()])
def test_any_iterable_of_objects_is_a_source(wrap):
    state = ClusterState.load(wrap(OBJECTS))
    assert state.report() == ClusterState.load(OBJECTS).report()
    assert len(read_workloads(wrap([workload()]))) == 1 and state.place(wrap([workload()]))


def test_an_async_iterable_says_how_to_give_it():
    async def listing():
        yield OBJECTS[0]

    with pytest.raises(TypeError, match="async for"):
        ClusterState.load(listing())


@pytest.mark.parametrize("text", [json.dumps(OBJECTS), ' {"kind": "Pod"}', "kind: Pod\nspec: {}"])
@pytest.mark.parametrize("read", [ClusterState.load, read_workloads, pod_requests])
def test_text_in_place_of_a_path_is_told_to_be_encoded(read, text):
    with pytest.raises(IngestError, match=r"^<str>: .* encode\(\) it$"):
        read(text)


def test_an_asyncio_client_is_told_what_to_pass():
    client = pytest.importorskip("kubernetes_asyncio.client")

    async def ask():
        async with client.ApiClient() as api:
            snapshot(client.CoreV1Api(api))

    with pytest.raises(TypeError, match=r"synchronous .* not a kubernetes_asyncio.* kubeconfig="):
        asyncio.run(ask())
