"""The best packing of a few pods, by dynamic programming over every part of the demand."""

import itertools
import math
import operator

from kubeqty.packing._problem import Machine, Shape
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
    fitting = set(range(1, len(parts)))
    for stock, most in machine.capacity.items():
        column = [each.get(stock, 0) for each in asked]
        fitting = {n for n in fitting if sum(map(operator.mul, parts[n], column)) <= most}
        if stock.device_size:
            fitting &= _on_devices(most, stock.device_size, column, parts, within)
    one_node = {
        number: Purchase(
            machine, {s: n for s, n in zip(shapes, parts[number], strict=True) if n}, 1
        )
        for number in fitting
    }
    found = {}
    for number, pieces in _fewest_pieces(fitting, within).items():
        nodes = [one_node[each] for each in pieces]
        if lacking := -len(nodes) % machine.group:
            nodes.append(Purchase(machine, {}, lacking))
        if _count(nodes) <= machine.limit:
            found[number] = nodes
    return found


def _fewest_pieces(pieces: set[int], within: list[list[int]]) -> dict[int, list[int]]:
    """For each part that can be made of these, the fewest that make it."""
    fewest: dict[int, list[int]] = {0: []}
    for whole, inner in enumerate(within):
        for own in inner:
            if own in pieces and whole - own in fewest:
                rest = fewest[whole - own]
                if whole not in fewest or len(rest) + 1 < len(fewest[whole]):
                    fewest[whole] = [own, *rest]
    return fewest


def _on_devices(
    capacity: int, size: int, amounts: list[int], parts: list[Part], within: list[list[int]]
) -> set[int]:
    """The parts whose shares can each have a device. The capacity may end in a piece of one."""
    devices, piece = divmod(capacity, size)
    wholes, shares = (
        [sum(map(operator.mul, part, column)) for part in parts]
        for column in ([each // size for each in amounts], [each % size for each in amounts])
    )
    fewest = _fewest_pieces({n for n in range(1, len(parts)) if shares[n] <= size}, within)
    return {
        number
        for number, inner in enumerate(within)
        for own in inner
        if shares[own] <= piece and wholes[number] + len(fewest[number - own]) <= devices
    }


def _count(purchases: list[Purchase]) -> int:
    return sum([each.nodes for each in purchases])
