"""What each release offered and wrote still works."""

import base64
import copyreg
import csv
import inspect
import io
import json
import pickle
import pkgutil
import re
from itertools import product
from unittest import mock

import pytest

from kubeqty import Resources, parse_bytes
from kubeqty._cli._commands import run
from kubeqty.cluster import ClusterState, read_node_types, read_workloads
from kubeqty.packing import pack
from tests.cluster.objects import NODES, PODS, read_json
from tests.support import DATA, ROOT

RELEASES = ["0.1.0", "0.2.0", "0.3.0"]
OUTPUTS = [("0.1.0", "report"), *product(RELEASES[1:], ["report", "pods"])]


def released(release, name):
    return DATA / f"released-{release}" / name


def entries(name, *releases):
    return [
        pytest.param(key, value, id=f"{release} {key}")
        for release in releases
        for key, value in read_json(released(release, name)).items()
    ]


@pytest.mark.parametrize(("name", "old"), entries("signatures.json", *RELEASES))
def test_every_name_takes_its_old_arguments(name, old):
    if name.startswith("kubeqty.columns"):
        pytest.importorskip("nanoarrow")
    target = pkgutil.resolve_name(name)
    if old is None:
        return
    now = [each for each in inspect.signature(target).parameters.values() if each.name != "self"]
    by_name = {each.name: each for each in now}
    for position, (parameter, kind, has_default) in enumerate(old):
        found = by_name.pop(parameter)
        assert found.kind.name == kind
        assert kind == "KEYWORD_ONLY" or now[position] is found
        assert not has_default or found.default is not found.empty
    added = [each for each in by_name.values() if each.kind is not each.VAR_POSITIONAL]
    assert all(each.default is not each.empty for each in added)


def loaded_and_stored_again(entry):
    value = pickle.loads(base64.b64decode(entry["pickle"]))
    return value, pickle.loads(pickle.dumps(value))


def reprs(value, names):
    return {name: repr(getattr(value, name)) for name in names}


@pytest.mark.parametrize(("name", "entry"), entries("pickles.json", "0.1.0"))
def test_every_pickle_of_the_first_release_loads_whole(name, entry):
    if name == "Int64Column":
        pytest.importorskip("nanoarrow")
    (value, again), holds = loaded_and_stored_again(entry), entry["holds"]
    for each in value, again:
        if name == "Quantity":
            assert [[str(q), q.nanos, q.format, q.saturated] for q in each] == holds
            continue
        assert type(each).__name__ == name and repr(each)
        if name == "Int64Column":
            assert repr((each.to_list(), each.errors, each.saturated)) == holds
        elif isinstance(each, Exception):
            assert [str(each), reprs(each, holds[1])] == holds
        elif isinstance(holds, dict):
            assert reprs(each, holds) == holds and each == value
        else:
            assert repr(each) == holds


def assert_holds(value, holds):
    if isinstance(holds, list):
        for pair in zip(value, holds, strict=True):
            assert_holds(*pair)
    elif isinstance(holds, dict):
        assert repr(value) and holds.get("str", str(value)) == str(value)
        for name, inner in holds["@"].items():
            assert_holds(getattr(value, name), inner)
    else:
        assert repr(value) == holds


@pytest.mark.parametrize(("name", "entry"), entries("pickles.json", *RELEASES[1:]))
def test_every_pickle_loads_whole(name, entry):
    value, again = loaded_and_stored_again(entry)
    assert_holds(value, entry["holds"])
    assert_holds(again, entry["holds"])
    assert isinstance(value, Exception) or value == again


def assert_kept(old, new):
    if isinstance(old, dict):
        for key in old:
            assert_kept(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert (type(old), old) == (type(new), new)


@pytest.mark.parametrize(("release", "command"), OUTPUTS)
def test_json_keeps_every_key_and_value(release, command, capsys):
    assert run([command, str(NODES), str(PODS), "-o", "json"]) == 0
    old = read_json(released(release, f"{command}.json"))
    assert_kept(old, json.loads(capsys.readouterr().out))
    if command == "report":
        assert_kept(old, json.loads(json.dumps(ClusterState.load(NODES, PODS).report())))


@pytest.mark.parametrize(("release", "command"), OUTPUTS)
def test_csv_keeps_every_column_and_value(release, command, capsys):
    assert run([command, str(NODES), str(PODS), "-o", "csv"]) == 0
    new = csv.reader(io.StringIO(capsys.readouterr().out))
    old = list(csv.reader(released(release, f"{command}.csv").read_text().splitlines()))
    assert [row[: len(old[0])] for row in new] == old


def test_saved_node_types_keep_every_key_and_value():
    saved = released("0.3.0", "node-types.json")
    assert_kept(read_json(saved), [each.to_dict() for each in read_node_types(saved)])


def error_of(function, *arguments):
    with pytest.raises(ValueError) as caught:
        function(*arguments)
    return caught.value


@mock.patch.dict(copyreg.dispatch_table, clear=True)  # Dask has errors pickled its own way.
def test_new_pickles_name_only_public_modules():
    state, shop = ClusterState.load(NODES, PODS), ROOT / "examples" / "shop.yaml"
    stored = b"{kind: Pod, metadata: {uid: u}, spec: {priority: 5, containers: [{name: a}]}}"
    default = b"{kind: PriorityClass, metadata: {name: a}, value: 1, globalDefault: yes}"
    errors = [
        error_of(Resources, {"cpu": None}),
        error_of(parse_bytes, "9Ei"),
        error_of(ClusterState.load, DATA / "api-errors" / "403.json"),
    ]
    values = [*read_workloads(shop, stored, default), state.report(), state.place(shop)]
    values += [
        state.fit({"cpu": 40}),
        state.plan(types := state.node_types("label:example.com/pool")),
    ]
    values += [state.nodes["gpu-1"], state.pods["quarry/gpu-a1"], types, pack([({}, 1)], types)]
    for value in errors + values:
        assert not re.search(rb"kubeqty[\w.]*\._", pickle.dumps(value, 2))
    assert pickle.loads(pickle.dumps(values)) == values
    for error, loaded in zip(errors, pickle.loads(pickle.dumps(errors)), strict=True):
        assert (type(loaded), str(loaded), vars(loaded)) == (type(error), str(error), vars(error))
    assert state.place(pickle.loads(pickle.dumps(values[0]))) == state.place(values[0])
