"""The packer's cost and time, beside first-fit decreasing."""

import json
import random
from functools import partial

import pytest
from kubernetes.utils import parse_quantity

from benchmarks.generate import CPUS, MEMORIES
from benchmarks.peers import first_fit_decreasing
from kubeqty import parse_millis
from kubeqty.packing import NodeType, pack
from tests.support import DATA

CASES = {path.stem: json.loads(path.read_bytes()) for path in sorted(DATA.glob("packing/*.json"))}
TEXTS = random.Random(1).choices(CPUS + MEMORIES, k=150_000)
PARSING = {"the client parsing 150,000 strings": lambda: list(map(parse_quantity, TEXTS))}


@pytest.mark.parametrize("name", CASES)
def test_known_instance(race, figure, name):
    case = CASES[name]
    demands = [(each["resources"], each["count"]) for each in case["demands"]]
    ours = partial(pack, demands, [NodeType(**each) for each in case["node_types"]])
    simple = partial(first_fit_decreasing, demands, case["node_types"])
    race(f"pack, {name}", ours, PARSING | {"first-fit decreasing": simple}, rounds=5)
    packing, best = ours(), case["best_known_cost"]
    assert not packing.unplaced and packing.cost <= 1.01 * best
    figure(
        f"{name}, over the best known cost: kubeqty {float(packing.cost) / best - 1:+.2%}, "
        f"first-fit decreasing {simple() / best - 1:+.1%}"
    )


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
    race("pack, 5,000 shapes", ours, PARSING, rounds=3)
