"""`pack`, with its cost over the best known."""

import json
import random
from functools import partial

import pytest

from benchmarks.peers import first_fit_decreasing
from kubeqty import parse_millis
from kubeqty.packing import NodeType, pack
from tests.support import DATA

CASES = {path.stem: json.loads(path.read_bytes()) for path in sorted(DATA.glob("packing/*.json"))}


@pytest.mark.parametrize("name", CASES)
def test_known_instance(race, name):
    case = CASES[name]
    demands = [(each["resources"], each["count"]) for each in case["demands"]]
    ours = partial(pack, demands, [NodeType(**each) for each in case["node_types"]])
    simple = partial(first_fit_decreasing, demands, case["node_types"])
    packing, best = ours(), case["best_known_cost"]
    assert not packing.unplaced and packing.cost <= 1.01 * best
    peers = {f"First-fit decreasing: {simple() / best - 1:+.0%}": simple}
    race(f"`{name}`: {float(packing.cost) / best - 1:+.2%}", ours, peers, rounds=5)


def test_five_thousand_shapes(race):
    case, chance, demands = CASES["mix-15000"], random.Random(1), []
    for _ in range(5000):
        amounts = chance.choice(case["demands"])["resources"]
        less = {
            "cpu": f"{parse_millis(amounts['cpu']) * chance.randint(70, 100) // 100}m",
            "memory": amounts["memory"] - chance.randrange(2**24),
        }
        demands.append((amounts | less, chance.randint(1, 20)))
    ours = partial(pack, demands, [NodeType(**each) for each in case["node_types"]])
    race("5,000 distinct shapes", ours, rounds=3)
