import copy
import json

import pytest
import yaml

from kubeqty import QuantityError
from kubeqty.integrations.anyscale import normalize_compute_config, normalize_compute_config_text


def config(memory):
    node = {"required_resources": {"memory": memory, "CPU": "4"}, "resources": {"memory": "1Gi"}}
    cluster = {
        "head_node": node,
        "worker_nodes": [node, {"required_resources": {"Memory": memory}}, {}],
        "head_node_type": node,
        "worker_node_types": [node],
        "max_resources": {"memory": "1Gi"},
        "advanced_instance_config": {"head_node": {"required_resources": {"memory": "1Gi"}}},
    }
    return {**cluster, "configs": [cluster], "deployment_configs": [cluster]}


def test_only_the_documented_paths_convert():
    original = config("8Gi")
    converted = normalize_compute_config(original)
    assert converted == config(2**33) and original == config("8Gi")
    assert converted["max_resources"] is not original["max_resources"]
    assert normalize_compute_config(config(None)) == config(None)


def test_a_shared_mapping_stays_as_it_is_elsewhere():
    shared = {"memory": "1Ki"}
    node = normalize_compute_config(
        {"head_node": {"required_resources": shared, "resources": shared}}
    )
    assert node["head_node"] == {"required_resources": {"memory": 1024}, "resources": shared}


@pytest.mark.parametrize("options", [{}, {"indent": "\t"}, {"separators": (",", ":")}])
def test_json_text(options):
    before, after = ({"é": "\U0001f600", **config(memory)} for memory in ("8Gi", 2**33))
    for options["ensure_ascii"] in True, False:
        text = normalize_compute_config_text(json.dumps(before, **options))
        assert text == json.dumps(after, **options)


def test_dumped_yaml_with_its_anchors():
    text = normalize_compute_config_text(yaml.safe_dump(config("8Gi")))
    assert text == yaml.safe_dump(config(2**33)) and "&id" in text


TEXT = """\ufeff# version=legacy, café 8Gi
head_node:
  name: '8Gi'
  required_resources: {{note: "✓", memory: {0}}}   # 8Gi
worker_nodes:
- required_resources:
    memory:   {0}
---
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("written", ["1Ki", "'1Ki'", '"1024"', "!!str 1Ki", "1024.0", "1.024e3"])
def test_nothing_else_in_the_text_changes(written, line_end):
    before, after = (TEXT.format(memory).replace("\n", line_end) for memory in (written, 1024))
    assert normalize_compute_config_text(before) == after


@pytest.mark.parametrize("written", ["1024", "1_024", "0x400", "null", "~"])
def test_nothing_to_convert(written):
    assert normalize_compute_config_text(TEXT.format(written)) == TEXT.format(written)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("x: &m 1Ki\nhead_node: {required_resources: {memory: *m}}", "*m", "1024"),
        ("head_node: {required_resources: {memory: &m 1Ki, Memory: *m}}", "1Ki", "1024"),
        (
            "head_node: &n {required_resources: {memory: 1Ki}}\nworker_nodes: [{<<: *n}]",
            "1Ki",
            "1024",
        ),
        (
            "head_node:\n required_resources:\n  memory: >-\n   1Ki\n\n  CPU: 1",
            ">-\n   1Ki",
            "1024",
        ),
    ],
)
def test_anchors_merges_and_blocks(text, old, new):
    assert normalize_compute_config_text(text) == text.replace(old, new)


@pytest.mark.parametrize(
    "text",
    [
        "head_node: {required_resources: {memory: &m 1Ki}, resources: {memory: *m}}",
        "head_node: {required_resources: &r {memory: 1Ki}, resources: *r}",
        "x: &d {memory: 1Ki}\nhead_node: {required_resources: {<<: *d}}",
    ],
)
def test_a_value_shared_with_another_place_is_refused(text):
    with pytest.raises(ValueError, match=r"line 1: head_node.required_resources.memory: .* anchor"):
        normalize_compute_config_text(text)


def test_every_bad_value_is_named():
    values = ["8GB", -1, True, "100m", "8Ei", "Gi"]
    bad = {"worker_nodes": [{"required_resources": {"memory": value}} for value in values]}
    with pytest.raises(QuantityError) as plain:
        normalize_compute_config(copy.deepcopy(bad))
    with pytest.raises(QuantityError) as text:
        normalize_compute_config_text(yaml.safe_dump(bad))
    for n in range(len(values)):
        assert f"worker_nodes[{n}].required_resources.memory: " in str(plain.value)
        assert f"line {2 * n + 3}: worker_nodes[{n}].required_resources.memory: " in str(text.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [", "cannot be read"),
        ("- 1", "is a mapping"),
        ("head_node:\n required_resources:\n  memory: &m # keep\n   1Ki", "line 3: a comment"),
        ("worker_nodes: {a: 1}", "expected a list"),
    ],
)
def test_other_faults(text, message):
    with pytest.raises(ValueError, match=message):
        normalize_compute_config_text(text)


@pytest.mark.parametrize("form", ["compute_config: %s", "job_config: {compute_config: %s}"])
def test_an_inline_config_is_converted_and_a_name_stays(form):
    inline = form % "{head_node: {required_resources: {memory: %s}}}"
    assert normalize_compute_config_text(inline % "1Ki") == inline % "1024"
    assert normalize_compute_config_text(form % "mine:1") == form % "mine:1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("head_node: {required_resource: {memory: 8Gi}}", "did you mean required_resources"),
        ("worker_node: [{}]", "did you mean worker_nodes"),
        ("computeConfig: {}", "did you mean compute_config"),
        ("head_node: {required_resources: {memroy: 8Gi}}", "did you mean"),
        ("head_node: {required_resources: {memory: 8000m}}", "only 8 bytes.*'8000Mi'"),
    ],
)
def test_slips_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        normalize_compute_config_text(text)


def test_a_written_key_wins_over_a_merge():
    text = "head_node: {required_resources: {memory: %s, <<: {memory: 2Ki}}}"
    assert normalize_compute_config_text(text % "1288490188000m") == text % "1288490188"
