"""Each packed node can give every share a device."""

import random

import pytest

from kubeqty.packing import NodeType, pack
from tests.values.test_shares import can_hold

PAIR = NodeType("pair", {"gpu": 2, "card": 2})


def random_case(seed, shapes, most):
    """In twentieths of a GPU: each demand's amount and count, and each type's capacity."""
    chance = random.Random(seed)
    amounts = [*range(3, 20), 20, 20, 25, 30, 34, 40]
    demands = [(chance.choice(amounts), chance.randint(1, most)) for _ in range(shapes)]
    return demands, chance.sample([20, 30, 40, 50, 80], chance.randint(1, 3))


def packed(demands, capacities, most=None):
    types = [NodeType(str(each), {"gpu": f"{50 * each}m"}, 5 + each, most) for each in capacities]
    packing = pack([({"gpu": f"{50 * each}m"}, count) for each, count in demands], types)
    for name, held in packing.nodes:
        amounts = [demands[index][0] for index, count in held.items() for _ in range(count)]
        assert can_hold(int(name), amounts, 20), (name, amounts)
    for index, (_, count) in enumerate(demands):
        placed = sum(held.get(index, 0) for _, held in packing.nodes)
        assert placed + packing.unplaced.get(index, 0) == count
    return packing


@pytest.mark.parametrize("seed", range(40))
def test_every_node_holds_its_shares(seed):
    demands, capacities = random_case(seed, 1 + seed % 8, 30)
    assert packed(demands, capacities).unplaced.keys() == {
        index for index, (amount, _) in enumerate(demands) if amount > max(capacities)
    }
    packed(demands, capacities, most=3)


def least_cost(pods, capacities, nodes=()):
    """Tries each pod beside each group of the earlier ones, and alone."""
    prices = [[5 + each for each in capacities if can_hold(each, held, 20)] for held in nodes]
    if not all(prices):
        return float("inf")
    if not pods:
        return sum(map(min, prices))
    return min(
        least_cost(pods[1:], capacities, (*nodes[:n], [*held, pods[0]], *nodes[n + 1 :]))
        for n, held in enumerate([*nodes, []])
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_few_shares_are_packed_as_well_as_can_be(seed):
    demands, capacities = random_case(seed, 3, 2)
    pods = [each for each, count in demands if each <= max(capacities) for _ in range(count)]
    assert packed(demands, capacities).cost == least_cost(pods, capacities)


def test_shares_that_the_fullest_device_would_misplace():
    assert packed([(8, 2), (6, 4)], [40]).add == {"40": 1}


@pytest.mark.parametrize(
    ("name", "devices", "nodes"),
    [("gpu", None, 3), ("gpu", [], 2), ("card", None, 2), ("card", ["card"], 3)],
)
def test_which_resources_are_devices(name, devices, nodes):
    assert pack([({name: 0.6}, 6)], [PAIR], devices=devices).add == {"pair": nodes}


def test_a_trillion_shares_are_counted_and_not_listed():
    assert pack([({"gpu": 0.6}, 10**12)], [PAIR]).add == {"pair": 10**12 // 2}
    huge = NodeType("huge", {"gpu": 10**12})
    assert pack([({"gpu": 0.6}, 10**12), ({"gpu": 0.7}, 10**12)], [huge]).add == {"huge": 2}
