"""Coverage-guided fuzzing of the compiled code. `make fuzz` instruments it and runs this."""

import json
import random
import struct
import sys
from array import array
from contextlib import suppress
from itertools import accumulate

import atheris
import numpy as np
import pyarrow as pa

from kubeqty._parsing import _exact, _native, _pure
from kubeqty._parsing._units import SUFFIXES
from kubeqty.cluster import ClusterState, IngestError
from kubeqty.cluster._decode._pure import Walker
from kubeqty.cluster._ingest._builder import Builder
from kubeqty.cluster._rules._releases import release_named
from kubeqty.columns import parse_bytes_column
from tests.cluster import every_kind, generated, wire
from tests.cluster.footprints import checked_footprints, resources_of
from tests.cluster.generated import FORMS, cpu_form, records
from tests.cluster.objects import NODES, PODS, event, read_json
from tests.support import DATA, ROOT, outcome, quantity_rows

UNITS = list(SUFFIXES)
POLICY_KINDS = sorted({each["kind"] for each in every_kind.POLICIES})


def options_from(byte):
    return {"unit": UNITS[byte % 16], "rounding": _exact.ROUNDINGS[byte // 16 % 3]}


def scanner(data):
    """The first byte chooses the options, and the rest is the text."""
    choice, text = (data or b"\0")[0], data[1:].decode(errors="surrogateescape")
    options = options_from(choice)
    for name, arguments in [
        ("parse_quantity", {}),
        ("parse_bytes", {}),
        ("parse_bytes", options),
        ("parse_millis", {}),
        ("parse_millis", {"rounding": options["rounding"], "overflow": "saturate"}),
        ("scan_quantity", {"scale": choice % 28 - 9}),
    ]:
        native, pure = (
            outcome(getattr(twin, name), text, **arguments) for twin in (_native, _pure)
        )
        assert repr(native) == repr(pure), (name, text, arguments)
    nanos = _native.plain_nanos(text)
    if nanos is not None:
        coefficient, exponent, _ = _exact.read(text)
        assert _exact.rescale(coefficient, exponent + 9, away_from_zero=False) == (nanos, True)


def protobuf(data):
    """As it is, and wrapped, so that a change of length need not be made in three places."""
    twins = wire.field(2, data) + wire.field(2, data[:-9] + data[:-10:-1])
    wrapped = wire.body("Pod", data), wire.body("PodList", twins), wire.frame("ADDED", "Node", data)
    # For the other kinds, the first byte chooses one.
    policy = wire.body(POLICY_KINDS[(data or b"\0")[0] % len(POLICY_KINDS)], data[1:])
    for source in data, *wrapped, policy:
        try:
            state = ClusterState.load(source, errors="collect")
        except IngestError:
            continue
        json.dumps(state.report())
        assert isinstance(records(source), list)
        checked_footprints(resources_of(source))


def json_walker(data):
    """Never a crash. For valid JSON, the same as Python's decoder and the pure walker give."""
    form, text = FORMS[(data or b"\0")[0] % len(FORMS)], data[1:]
    # Each splice makes the second item a repeat of the first, which may differ anywhere.
    first, _, second = text.partition(b"\0")
    changed = second.partition(b"\0")[0]
    middle = changed[0] * len(first) // 256 if changed else 0
    twin = first[:middle] + changed[1:] + first[middle + len(changed[1:]) :]
    for source in first, b'{"kind":"PodList","items":[%b,%b,%b]}' % (first, twin, first):
        with cpu_form(form):
            found = records(source)
        if is_valid_json(source):
            assert found == records(source, PLAIN) == records(source, PURE), source
            with suppress(IngestError):
                checked_footprints(resources_of(source))


def is_valid_json(source):
    try:
        json.loads(source.decode(), parse_constant=int)
    except (ValueError, RecursionError):
        return False
    return True


class PlainWalker(Walker):
    def read_json(self, data, at, *_, **__):
        return at, False


PLAIN, PURE = (each(Builder(release_named("1.36")).by_kind()) for each in (PlainWalker, Walker))


def columns(data):
    """Well-formed texts must match the scalar rules; arbitrary buffers must only not crash."""
    options = options_from((data or b"\0")[0])
    texts = data[1:].split(b",")
    joined = b"".join(texts)
    offsets = [0, *accumulate(map(len, texts))]
    views = b"".join(
        struct.pack("=i12s", len(text), text)
        if len(text) <= 12
        else struct.pack("=i4sii", len(text), text, 0, start)
        for text, start in zip(texts, offsets, strict=False)
    )

    def parse(column):
        return parse_bytes_column(column, errors="null", **options).to_list()

    def expected(values):
        results = (outcome(_pure.parse_bytes, value, **options) for value in values)
        return [result if isinstance(result, int) else None for result in results]

    strings = [text.decode(errors="replace") for text in texts]
    for column in [
        strings,
        over(pa.string(), len(texts), None, array("i", offsets), joined),
        over(pa.large_string(), len(texts), None, array("q", offsets), joined),
        over(pa.string_view(), len(texts), None, views, joined),
    ]:
        assert parse(column) == expected(strings)

    rows = len(data) // 16
    for number_type in pa.int8(), pa.uint16(), pa.int32(), pa.uint64(), pa.float32(), pa.float64():
        column = over(number_type, rows, data, data)
        assert parse(column) == expected(column.to_pylist())
    stray = array("i", [0, *array("b", data[:rows]), len(joined)])
    entries = over(pa.string(), len(texts), None, array("i", offsets), joined)
    for column in [
        over(pa.string_view(), rows, data, data, joined),
        over(pa.string(), rows + 1, None, stray, joined),
        pa.DictionaryArray.from_arrays(over(pa.int8(), rows, data, data), entries, safe=False),
    ]:
        result = outcome(parse, column)
        assert isinstance(result, list) or "corrupt Arrow array" in result[2]


def over(arrow_type, length, *buffers):
    """An array over copies of exactly these bytes, so that a stray read meets a red zone."""
    copies = [
        each if each is None else pa.py_buffer(np.frombuffer(each, "u1").copy()) for each in buffers
    ]
    return pa.Array.from_buffers(arrow_type, length, copies)


def seeds(target):
    texts = [row["input"].encode() for row in quantity_rows("parse")[::20]]
    if target is scanner:
        return [b"\3" + text for text in texts]
    if target is columns:
        return [b"\3" + b",".join(texts[start : start + 9]) for start in range(0, len(texts), 9)]
    pods, nodes = read_json(PODS)["items"], read_json(NODES)["items"]
    for item in *pods, *nodes:
        item["metadata"].pop("managedFields", None)
    pods += generated.pods(random.Random(1), 100)
    pods += [each for each in every_kind.PLAIN if each["kind"] == "Pod"]
    if target is json_walker:
        items = [*pods[::4], *({"kind": "Node", **item} for item in nodes)]
        items += [event("ADDED", item) for item in items[-20:]] + [{"items": pods[-2:]}]
        items += every_kind.POLICIES
        return [
            bytes([n % 256]) + json.dumps(item, indent=n % 3 or None).encode() + b"\0\x80x"
            for n, item in enumerate(items)
        ]
    return [
        wire.listed("Pod", pods[-4:]),
        *(wire.encoded("Pod", item) for item in pods),
        *(wire.encoded("Node", item) for item in nodes),
        *(
            bytes([POLICY_KINDS.index(item["kind"])]) + wire.encoded(item["kind"], item)
            for item in every_kind.POLICIES
        ),
        wire.listed("Pod", pods[:2]),
        wire.watched([event(name, pods[0] | {"kind": "Pod"}) for name in ("ADDED", "DELETED")]),
        *(path.read_bytes() for path in sorted((DATA / "api-errors").glob("*.pb"))),
    ]


if __name__ == "__main__":
    target = {"scanner": scanner, "protobuf": protobuf, "columns": columns, "json": json_walker}[
        sys.argv[1]
    ]
    corpus = ROOT / "build" / "fuzz" / f"corpus-{target.__name__}"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    longest = {scanner: 48, protobuf: 4096, columns: 256, json_walker: 4096}[target]
    flags = [f"-artifact_prefix={corpus}-", f"-max_len={longest}", "-timeout=20", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], str(corpus), *flags], target)
    atheris.Fuzz()
