"""Every encoding, every spelling of JSON and every CPU form give the same records."""

import gzip
import io
import json
import random
import re
from collections import UserDict
from types import MappingProxyType

import pytest

import kubeqty
from kubeqty.cluster import ClusterState
from kubeqty.cluster._decode import _pure, _window
from kubeqty.cluster._schema._kinds import KINDS
from tests.cluster import generated, wire
from tests.cluster.generated import FORMS, cpu_form, records
from tests.cluster.objects import PODS, node, pod, read_json
from tests.support import DATA, native_only


def listed(kind, items):
    return {"kind": f"{kind}List", "metadata": {"resourceVersion": "1"}, "items": items}


def lists(seed):
    randomly = random.Random(seed)
    nodes = [generated.node(randomly, f"n{n}") for n in range(20)]
    return {"Pod": generated.pods(randomly, 150), "Node": nodes}


def transformed(value, change):
    if isinstance(value, dict):
        return change({key: transformed(item, change) for key, item in value.items()})
    return [transformed(item, change) for item in value] if isinstance(value, list) else value


def spellings_of(document, randomly):
    def shuffled(members):
        return dict(
            sorted(members.items(), key=lambda item: item[0] != "kind" and randomly.random())
        )

    compact = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
    yield compact
    yield json.dumps(document, indent=4)
    yield json.dumps(document, indent="\t", separators=(" ,\r", " : "))
    yield json.dumps(transformed(document, shuffled))
    yield re.sub(r'"(n)(?=\w+":)|(/)', lambda found: r"\/" if found[2] else r'"\u006e', compact)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_bytes_and_dicts_give_equal_records(seed, form):
    for kind, items in lists(seed).items():
        document = listed(kind, items)
        expected = records(transformed(document, MappingProxyType))  # By the pure walker
        assert len(expected) == len(items) + 1 and "Problem" not in repr(expected)
        assert records(document) == records(transformed(document, UserDict)) == expected
        with cpu_form(form):
            for text in spellings_of(document, random.Random(seed)):
                assert records(text.encode()) == expected
        if kubeqty.BACKEND == "native":
            assert records(wire.listed(kind, items)) == expected


@pytest.mark.parametrize("seed", range(2))
def test_the_clients_models_give_equal_records(seed, monkeypatch):
    client = pytest.importorskip("kubernetes.client")
    for kind, items in lists(seed).items():
        model = client.ApiClient()._ApiClient__deserialize(listed(kind, items), f"V1{kind}List")
        expected = records(listed(kind, items))
        if "scheduling_group" not in client.V1PodSpec.attribute_map:  # An old client drops it.
            expected = records(client.ApiClient().sanitize_for_serialization(model))
        assert records(model.to_dict() | {"kind": f"{kind}List"}) == expected
        monkeypatch.delattr(getattr(client, f"V1{kind}"), "to_dict")
        assert records(model) == expected


@native_only
@pytest.mark.parametrize("name", ["pods", "nodes", "namespaces"])
def test_a_real_servers_two_encodings_give_equal_records(name):
    as_json, as_protobuf = (DATA / "placement" / f"{name}.{end}.gz" for end in ("json", "pb"))
    assert len(records(as_json)) > 5 and records(as_json)[:-1] == records(as_protobuf)[:-1]


@native_only
@pytest.mark.parametrize("form", FORMS)
def test_usual_input_is_not_handed_to_the_pure_walker(form, monkeypatch):
    monkeypatch.delattr(_pure.Walker, "read_object")
    kubectl = gzip.decompress((DATA / "cluster" / "kubectl-list.json.gz").read_bytes())
    with cpu_form(form):
        for source in PODS, kubectl, DATA / "cluster" / "watch.jsonl", read_json(PODS)["items"]:
            assert len(records(source)) > 20


@pytest.mark.parametrize("form", FORMS)
def test_skipping_at_every_offset_in_a_block(form):
    tails = ['"', "\\", "\\\\", '\\"', '\\\\"]', "}", "{[", "\\" * 64, "\\" * 65]
    items = [
        node(f"n{size}-{n}") | {"x": [{}, {"k": "a" * size + tail, "l": [[], {}]}], "y": "end"}
        for size in range(130)
        for n, tail in enumerate(tails)
    ]
    with cpu_form(form):
        assert records(json.dumps(items).encode()) == records(items)


@pytest.mark.parametrize("form", FORMS)
def test_one_damaged_byte_gives_an_error_the_strict_result_or_the_undamaged_one(form):
    skipped = {"managedFields": [{'k:{"a":"]"}': {".": {}}, "b": [1, "\\"]}], "note": "[{"}
    items = [
        pod(name, cpu=cpu, tolerations=[{"key": "k", **skipped}]) for name, cpu in ("a1", "b2")
    ]
    whole = json.dumps(listed("Pod", [item | skipped for item in items])).encode()
    undamaged, refused = records(whole), 0
    with cpu_form(form):
        for at in range(len(whole)):
            for byte in [b"", *(bytes([each]) for each in b'"\\{}[],:')][at % 2 :: 2]:
                for damaged in {whole[:at] + byte + whole[at + n :] for n in (0, 1)}:
                    found = records(damaged)
                    refused += isinstance(found, tuple)
                    if found != undamaged and not isinstance(found, tuple):
                        assert found == records(json.loads(damaged)), damaged
    assert refused > len(whole)


def test_reads_of_one_byte(monkeypatch):
    class OneByte:
        def __init__(self, data):
            whole = io.BytesIO(data)
            self.read = lambda _: whole.read(1)

    monkeypatch.setattr(_window, "CHUNK_SIZE", 1)
    monkeypatch.setattr(_window, "FILE_CHUNK_SIZE", 1)
    document = listed("Pod", generated.pods(random.Random(1), 8))
    for text in json.dumps(document), json.dumps(document, indent=2, ensure_ascii=False):
        assert records(OneByte(text.encode())) == records(document)


@pytest.mark.parametrize(
    ("members", "cpu"),
    [
        (b'"spec": {"nodeName": "n1"}, "spec": {"nodeName": "n1", "overhead": {"cpu": "2"}}', 2),
        (b'"spec": {"nodeName": "n1", "overhead": {"cpu": "x", "cpu": "3"}}', 3),
        (b'"spec": {"nodeName": "n1", "overhead": {"cpu": "1"}, "overhead": null}', 0),
    ],
)
def test_the_last_of_a_repeated_key_counts(members, cpu):
    text = b'{"kind": "Pod", "metadata": {"name": "a"}, %b}' % members
    for source in text, b"[%b, %b]" % (text, text):
        assert ClusterState.load(node(), source).nodes["n1"].requested["cpu"] == cpu


def test_like_pods_share_their_records_from_one_ingest_to_the_next():
    state = ClusterState()
    for name in "ab":
        item = pod(name, tolerations=[{"key": "k"}])
        item["metadata"]["labels"] = {"app": "web"}
        state.ingest(item)
    first, second = state._store.frozen().pods.values()
    for part in "resources", "footprint", "labels", "constraints", "status":
        assert getattr(first, part) is getattr(second, part)


def test_the_pods_of_a_node_share_its_name():
    items = [pod(f"p{n}", f"node-{n % 50}", cpu=f"{n}m") for n in range(500)]
    state = ClusterState.load(json.dumps(listed("Pod", items)).encode())
    assert len({id(each.node) for each in state._store.frozen().pods.values()}) == 50


def test_every_kind_has_a_builder_for_its_sections():
    for name in KINDS:
        assert ClusterState.load({"kind": name, "metadata": {"name": "x"}}).skipped == {}
