"""Just within each documented limit, and far past it, in a process capped in memory and time."""

import sys

import pytest

from kubeqty import parse_quantity
from kubeqty.cluster import ClusterState
from kubeqty.cluster._questions._planning import _planner
from kubeqty.packing import NodeType
from tests.cluster.objects import workload
from tests.support import native_only, needs_cel, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

PRELUDE = """
import gzip, itertools, json, resource
from kubeqty import parse_bytes
from kubeqty.cluster import ClusterState, read_node_types, read_workloads
from kubeqty.cluster._ingest import _source, read_documents
from kubeqty.integrations.anyscale import normalize_compute_config_text as normalize
from kubeqty.cluster._manifests import _reading
from kubeqty.cluster._scheduling import _placer
from kubeqty.cluster._store import _store
from kubeqty.packing import NodeType, pack
from tests.cluster import wire
from tests.cluster.devices import *
from tests.cluster.objects import *
from tests.cluster.storage import budget, running, stateful, storage_class, volume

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

def state(*items):
    return ClusterState.load([ready_node("n1"), ready_node("n2"), device_class(), *items])

def types(count):
    listed = [{"name": str(n), "resources": {}} for n in range(count)]
    return read_node_types(json.dumps(listed).encode())

def pods(count):
    return len(state(*[pod(f"p{n}") for n in range(count)]).pods)

def claiming(count):
    return trainer(1, [{"name": f"c{n}", "resourceClaimTemplateName": "gpu"} for n in range(count)])

def selecting(expression):
    return state(offer("n1", 2), template(request(1, expression))).fit(trainer())

def paired(node, first):
    sides = [gpu(n, attributes={"side": {"int": first + n // 2}}) for n in range(40)]
    return ready_node(node), offer(node, sides)

def apart_by_number(replicas):
    rule = apart("db", mismatchLabelKeys=["apps.kubernetes.io/pod-index"])
    return state().place(workload("db", replicas, kind="StatefulSet", affinity=rule))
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
    "label selector": (
        "not state().pods.where(selector='a' + ' ' * 65_535)",
        "state().pods.where(selector='a,' * 9 * MIB)",
    ),
    "pods in a state": (  # Lowered, as are the next two.
        "setattr(_store, 'MOST_PODS', 9) or pods(9) == 9",
        "pods(10)",
    ),
    "steps to place": (
        "setattr(_placer, 'MOST_STEPS', 9) or bool(state().place(workload('a', 8, cpu='1m')))",
        "state().place(workload('a', 99, cpu='1m'))",
    ),
    "pod templates": (
        "setattr(_reading, 'MOST_TEMPLATES', 9) or len(read_workloads([pod()] * 9)) == 9",
        "read_workloads(itertools.repeat(pod()))",
    ),
    "node types": ("len(types(10_000)) == 10_000", "types(99_999)"),
    "file of node types": (
        "len(read_node_types(b'#' * 15 * MIB + b'\\n- {name: a, resources: {}}'))",
        "read_node_types(Endless(b'#', b'#' * MIB))",
    ),
    "pods to pack": ("len(pack([({}, 10**18)], types(1)).add)", "pack([({}, 10**99)], types(1))"),
    "demands times types": (
        "len(pack([({'a': n}, 1) for n in range(1, 1001)], types(10_000)).unplaced) == 1000",
        "pack([({'a': n}, 1) for n in range(9999)], types(10_000))",
    ),
    "cost": (
        "NodeType('a', {}, '9' * 50 + '.' + '9' * 50).cost > 0",
        "NodeType('a', {}, '1e-999999999')",
    ),
    "a type's devices": (
        "len(NodeType('a', {}, devices=[{'driver': DRIVER, 'count': 4096}]).devices)",
        "NodeType('a', {}, devices=[{'driver': DRIVER, 'count': 10**18}])",
    ),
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


# For each doubt, questions that must not have it, and questions that must.
DOUBTS = {
    "deviceSelector": """
within = map(selecting, [
    "true".ljust(10_240),
    " && ".join(["[1, 2].exists(x, x > 1 && x < 3)"] * 9),
    "cel.bind(a, device.driver, cel.bind(b, a + a, b.replace('.', '') != a + b))",
])
past = map(selecting, [
    "true".ljust(10_241),
    "true".ljust(9 * MIB),
    "(" * 5000 + "true" + ")" * 5000,
    "[0,0,0,0,0,0,0,0,0,0].all(x, " * 9 + "true" + ")" * 9,
    "optional.of('x')" + ".optMap(a, a+a+a+a+a+a+a+a)" * 12 + ".hasValue()",
    *[
        "cel.bind(a, 'xxxxxxxx', " + step * times + "a == a" + ")" * (times + 1)
        for step, times in [
            ("cel.bind(a, a+a, ", 28),
            ("cel.bind( // a\\n(a), [a,a,a,a,a,a,a,a], ", 14),
            ("cel.bind(a, '%s%s%s%s%s%s'.format([a,a,a,a,a,a]), ", 12),
            ("cel.bind(a, a.replace('', a), ", 4),
            ("[a+a+a+a+a+a+a+a].all(a, ", 12),
        ]
    ],
])
""",
    "deviceSearchLimit": """
many = state(offer("n1", 2000), template(request(32)))
within = [many.fit(claiming(4))]
unlike = template(request(21), constraints=[{"distinctAttribute": f"{DRIVER}/side"}])
hard = state(unlike, *[each for n in range(200) for each in paired(f"m{n}", 99 * n)])
past = [many.fit(claiming(5)), many.fit(claiming(2000)), hard.fit(trainer())]
""",
    "statefulSetPodLabels": "within, past = [apart_by_number(1000)], [apart_by_number(10**9)]",
}


@pytest.mark.parametrize(
    "doubt", [pytest.param(each, marks=[needs_cel] * ("device" in each)) for each in DOUBTS]
)
def test_past_a_limit_the_answer_has_a_doubt(doubt):
    code = "print(*[{tuple(each.unchecked) for each in side} for side in (within, past)])"
    result = run_python(f"{PRELUDE}\n{DOUBTS[doubt]}\n{code}")
    assert result.stdout == f"{{()}} {{({doubt!r},)}}\n", result.stderr


@pytest.mark.parametrize(
    "code",
    [
        """
local = state(storage_class(provisioner="kubernetes.io/no-provisioner"))
local.ingest([volume(f"v{n}") for n in range(20_000)])
assert local.fit(stateful(1, cpu="0")).replicas == 220
assert local.plan([NodeType("a", {"cpu": 4})], stateful(20)).add == {"a": 3}
assert state(storage_class()).place(stateful(2**31 - 1)).workloads[0].placed == 8
many = [budget(f"b{n}", minAvailable=1) for n in range(5000)]
assert list(state(running("web"), *many).drain("n1").blocked) == ["shop/web"]
""",
        pytest.param(
            """
assert state(offer("n1", 10_000), template()).fit(trainer()).replicas == 40
assert state(offer("n1", 4), template()).place(trainer(2**31 - 1)).workloads[0].placed == 4
assert not state(offer("n1", 4), template(request(2**63 - 1))).fit(trainer()).replicas
full = NodeType("a", {"cpu": 99}, devices=[{"driver": DRIVER, "count": 4096}])
assert state(template()).plan([full], trainer(200)).add == {"a": 2}
""",
            marks=needs_cel,
        ),
    ],
    ids=["storage and budgets", "devices"],
)
@pytest.mark.slow
def test_huge_input_that_no_limit_refuses(code):
    result = run_python(PRELUDE + code)
    assert result.returncode == 0, result.stderr


def test_a_plan_that_runs_out_of_rounds_says_so(monkeypatch):
    monkeypatch.setattr(_planner, "MOST_ROUNDS", 0)
    plan = ClusterState().plan([NodeType("a", {"cpu": 4})], workload())
    assert not plan and "a type takes it" in plan.placement.workloads[0].reason


def test_the_drop_ins_cache_does_not_grow():
    before = sys.getallocatedblocks()
    for number in range(100_000):
        parse_quantity(f"{number}Mi")
    assert sys.getallocatedblocks() - before < 4 * 4096


@native_only
def test_a_protobuf_map_in_many_parts_takes_linear_time():
    code = """
def entry(number, n): return wire.field(number, wire.field(1, f"k{n}") + wire.field(2, "v"))
parts = b"".join(entry(11, n) + wire.field(13, wire.field(1, "Job")) for n in range(100_000))
raw = wire.field(1, wire.field(1, "p") + wire.field(5, "u") + parts)
print(len(ClusterState.load(wire.body("Pod", raw)).pods["default/p"].labels))
"""
    assert run_python(PRELUDE + code).stdout == "100000\n"
