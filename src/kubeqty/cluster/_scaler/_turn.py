"""One step of a scaler: it settles its orders, buys, removes, and looks for cheaper nodes."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from typing import Any

from kubeqty.cluster._questions._answers import Cause, Order, Step
from kubeqty.cluster._questions._asked import demands
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._outcome import left_over
from kubeqty.cluster._questions._placement import placement_of
from kubeqty.cluster._questions._plan import Planned, planned_for
from kubeqty.cluster._questions._planning._needs import displaced_pods, pods_needing_nodes
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, with_nodes
from kubeqty.cluster._questions._planning._node_types import Pools, pool_key
from kubeqty.cluster._questions._planning._starting import could_be
from kubeqty.cluster._questions._shrink import cut_until_no_more_is_bought
from kubeqty.cluster._questions._shrinking._keeps import Keeps
from kubeqty.cluster._questions._shrinking._pending import Pending
from kubeqty.cluster._questions._shrinking._removals import Removals
from kubeqty.cluster._rules._nodes import counts_in_pool
from kubeqty.cluster._scaler import _removing
from kubeqty.cluster._scaler._market import Market, learn
from kubeqty.cluster._scaler._memory import Memory, OpenOrder
from kubeqty.cluster._scaler._options import Options
from kubeqty.cluster._store._store import Store

MOST_PRICE = Fraction(9, 10)  # Of a node's, for the nodes that replace it


class Turn:
    """It changes the memory that it is given."""

    def __init__(self, options: Options, memory: Memory, store: Store, asker: Asker[Any]) -> None:
        self._options, self._memory, self._asker, self._step = options, memory, asker, Step()
        for node in memory.see_nodes(store, asker.now, asker.startup_seconds):
            memory.failures.pop(node.labels.get(pool_key(options.by), ""), None)
        self._store, self._headroom, _ = demands(store, options.headroom, None, ())
        for demand in self._headroom:  # It updates no workload, and real pods come before it.
            demand.origin = demand.origin | {"objects": {}}
            demand.origin.pop("rollout", None)
            demand.pod.set_status(demand.pod.status._replace(priority=asker.min_priority))

    def take(self) -> Step:
        market = self._survey()
        if names := _removing.duds(self._store, market.pools, self._memory):
            self._remove(names, market.pools)
            self._blame_pools_of(names, market.pools)
            market = self._survey()
        market.warn_of_typos()
        self._settle_orders(market)
        hopeless = self._buy(market)

        pools = market.pools
        ordering = {market.pool_of(market.templates[order.type]) for order in self._memory.orders}
        staying = {name for pool in ordering for name in pools.members(pool)}
        keeps = self._keeps(self._store, pools, staying)
        pending = Pending(self._store, self._headroom, hopeless, self._asker)
        pending.unplaced = {}  # It has bought for those already.
        found = _removing.removable(self._store, keeps, pending, self._memory)
        self._remove_ripe_nodes(market, keeps, pending)
        if not (self._memory.orders or self._memory.replaced or self._step.remove):
            self._replace_one(market, keeps, found)
        return self._step

    def _survey(self) -> Market:
        options, memory = self._options, self._memory
        self._store = _removing.with_leaving(self._store, memory.leaving)
        known = {own.name: own for own in options.given}
        for name, own in memory.types.items():
            with suppress(ValueError):  # Its pool has no price any more, and so is not grown.
                known[name] = options.priced(own)
        pools = Pools(self._store, options.by, options.prices, list(known.values()), self._asker)
        memory.types |= (learned := learn(pools, known))
        memory.orders = [order for order in memory.orders if order.type in known]
        closed = {pool for pool, until in memory.backoff.items() if self._asker.now < until}
        return Market(self._store, pools, (known | learned).values(), options, closed)

    def _blame_pools_of(self, duds: list[str], pools: Pools) -> None:
        """A pool none of whose new nodes gets ready has one more try, and is then left alone."""
        memory, nodes, seconds = self._memory, self._store.nodes, self._asker.startup_seconds
        for pool, dud in {pools.of_node[name].pool: nodes[name] for name in duds}.items():
            births = [
                nodes[name].created or 0 for name in pools.members(pool) if memory.nodes[name]
            ]
            if any(birth > (dud.created or 0) - seconds for birth in births):
                continue
            if pool in memory.failures:
                memory.fail(pool, self._asker.now, seconds)
            memory.failures.setdefault(pool, 1)

    def _settle_orders(self, market: Market) -> None:
        """A node belongs to the oldest order that it could be: for good, once it has its labels."""
        memory, nodes, now = self._memory, self._store.nodes, self._asker.now
        missing = {id(order): order.count for order in memory.orders}
        for name in sorted(memory.unmatched, key=lambda name: -len(nodes[name].labels)):
            node, is_ours = nodes[name], name in market.starting or name in market.pools.of_node
            for order in memory.orders:
                template = market.templates[order.type]
                may_be = order.since <= memory.unmatched[name]
                if is_ours and may_be and missing[id(order)] and could_be(node, template):
                    missing[id(order)] -= 1
                    if template.labels.keys() <= node.labels.keys():
                        order.count -= 1
                        del memory.unmatched[name]
                    elif counts_in_pool(node):
                        market.starting[name] = template
                    break

        for order in memory.orders.copy():
            template, count = market.templates[order.type], missing[id(order)]
            if order.count and now - order.since < self._asker.startup_seconds:
                market.ordered[template] += count
                continue
            memory.orders.remove(order)
            if count:
                self._step.cancel.append(Order(template.type, count, order.reason))
                memory.fail(market.pool_of(template), now, self._asker.startup_seconds)
                market.closed.add(market.pool_of(template))

    def _buy(self, market: Market) -> set[str]:
        """Returns the gangs that cannot be completed."""
        for template, count in market.up_to_minimums().items():
            self._order(market, template, count, f"for the minimum of {market.pool_of(template)}")
        if not (self._headroom or pods_needing_nodes(self._store) or displaced_pods(self._store)):
            return set()

        found = self._plan(market, self._store)
        for template, count in Counter(found.bought.values()).items():
            nodes = [name for name, own in found.bought.items() if own is template]
            names = found.on_new_nodes(nodes)
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            largest = max(names, key=names.__getitem__, default="a spread")
            self._order(market, template, count, f"for {largest}{more}")
        short = [group for group in found.grouped if left_over(group)]
        self._step.waiting.extend(placement_of(found.simulation, short, self._asker).workloads)
        return found.hopeless_gangs()

    def _remove_ripe_nodes(self, market: Market, keeps: Keeps, pending: Pending) -> None:
        memory, latest = self._memory, self._asker.now - self._options.unneeded_seconds
        idle = memory.unneeded.items()
        ripe = [name for name, since in idle if since <= latest or name in memory.replaced]
        removals = _removing.rehearsed(self._store, keeps, pending, ripe)
        names = removals.simulation.table.names
        lost = Counter([market.pools.of_node[names[removal.node]] for removal in removals.done])
        if pending.has_pods and any(len(kind.nodes) == count for kind, count in lost.items()):
            plan_for = partial(self._plan, market)
            cut_until_no_more_is_bought(removals, cache(partial(plan_for, self._store)), plan_for)

        self._remove([names[removal.node] for removal in removals.done], market.pools)
        for node in removals.kept:
            memory.unneeded.pop(names[node], None)
            memory.needed[names[node]] = self._asker.now

    def _replace_one(self, market: Market, keeps: Keeps, found: Removals) -> None:
        """Of the nodes that stay only for lack of room elsewhere, the dearest whose turn it is."""
        memory, now, wait = self._memory, self._asker.now, self._options.unneeded_seconds
        full = [node for node, why in found.kept.items() if why.cause is Cause.NO_ROOM]
        names = [found.simulation.table.names[node] for node in full]
        names = [name for name in names if market.may_cost_less(name, MOST_PRICE)]
        due = [name for name in names if now - memory.weighed.setdefault(name, now) >= wait]
        if not due:
            return
        name = max(due, key=lambda name: market.pools.of_node[name].price)
        memory.weighed[name] = now

        market.closed |= {pool for pool, then in memory.shrunk.items() if now - then < wait}
        bought = self._plan(market, _removing.with_leaving(self._store, [name])).bought
        price = Fraction(market.pools.of_node[name].price)
        if not bought or sum([template.cost for template in bought.values()]) > price * MOST_PRICE:
            return
        store = with_nodes(self._store, bought)
        keeps = self._keeps(store, market.pools)
        pending = Pending(store, self._headroom, (), self._asker)
        if _removing.rehearsed(store, keeps, pending, [name]).done:
            memory.replaced[name] = now
            for template, count in Counter(bought.values()).items():
                self._order(market, template, count, f"to replace {name}")

    def _keeps(self, store: Store, pools: Pools, staying: Collection[str] = ()) -> Keeps:
        min_nodes, deletes_emptydirs = self._options.min_nodes, self._options.deletes_emptydirs
        return Keeps(store, pools, self._asker, min_nodes, deletes_emptydirs, staying)

    def _plan(self, market: Market, store: Store) -> Planned:
        return planned_for(market.setting(store), self._headroom, self._asker)

    def _order(self, market: Market, template: NodeTemplate, count: int, reason: str) -> None:
        market.ordered[template] += count
        self._memory.types[template.type.name] = template.type
        self._memory.orders.append(OpenOrder(template.type.name, count, reason, self._asker.now))
        self._step.add.append(Order(template.type, count, reason))

    def _remove(self, names: list[str], pools: Pools) -> None:
        self._step.remove.extend(names)
        for name in names:
            self._memory.leaving[name] = self._asker.now
            self._memory.shrunk[pools.of_node[name].pool] = self._asker.now
            self._memory.unneeded.pop(name, None)
