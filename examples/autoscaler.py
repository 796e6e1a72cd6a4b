"""A whole autoscaler, up and down. `add_nodes` and `remove_node` are left for your cloud's calls.

python examples/autoscaler.py POOL_LABEL [KUBECONFIG]
"""

import sys
import time
from collections import Counter
from dataclasses import replace

from kubeqty.cluster import Watcher

CLOUD_SECONDS = 300  # How long the cloud may take to add or remove a node
UNNEEDED_SECONDS = 600  # How long a node must have been removable


def add_nodes(node_type, count):
    print(f"add {count} of {node_type.name} to the pool {node_type.pool}", flush=True)


def remove_node(name):
    """Drain it through the eviction API, as `kubectl drain` does, and then delete it."""
    print(f"remove {name}", flush=True)


class Autoscaler:
    """It acts on no doubt: `plan` buys nothing for a pod in doubt, and `shrink` keeps its node."""

    def __init__(self, pool_label, add_nodes=add_nodes, remove_node=remove_node, types=()):
        self.pool_label, self.by = pool_label, f"label:{pool_label}"
        self.add_nodes, self.remove_node = add_nodes, remove_node
        self.types = {each.name: each for each in types}  # These outlast their pools' nodes.
        self.orders = {}  # For each pool: the types ordered, the nodes known then, and when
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
        self.types |= {each.name: each for each in state.node_types(self.by)}
        self.grow(state, now)
        self.shrink(state, now)

    def grow(self, state, now):
        # A plan counts a starting node. One that the cluster has yet to hear of is a free type.
        awaited = Counter(self.awaited(state, now))
        free = [
            replace(each, name=f"ordered {each.name}", cost=0, max_nodes=count)
            for each, count in awaited.items()
        ]
        waiting = {each.pool for each in awaited}
        for name, count in state.plan([*free, *self.types.values()]).add.items():
            if (each := self.types.get(name)) and each.pool not in waiting:
                self.add_nodes(each, count)
                ordered, _, _ = self.orders.setdefault(each.pool, ([], set(state.nodes), now))
                ordered += [each] * count

    def awaited(self, state, now):
        for pool, (ordered, known, since) in list(self.orders.items()):
            new = [state.nodes[name] for name in state.nodes.keys() - known]
            arrived = sum(node.labels.get(self.pool_label) == pool for node in new)
            if arrived < len(ordered) and now - since < CLOUD_SECONDS:
                yield from ordered[arrived:]
            else:
                del self.orders[pool]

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
