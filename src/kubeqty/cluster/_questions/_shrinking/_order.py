"""In which order to try the nodes. Floats only rank them here."""

import random
from collections.abc import Iterator
from itertools import count

from kubeqty.cluster._questions._planning._pools import NodeKind
from kubeqty.cluster._scheduling._nodes._kernel import has
from kubeqty.cluster._scheduling._nodes._table import NodeTable
from kubeqty.cluster._schema._records import Footprint


def orders(table: NodeTable, kinds: dict[int, NodeKind]) -> Iterator[list[int]]:
    """First go the nodes that cost most for the pods that they could hold, the emptiest first.

    The scheduler spreads pods with no regard to their shape. So a node holds only as much of the
    cluster's mix as its scarcest resource allows. Each later order is a seeded variation.

    Cordoned, unready and leaving nodes come first, or sound ones would go in their place.
    """
    unsound = table.down | table.cordoned | table.leaving
    is_sound = {node: not has(unsound, node) for node in kinds}
    total = Footprint()
    for node in kinds:
        total.add(table.pods[node].footprint, 1)
    asked = total.requests()
    worth, load = {}, {}
    for node, kind in kinds.items():
        offered = kind.like_machines[0].allocatable
        shares = [offered[name] / asked[name] for name in asked if offered.get(name)]
        worth[node] = float(kind.price) / min(shares, default=1e-18)
        used = table.pods[node].footprint
        load[node] = sum([used.request(name) / asked[name] for name in asked])
    yield sorted(kinds, key=lambda node: (is_sound[node], -worth[node], load[node]))
    for seed in count():
        rng, spread = random.Random(seed), (0.05, 0.3)[seed % 2]
        noise = {kind.pool: 0.0 for kind in kinds.values()}
        noise = {pool: rng.gauss(1, spread) for pool in noise}
        varied = {node: worth[node] * noise[kind.pool] for node, kind in kinds.items()}
        yield sorted(kinds, key=lambda node: (is_sound[node], -varied[node], rng.random()))
