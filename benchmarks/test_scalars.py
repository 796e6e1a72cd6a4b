"""One string."""

import functools
import os
import random
import subprocess
import sys
from collections import deque

from kubernetes.utils import parse_quantity as client_parse

from benchmarks.generate import CPUS, MEMORIES
from kubeqty import parse_bytes, parse_quantity

COUNT, CLIENT = 100_000, "The client's parser"
randomly = random.Random(1)
COMMON = (
    CPUS
    + MEMORIES
    + [f"{n}Mi" for n in range(100, 3000, 25)]
    + [f"{n}m" for n in range(5, 900, 15)]
)
REPEATED = randomly.choices(COMMON, [1 / rank for rank in range(1, len(COMMON) + 1)], k=COUNT)
NUMBERS = randomly.sample(range(1, 10**6), COUNT)
DISTINCT = [
    f"{n}{randomly.choice(['m', 'm', '', 'Ki', 'Mi', 'Gi', 'M', 'G', '.5Gi'])}" for n in NUMBERS
]
DISTINCT_BYTES = [text.replace("m", "Mi") for text in DISTINCT]


def calling(function, texts):
    """`map` adds the least that any caller can."""
    return lambda: deque(map(function, texts), 0)


def test_parse_quantity_repeated(race):
    peers = {
        CLIENT: calling(client_parse, REPEATED),
        "That under `lru_cache`": calling(functools.lru_cache(4096)(client_parse), REPEATED),
    }
    ours = calling(parse_quantity, REPEATED)
    race("`parse_quantity`, repeated", ours, peers, per=COUNT, rounds=15, chart=[CLIENT])


def test_parse_quantity_distinct(race):
    ours, peers = calling(parse_quantity, DISTINCT), {CLIENT: calling(client_parse, DISTINCT)}
    race("`parse_quantity`, distinct", ours, peers, per=COUNT, rounds=15, chart=[CLIENT])


def test_parse_bytes_distinct(race):
    name = "`int()` of the client's parser"
    peers = {name: lambda: deque(map(int, map(client_parse, DISTINCT_BYTES)), 0)}
    ours = calling(parse_bytes, DISTINCT_BYTES)
    race("`parse_bytes`, distinct", ours, peers, per=COUNT, rounds=15, chart=[name])


def test_import(race):
    spent = [0.0]

    def importing(statement):
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-c", code]
        return lambda: spent.append(float(subprocess.check_output(command, env=environment)))

    peers = {
        "Importing the client's parser": importing("from kubernetes.utils import parse_quantity")
    }
    race("`import kubeqty`", importing("import kubeqty"), peers, rounds=5, clock=lambda: sum(spent))
