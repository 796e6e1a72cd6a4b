"""Scaler: what to order, cancel and remove at each step. It does no I/O."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from operator import index
from typing import TYPE_CHECKING, Any

from kubeqty._errors import quote, read_flag
from kubeqty._public import public
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._manifests._reading import read_workloads
from kubeqty.cluster._questions._answers import MIN_PRIORITY, STARTUP_SECONDS, Order, Step
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._doubts import assumed
from kubeqty.cluster._questions._planning._node_types import pool_key, pool_of, prices_of
from kubeqty.cluster._rules._cel._allowance import shared_cel_allowance
from kubeqty.cluster._scaler._memory import Memory
from kubeqty.cluster._scaler._options import Options, read_seconds
from kubeqty.cluster._scaler._turn import Turn
from kubeqty.cluster._state import ClusterState
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import distinct, read_count, read_counts, read_resources

if TYPE_CHECKING:
    from kubeqty._parsing._exact import Amount
    from kubeqty.cluster._live import Watcher


@public
class Scaler:
    """An autoscaler's decisions over time. One thread at a time may use it.

    `by` is "label:KEY", which names the pools. It learns each pool's types from its nodes, so
    `types` are for pools that have none. `cost`, `min_nodes` and `max_nodes` are by pool, and
    `limits` bounds the allocatable amount of a resource over all pools. The pods of the `headroom`
    manifests must always fit on top of all that runs. A new node has `startup_seconds` to register,
    and as long again to get ready. A node goes once it has been removable for `unneeded_seconds`.
    `saved` is what `to_dict` gave. The other arguments are those of `ClusterState.shrink`.
    """

    def __init__(
        self,
        by: str,
        *,
        types: Iterable[NodeType] = (),
        cost: Mapping[str, float | Decimal | str] | None = None,
        min_nodes: Mapping[str, int] = {},
        max_nodes: Mapping[str, int] = {},
        limits: Mapping[str, Amount] = {},
        headroom: object = (),
        startup_seconds: float = STARTUP_SECONDS,
        unneeded_seconds: float = 600,
        min_priority: int = MIN_PRIORITY,
        delete_emptydir_data: bool = False,
        assume: Iterable[str] = (),
        saved: Mapping[str, Any] | None = None,
    ) -> None:
        given = distinct(types)
        try:
            spare = read_workloads(headroom)
        except IngestError as error:
            error.source = error.source or "headroom"
            raise
        self._options = Options(
            by,
            given,
            prices_of(pool_key(by), given, cost),
            read_counts("min_nodes", min_nodes),
            read_counts("max_nodes", max_nodes),
            read_resources("limits", limits).to_scheduler_units(),
            spare,
            read_seconds("unneeded_seconds", unneeded_seconds),
            read_flag("delete_emptydir_data", delete_emptydir_data),
        )
        if not read_seconds("startup_seconds", startup_seconds):
            raise ValueError("startup_seconds must be more than 0")
        harmless, lowest = assumed(assume), index(min_priority)
        self._asker = Asker(harmless, ClusterState._of, 0, lowest, startup_seconds)
        self._memory = Memory() if saved is None else Memory.from_dict(saved)

    def step(self, source: ClusterState | Watcher, now: float | None = None) -> Step:
        """Decide what to do now, in POSIX seconds. It takes its answer to be carried out."""
        now = read_seconds("now", time.time() if now is None else now)
        if not isinstance(source, ClusterState):
            if not hasattr(source, "health"):
                raise TypeError(f"expected a ClusterState or a Watcher, not {quote(source)}")
            if source.health.stale:
                self._memory.unneeded = {}
                return Step()
            source = source.snapshot()

        memory = self._memory.copy()  # An error leaves no half of a step behind.
        with shared_cel_allowance():
            asker = replace(self._asker, now=now)
            step = Turn(self._options, memory, source._whole(), asker).take()
        self._memory = memory
        return step

    def failed(self, order: Order) -> None:
        """The cloud has refused this order. Its pool is left alone for a time.

        If it refused only some nodes, pass `dataclasses.replace(order, count=refused)`.
        """
        if not isinstance(order, Order):
            raise TypeError(f"expected an Order from step.add, not {quote(order)}")
        memory, refused = self._memory, read_count("the order's count", order.count)
        own = [held for held in reversed(memory.orders) if held.type == order.type.name]
        if own and refused:
            held = max(own, key=lambda held: held.count == refused)
            held.count -= min(refused, held.count)
            memory.orders = [held for held in memory.orders if held.count]
            pool = pool_of(pool_key(self._options.by), order.type)
            memory.fail(pool, memory.last_step, self._asker.startup_seconds)

    def to_dict(self) -> dict[str, Any]:
        """All that it remembers, ready for JSON. Every later release reads it back as `saved`."""
        return self._memory.to_dict()
