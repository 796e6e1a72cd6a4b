"""Which nodes can go, and what keeps the others."""

from __future__ import annotations

from collections import Counter
from decimal import MAX_PREC, Context, Decimal, localcontext
from itertools import islice
from typing import Any, Generic

from kubeqty.cluster._questions._answers import Placement, Plan, Shrink, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._outcome import store_after
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._plan import plan, pods_needing_nodes
from kubeqty.cluster._questions._planning._node_types import types_of
from kubeqty.cluster._questions._shrinking._keeps import Keeps, needed_by
from kubeqty.cluster._questions._shrinking._order import orders
from kubeqty.cluster._questions._shrinking._pending import Pending
from kubeqty.cluster._questions._shrinking._removals import Removals
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._schema._changes import Deletion
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType

MOST_ORDERS = 32
MOST_WORK = 10_000  # Once so many pods were placed, no further order is tried.


def shrink(store: Store, keeps: Keeps, asker: Asker[State]) -> Shrink[State]:
    table, pending = TABLE.of(store), Pending(store, keeps.now, keeps.min_priority)
    pinned = {row: keep for row, node in enumerate(table.nodes) if (keep := keeps.of_node(node))}
    pinned = pending.awaited | pinned
    kinds = {row: keeps.kinds[name] for row, name in enumerate(table.names) if row not in pinned}

    def saving_of(removals: Removals) -> Decimal:
        with localcontext(Context(prec=MAX_PREC)):
            return sum([kinds[each.node].price for each in removals.done], Decimal())

    is_rehearsed = Doubt.TIGHT not in asker.assume
    tried: list[tuple[Removals, list[int]]] = []
    for order in islice(orders(table, kinds), MOST_ORDERS):
        is_only = is_rehearsed and len(store.pods) > MOST_WORK // 2
        removals = Removals(store, keeps, pending, rehearses=is_only)
        removals.try_each(order)
        tried.append((removals, order))
        work = sum([removals.work for removals, _ in tried])
        if is_only or not (removals.done and removals.kept) or work > MOST_WORK:
            break
    best, order = max(tried, key=lambda pair: (saving_of(pair[0]), -pair[0].moved()))
    if is_rehearsed and not is_only and best.done:
        best = Removals(store, keeps, pending, rehearses=True)
        best.try_each(order)
    best.settle()
    if pending.has_pods and best.done:
        _cut_until_no_more_is_bought(
            best, types_of(store, keeps.all_kinds, keeps.by), asker, keeps.min_priority
        )

    kept = dict(sorted((pinned | best.kept).items()))
    causes: dict[str, list[str]] = {}
    for node, keep in kept.items():
        causes.setdefault(keep.heading, []).append(table.names[node])
    return Shrink._reading(
        _Answer(best, asker),
        remove=[table.names[each.node] for each in best.done],
        saving=saving_of(best),
        kept={table.names[node]: keep.words for node, keep in kept.items()},
        causes=dict(sorted(causes.items(), key=lambda each: -len(each[1]))),
        doubts=sorted({name for keep in kept.values() for name in keep.doubts}),
    )


class _Answer(Generic[State]):
    """The source of a Shrink's placement, which is made when it is first read."""

    def __init__(self, removals: Removals, asker: Asker[State]) -> None:
        self._removals, self._asker = removals, asker

    def placement(self) -> Placement[State]:
        removals = self._removals
        lost = sorted([key for removal in removals.done for key in removal.lost])
        grouped = grouped_by_name(removals.moves())
        return placement_of(removals.simulation, grouped, self._asker, lost=lost)


def _cut_until_no_more_is_bought(
    removals: Removals, types: list[NodeType], asker: Asker[Any], min_priority: int
) -> None:
    """A removal can change a plan in other ways too, as by the domains that a spread counts."""
    simulation, before, step = removals.simulation, None, 1

    def plan_for(store: Store) -> Plan[Any]:
        expendable = [pod for pod in pods_needing_nodes(store) if pod.priority < min_priority]
        store = store.after([*map(Deletion, expendable)]) if expendable else store
        return plan(store, types, [], {}, asker, min_priority)

    while removals.done:
        after = plan_for(store_after(simulation, removals.moves()))
        if not after.add and not _short(after):
            return
        if before is None:
            before = plan_for(simulation.store)
        worse = _short(after) - _short(before)
        if Counter(after.add) <= Counter(before.add) and not worse:
            return
        names = [*worse, *(_on_new_nodes(after) - _on_new_nodes(before)), *_on_new_nodes(after)]
        why = needed_by(f"of {names[0]}" if names else "that comes next")
        removals.undo_from(max(len(removals.done) - step, 0), why)
        step *= 2


def _short(made: Plan[Any]) -> Counter[str]:
    short = Counter[str]()
    for each in made.placement.workloads:
        short[each.name] += each.wanted - each.placed
    return +short


def _on_new_nodes(made: Plan[Any]) -> Counter[str]:
    counts = Counter[str]()
    for each in made.placement.workloads:
        counts[each.name] += sum(count for node, count in each.nodes.items() if node in made.nodes)
    return +counts
