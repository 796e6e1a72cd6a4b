"""How the effort is spent. It is counted in shapes weighed, so no result depends on the clock."""

from __future__ import annotations

from random import Random

from kubeqty.packing import _exhaustive
from kubeqty.packing._problem import Machine, Shape
from kubeqty.packing._rounds import Purchase, Result, Round, correct_prices, set_first_prices

_ROUNDS = 8
_MOST_WORK = 30_000_000  # A problem that takes more gets fewer rounds.
# In a small problem one node is a large part of the cost, so it gets more rounds.
_SPARE_ROUNDS, _SPARE_WORK = 200, 4_000_000
# With many shapes, each step chooses among only some: this many, divided by their number.
_WEIGHINGS, _FEWEST_WEIGHED = 500_000, 64


def search(shapes: list[Shape], machines: list[Machine]) -> list[Purchase]:
    machines = [each for each in machines if each.takes and each.limit >= each.group]
    placeable = {shape for each in machines for shape in each.takes}
    shapes = [shape for shape in shapes if shape in placeable]
    if not shapes:
        return []
    if _exhaustive.is_small(shapes, machines):
        return _exhaustive.best_purchases(shapes, machines)

    def run() -> Result:
        return Round(shapes, machines, max(_WEIGHINGS // len(shapes), _FEWEST_WEIGHED)).run()

    set_first_prices(shapes, machines)
    chance = Random(0).random
    best = last = run()
    best_prices = [shape.price for shape in shapes]
    # With one shape, its price makes no difference.
    for done in range(1, _SPARE_ROUNDS if len(shapes) > 1 else 1):
        if sum([each.work for each in machines]) > (_MOST_WORK if done < _ROUNDS else _SPARE_WORK):
            break
        if done >= _ROUNDS and done % 4 == 0:  # Corrections have settled, so shake them.
            for shape, price in zip(shapes, best_prices, strict=True):
                shape.price = price * (1 + (chance() - 0.5) * chance())
        else:
            correct_prices(shapes, last.purchases)
        last = run()
        if last[:3] <= best[:3]:
            best, best_prices = last, [shape.price for shape in shapes]
    if best.unplaced:
        for shape in shapes:  # At equal prices, the smallest pods go first, and so most are placed.
            shape.price = 1.0
        best = min(best, run(), key=lambda result: result[:3])
    return best.purchases
