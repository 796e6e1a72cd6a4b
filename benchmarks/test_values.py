"""Values, beside the client's parser and its `Decimal`s."""

import random
from collections import Counter, deque
from functools import partial
from itertools import starmap
from operator import add

import pytest
from kubernetes.utils import parse_quantity as client_parse
from kubernetes.utils.quantity import format_quantity as client_format

from benchmarks.generate import CPUS, MEMORIES
from kubeqty import Quantity, Resources, fits, format_quantity, scan_quantity
from kubeqty.integrations import ray

COUNT = 20_000
randomly = random.Random(1)
TEXTS = [
    f"{n}{randomly.choice(['m', 'm', '', 'Ki', 'Mi', 'Mi', 'Gi', 'M', 'G', '.1Gi'])}"
    for n in randomly.choices(range(1, 5000), k=COUNT)
]
QUANTITIES, DECIMALS = list(map(Quantity, TEXTS)), list(map(client_parse, TEXTS))


def block():
    devices = {"nvidia.com/gpu": randomly.choice("1248")} if randomly.random() < 0.2 else {}
    return {"cpu": randomly.choice(CPUS), "memory": randomly.choice(MEMORIES), **devices}


BLOCKS = [block() for _ in range(COUNT)]


def calling(function, values):
    return lambda: deque(map(function, values), 0)


def on_pairs(function, values):
    pairs = list(zip(values, values[1:] + values[:1], strict=True))
    return lambda: deque(starmap(function, pairs), 0)


def parsed(written):
    return {name: client_parse(text) for name, text in written.items()}


def merged(first, second):
    total = dict(first)
    for name, amount in second.items():
        total[name] = total.get(name, 0) + amount
    return total


def all_fit(demand, capacity):
    return all(
        client_parse(text) <= client_parse(capacity.get(name, 0)) for name, text in demand.items()
    )


def kept(function):
    return lambda: list(map(function, TEXTS))


SAME = "The same on `Decimal`s"
ROWS = {
    "`Quantity(text)`": (kept(Quantity), "One parse", kept(client_parse)),
    "`scan_quantity`": (kept(scan_quantity), "One parse", kept(client_parse)),
    "`sum`, for each item": (partial(sum, QUANTITIES), SAME, partial(sum, DECIMALS)),
    "`sorted`, for each item": (partial(sorted, QUANTITIES), SAME, partial(sorted, DECIMALS)),
    "`str(quantity)`": (calling(str, QUANTITIES), SAME, calling(str, DECIMALS)),
    "`format_quantity`": (
        lambda: [format_quantity(each, "Mi") for each in DECIMALS],
        "The client's",
        lambda: [client_format(each, "Mi") for each in DECIMALS],
    ),
    "`Resources(block)`": (calling(Resources, BLOCKS), "A dict of parses", calling(parsed, BLOCKS)),
    "`Resources + Resources`": (
        on_pairs(add, list(map(Resources, BLOCKS))),
        "Merging two dicts",
        on_pairs(merged, list(map(parsed, BLOCKS))),
    ),
    "`fits`": (on_pairs(fits, BLOCKS), "`all()` over parses", on_pairs(all_fit, BLOCKS)),
}


@pytest.mark.parametrize("title", ROWS)
def test_values(race, title):
    ours, name, peer = ROWS[title]
    race(title, ours, {name: peer}, per=COUNT, rounds=20)


def ray_state(nodes):
    amounts = {"CPU": 16.0, "GPU": 0.5, "memory": 2.0**36, f"CPU_group_{'ab' * 18}": 4.0}
    memories = randomly.choices(range(50), k=10 * nodes)
    return {
        "nodeStates": [
            {"nodeId": f"{n:056x}", "totalResources": amounts, "availableResources": amounts}
            for n in range(nodes)
        ],
        "pendingResourceRequests": [
            {"count": "3", "request": {"resourcesBundle": {"CPU": 0.1, "memory": 2.0**20 * n}}}
            for n in memories
        ],
    }


def ray_in_floats(state):
    total, available, pending = Counter(), Counter(), Counter()
    for node in state["nodeStates"]:
        total.update(node["totalResources"])
        available.update(node["availableResources"])
    for demand in state["pendingResourceRequests"]:
        pending[tuple(sorted(demand["request"]["resourcesBundle"].items()))] += int(demand["count"])
    return (
        total,
        available,
        [{"resources": dict(shape), "count": n} for shape, n in pending.items()],
    )


def test_ray_report(race):
    state = ray_state(2000)
    peers = {"A script in floats": partial(ray_in_floats, state)}
    title = "`ray.cluster_report` of 2,000 nodes and 20,000 demands"
    race(title, partial(ray.cluster_report, state), peers, rounds=15)
