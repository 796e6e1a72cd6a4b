"""The kernel that searches the node table, in Python. It takes amounts of any size.

A column has an amount for each node, and a mask has a bit for each. A need is a column of free
amounts and how much of it a pod asks for. The score's two terms each add the allocatable column.
"""

from __future__ import annotations

from collections.abc import Iterable, MutableSequence, Sequence

WORD_LIMIT = 2**55  # A column with an amount past this is a list, and any other an array.

Mask = int
Column = MutableSequence[int]
Need = tuple[Column, int]
Term = tuple[Column, int, Column]


def nodes_in(mask: Mask) -> list[int]:
    digits, found = f"{mask:b}"[::-1], [-1]
    while (node := digits.find("1", found[-1] + 1)) >= 0:
        found.append(node)
    return found[1:]


def mask_of(nodes: Iterable[int]) -> Mask:
    listed = list(nodes)
    bits = bytearray(max(listed, default=0) // 8 + 1)
    for node in listed:
        bits[node >> 3] |= 1 << (node & 7)
    return int.from_bytes(bits, "little")


def below(column: Column, amount: int, among: Mask) -> Mask:
    """The nodes that have less than the amount."""
    return mask_of([node for node in nodes_in(among) if column[node] < amount])


def rooms(needs: Sequence[Need], among: Mask) -> dict[int, int]:
    """How many times each node takes the needs, for those that do."""
    nodes = nodes_in(among)
    times = zip(*([free[node] // amount for node in nodes] for free, amount in needs), strict=True)
    return {node: room for node, room in zip(nodes, map(min, times), strict=True) if room > 0}


def room(needs: Sequence[Need], among: Mask) -> int:
    """The sum of `rooms`."""
    return sum(rooms(needs, among).values())


def score(terms: Sequence[Term], node: int, replicas: int) -> int:
    """The mean percentage that stays free beside so many replicas."""
    total = count = 0
    for free, amount, allocatable in terms:
        if allocatable[node] > 0:
            total += max(free[node] - replicas * amount, 0) * 100 // allocatable[node]
            count += 1
    return total // (count or 1)


def by_score(terms: Sequence[Term], among: Mask) -> dict[int, Mask]:
    """The nodes that have each score, for one replica."""
    found: dict[int, list[int]] = {}
    for node in nodes_in(among):
        found.setdefault(score(terms, node, 1), []).append(node)
    return {each: mask_of(nodes) for each, nodes in found.items()}


def best(needs: Sequence[Need], terms: Sequence[Term], among: Mask) -> int:
    """Of the nodes that take the needs, the first with the highest score. With none, it is -1."""
    return max(rooms(needs, among), key=lambda node: score(terms, node, 1), default=-1)


def nearest(needs: Sequence[Need], among: Mask) -> int:
    """The first node that lacks the least, as a sum of shares of the needs. With none, it is -1."""

    def lack(node: int) -> float:
        total = 0.0
        for free, amount in needs:
            if free[node] < amount:
                total += float(min(amount - free[node], 2**1000)) / float(min(amount, 2**1000))
        return total

    return min(nodes_in(among), key=lack, default=-1)
