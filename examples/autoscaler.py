"""A whole autoscaler, up and down. `add_nodes` and `remove_node` are left for your cloud's calls.

python examples/autoscaler.py POOL_LABEL [KUBECONFIG]
"""

import sys
import time
from collections import namedtuple
from dataclasses import replace

from kubeqty.cluster import Watcher

CLOUD_SECONDS = 300  # How long the cloud may take to add or remove a node
UNNEEDED_SECONDS = 600  # How long a node must have been removable

# When it was made, the nodes that were known then, and the planned nodes with their pods
Order = namedtuple("Order", "since known nodes pods")


def add_nodes(node_type, count):
    print(f"add {count} of {node_type.name} to the pool {node_type.pool}", flush=True)


def remove_node(name):
    """Drain it through the eviction API, as `kubectl drain` does, and then delete it."""
    print(f"remove {name}", flush=True)


def devices_of(node_type):
    offered = {name for name, amount in node_type.resources.items() if "/" in name and amount}
    return offered | {each["driver"] for each in node_type.devices}


def deletion_of(pod):
    metadata = {"name": pod.name, "namespace": pod.namespace}
    return {"type": "DELETED", "object": {"kind": "Pod", "metadata": metadata}}


class Autoscaler:
    """It acts on no doubt: `plan` buys nothing for a pod in doubt, and `shrink` keeps its node."""

    def __init__(self, pool_label, add_nodes=add_nodes, remove_node=remove_node, types=()):
        self.pool_label, self.by = pool_label, f"label:{pool_label}"
        self.add_nodes, self.remove_node = add_nodes, remove_node
        self.types = {each.name: each for each in types}  # These outlast their pools' nodes.
        self.orders = {}  # By pool
        self.removable = {}  # Since when each node has been
        self.leaving = None, 0  # The node that was last given back, and when

    def run(self, watcher, every=10):
        while True:
            if watcher.health.stale:
                self.removable.clear()
            else:
                self.step(watcher.snapshot(), time.monotonic())
            time.sleep(every)

    def step(self, state, now):
        for each in state.node_types(self.by):
            known = self.types.get(each.name, each)
            # A type with a real price stays, and so do devices that a pool's only node lacks.
            if known.cost_is_size and devices_of(known) <= devices_of(each):
                self.types[each.name] = each
        self.grow(state, now)
        self.shrink(state, now)

    def grow(self, state, now):
        # A pool that has failed to deliver sits out one turn, so that its pods try the others.
        failed = set(self.close_orders(state, now))
        types = [replace(t, max_nodes=0) if t.pool in failed else t for t in self.types.values()]
        # A plan cannot count a node that has yet to register, so leave out the pods that await one.
        awaiting = [state.pods.get(key) for order in self.orders.values() for key in order.pods]
        state = state.copy()
        state.ingest([deletion_of(pod) for pod in awaiting if pod and not pod.node])
        plan, busy = state.plan(types), set(self.orders)
        for name, count in plan.add.items():
            if (each := self.types[name]).pool not in busy:
                self.add_nodes(each, count)
                order = self.orders.setdefault(each.pool, Order(now, set(state.nodes), [], set()))
                order.nodes.extend(node for node, made in plan.nodes.items() if made == name)
                for node in order.nodes:
                    order.pods.update(plan.placement.state.pods.where(node=node))

    def close_orders(self, state, now):
        """Yields the pools whose orders have run out of time."""
        for pool, order in list(self.orders.items()):
            new = [state.nodes[name] for name in state.nodes.keys() - order.known]
            if sum(node.labels.get(self.pool_label) == pool for node in new) >= len(order.nodes):
                del self.orders[pool]
            elif now - order.since >= CLOUD_SECONDS:
                del self.orders[pool]
                yield pool

    def shrink(self, state, now):
        name, since = self.leaving
        if name in state.nodes and now - since < CLOUD_SECONDS:
            return
        self.removable = {n: self.removable.get(n, now) for n in state.shrink(self.by).remove}
        ripe = {n for n, since in self.removable.items() if now - since >= UNNEEDED_SECONDS}
        # Only the first of an answer can go without the ones before it.
        if ripe and (names := state.shrink(self.by, keep=state.nodes.keys() - ripe).remove):
            self.remove_node(names[0])
            self.leaving = names[0], now


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with Watcher(kubeconfig=sys.argv[2] if len(sys.argv) > 2 else None) as watcher:
        Autoscaler(sys.argv[1]).run(watcher)
