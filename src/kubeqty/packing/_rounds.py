"""Sequential value correction: buy nodes greedily by prices, correct those, and start again."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import NamedTuple

from kubeqty.packing._problem import Machine, Pattern, Shape, Stock, share_of

_NEARLY_FREE = 1e-9  # Of the dearest node. It keeps the use of a free node comparable.


class Purchase(NamedTuple):
    machine: Machine
    pattern: Pattern
    nodes: int


class Result(NamedTuple):
    """The lower of two is the better, by its first three fields."""

    unplaced: int
    cost: int
    nodes: int
    purchases: list[Purchase]


def result_of(purchases: list[Purchase], wanted: int) -> Result:
    placed = cost = nodes = 0
    for each in purchases:
        placed += each.nodes * sum(each.pattern.values())
        cost += each.nodes * each.machine.cost
        nodes += each.nodes
    return Result(wanted - placed, cost, nodes, purchases)


def set_first_prices(shapes: list[Shape], machines: list[Machine]) -> None:
    """Each resource costs what it does on the type that sells it cheapest."""
    dearest = max([each.cost for each in machines]) or 1
    unit_prices: dict[object, float] = {}
    # A free type counts only for what no other has. Else it would make every pod look free.
    for is_paid in False, True:
        prices: dict[object, float] = {}
        for machine in machines:
            machine.weight = max(machine.cost / dearest, _NEARLY_FREE)
            for stock, amount in machine.capacity.items():
                if amount and bool(machine.cost) == is_paid:
                    price = machine.weight / share_of(amount, stock.largest)
                    prices[stock] = min(price, prices.get(stock, price))
        unit_prices |= prices
    for shape in shapes:
        shape.price = 0.0
        for need in shape.needs:
            shape.price += need.share * unit_prices[need.stock]


def correct_prices(shapes: list[Shape], purchases: list[Purchase]) -> None:
    """Move each price halfway to what its pods paid, when a node's cost is shared by price."""
    paid, placed = dict.fromkeys(shapes, 0.0), dict.fromkeys(shapes, 0)
    for machine, pattern, nodes in purchases:
        worth = worth_of(pattern)
        for shape, count in pattern.items():
            paid[shape] += nodes * count * (machine.weight * shape.price / worth)
            placed[shape] += nodes * count
    for shape in shapes:
        if placed[shape] < shape.count:
            shape.price *= 2
        else:
            shape.price = (shape.price + paid[shape] / shape.count) / 2


def worth_of(pattern: Pattern) -> float:
    worth = 0.0
    for shape, count in pattern.items():
        worth += count * shape.price
    return worth


class Round:
    def __init__(self, shapes: list[Shape], machines: list[Machine], most_weighed: int) -> None:
        self._machines, self._most_weighed = machines, most_weighed
        self._bought: list[Purchase] = []
        self._cost = 0
        self._allowed = {each: each.limit // each.group for each in machines}  # In groups
        self._wanted = self._pods_left = sum([shape.count for shape in shapes])
        self._needed = dict.fromkeys(machines[0].capacity, 0)  # By all the pods that are left
        for shape in shapes:
            shape.left = shape.count
            for need in shape.needs:
                self._needed[need.stock] += shape.count * need.amount
        self._shapes_left = self._shapes_queued = len(shapes)
        for machine in machines:
            machine.queue = _with_pods_left(machine.takes)
        most = max([each.group for each in machines])
        self._largest_group = {stock: stock.largest * most for stock in self._needed}
        self._by_price = sorted(machines, key=_group_cost)
        self._shortcut: tuple[int, int, list[Purchase]] | None = None  # Cost, purchases kept, last

    def run(self) -> Result:
        offers: list[tuple[float, int, list[Purchase], Pattern]] = []
        for index in range(len(self._machines)):
            self._push_offer(offers, index)
        self._note_shortcut()
        while offers and self._pods_left:
            _, index, group, taken = heappop(offers)
            times = self._allowed[self._machines[index]]
            for shape, count in taken.items():
                times = min(times, shape.left // count)
            if times > 1:  # The last of them may be better replaced by a larger node.
                self._buy(group, taken, times - 1)
            if times:
                self._buy(group, taken, 1)
            self._push_offer(offers, index)
        if self._shortcut and (self._pods_left or self._shortcut[0] < self._cost):
            self._bought[self._shortcut[1] :] = self._shortcut[2]
        return result_of(self._bought, self._wanted)

    def _push_offer(
        self, offers: list[tuple[float, int, list[Purchase], Pattern]], index: int
    ) -> None:
        machine = self._machines[index]
        if self._allowed[machine]:
            group, taken = self._offer(machine)
            if taken:
                bargain = worth_of(taken) / (machine.weight * machine.group)
                heappush(offers, (-bargain, index, group, taken))

    def _offer(self, machine: Machine) -> tuple[list[Purchase], Pattern]:
        """One group of nodes, filled, and all that it would take."""
        group, unfilled = [], machine.group
        taken: Pattern = {}
        while unfilled:
            pattern = machine.fill(self._most_weighed)
            repeats = unfilled - 1
            for shape, count in pattern.items():
                repeats = min(repeats, shape.left // count)
            for shape, count in pattern.items():
                shape.left -= repeats * count
                taken[shape] = taken.get(shape, 0) + (repeats + 1) * count
            group.append(Purchase(machine, pattern, repeats + 1))
            unfilled -= repeats + 1
        for shape, count in taken.items():
            shape.left += count
        return group, taken

    def _buy(self, group: list[Purchase], taken: Pattern, times: int) -> None:
        machine = group[0].machine
        self._bought += [Purchase(machine, each.pattern, each.nodes * times) for each in group]
        self._allowed[machine] -= times
        self._cost += times * _group_cost(machine)
        for shape, count in taken.items():
            shape.left -= times * count
            self._pods_left -= times * count
            self._shapes_left -= not shape.left
            for need in shape.needs:
                self._needed[need.stock] -= times * count * need.amount
        if 2 * self._shapes_left < self._shapes_queued:
            self._shapes_queued = self._shapes_left
            for machine in self._machines:
                machine.queue = _with_pods_left(machine.queue)
        self._note_shortcut()

    def _note_shortcut(self) -> None:
        """If one group of some type holds all that is left, that may be the cheaper way to end."""
        if not self._pods_left or not self._is_within(self._largest_group, 1):
            return
        for machine in self._by_price:
            cost = self._cost + _group_cost(machine)
            if self._shortcut and self._shortcut[0] <= cost:
                return
            if self._allowed[machine] and self._is_within(machine.capacity, machine.group):
                group, taken = self._offer(machine)
                if sum(taken.values()) == self._pods_left:
                    self._shortcut = cost, len(self._bought), group

    def _is_within(self, capacity: dict[Stock, int], nodes: int) -> bool:
        """Whether all that is left is, in sum."""
        for stock, amount in capacity.items():  # noqa: SIM110 (a C method can hold no generator)
            if self._needed[stock] > amount * nodes:
                return False
        return True


def _with_pods_left(shapes: list[Shape]) -> list[Shape]:
    found = []
    for shape in shapes:
        if shape.left:
            found.append(shape)
    return found


def _group_cost(machine: Machine) -> int:
    return machine.cost * machine.group
