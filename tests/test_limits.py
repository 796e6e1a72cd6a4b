"""Just within each documented limit, and far past it, in a process capped in memory and time."""

import sys

import pytest

from tests.support import native_only, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

PRELUDE = """
import gzip, itertools, resource
from kubeqty import parse_bytes
from kubeqty.cluster import ClusterState
from kubeqty.cluster._ingest import _source, read_documents
from kubeqty.integrations.anyscale import normalize_compute_config_text as normalize
from tests.cluster import wire

mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
MIB = 2**20
LONG_ITEM = wire.varint(18) + wire.varint(2**50)
BIG = {'metadata': {'name': 'n', 'x': 'x' * (16 * MIB - 99)}}
NODE = b'{"kind": "Node", "metadata": {"name": "n"}, "x": %b}'

class Endless:
    def __init__(self, start, piece):
        self.pieces = itertools.chain([start], itertools.repeat(piece))
    def read(self, size):
        return next(self.pieces)

def nodes(source):
    return len(ClusterState.load(source).nodes)

def laughs(levels):
    lines = [f"a{n}: &a{n} [{f'*a{n - 1}, ' * 10}]" for n in range(1, levels)]
    return "\\n".join(["a0: &a0 x", *lines, "kind: Node", "metadata: {name: n}"])
"""

LIMITS = {
    "text length": ("parse_bytes('1'.zfill(1024))", "parse_bytes('1' * 50 * MIB)"),
    "exponent": ("parse_bytes('1e-1000', rounding='up')", "parse_bytes('1e-999999999999')"),
    "JSON object": (
        "nodes(b'[%b]' % NODE % (b'\"%b\"' % (b'x' * (16 * MIB - 99))))",
        'nodes(Endless(b\'{"items": [{"x": "\', b\'x\' * MIB))',
    ),
    "JSON members": (
        "nodes(NODE % (b'0' + b', \"y\": 0' * 10**5))",
        "nodes(Endless(b'{', b'\"y\": \"%b\",' % (b'x' * 999) * 999))",
    ),
    "YAML object": (
        "nodes(b'--- ' + NODE % (b'x' * 15 * MIB))",
        "nodes(Endless(b'x: ', b'x' * MIB))",
    ),
    "protobuf object": (
        "nodes(wire.listed('Node', [BIG]))",
        "nodes(Endless(wire.envelope('PodList', 2**60)[0] + LONG_ITEM, b'0'))",
    ),
    "protobuf event": (
        "nodes(wire.frame('ADDED', 'Node', wire.encoded('Node', BIG)))",
        "nodes(Endless(b'\\xff' * 4 + wire.field(1, 'ADDED'), bytes(MIB)))",
    ),
    "JSON nesting": ("nodes(NODE % (b'[' * 500 + b']' * 500))", "nodes(NODE % (b'[' * 5 * MIB))"),
    "YAML nesting": (
        "nodes(b'--- ' + NODE % (b'[' * 99 + b']' * 99))",
        "nodes(b'x: ' + b'[' * 5 * MIB)",
    ),
    "YAML aliases": ("nodes(laughs(6).encode())", "nodes(laughs(50).encode())"),
    "YAML aliases of long text": (
        "nodes(laughs(3).replace(' x', ' ' + 'x' * 9999).encode())",
        "nodes(laughs(5).replace(' x', ' ' + 'x' * MIB).encode())",
    ),
    "YAML aliases in a config": ("'a0' in normalize(laughs(6))", "normalize(laughs(50))"),
    "gzip expansion": (
        "nodes(gzip.compress(NODE % b'0' + b' ' * 15 * MIB))",
        "nodes(Endless(gzip.compress(NODE % b'0'), gzip.compress(b' ' * 9 * MIB)))",
    ),
    "decompressed size": (  # Lowered, since 16 GiB takes too long for a test.
        "setattr(_source, 'MAX_UNPACKED_SIZE', MIB) or nodes(gzip.compress(NODE % b'0'))",
        "nodes(Endless(gzip.compress(NODE % b'0'), gzip.compress(b' ' * 99)))",
    ),
    "manifest": (
        "len(read_documents(b'#' * 15 * MIB + b'\\na: 1'))",
        "read_documents(Endless(b'#', b'#' * MIB))",
    ),
    "compute config": ("'#' in normalize('#' * 4 * MIB)", "normalize('#' * 99 * MIB)"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[native_only] * ("protobuf" in name)) for name in LIMITS]
)
def test_limit(name):
    within, past = LIMITS[name]
    result = run_python(f"{PRELUDE}\nassert ({within}) == 1\nprint('read', flush=True)\n{past}")
    assert result.stdout == "read\n", result.stderr
    last = result.stderr.splitlines()[-1]
    assert ("limit" in last or "maximum nesting depth" in last) and len(last) < 250, result.stderr


@native_only
def test_a_protobuf_map_in_many_parts_takes_linear_time():
    code = """
def entry(number, n): return wire.field(number, wire.field(1, f"k{n}") + wire.field(2, "v"))
parts = b"".join(entry(11, n) + wire.field(13, wire.field(1, "Job")) for n in range(100_000))
raw = wire.field(1, wire.field(1, "p") + wire.field(5, "u") + parts)
print(len(ClusterState.load(wire.body("Pod", raw)).pods["default/p"].labels))
"""
    assert run_python(PRELUDE + code).stdout == "100000\n"
