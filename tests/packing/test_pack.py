import itertools
import json
import math
import pickle
import random
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import pytest

from kubeqty import Quantity, QuantityError
from kubeqty.packing import NodeType, pack
from tests.support import DATA


def checked(demands, types):
    """The packing, once an independent sum has confirmed all that it says."""
    packing, by_name, placed = pack(demands, types), {each.name: each for each in types}, Counter()
    asked = [{name: Quantity(n).nanos for name, n in each.items()} for each, _ in demands]
    rooms = []
    for name, held in packing.nodes:
        room = Counter({key: each.nanos for key, each in by_name[name].resources.items()})
        for index, count in held.items():
            room.subtract({key: count * nanos for key, nanos in asked[index].items()})
        assert min(room.values(), default=0) >= 0 and min(held.values(), default=1) > 0
        placed.update(held)
        rooms.append(room)
    assert packing.add == Counter(name for name, _ in packing.nodes)
    assert Fraction(packing.cost) == sum(Fraction(by_name[n].cost) for n, _ in packing.nodes)
    assert placed + Counter(packing.unplaced) == +Counter(dict(enumerate(n for _, n in demands)))
    for each in types:
        added = packing.add.get(each.name, 0)
        most = math.inf if each.max_nodes is None else each.max_nodes
        assert added % each.group_size == 0 and added <= most
        if added + each.group_size <= most:
            rooms.append(Counter({key: amount.nanos for key, amount in each.resources.items()}))
    for index, room in itertools.product(packing.unplaced, rooms):
        assert any(nanos > room[key] for key, nanos in asked[index].items())
    return packing


def random_case(seed, shapes, most):
    chance = random.Random(seed)
    demands = [
        (
            {"cpu": f"{chance.randint(0, 40)}00m", "gpu": chance.choice([0, 0, 0, 0.25, 1])}
            | {"memory": f"{chance.randint(0, 12)}Gi"},
            chance.randint(0, most),
        )
        for _ in range(shapes)
    ]
    types = [
        NodeType(
            f"t{n}",
            {"cpu": chance.choice([2, 4, 8]), "memory": f"{chance.choice([8, 16])}Gi"}
            | ({"gpu": 2} if chance.random() < 0.5 else {}),
            cost=chance.randint(0, 30) / 10,
            max_nodes=chance.choice([None, None, 0, 1, 3, 8]),
            group_size=chance.choice([1, 1, 1, 2, 3]),
        )
        for n in range(chance.randint(1, 3))
    ]
    return demands, types


@pytest.mark.parametrize("seed", range(40))
def test_every_packing_adds_up(seed):
    demands, types = random_case(seed, 1 + seed % 6, 20)
    assert checked(demands, types) == pack(demands, types)


def least_by_search(pods, types, nodes=()):
    """Tries each pod on every node, on a new one of every type, and on none."""
    if not pods:
        counts = Counter(each for each, _ in nodes)
        added = {each: n + -n % each.group_size for each, n in counts.items()}
        if any(each.max_nodes is not None and n > each.max_nodes for each, n in added.items()):
            return math.inf, 0
        return 0, sum(each.cost * n for each, n in added.items())
    missed, cost = least_by_search(pods[1:], types, nodes)
    found = [(missed + 1, cost)]
    for index, (each, room) in enumerate([*nodes, *((each, each.resources) for each in types)]):
        if min((room - pods[0]).values()) >= 0:
            others = (*nodes[:index], *nodes[index + 1 :], (each, room - pods[0]))
            found.append(least_by_search(pods[1:], types, others))
    return min(found)


@pytest.mark.parametrize("seed", range(40))
def test_a_few_pods_are_packed_as_well_as_can_be(seed):
    demands, types = random_case(seed, 3, 2)
    packing = checked(demands, types)
    pods = [amounts for amounts, count in demands for _ in range(count)]
    assert (sum(packing.unplaced.values()), packing.cost) == least_by_search(pods, types)


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("web-50", "4.4224"),
        ("gpu-300", "480.5232"),
        ("same-13315", "1280.1872"),
        ("capped-3000", "1850.3632"),
    ],
)
def test_known_instances_cost_the_same_on_every_backend(name, cost):
    case = json.loads((DATA / "packing" / f"{name}.json").read_bytes())
    demands = [(each["resources"], each["count"]) for each in case["demands"]]
    packing = checked(demands, [NodeType(**each) for each in case["node_types"]])
    assert not packing.unplaced and packing.cost == Decimal(cost) <= case["best_known_cost"] * 1.01


def test_fit_is_exact_where_floats_are_not():
    assert pack([({"gpu": 0.1}, 2000)], [NodeType("a", {"gpu": 2})]).add == {"a": 100}
    huge = 10**30
    demands = [({"x": huge + 1}, 50), ({"x": huge}, 50), ({"x": "1n"}, 50)]
    assert checked(demands, [NodeType("a", {"x": 2 * huge})]).add == {"a": 75}


def test_a_trillion_like_pods_are_counted_and_not_listed():
    packing = pack([({"cpu": 1}, 10**12), ({"cpu": 1}, 1)], [NodeType("a", {"cpu": 8}, cost=0.1)])
    assert (packing.add, packing.cost) == ({"a": 125 * 10**9 + 1}, Decimal("12500000000.1"))


def test_a_demand_for_nothing_takes_a_node_but_no_room():
    types = [NodeType("dear", {"cpu": 1}, cost=2), NodeType("free", {}, cost=0)]
    assert checked([({}, 10**6)], types).nodes == [("free", {0: 10**6})]
    assert checked([({"cpu": 0}, 500), ({"cpu": 1}, 3)], types[:1]).add == {"dear": 3}
    assert pack([({}, 1)], []).unplaced == {0: 1} and pack([], types).add == {}


def test_many_shapes_are_weighed_a_few_at_a_time():
    demands = [({"cpu": f"{1000 + n}m"}, 1) for n in range(1001)]
    assert checked(demands, [NodeType("a", {"cpu": 300})]).add == {"a": 6}


def test_results_can_be_stored():
    node_type = NodeType("a", {"cpu": 1}, labels={"pool": "a"}, taints=[{"key": "k"}])
    packing = pack([({"cpu": 1}, 2)], [node_type])
    assert pickle.loads(pickle.dumps((node_type, packing))) == (node_type, packing)


@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"cost": -1}, ValueError, "'a': cost is negative"),
        ({"cost": float("nan")}, ValueError, "not finite"),
        ({"cost": "$3"}, ValueError, "must be a decimal number"),
        ({"cost": "1e999999"}, ValueError, "limit"),
        ({"max_nodes": -1}, ValueError, "max_nodes is negative"),
        ({"group_size": 0}, ValueError, "at least 1"),
        ({"resources": {"memory": "8GB"}}, QuantityError, "'a': resources: memory: '8GB'"),
        ({"resources": {"memory": "9Ei"}}, QuantityError, "overflows"),
        ({"taints": ["gpu:NoSchedule"]}, TypeError, "must be a mapping"),
    ],
)
def test_a_bad_type_is_refused(changed, error, message):
    with pytest.raises(error, match=message):
        NodeType(**{"name": "a", "resources": {}} | changed)


@pytest.mark.parametrize(
    ("demand", "message"),
    [
        (({"cpu": 1}, -1), "demand 0: the count is negative"),
        (({"cpu": 1}, 1.5), "must be an integer"),
        (({"cpu": "-1"}, 1), "demand 0: cpu: .*negative"),
        ({"cpu": 1}, "not a pair"),
    ],
)
def test_a_bad_demand_is_refused(demand, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pack([demand], [])


def test_a_repeated_name_is_refused():
    with pytest.raises(ValueError, match="'a' is given twice"):
        pack([], [NodeType("a", {}), NodeType("a", {})])
