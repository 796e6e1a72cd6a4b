"""The best packing of a few pods, by dynamic programming over every part of the demand."""

from __future__ import annotations

import itertools
import math
import operator

from kubeqty._values._shares import Devices
from kubeqty.packing._problem import Machine, Shape, Stock
from kubeqty.packing._rounds import Purchase

_MOST_STEPS = 60_000

Part = tuple[int, ...]  # So many pods of each shape


def is_small(shapes: list[Shape], machines: list[Machine]) -> bool:
    steps = len(machines)
    for shape in shapes:
        steps *= (shape.count + 1) * (shape.count + 2) // 2
        if steps > _MOST_STEPS:
            return False
    return True


def best_purchases(shapes: list[Shape], machines: list[Machine]) -> list[Purchase]:
    # The number of a part is its place in this list, so that numbers add up as their parts do.
    parts = list(itertools.product(*[range(shape.count + 1) for shape in shapes]))
    steps = [math.prod(each.count + 1 for each in shapes[n + 1 :]) for n in range(len(shapes))]
    within = [_numbers_within(part, steps) for part in parts]

    best: dict[int, tuple[int, int, list[Purchase]]] = {0: (0, 0, [])}  # Cost, nodes, purchases
    for machine in machines:
        alone = _on_one_type(machine, shapes, parts, within)
        counts = {number: _count(each) for number, each in alone.items()}
        before = best.copy()
        for whole, inner in enumerate(within):
            for own in inner:
                if own in alone and whole - own in before:
                    cost, nodes, purchases = before[whole - own]
                    found = cost + counts[own] * machine.cost, nodes + counts[own]
                    if whole not in best or found < best[whole][:2]:
                        best[whole] = *found, purchases + alone[own]
    return best[min(best, key=lambda number: (-sum(parts[number]), *best[number][:2]))][2]


def _numbers_within(part: Part, steps: list[int]) -> list[int]:
    numbers = [0]
    for count, step in zip(part, steps, strict=True):
        numbers = [number + step * n for number in numbers for n in range(count + 1)]
    return numbers


def _on_one_type(
    machine: Machine, shapes: list[Shape], parts: list[Part], within: list[list[int]]
) -> dict[int, list[Purchase]]:
    """For each part that this type can take, the fewest nodes that do, in whole groups."""
    asked = [{need.stock: need.amount for need in shape.needs} for shape in shapes]
    columns = [
        ([each.get(stock, 0) for each in asked], most) for stock, most in machine.capacity.items()
    ]
    shared = [stock for stock in machine.capacity if stock.device_size]
    one_node = {
        number: Purchase(machine, {shape: n for shape, n in zip(shapes, part, strict=True) if n}, 1)
        for number, part in enumerate(parts)
        if number and all(sum(map(operator.mul, part, column)) <= most for column, most in columns)
        if all(_holds_shares(stock, machine, asked, part) for stock in shared)
    }
    fewest: dict[int, list[Purchase]] = {0: []}
    for whole, inner in enumerate(within):
        for own in inner:
            if own in one_node and whole - own in fewest:
                rest = fewest[whole - own]
                if whole not in fewest or len(rest) + 1 < len(fewest[whole]):
                    fewest[whole] = [one_node[own], *rest]
    for nodes in fewest.values():
        if lacking := -len(nodes) % machine.group:
            nodes.append(Purchase(machine, {}, lacking))
    return {number: each for number, each in fewest.items() if _count(each) <= machine.limit}


def _holds_shares(
    stock: Stock, machine: Machine, asked: list[dict[Stock, int]], part: Part
) -> bool:
    devices = Devices(machine.capacity[stock], stock.device_size)
    amounts = [(each[stock], n) for each, n in zip(asked, part, strict=True) if n and stock in each]
    for amount, count in sorted(amounts, key=lambda each: -(each[0] % stock.device_size)):
        if devices.room(amount) < count:
            return False
        devices.take(amount, count)
    return True


def _count(purchases: list[Purchase]) -> int:
    return sum([each.nodes for each in purchases])
