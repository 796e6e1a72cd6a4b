"""From demands and node types as users write them to the problem in integers, and back."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kubeqty._errors import quote
from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty._public import public
from kubeqty._values._shares import device_names, is_device
from kubeqty.packing._node_type import (
    NodeType,
    distinct,
    read_count,
    read_resources,
    total_cost,
    whole_costs,
)
from kubeqty.packing._problem import Machine, Need, Shape, Stock
from kubeqty.packing._search import search

if TYPE_CHECKING:
    from kubeqty._parsing._exact import Amount

MOST_PODS = 10**18
MOST_PAIRS = 10**7  # Distinct shapes times node types

Nanos = tuple[tuple[str, int], ...]
# A pod that asks for nothing still needs a node. It asks for this, of which every node has plenty.
_A_PLACE: Nanos = ((" a place", 1),)


@public
@dataclass(frozen=True)
class Packing:
    """The answer of `pack`."""

    add: dict[str, int]
    """How many nodes of each type to add. A type with none is left out."""
    cost: Decimal
    """What they cost together."""
    unplaced: dict[int, int]
    """For each demand that was not placed whole, by its index, how many are left."""
    _runs: list[tuple[str, dict[int, int], int]] = field(repr=False)

    @cached_property
    def nodes(self) -> list[tuple[str, dict[int, int]]]:
        """For each new node, its type's name and how many it holds of each demand, by index."""
        return [(name, held.copy()) for name, held, nodes in self._runs for _ in range(nodes)]


@public
def pack(
    demands: Iterable[tuple[Mapping[str, Amount], int]],
    node_types: Iterable[NodeType],
    *,
    devices: Iterable[str] | None = None,
) -> Packing:
    """Place all the demands that can be placed, on the cheapest nodes that can be found.

    Each demand is a mapping of quantities, and how many there are of it. A resource that a type
    does not name is one that it lacks. The same input always gives the same result. A share of
    a device lies on one device, and `devices` is as for `fits`.
    """
    types = distinct(node_types)
    wanted = _by_requests(demands)
    if len(wanted) * len(types) > MOST_PAIRS:
        raise ValueError(f"distinct demands times node types is past the limit of {MOST_PAIRS:,}")
    shapes, machines = _problem(wanted, types, device_names(devices))
    purchases = search(list(shapes), list(machines))

    waiting = {shape: wanted[requests] for shape, requests in shapes.items()}
    runs = [
        (machines[machine], held, count)
        for machine, pattern, nodes in purchases
        for held, count in _by_demand(pattern, nodes, waiting)
    ]
    added: Counter[str] = Counter()
    for name, _, count in runs:
        added[name] += count
    add = {each.name: added[each.name] for each in types if added[each.name]}
    unplaced = dict(sorted((index, count) for left in wanted.values() for index, count in left))
    return Packing(add, total_cost(types, add), unplaced, runs)


def _by_requests(demands: Iterable[Any]) -> dict[Nanos, list[list[int]]]:
    """Each demand's index and count, with the first demand last."""
    wanted: dict[Nanos, list[list[int]]] = {}
    total = 0
    for index, demand in enumerate(demands):
        if not isinstance(demand, tuple | list) or len(demand) != 2:
            raise TypeError(f"demand {index} is not a pair of amounts and a count: {quote(demand)}")
        amounts = read_resources(f"demand {index}", demand[0])
        if count := read_count(f"demand {index}: the count", demand[1]):
            requests = tuple(sorted([(name, each.nanos) for name, each in amounts.items() if each]))
            wanted.setdefault(requests or _A_PLACE, []).append([index, count])
            total += count
    if total > MOST_PODS:
        raise ValueError(f"the demands' counts add up to more than the limit of {MOST_PODS:,}")
    return {requests: left[::-1] for requests, left in wanted.items()}


def _problem(
    wanted: dict[Nanos, list[list[int]]], types: list[NodeType], devices: frozenset[str] | None
) -> tuple[dict[Shape, Nanos], dict[Machine, str]]:
    units: dict[str, int] = {}  # The largest in which every request is whole, for small integers
    for requests in wanted:
        for name, nanos in requests:
            units[name] = math.gcd(units.get(name, 0), nanos)
    sizes = {}  # Of one device, for those of which some pod asks for a share
    for name, unit in units.items():
        if unit % NANOS_PER_UNIT and is_device(name, devices):
            units[name] = math.gcd(unit, NANOS_PER_UNIT)
            sizes[name] = NANOS_PER_UNIT // units[name]
    offers = [
        {
            name: amount.nanos // units[name]
            for name, amount in each.resources.items()
            if name in units
        }
        | {_A_PLACE[0][0]: 1000 * MOST_PODS}
        for each in types
    ]
    largest = {name: max([each.get(name, 0) for each in offers], default=0) for name in units}
    stocks = {name: Stock(amount, sizes.get(name, 0)) for name, amount in largest.items() if amount}
    shapes = {}
    for requests, left in wanted.items():
        if all(nanos // units[name] <= largest[name] for name, nanos in requests):
            needs = [Need(stocks[name], nanos // units[name]) for name, nanos in requests]
            shapes[Shape(needs, sum([count for _, count in left]))] = requests
    machines = {}
    for each, offer, cost in zip(types, offers, whole_costs(types)[0], strict=True):
        capacity = {stock: offer.get(name, 0) for name, stock in stocks.items()}
        limit = MOST_PODS * each.group_size if each.max_nodes is None else each.max_nodes
        machines[Machine(capacity, cost, limit, each.group_size, list(shapes))] = each.name
    return shapes, machines


def _by_demand(
    pattern: dict[Shape, int], nodes: int, waiting: dict[Shape, list[list[int]]]
) -> Iterator[tuple[dict[int, int], int]]:
    """Runs of nodes that hold the same demands. Those are taken out of `waiting`."""
    while nodes:
        times = [waiting[shape][-1][1] // count for shape, count in pattern.items()]
        run = max(min([nodes, *times]), 1)
        held = {}
        for shape, count in pattern.items():
            while count:
                demand = waiting[shape][-1]
                held[demand[0]] = taken = min(count, demand[1])
                count -= taken
                demand[1] -= taken * run
                if not demand[1]:
                    waiting[shape].pop()
        yield dict(sorted(held.items())), run
        nodes -= run
