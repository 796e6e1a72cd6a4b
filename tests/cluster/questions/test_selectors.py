"""What a device's CEL selector means, and the bound on its work."""

import signal

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.cluster._rules._cel import _allowance, _functions, _selector
from tests.cluster.devices import (
    DRIVER,
    device_class,
    from_template,
    gpu,
    offer,
    request,
    template,
    trainer,
)
from tests.cluster.objects import ready_node
from tests.support import needs_cel

pytestmark = needs_cel

OWN = f"device.attributes['{DRIVER}']"
NUMBERS = str(list(range(98)))


def fleet(nodes):
    """Each node has an L4 and seven H100s, and each of those its own uuid."""
    state = ClusterState.load(device_class())
    for node in map("n{}".format, range(nodes)):
        ids = [{"uuid": {"string": f"GPU-{node}-{index}"}} for index in range(8)]
        devices = [gpu(n, "H100" if n else "L4", attributes=own) for n, own in enumerate(ids)]
        state.ingest([ready_node(node), offer(node, devices)])
    return state


def answers(state, *expressions):
    """Each selector is that of a workload of its own, and all are asked about together."""
    names = [f"w{number}" for number in range(len(expressions))]
    templates = [template(request(1, e), name=n) for n, e in zip(names, expressions, strict=True)]
    placement = state.place(*templates, *[trainer(1, from_template(n), n) for n in names])
    return [each.unchecked[0] if each.unchecked else each.placed for each in placement.workloads]


@pytest.fixture
def evaluations(monkeypatch):
    seen, evaluate = [], _selector.Selector._evaluate
    _allowance._compiled.cache_clear()
    monkeypatch.setattr(
        _selector.Selector, "_evaluate", lambda *of: seen.append(1) or evaluate(*of)
    )
    return seen


@pytest.mark.parametrize(
    ("expression", "replicas", "distinct"),
    [
        ("true", 24, 1),
        (f"{OWN}.productName == 'L4'", 3, 2),
        ("device.attributes[device.driver].productName == 'L4'", 3, 2),
        (f"cel.bind(own, {OWN}, own.productName.lowerAscii().matches('^h[0-9]{{3}}$'))", 21, 2),
        (f"['L4', 'T4'].exists(name, {OWN}['productName'].matches(name))", 3, 2),
        (f"['productName'].all(key, {OWN}[key] != 'L4')", 21, 2),
        (f"'{DRIVER}' in device.attributes", 24, 1),
        (f"'productName' in {OWN}", 24, 2),
        (f"{OWN}.?fabric.orValue('none') == 'none'", 24, 1),
        (f"{OWN}.uuid.split('-')[2] == '7'", 3, 24),
        (f"size({OWN}) == 2", 24, 24),
        (f"{OWN}.exists(key, {OWN}[key] == 'L4')", 3, 24),
        (f"{OWN}['product' + 'Name'] == 'L4'", 3, 24),
        (f"(true ? {OWN} : {{}}).productName == 'L4'", 3, 24),
    ],
)
def test_a_selector_is_evaluated_once_for_each_value_that_it_reads(
    expression, replicas, distinct, evaluations
):
    state = fleet(3)
    state.ingest(template(request(1, expression)))
    for found in state.fit(trainer()), state.copy().fit(trainer()):
        assert (found.replicas, found.unchecked) == (replicas, [])
    assert len(evaluations) == distinct + 1  # And once for that of the class


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("!has(device.attributes['other.io'].x)", 1),
        ("cel.bind(all, device.attributes, !has(all['other.io'].x))", 1),
        ("cel.bind(own, device, size(own['capacity']['other.io']) == 0)", 1),
        ("['a.io', 'b.io'].all(domain, !('x' in device.attributes[domain]))", 1),
        ("'other.io' in device.attributes", 0),
        ("'other.io' in device.attributes && device.attributes['other.io'].x == 1", 0),
        ("'a.io' in device.attributes || !has(device.attributes['b.io'].x)", 1),
        ("!has(device.attributes['other' + '.io'].x)", "deviceSelector"),
    ],
)
def test_a_missing_domain_is_empty_however_it_is_reached(expression, answer):
    assert answers(fleet(1), expression) == [answer]


@pytest.mark.parametrize(
    "expression",
    [
        f"{NUMBERS}.all(a, {NUMBERS}.all(b, !'aaaa'.matches(r'(\\pL{{1,100}}){{1,4}}x')))",
        f"{NUMBERS}.all(a, {NUMBERS}.all(b, isQuantity('1Gi')))",
        r"!'a'.matches(r'(\pL[)]){50}')",
        r"!'a'.matches(r'(\pL\Q)\E){50}')",
        r"!'a'.matches(r'\p' + 'L{400}')",
        "size('%.100000000f'.format([1.0])) > 0",
        "size(" + "strings.quote(" * 25 + "'\"'" + ")" * 25 + ") > 0",
        "size('aaaaaaaa'" + ".replace('a', 'aaaaaaaa')" * 12 + ") > 0",
        "size([1]" + ".map(a, {1: a, 2: a})" * 20 + ") > 0",
        "1" + " + 1" * 2000 + " > 0",
    ],
    ids=lambda expression: expression[-40:],
)
def test_a_selector_that_could_cost_too_much_is_a_doubt_and_never_runs(expression, evaluations):
    assert answers(fleet(1), expression, "true") == ["deviceSelector", 1]
    assert len(evaluations) == 2


def costly(number):
    return f"{NUMBERS}.all(a, !{OWN}.uuid.matches('x{number}'))"


def test_the_work_of_a_question_is_bounded_and_counted_alike_when_cached(evaluations):
    state, expressions = fleet(6), [*map(costly, range(40)), f"{OWN}.uuid != ''"]
    first = answers(state, *expressions)
    assert first[0] == first[-1] == 1 and first[-2] == "deviceSelector"
    evaluated = len(evaluations)
    assert answers(state, *expressions) == first and len(evaluations) == evaluated
    assert answers(state, expressions[-2]) == [1]


def test_ordinary_selectors_on_a_large_fleet_are_answered_beside_costly_ones():
    ordinary = [
        f"{OWN}.uuid == 'GPU-n7-7'",
        f"{OWN}.uuid.matches('^GPU-n[0-9]{{3}}-.*$')",
        f"device.capacity['{DRIVER}'].memory.compareTo(quantity('80Gi')) >= 0",
        *[f"{OWN}.productName != 'model {number}'" for number in range(10)],
    ]
    found = answers(fleet(1000), costly(0), *ordinary, costly(1))
    assert found == ["deviceSelector", *[1] * len(ordinary), "deviceSelector"]


def test_ctrl_c_within_a_function_stops_the_question_and_spoils_nothing(monkeypatch, interruptible):
    state, expression = fleet(1), "quantity('80Gi').isGreaterThan(quantity('79Gi')) || false"
    quantity = _functions.Quantity

    def interrupted(text):
        monkeypatch.setattr(_functions, "Quantity", quantity)
        signal.raise_signal(signal.SIGINT)
        return quantity(text)

    monkeypatch.setattr(_functions, "Quantity", interrupted)
    with pytest.raises(KeyboardInterrupt):
        answers(state, expression)
    assert answers(state, expression) == [1]
