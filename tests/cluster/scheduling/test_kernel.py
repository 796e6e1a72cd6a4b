"""The native kernel, beside its pure twin."""

import random

import pytest

from kubeqty.cluster._scheduling._nodes import _pure
from kubeqty.cluster._scheduling._nodes._kernel import column_of, kernel

EDGES = [0, 1, -1, _pure.WORD_LIMIT, -_pure.WORD_LIMIT]
HUGE = [_pure.WORD_LIMIT + 1, 2**63, -(2**63) - 1, 10**40]


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 129, 700])
@pytest.mark.parametrize("rare", [EDGES, EDGES + HUGE], ids=["words", "huge"])
def test_the_kernel_agrees_with_plain_python(size, rare):
    rng = random.Random(size)

    def column():
        amounts = [rng.randrange(-5, 64) << rng.choice([0, 0, 30]) for _ in range(size)]
        return column_of([rng.choice(rare) if rng.random() < 0.05 else each for each in amounts])

    def amount():
        return abs(rng.choice(rare)) or 1 if rng.random() < 0.2 else rng.randrange(1, 40)

    for _ in range(30):
        nodes = sorted(rng.sample(range(size), rng.randint(0, size)))
        among = sum(1 << node for node in nodes)
        assert (kernel.mask_of(nodes), kernel.nodes_in(among)) == (among, nodes)
        needs = [(column(), amount()) for _ in range(rng.randint(1, 4))]
        terms = [(column(), amount(), column()) for _ in range(2)]
        # What is free is never more than what is allocatable.
        terms = [(column_of(list(map(min, free, whole))), n, whole) for free, n, whole in terms]
        free, wanted = needs[0]
        assert kernel.below(free, wanted, among) == sum(1 << n for n in nodes if free[n] < wanted)
        rooms = {node: min(free[node] // n for free, n in needs) for node in nodes}
        assert kernel.rooms(needs, among) == {node: n for node, n in rooms.items() if n > 0}
        assert kernel.room(needs, among) == sum(max(n, 0) for n in rooms.values())
        assert kernel.by_score(terms, among) == _pure.by_score(terms, among)
        assert kernel.best(needs, terms, among) == _pure.best(needs, terms, among)
        assert kernel.nearest(needs, among) == _pure.nearest(needs, among)
        for node in nodes[:5]:
            replicas = amount()
            assert kernel.score(terms, node, replicas) == _pure.score(terms, node, replicas)


def test_a_node_past_the_end_of_a_column_is_an_error():
    column = column_of([1, 2])
    for ask in (
        lambda: kernel.below(column, 1, 1 << 2),
        lambda: kernel.rooms([(column, 1)], 1 << 64),
        lambda: kernel.score([(column, 1, column)] * 2, 2, 1),
    ):
        with pytest.raises(IndexError):
            ask()
