"""Every form of input gives the same report."""

import gzip
import io
import json
import subprocess
import sys

import pytest
import yaml

from kubeqty.cluster import ClusterState, IngestError
from kubeqty.cluster._decode import _window
from tests.cluster import wire
from tests.cluster.objects import CAPTURE, NODES, PODS, event, node, pod, read_json, state_of
from tests.support import DATA, native_only, pure_only

POD_LIST = read_json(PODS)
ITEMS = [{"apiVersion": "v1", "kind": "Pod", **item} for item in POD_LIST["items"]]
EXPECTED = ClusterState.load(NODES, PODS).report()
OTHERS = [
    {"kind": "Secret", "type": "Opaque", "metadata": {"name": "key"}},
    {"kind": "Widget", "spec": {"containers": 3}, "status": "odd"},
    {"kind": "AccessList", "metadata": {"name": "staff"}},
]


def as_yaml(*documents):
    return yaml.dump_all(documents, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


def indented(documents):
    return "".join(json.dumps(each, indent=4) + "\n" for each in documents)


class Trickle:
    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, size):
        return self._file.read(min(size, 997))


TEXTS = {
    "indented": lambda: json.dumps(POD_LIST, indent=2),
    "tabs and CRLF": lambda: json.dumps(POD_LIST, indent="\t").replace("\n", "\r\n"),
    "kind after items": lambda: json.dumps(POD_LIST, sort_keys=True),
    "no kind at all": lambda: json.dumps({"items": POD_LIST["items"]}),
    "array": lambda: "\n  " + json.dumps(ITEMS),
    "lines": lambda: "\n".join(map(json.dumps, POD_LIST["items"])),
    "events": lambda: indented(event("ADDED", item) for item in ITEMS),
    "pages": lambda: "".join(
        json.dumps({"kind": "PodList", "items": POD_LIST["items"][at : at + 50]})
        for at in range(0, len(ITEMS), 50)
    ),
    "other kinds": lambda: json.dumps({"items": [*ITEMS[:9], *OTHERS, *ITEMS[9:]], "kind": "List"}),
    "false item starts": lambda: json.dumps(
        {"items": [item | {"x": [{}, item]} for item in POD_LIST["items"]]}, separators=(",", ":")
    ),
    "yaml list": lambda: as_yaml(POD_LIST),
    "yaml documents": lambda: "# pods\n---\n---\n" + as_yaml(*ITEMS, *OTHERS).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("chunk_size", [1000, 30_000, _window.CHUNK_SIZE])
@pytest.mark.parametrize("form", TEXTS)
def test_forms_of_text(form, chunk_size, monkeypatch):
    monkeypatch.setattr(_window, "CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(_window, "FILE_CHUNK_SIZE", chunk_size)
    assert ClusterState.load(NODES, TEXTS[form]().encode()).report() == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("form", ["indented", "yaml list"])
def test_encodings(form, encoding):
    assert ClusterState.load(NODES, TEXTS[form]().encode(encoding)).report() == EXPECTED


@pytest.mark.parametrize("path", [PODS, pytest.param(CAPTURE / "pods.pb", marks=native_only)])
@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO, Trickle])
@pytest.mark.parametrize(
    "pack", [bytes, lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:], 1)]
)
def test_containers(path, wrap, pack):
    assert ClusterState.load(str(NODES), wrap(pack(path.read_bytes()))).report() == EXPECTED


def test_a_pipe():
    code = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
    with subprocess.Popen(
        [sys.executable, "-c", code, PODS], stdout=subprocess.PIPE, bufsize=0
    ) as cat:
        assert ClusterState.load(NODES, cat.stdout).report() == EXPECTED


@pytest.mark.parametrize(
    "source", [POD_LIST, ITEMS, POD_LIST["items"]], ids=["list", "items", "bare"]
)
def test_decoded_objects(source):
    assert ClusterState.load(read_json(NODES), source).report() == EXPECTED


def test_client_models_and_their_dumps():
    client = pytest.importorskip("kubernetes", minversion="37").client  # It has every field.
    model = client.V1PodList.from_json(PODS.read_text(encoding="utf-8"))
    events = [event("ADDED", item) for item in model.items]
    dump = json.dumps(model.to_dict(), default=str).encode()
    for source in model, model.items, model.to_dict(), events, dump:
        assert ClusterState.load(NODES, source).report() == EXPECTED


def test_a_value_may_end_anywhere_in_the_window(monkeypatch):
    odd = {"x": [-1.5e-10, True, None, "\U0001f600\\"], "n": 12345}
    text = json.dumps({**odd, "items": [node() | odd, pod() | odd], "z": 1.25}).encode()
    for size in range(1, len(text)):
        monkeypatch.setattr(_window, "CHUNK_SIZE", size)
        monkeypatch.setattr(_window, "FILE_CHUNK_SIZE", size)
        assert ClusterState.load(text).nodes["n1"].requested["cpu"] == 1


@native_only
@pytest.mark.parametrize("chunk_size", [1, 100, 5000])
def test_protobuf_bodies_may_follow_each_other(chunk_size, monkeypatch):
    monkeypatch.setattr(_window, "CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(_window, "FILE_CHUNK_SIZE", chunk_size)
    unknown = wire.varint(900 << 3 | 1) + bytes(8) + wire.varint(901 << 3 | 5) + bytes(4)
    data = b"".join(
        [
            (CAPTURE / "nodes.pb").read_bytes(),
            wire.listed("Pod", ITEMS[1:]),
            wire.body("Pod", unknown + wire.encoded("Pod", ITEMS[0])),
            wire.body("ServiceList", wire.field(2, b"") * 2),
            (DATA / "api-errors" / "empty-list.pb").read_bytes(),
        ]
    )
    state = ClusterState.load(data)
    assert (state.report(), state.skipped) == (EXPECTED, {"Service": 2})


@pure_only
@pytest.mark.parametrize("name", ["pods.pb", "watch.pb"])
def test_protobuf_needs_the_extension(name):
    with pytest.raises(IngestError, match="protobuf needs kubeqty's native extension"):
        ClusterState.load(CAPTURE / name)


def test_other_kinds_are_counted():
    revisions = json.dumps({"items": POD_LIST["items"][:2], "kind": "RevisionList"}).encode()
    state = ClusterState.load(OTHERS, revisions, DATA / "api-errors" / "empty-list.json")
    assert state.skipped == {"Secret": 1, "Widget": 1, "AccessList": 1, "Revision": 2}
    assert state.report() == ClusterState().report()


def test_only_the_core_groups_nodes_count_and_in_any_case():
    other = {"apiVersion": "longhorn.io/v1beta2", "kind": "Node", "metadata": {"name": "n1"}}
    state = ClusterState.load(node(), other, other | {"status": "odd"}, pod() | {"kind": "pod"})
    assert state.nodes["n1"].free["cpu"] == 3 and state.skipped == {"Node.longhorn.io": 2}


def test_numbers_and_nulls():
    text = b"""{"kind": "Node", "spec": null, "metadata": {"name": "n1", "labels": {"gen": 5}},
      "status": {"allocatable": {"cpu": 0.1, "memory": 9007199254740993.0,
      "x/y": null, "pods": 1e2}}}"""
    for source in text, b"--- " + text:
        found = ClusterState.load(source).nodes["n1"]
        assert found.allocatable.to_scheduler_units() == {
            "cpu": 100,
            "memory": 2**53 + 1,
            "pods": 100,
        }
        assert found.labels == {"gen": "5"}


def test_yaml_anchors_and_merges():
    text = b"""
- &base {kind: Node, metadata: {name: a}, status: {allocatable: {cpu: &n 010, pods: *n}}}
- {<<: *base, metadata: {name: b}}
"""
    nodes = ClusterState.load(text).nodes
    assert nodes["a"] == nodes["b"] and nodes["b"].allocatable == {"cpu": 8, "pods": 8}


def test_flow_style_yaml():
    text = b"{kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 4}}}"
    for source in text, b"[ %b ]" % text, b"{\n  # a node\n" + text[1:]:
        assert ClusterState.load(source).nodes["n1"].allocatable == {"cpu": 4}


@pytest.mark.parametrize("chunk_size", [7, _window.CHUNK_SIZE])
def test_the_logs_in_a_cluster_info_dump_are_skipped(chunk_size, monkeypatch):
    monkeypatch.setattr(_window, "CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(_window, "FILE_CHUNK_SIZE", chunk_size)
    mark = b"==== %b logs for container c of pod shop/web ====\n"
    log = mark % b"START" + json.dumps(pod("logged")).encode() + b'\n\xff"{ no end' + mark % b"END"
    dump = NODES.read_bytes() + log + PODS.read_bytes() + log
    assert ClusterState.load(io.BytesIO(dump)).report() == EXPECTED
    with pytest.raises(IngestError, match="cut off"):
        ClusterState.load(dump[:-20])


def test_an_event_of_no_type_is_an_addition():
    assert ClusterState.load(node(), event(None, pod())).nodes["n1"].requested["cpu"] == 1


def test_a_manifest_gets_its_defaults_in_every_encoding():
    limited = [{"name": "app", "resources": {"limits": {"cpu": "3"}}}]
    manifests = [pod(name, uid=None, containers=limited) for name in "ab"]
    assert state_of(node(), *manifests).nodes["n1"].requested["cpu"] == 6
    stored = pod("c", containers=limited)
    assert state_of(node(), stored, *manifests, stored).nodes["n1"].requested["cpu"] == 6


def test_a_repeated_items_key_takes_linear_time():
    text = b'{"kind":"List"' + b"".join(b',"k%d":0,"items":[]' % n for n in range(30_000)) + b"}"
    assert ClusterState.load(text).report() == ClusterState().report()


def test_a_folder_is_read_with_its_subfolders_and_its_other_files_are_counted(tmp_path):
    files = {
        "nodes.JSON": NODES.read_bytes(),
        "deep/er/pods.json.gz": gzip.compress(PODS.read_bytes()),
        "deep/extra.yml": "{kind: Node, metadata: {name: extra}}".encode("utf-16"),
        ".git/stale.json": b'{"kind": "Node", "metadata": {"name": "hidden"}}',
    }
    others = {"notes.txt": b"kind: Pod", "events.jsonl": b"", "errors.json": b'["kind: forbidden"]'}
    others |= {"log.json": b"12:00 started {", "values.yaml": b"metadata: {team: a}"}
    others |= {"version.json": b'{"items": [1]}'}
    for name, data in (files | others).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    state, expected = ClusterState.load(tmp_path), ClusterState.load(NODES, PODS)
    assert set(state.nodes) == {*expected.nodes, "extra"} and list(state.pods) == [*expected.pods]
    assert state.skipped == {"non-Kubernetes file": len(others)}


def test_a_folder_with_a_list_that_is_cut_off_changes_nothing(tmp_path):
    state = ClusterState()
    with pytest.raises(IngestError, match="holds no Kubernetes object"):
        state.ingest(tmp_path)
    (tmp_path / "a.json").write_bytes(NODES.read_bytes())
    (tmp_path / "b.json").write_bytes(PODS.read_bytes()[:300])
    with pytest.raises(IngestError, match=r"b\.json"):
        state.ingest(tmp_path)
    assert not state.nodes


BAD_FILES = {
    "empty.json": b"",
    "blank.yaml": "\r\n".encode("utf-16"),
    "nothing.pb.gz": gzip.compress(b""),
    "cut.json": PODS.read_bytes()[:-300],
    "redacted.yaml": b"- kind: Widget\n  status:\n    address: ***HIDDEN***\n",
    "forbidden.json": (DATA / "api-errors" / "403.json").read_bytes(),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_in_a_folder_is_an_error_or_else_is_left_out_and_a_doubt(tmp_path, name):
    (tmp_path / "nodes.json").write_bytes(NODES.read_bytes())
    (tmp_path / name).write_bytes(BAD_FILES[name])
    with pytest.raises(IngestError) as caught:
        ClusterState.load(tmp_path)
    assert caught.value.source == str(tmp_path / name)

    state = ClusterState.load(tmp_path, errors="collect")
    assert len(state.nodes) == 12 and not state.pods and name in state.warnings[0]
    assert [each["object"] for each in state.report()["problems"]] == [str(tmp_path / name)]
    assert state.fit({"cpu": 1}).unchecked == state.drain("empty-1").unchecked == ["unreadFile"]
    kept = state.shrink("label:example.com/pool")
    assert (kept.remove, kept.doubts) == ([], ["unreadFile"])
    assert state.shrink("label:example.com/pool", assume=["unreadFile"])
