"""Which nodes can go, and what keeps the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from decimal import MAX_PREC, Context, Decimal, localcontext
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from kubeqty._errors import quote, warn
from kubeqty.cluster._questions._answers import Placement, Shrink, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._plan import Planned, planned_for, setting_for
from kubeqty.cluster._questions._planning._needs import pods_needing_nodes
from kubeqty.cluster._questions._planning._node_types import Pools, pool_of
from kubeqty.cluster._questions._planning._pools import NodeKind
from kubeqty.cluster._questions._shrinking._keeps import Keeps, needed_by
from kubeqty.cluster._questions._shrinking._order import orders
from kubeqty.cluster._questions._shrinking._pending import Pending
from kubeqty.cluster._questions._shrinking._removals import Removals
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._gangs import gang_of
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import distinct, read_counts

MOST_ORDERS = 32
MOST_WORK = 10_000  # Once so many pods were placed, no further order is tried.


def shrink(
    store: Store,
    asked: list[Demand],
    asker: Asker[State],
    *,
    by: str,
    cost: Mapping[str, object] | None,
    types: Iterable[NodeType],
    min_nodes: Mapping[str, int],
    keep: Iterable[str],
    deletes_emptydirs: bool,
) -> Shrink[State]:
    known, min_nodes = distinct(types), read_counts("min_nodes", min_nodes)
    pools = Pools(store, by, cost, known, asker)
    keep = {keep} if isinstance(keep, str) else set(keep)
    _warn_of_typos(store, pools, min_nodes, keep)

    def plan_for(store: Store) -> Planned:
        covered = {pool_of(pools.key, own) for own in known} | {own.name for own in known}
        copied = [own for own in pools.copied.values() if covered.isdisjoint([own.pool, own.name])]
        return planned_for(setting_for(store, known + copied, {}, asker), asked, asker)

    plan_before = cache(partial(plan_for, store))
    has_gangs = any(map(gang_of, pods_needing_nodes(store))) or any(demand.gang for demand in asked)
    pending = Pending(store, asked, plan_before().hopeless_gangs() if has_gangs else (), asker)
    table, keeps = TABLE.of(store), Keeps(store, pools, asker, min_nodes, deletes_emptydirs, keep)
    pinned = {row: why for row, node in enumerate(table.nodes) if (why := keeps.of_node(node))}
    kinds = {row: pools.of_node[name] for row, name in enumerate(table.names) if row not in pinned}

    best = _best_removals(store, keeps, pending, kinds)
    best.settle()
    if pending.has_pods:
        cut_until_no_more_is_bought(best, plan_before, plan_for)

    kept = dict(sorted((best.kept | pinned).items()))
    causes: dict[str, list[str]] = {}
    for node, why in kept.items():
        causes.setdefault(why.heading, []).append(table.names[node])
    return Shrink._reading(
        _Answer(best, asker),
        remove=[table.names[removal.node] for removal in best.done],
        saving=_saving_of(best, kinds),
        kept={table.names[node]: why.words for node, why in kept.items()},
        causes=dict(sorted(causes.items(), key=lambda pair: -len(pair[1]))),
        doubts=sorted({name for why in kept.values() for name in why.doubts}),
    )


def _best_removals(
    store: Store, keeps: Keeps, pending: Pending, kinds: dict[int, NodeKind]
) -> Removals:
    """Only one order is rehearsed. The best of several would be the luckiest."""
    rehearses, every = Doubt.TIGHT not in keeps.asker.assume, orders(TABLE.of(store), kinds)
    tried: list[tuple[Removals, list[int]]] = []
    is_too_large_to_compare = rehearses and len(store.pods) > MOST_WORK // 2
    for order in islice(every, 0 if is_too_large_to_compare else MOST_ORDERS):
        removals = Removals(store, keeps, pending, rehearses=False)
        removals.try_each(order)
        tried.append((removals, order))
        if not (removals.done and removals.kept) or sum(own.work for own, _ in tried) > MOST_WORK:
            break

    if tried:
        best, order = max(tried, key=lambda pair: (_saving_of(pair[0], kinds), -pair[0].moved()))
        if not (rehearses and best.done):
            return best
    best = Removals(store, keeps, pending, rehearses=True)
    best.try_each(order if tried else next(every))
    return best


def _saving_of(removals: Removals, kinds: dict[int, NodeKind]) -> Decimal:
    with localcontext(Context(prec=MAX_PREC)):
        return sum([kinds[removal.node].price for removal in removals.done], Decimal())


class _Answer(NamedTuple):
    """The source of a Shrink's placement, which is made when it is first read."""

    removals: Removals
    asker: Asker[Any]

    def placement(self) -> Placement[Any]:
        lost = sorted([key for removal in self.removals.done for key in removal.lost])
        grouped = grouped_by_name(self.removals.moves())
        return placement_of(self.removals.simulation, grouped, self.asker, lost=lost)


def _warn_of_typos(
    store: Store, pools: Pools, min_nodes: Mapping[str, int], keep: set[str]
) -> None:
    """A typo would leave unguarded what was meant to stay. But a name may also be gone by now."""
    for name in sorted(keep - store.nodes.keys(), key=str):
        warn(f"keep: the state has no node {quote(name)}")
    present = {node.labels.get(pools.key) for node in store.nodes.values()}
    for name in sorted(min_nodes.keys() - present):
        warn(f"min_nodes: no node is in the pool {quote(name)}")
    if present <= {None}:
        warn(f"no node has the {pools.by}, so none can go")


def cut_until_no_more_is_bought(
    removals: Removals, plan_before: Callable[[], Planned], plan_for: Callable[[Store], Planned]
) -> None:
    """A removal can change a plan in other ways too, as by the domains that a spread counts."""
    step = 1
    while removals.done:
        after = plan_for(removals.store_after())
        if not (after.bought or after.short()):
            return
        before = plan_before()
        worse = after.short() - before.short()
        if after.add() <= before.add() and not worse:
            return
        names = [*worse, *(after.on_new_nodes() - before.on_new_nodes()), *after.on_new_nodes()]
        why = needed_by(f"of {names[0]}" if names else "that comes next")
        removals.undo_from(max(len(removals.done) - step, 0), why)
        step *= 2
