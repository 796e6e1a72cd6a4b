"""Sums of usage by name, at the cost of one addition a pod.

The resources that nearly every pod has are packed side by side in one int. No amount is negative,
so adding or removing a pod never carries from one lane into the next.
"""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from kubeqty._backend import use_compiled
from kubeqty.cluster._records import NOTHING, Amounts, Usage

_LANE_BITS = 90  # Room for 2**34 amounts that are each below _LARGEST_PACKED.
_LANE_MASK = (1 << _LANE_BITS) - 1
_LARGEST_PACKED = 2**56
_REQUEST_LANES = {"pods": 0, "cpu": 1, "memory": 2, "ephemeral-storage": 5}
_LIMIT_LANES = {"memory": 3, "cpu": 4}
_REQUEST_SHIFTS = {name: lane * _LANE_BITS for name, lane in _REQUEST_LANES.items()}
_LIMIT_SHIFTS = {name: lane * _LANE_BITS for name, lane in _LIMIT_LANES.items()}


def pack(amounts: Amounts) -> Usage:
    requests: dict[str, int] = {}
    limits: dict[str, int] = {}
    packed = _pack(amounts.requests, _REQUEST_SHIFTS, requests)
    packed += _pack(amounts.limits, _LIMIT_SHIFTS, limits)
    return Usage(packed, Amounts(requests, limits) if requests or limits else None)


def _pack(amounts: dict[str, int], shifts: dict[str, int], others: dict[str, int]) -> int:
    packed = 0
    for name, amount in amounts.items():
        shift = shifts.get(name)
        if shift is not None and amount < _LARGEST_PACKED:
            packed += amount << shift
        elif amount:
            others[name] = amount
    return packed


def requests_of(usage: Usage) -> dict[str, int]:
    return _unpack(usage.packed, _REQUEST_SHIFTS, (usage.others or NOTHING).requests)


def _unpack(packed: int, shifts: dict[str, int], others: dict[str, int]) -> dict[str, int]:
    amounts = others.copy()
    for name, shift in shifts.items():
        amount = packed >> shift & _LANE_MASK
        if amount:
            amounts[name] = amounts.get(name, 0) + amount
    return amounts


class Totals:
    """An amount that falls to zero is dropped, and a name with its last pod."""

    def __init__(self) -> None:
        self._packed: dict[str, int] = {}
        self._others: dict[str, Amounts] = {}

    def names(self) -> Set[str]:
        return self._packed.keys()

    def requests(self, name: str) -> dict[str, int]:
        others = self._others.get(name, NOTHING).requests
        return _unpack(self._packed.get(name, 0), _REQUEST_SHIFTS, others)

    def limits(self, name: str) -> dict[str, int]:
        others = self._others.get(name, NOTHING).limits
        return _unpack(self._packed.get(name, 0), _LIMIT_SHIFTS, others)

    def add(self, names: list[str], usages: list[Usage], sign: int) -> None:
        """Add each usage to its name, or with a sign of -1 take away one that was added."""
        sums: dict[str, int] = self._packed
        for index in range(len(names)):
            name, usage = names[index], usages[index]
            before = sums.get(name, 0)
            after = before + usage.packed if sign > 0 else before - usage.packed
            others = usage.others
            if others is not None:
                self._add_others(name, others, sign)
            if after:
                sums[name] = after
            else:
                del sums[name]
                self._others.pop(name, None)

    def _add_others(self, name: str, others: Amounts, sign: int) -> None:
        total = self._others.get(name)
        if total is None:
            total = self._others[name] = Amounts({}, {})
        for resource, amount in others.requests.items():
            bump(total.requests, resource, sign * amount)
        for resource, amount in others.limits.items():
            bump(total.limits, resource, sign * amount)


def bump(counts: dict[Any, int], key: object, change: int) -> None:
    count = counts.get(key, 0) + change
    if count:
        counts[key] = count
    else:
        del counts[key]


use_compiled(__name__)
