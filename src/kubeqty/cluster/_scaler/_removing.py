"""Which nodes a scaler removes now. One step looks only for the next few."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf

from kubeqty.cluster._questions._answers import Cause
from kubeqty.cluster._questions._planning._node_types import Pools
from kubeqty.cluster._questions._planning._starting import own_pods, runs_only_daemons
from kubeqty.cluster._questions._rehearsal import RUNS
from kubeqty.cluster._questions._shrinking._keeps import Keeps
from kubeqty.cluster._questions._shrinking._order import orders
from kubeqty.cluster._questions._shrinking._pending import Pending
from kubeqty.cluster._questions._shrinking._removals import Removals
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._nodes import is_down, is_leaving
from kubeqty.cluster._scaler._memory import Memory
from kubeqty.cluster._scheduling._nodes._kernel import has
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._store._store import Store

MOST_MOVES = 2000  # In one step's search, and as many in its rehearsals
FEWEST_REFUSALS = 8  # So many nodes that must stay end a search, or one in 25 if that is more.
_AFTER_A_DRAIN = (
    Cause.NO_ROOM,
    Cause.BUDGET,
    Cause.QUOTA,
    Cause.NOT_READY,
    Cause.DOUBT,
    Cause.NEEDED,
)


def duds(store: Store, pools: Pools, memory: Memory) -> list[str]:
    """The nodes that have had their time to start, never got ready, and run no work."""
    found: list[str] = []
    once_ready = {name for name, ready in memory.nodes.items() if ready}
    for name in sorted(pools.of_node.keys() - once_ready):
        node, pool = store.nodes[name], pools.of_node[name].pool
        if node.created is not None and is_down(node) and not pools.asker.is_young(node):
            names = pools.members(pool) if pool in pools.atomic else [name]
            is_marked = "true" in node.marks.values() or is_leaving(node)
            if not is_marked and all(runs_only_daemons(store, member) for member in names):
                found += names
    return list(dict.fromkeys(found))


def removable(store: Store, keeps: Keeps, pending: Pending, memory: Memory) -> Removals:
    """It keeps up the times since which nodes have been removable.

    Those go first that were removable before, and last those that were most lately found needed.
    """
    table, now = TABLE.of(store), keeps.asker.now
    kinds = {table.rows[name]: kind for name, kind in keeps.pools.of_node.items()}

    def turn(node: int) -> tuple[bool, float, float]:
        name = table.names[node]
        needed = memory.needed.get(name, 0) if takes_turns else 0
        last_tried = 0 if needed and runs_only_daemons(store, name) else needed
        return name not in memory.replaced, memory.unneeded.get(name, inf), last_tried

    most_refusals = max(FEWEST_REFUSALS, len(kinds) // 25)
    takes_turns = len(kinds) > most_refusals
    order = [node for node in next(orders(table, kinds)) if not has(table.leaving, node)]
    order.sort(key=turn)
    removals, size = Removals(store, keeps, pending, rehearses=False), min(most_refusals, 32)
    for start in range(0, len(order), size):
        removals.try_each(order[start : start + size], size)
        drained = [why for why in removals.kept.values() if why.cause in _AFTER_A_DRAIN]
        if removals.work > MOST_MOVES or len(drained) >= most_refusals or len(removals.kept) > 1000:
            break

    names = [table.names[removal.node] for removal in removals.done]
    memory.unneeded = {name: memory.unneeded.get(name, now) for name in names}
    memory.needed |= {table.names[node]: now for node in removals.kept}
    for name in names:
        memory.needed.pop(name, None)
    return removals


def rehearsed(store: Store, keeps: Keeps, pending: Pending, names: list[str]) -> Removals:
    """As many of these nodes as hold in every rehearsal, and as one step has time for."""
    removals = Removals(store, keeps, pending, rehearses=Doubt.TIGHT not in keeps.asker.assume)
    table, rows, moves = TABLE.of(store), [], 0
    for name in names:
        if moves * RUNS < MOST_MOVES:
            rows.append(table.rows[name])
            moves += store.pods_on(name).footprint.pods - len(own_pods(store, name))
    removals.try_each(rows, len(rows))
    return removals


def with_leaving(store: Store, names: Iterable[str]) -> Store:
    nodes = [store.nodes[name].changed(terminating=True) for name in names]
    return store.after([*nodes]) if nodes else store
