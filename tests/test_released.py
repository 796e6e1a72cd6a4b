"""What release 0.1.0 offered and wrote still works."""

import base64
import csv
import inspect
import io
import json
import pickle
import pkgutil

import pytest

from kubeqty._cli._commands import run
from kubeqty.cluster import ClusterState
from tests.cluster.objects import NODES, PODS, read_json
from tests.support import DATA

RELEASED = DATA / "released-0.1.0"
SIGNATURES = read_json(RELEASED / "signatures.json")
PICKLES = read_json(RELEASED / "pickles.json")


@pytest.mark.parametrize("name", SIGNATURES)
def test_every_name_takes_its_old_arguments(name):
    target, old = pkgutil.resolve_name(name), SIGNATURES[name]
    if old is None:
        return
    now = [each for each in inspect.signature(target).parameters.values() if each.name != "self"]
    by_name = {each.name: each for each in now}
    for position, (parameter, kind, has_default) in enumerate(old):
        found = by_name.pop(parameter)
        assert found.kind.name == kind
        assert kind == "KEYWORD_ONLY" or now[position] is found
        assert not has_default or found.default is not found.empty
    assert all(added.default is not added.empty for added in by_name.values())


def reprs(value, names):
    return {name: repr(getattr(value, name)) for name in names}


@pytest.mark.parametrize("name", PICKLES)
def test_every_pickle_loads_whole(name):
    value, holds = pickle.loads(base64.b64decode(PICKLES[name]["pickle"])), PICKLES[name]["holds"]
    for each in value, pickle.loads(pickle.dumps(value)):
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


def assert_kept(old, new):
    if isinstance(old, dict):
        for key in old:
            assert_kept(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert (type(old), old) == (type(new), new)


def test_the_json_report_keeps_every_key_and_value(capsys):
    assert run(["report", str(NODES), str(PODS), "-o", "json"]) == 0
    for report in json.loads(capsys.readouterr().out), ClusterState.load(NODES, PODS).report():
        assert_kept(read_json(RELEASED / "report.json"), report)


def test_the_csv_report_keeps_every_column_and_value(capsys):
    assert run(["report", str(NODES), str(PODS), "-o", "csv"]) == 0
    new = csv.reader(io.StringIO(capsys.readouterr().out))
    old = list(csv.reader((RELEASED / "report.csv").read_text().splitlines()))
    assert [row[: len(old[0])] for row in new] == old
