import gzip
import io
import json
import pickle
import random

import pytest

from kubeqty.cluster import ClusterState, IngestError
from tests.cluster import wire
from tests.cluster.objects import CAPTURE, container, encodings, event, node, pod, state_of
from tests.support import DATA, native_only


def refusal(source, **options):
    """The error, once it is shown that the state is as it was."""
    state = ClusterState.load(node(), pod())
    before = state.report()
    with pytest.raises(IngestError) as caught:
        state.ingest(source, **options)
    assert (state.report(), state.skipped) == (before, {})
    return caught.value


BAD_STATUS = {"initContainerStatuses": [{"name": "a"}, {"resources": {"limits": {"cpu": "x"}}}]}


@pytest.mark.parametrize(
    ("item", "field", "message"),
    [
        (pod(cpu="8GB"), "spec.containers[0].resources.requests.cpu", "'8G' or '8Gi'"),
        (pod(cpu="-1"), "spec.containers[0].resources.requests.cpu", "negative"),
        (pod(cpu=""), "spec.containers[0].resources.requests.cpu", "not a quantity"),
        (pod(overhead={"cpu": "1e9999"}), "spec.overhead.cpu", "limit"),
        (pod(resources={"limits": {"cpu": "x"}}), "spec.resources.limits.cpu", "'x'"),
        (pod(status=BAD_STATUS), "status.initContainerStatuses[1].resources.limits.cpu", "'x'"),
        (pod(""), "metadata.name", "missing"),
        (node(memory="Gi"), "status.allocatable.memory", "'Gi'"),
    ],
)
def test_a_bad_field_is_named_in_every_encoding(item, field, message):
    for source in encodings([event("DELETED", pod()), event("ADDED", item)]):
        error = refusal(source)
        assert error.field == field and message in error.message
        assert error.object.startswith(item["kind"]) and item["metadata"]["name"] in error.object

    state = state_of(node(), node("n2"), item, errors="collect")
    assert [problem["field"] for problem in state.report()["problems"]] == [field]
    assert state.nodes["n1"].uncertain and not state.nodes["n2"].uncertain
    assert list(state.fit({"cpu": "1m"}).nodes) == ["n2"]


@pytest.mark.parametrize(
    ("item", "field"),
    [
        (pod(containers="app"), "spec.containers"),
        (pod(containers=[None]), "spec.containers[0]"),
        (pod(containers=[{"resources": []}]), "spec.containers[0].resources"),
        (pod(containers=[container(limits="1")]), "spec.containers[0].resources.limits"),
        (pod(cpu=True), "spec.containers[0].resources.requests.cpu"),
        (pod(cpu=["1"]), "spec.containers[0].resources.requests.cpu"),
        (pod(status={"phase": 1}), "status.phase"),
        (node(spec={"taints": [{"key": []}]}), "spec.taints[0].key"),
        (node(spec={"unschedulable": "no"}), "spec.unschedulable"),
    ],
)
def test_a_wrong_type_is_named(item, field):
    listed = {"kind": "List", "items": [node(), pod("a"), pod("b"), item, pod("c")]}
    for source in listed, json.dumps(listed).encode(), json.dumps(item).encode():
        assert refusal(source).field == field
        state = ClusterState.load(node(), source, errors="collect")
        assert state.nodes["n1"].uncertain and len(state.report()["problems"]) == 1


def test_nan_is_no_null():
    assert "finite" in str(refusal(pod(cpu=float("nan"))))


def test_a_mended_pod_clears_its_problem():
    state = state_of(node(), pod(cpu="x"), pod(), errors="collect")
    assert not state.nodes["n1"].uncertain and not state.report()["problems"]


def test_the_message_has_source_object_and_field(tmp_path):
    path = tmp_path / "pods.json"
    path.write_text(json.dumps(pod(cpu="-1")))
    error = refusal(path)
    assert str(error) == (
        f"{path}: Pod shop/web: spec.containers[0].resources.requests.cpu: '-1' is negative"
    )
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    assert "No such file" in str(refusal(tmp_path / "absent.json"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "is empty"),
        (b" \n# nothing\n", "is empty"),
        (gzip.compress(b"", mtime=0), "is empty"),
        (b"Too many requests", "no Kubernetes JSON, YAML or protobuf"),
        (b'{"kind": "PodList", "items": [],}', "trailing comma"),
        (b'{"kind": "PodList", "items": 3}', "items"),
        (b'{"kind": "List"} garbage', "malformed JSON at byte 17"),
        (b'{"type": "ODD", "object": {"kind": "Pod"}}', "no type of watch event"),
        (b"apiVersion: v1\nitems:\n- kind: Node\n  metadata: {name: a}\n", "cut off"),
        (b"kind: Pod\nkind: Node\n", "line 2: the key 'kind' appears twice"),
        (b"```yaml\nkind: Pod", "at '```yaml'"),
        (b"a: &a [*a]", "no complete anchor"),
        ("# caf\xe9 \nkind: Pod".encode("latin-1"), "not UTF-8"),
        (b'{"kind": "Node", "metadata": {"name": "caf\xe9"}}', "UTF-8"),
    ],
)
@pytest.mark.parametrize("errors", ["raise", "collect"])
def test_unreadable_input(source, message, errors):
    assert message in str(refusal(source, errors=errors))


@pytest.mark.parametrize("source", [{}, b'{"name": "left-pad"}', b"[1]"])
def test_the_wrong_file(source):
    assert "no " in str(refusal(source))


@pytest.mark.parametrize("suffix", ["json", pytest.param("pb", marks=native_only)])
@pytest.mark.parametrize("name", ["401", "403", "410-continue", "watch-too-old"])
def test_an_api_failure_is_explained(name, suffix):
    status = json.loads((DATA / "api-errors" / f"{name}.json").read_text())
    status = status.get("object", status)
    text = str(refusal(DATA / "api-errors" / f"{name}.{suffix}", errors="collect"))
    assert str(status["code"]) in text and status["message"][:100] in text


def test_input_that_is_cut_anywhere():
    text = json.dumps({"kind": "PodList", "items": [pod("a"), pod("b"), pod("c")]}).encode()
    for data in text, gzip.compress(text):
        for size in range(2, len(data)):
            assert "cut off" in str(refusal(data[:size]))


@native_only
def test_protobuf_that_is_cut_anywhere():
    # The last four bytes of a body are empty fields that follow its content.
    for data in (
        wire.listed("Pod", [pod("a"), pod("b")])[:-4],
        wire.watched([event("ADDED", pod())]),
    ):
        for size in range(1, len(data)):
            assert refusal(data[:size]).source == "<bytes>"


@pytest.mark.parametrize("name", ["watch.jsonl", pytest.param("watch.pb", marks=native_only)])
def test_corruption_raises_nothing_but_ingest_error(name):
    original, randomly, refused = (CAPTURE / name).read_bytes(), random.Random(1), 0
    for _ in range(500):
        data = bytearray(original)
        for _ in range(4):
            data[randomly.randrange(len(data))] = randomly.randrange(256)
        try:
            json.dumps(ClusterState.load(data).report())
        except IngestError:
            refused += 1
    assert 50 < refused < 500


def test_misuse():
    with pytest.raises(TypeError, match="binary mode"):
        ClusterState.load(io.StringIO("{}"))
    with pytest.raises(TypeError, match="a source is"):
        ClusterState.load(None)
    with pytest.raises(ValueError, match="errors must be"):
        ClusterState.load(pod(), errors="ignore")


@native_only
def test_protobuf_text_that_is_cut_within_a_character_is_read_as_the_servers_json_gives_it():
    cut = "disk €".encode()[:-1]
    ready = {"type": "Ready", "status": "True", "message": cut}
    refusal = {"type": "PodScheduled", "status": "False", "message": cut}
    nodes = wire.listed("Node", [node() | {"status": {"conditions": [ready]}}])
    state = ClusterState.load(
        nodes, wire.listed("Pod", [pod(node="", status={"conditions": [refusal]})])
    )
    assert state.nodes["n1"].ready and state.pods["shop/web"].message == "disk \ufffd\ufffd"
