"""Every row of the table is read from every encoding. The objects here are made from its rows."""

import json
import re
from types import MappingProxyType

import pytest

import kubeqty
from kubeqty.cluster import ClusterState, IngestError
from kubeqty.cluster._ingest import read_source
from kubeqty.cluster._ingest._documents import Reader, Walker
from kubeqty.cluster._rules._releases import release_named
from kubeqty.cluster._schema._kinds import KINDS
from kubeqty.cluster._schema._rows import ASKED, FILLED, MAP_KEY, ROWS, Form
from tests.cluster import wire
from tests.cluster.decode.test_walkers import transformed
from tests.support import time_of

ANNOTATIONS = ("example.com/asked",)
TIME = "2026-01-05T10:00:00Z"
# A value as JSON has it, and as a record has it.
VALUES = {
    Form.TEXT: ("text", "text"),
    Form.SCALAR: ("scalar", "scalar"),
    Form.QUANTITY: ("1500m", 1_500_000_000),
    Form.INTEGER: (7, 7),
    Form.FLAG: (True, True),
    Form.TIME: (TIME, int(time_of(TIME).timestamp())),
    Form.INT_OR_STRING: ("25%", "25%"),
    Form.LABELS: ({"type": "chosen"}, {"type": "chosen"}),
    Form.PAIRS: ({"a": "b"}, (("a", "b"),)),
    Form.AMOUNTS: ({"cpu": "2"}, {"cpu": 2_000_000_000}),
}
PRESENT = {"deletionTimestamp": TIME, "namespaces": ["a"], "schedulingGates": [{"name": "a"}]}
PRESENT |= {"nodeAllocatableResourceClaimStatuses": [{}]}


def filled(message, written):
    """Gives each row a value in `written`, and returns the record that must be read of that."""
    values = []
    for row in ROWS[message]:
        only = ANNOTATIONS if row.only is ASKED else () if row.only is FILLED else row.only
        if row.where == MAP_KEY:
            values.append("key")
            continue
        if row.message:
            value = filled(row.message, item := {})
            if only:
                item[ROWS[row.message][0].where] = only[0]
                value = value._replace(**{value._fields[0]: only[0]})
        elif only:
            value = dict.fromkeys(only, "chosen")
            item = value | {"other": "passed over"}
            item = value if row.path[-1] == "labels" else item  # Another row reads them all.
        else:
            item, value = VALUES.get(row.form) or (PRESENT.get(row.path[-1], {}), True)
        if row.repeated:
            item = {"key": item or TIME} if row.is_map else [item]
        holder = written
        for key in row.path[:-1]:
            holder = holder.setdefault(key, {})
        held = holder.get(row.path[-1])
        holder[row.path[-1]] = held | item if isinstance(held, dict) else item
        values.append((value,) if row.repeated else value)
    return message(*values)


def as_model(client, value, type_name):
    """The client's own classes, with none of their checks."""
    if inner := re.fullmatch(r"[Ll]ist\[(.*)]", type_name):
        return [as_model(client, each, inner[1]) for each in value]
    if inner := re.fullmatch(r"[Dd]ict[(\[]str, (.*)[)\]]", type_name):
        return {key: as_model(client, each, inner[1]) for key, each in value.items()}
    if not hasattr(getattr(client, type_name, None), "attribute_map"):
        return time_of(value) if type_name == "datetime" else value
    cls = getattr(client, type_name)
    names = {key: name for name, key in cls.attribute_map.items()}
    members = {
        names[key]: as_model(client, value[key], cls.openapi_types[names[key]])
        for key in value.keys() & names
    }
    if hasattr(cls, "model_construct"):
        model = cls.model_construct(**{cls.attribute_map[name]: members[name] for name in members})
    else:
        vars(model := object.__new__(cls)).update({f"_{name}": members[name] for name in members})
    vars(model).update({key: value[key] for key in value.keys() - names})  # Newer than the client
    return model


def sections_in(source):
    def sections(name, own, unfold_own, *others):
        return [unfold_own(own)._replace(name=name), *(each.value() for each in others)]

    reader = Reader(release_named("1.36"))
    reader.walker = Walker(dict.fromkeys(KINDS.values(), sections), 0, ANNOTATIONS)
    return [each for batch in read_source(source, reader) for each in batch if type(each) is list]


def sample(kind):
    written = {"apiVersion": kind.api_version, "kind": kind.name}
    return written, [filled(section, written) for section in kind.sections]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_row_in_every_encoding(kind):
    written, expected = sample(kind)
    sources = [[written] * 2, [transformed(written, MappingProxyType)] * 2]
    sources += [json.dumps([written] * 2).encode()]
    if kubeqty.BACKEND == "native":
        sources.append(wire.listed(kind.name, [written] * 2))
    for source in sources:
        assert sections_in(source) == [expected] * 2


@pytest.mark.parametrize(
    "kind", [each for each in KINDS.values() if each.family != "usage"], ids=lambda kind: kind.name
)
def test_every_row_in_the_clients_models(kind):
    client = pytest.importorskip("kubernetes.client")
    written, expected = sample(kind)
    names = [name for name in (f"V1{kind.name}", f"ResourceV1{kind.name}") if hasattr(client, name)]
    if not names:
        pytest.skip("this client is older than the kind")
    assert sections_in(as_model(client, written, names[-1])) == [expected]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_another_version_is_a_problem(kind):
    version = f"{kind.group}/v9".removeprefix("/")
    item = {"metadata": {"name": "x"}}
    alone = {"apiVersion": version, "kind": kind.name} | item
    listed = {"apiVersion": version, "kind": f"{kind.name}List", "items": [item]}
    sources = [alone, listed, *(json.dumps(each).encode() for each in (alone, listed))]
    if kubeqty.BACKEND == "native":
        raw = wire.encoded(kind.name, item)
        sources += [
            wire.body(kind.name, raw, version),
            wire.frame("ADDED", kind.name, raw, version),
        ]
        sources.append(wire.body(f"{kind.name}List", wire.field(2, raw), version))
    for source in sources:
        with pytest.raises(IngestError, match=f"v9' is not read; give {kind.api_version}"):
            ClusterState.load(source)
        state = ClusterState.load(source, errors="collect")
        assert len(state.report()["problems"]) == 1 and not state.nodes and not state.pods
