"""The packing problem in integers, and how one node is filled.

Floats only choose which pod to try next. Whether it fits is decided in integers.
"""

from __future__ import annotations

from kubeqty._values._shares import Devices

Pattern = dict["Shape", int]  # What one node holds

_WORK_OF_A_STEP = 60  # Beside weighing each shape once
_SMALLEST = 1e-100  # Its square is still a float.


class Stock:
    """One resource of the node that is being filled."""

    def __init__(self, largest: int, device_size: int) -> None:
        self.largest = largest  # Of all types. Floats are shares of this, so none overflows.
        self.device_size = device_size  # Zero, unless some pod asks for a share of a device
        self.devices: Devices | None = None
        self.set(0)

    def set(self, free: int) -> None:
        self.free = free
        self.share = share_of(free, self.largest)
        self.inverse = 1 / self.share


def share_of(amount: int, largest: int) -> float:
    """A greater amount never has a smaller share."""
    return max(amount / largest, _SMALLEST)


class Need:
    """What one pod asks of one resource."""

    def __init__(self, stock: Stock, amount: int) -> None:
        self.stock, self.amount = stock, amount
        self.share = share_of(amount, stock.largest)


class Shape:
    """Pods with equal requests."""

    def __init__(self, needs: list[Need], count: int) -> None:
        self.needs, self.count = needs, count
        self.left = count
        self.price = 0.0  # What one of its pods is thought to cost

    def appeal(self) -> float:
        """Its price for its size against the free room, squared. Below zero if it cannot fit."""
        size = 0.0
        for need in self.needs:
            if need.share > need.stock.share:
                return -1.0
            part = need.share * need.stock.inverse
            size += part * part
        return self.price * self.price / size

    def room(self) -> int:
        """How many more fit."""
        least = -1
        for need in self.needs:
            devices = need.stock.devices
            times = need.stock.free // need.amount if devices is None else devices.room(need.amount)
            if least < 0 or times < least:
                least = times
        return least


class Machine:
    """A node type."""

    def __init__(
        self, capacity: dict[Stock, int], cost: int, limit: int, group: int, shapes: list[Shape]
    ) -> None:
        self.capacity, self.cost, self.limit, self.group = capacity, cost, limit, group
        self.weight = 0.0  # Its cost, on the scale of prices
        self.empty()
        self.takes = [shape for shape in shapes if shape.appeal() >= 0 and shape.room()]
        self.queue: list[Shape] = []  # Those of them that may have pods left
        self.turn = 0
        self.work = 0  # How many shapes it has weighed

    def empty(self) -> None:
        for stock, amount in self.capacity.items():
            stock.set(amount)
            if stock.device_size:
                stock.devices = Devices(amount, stock.device_size)

    def fill(self, most_weighed: int) -> Pattern:
        """Fill one node from the pods that are left, and count those as taken."""
        pattern: Pattern = {}
        self.empty()
        while True:
            shapes, before = self._next_shapes(most_weighed), len(pattern)
            are_all = len(shapes) < most_weighed
            self._fill_from(shapes, pattern)
            if are_all or len(pattern) == before:
                return pattern

    def _next_shapes(self, most: int) -> list[Shape]:
        """All that have pods left or, if they are too many, the next few in turn."""
        queue, found = self.queue, []
        for _ in range(len(queue)):
            self.turn = self.turn + 1 if self.turn + 1 < len(queue) else 0
            shape = queue[self.turn]
            if shape.left:
                found.append(shape)
                if len(found) == most:
                    break
        return found

    def _fill_from(self, shapes: list[Shape], pattern: Pattern) -> None:
        while True:
            best, highest, fitting = None, -1.0, 0
            self.work += len(shapes) + _WORK_OF_A_STEP
            for shape in shapes:
                appeal = shape.appeal() if shape.left else -1.0
                if appeal >= 0:
                    shapes[fitting] = shape
                    fitting += 1
                    if appeal > highest:
                        best, highest = shape, appeal
            if best is None:
                return
            del shapes[fitting:]  # What does not fit now never will.
            room = best.room()
            if not room:  # The floats were too coarse to tell, or no one device has room.
                shapes.remove(best)
                continue
            # Half of what would fit leaves room for shapes that complement this one.
            count = min(room // 2 or 1, best.left)
            pattern[best] = pattern.get(best, 0) + count
            best.left -= count
            for need in best.needs:
                need.stock.set(need.stock.free - count * need.amount)
                if need.stock.devices is not None:
                    need.stock.devices.take(need.amount, count)
