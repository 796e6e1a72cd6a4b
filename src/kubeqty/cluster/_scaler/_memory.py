"""What a scaler remembers from one step to the next, and its saved form."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from math import isfinite
from typing import Any

from kubeqty._errors import quote
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import read_count

VERSION = 1
MOST_DOUBLINGS = 3

Times = dict[str, float]  # By the name of a node or a pool, in POSIX seconds


@dataclass(eq=False)
class OpenOrder:
    """Nodes that were ordered, and that have yet to be seen with all their labels."""

    type: str
    count: int
    reason: str
    since: float


@dataclass
class Memory:
    """Its fields are stored data, which every later release must read."""

    types: dict[str, NodeType] = field(default_factory=dict)  # As they were learned, by name
    orders: list[OpenOrder] = field(default_factory=list)  # The oldest first
    nodes: dict[str, bool] = field(default_factory=dict)  # Whether each has ever been ready
    unmatched: Times = field(default_factory=dict)  # When each came, that may belong to an order
    failures: dict[str, int] = field(default_factory=dict)  # Of each pool, in a row
    backoff: Times = field(default_factory=dict)  # Until when each pool is left alone
    shrunk: Times = field(default_factory=dict)  # When each pool last lost a node
    unneeded: Times = field(default_factory=dict)  # Since when each node has been removable
    needed: Times = field(default_factory=dict)  # When each was last found not to be
    weighed: Times = field(default_factory=dict)  # When cheaper nodes were last sought for each
    replaced: Times = field(default_factory=dict)  # When those were ordered
    leaving: Times = field(default_factory=dict)  # When each was named for removal
    last_step: float = 0

    def copy(self) -> Memory:
        twin = Memory(**{name: copy.copy(held) for name, held in vars(self).items()})
        twin.orders = list(map(replace, self.orders))
        return twin

    def to_dict(self) -> dict[str, Any]:
        types = {name: node_type.to_dict() for name, node_type in self.types.items()}
        return {"version": VERSION, **asdict(replace(self, types={})), "types": types}

    @classmethod
    def from_dict(cls, saved: Any) -> Memory:
        version = saved.get("version") if isinstance(saved, Mapping) else None
        if version != VERSION:
            what = f"has the format version {quote(version)}" if version else f"is {quote(saved)}"
            raise ValueError(f"saved {what}, and this release reads version {VERSION} of to_dict()")
        try:
            memory = cls(**{each.name: copy.copy(saved[each.name]) for each in fields(cls)})
            memory.types = {name: NodeType(**entry) for name, entry in saved["types"].items()}
            memory.orders = [OpenOrder(**entry) for entry in saved["orders"]]
            memory._check()
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"saved is not what to_dict() wrote: {cause}") from None
        return memory

    def fail(self, pool: str, now: float, startup_seconds: float) -> None:
        """Each pool that is left alone stays so until the next order has had its time too."""
        turn = startup_seconds * 1.1
        for other, until in self.backoff.items():
            self.backoff[other] = max(until, now + turn) if until >= now else until
        self.backoff[pool] = now + turn * 2 ** min(self.failures.get(pool, 0), MOST_DOUBLINGS)
        self.failures[pool] = self.failures.get(pool, 0) + 1

    def see_nodes(self, store: Store, now: float, startup_seconds: float) -> list[Node]:
        """Note the new ones, and forget those that are gone. Returns those that have got ready."""
        known, self.last_step = self.nodes, now
        new = dict.fromkeys(sorted(store.nodes.keys() - known.keys()), now)
        self.unmatched = self.unmatched | new if self.orders else {}
        self.nodes = {name: known.get(name) or node.ready for name, node in store.nodes.items()}
        of_removals = self.unneeded, self.needed, self.weighed, self.replaced, self.leaving
        for times in self.unmatched, *of_removals:
            for name in times.keys() - store.nodes.keys():
                del times[name]
        self.leaving = _recent(self.leaving, now, startup_seconds)
        self.replaced = _recent(self.replaced, now, 2 * startup_seconds)
        return [node for name, node in store.nodes.items() if node.ready and not known.get(name)]

    def _check(self) -> None:
        numbers = [self.last_step, *(order.since for order in self.orders)]
        for name in vars(self).keys() - {"types", "orders", "last_step"}:
            numbers += getattr(self, name).values()
        for number in numbers:
            if not isinstance(number, int | float) or not isfinite(number):
                raise ValueError(f"{quote(number)} is no number")
        for order in self.orders:
            read_count(f"the order for {self.types[order.type].name}", order.count)


def _recent(times: Times, now: float, seconds: float) -> Times:
    return {name: then for name, then in times.items() if now - then < seconds}
