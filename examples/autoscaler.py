"""A complete autoscaler that adds nodes. Only `add_nodes` is left for your cloud's call.

python examples/autoscaler.py POOL_LABEL [KUBECONFIG]
"""

import sys
import time

from kubeqty.cluster import Watcher

REGISTRATION_SECONDS = 300  # How long to wait for nodes that were ordered to appear


def add_nodes(node_type, count):
    print(f"add {count} of {node_type.name}: {node_type.resources.to_dict()}", flush=True)


def scale_up(watcher, pool_label, add_nodes=add_nodes):
    awaited, known, deadline = 0, set(), 0.0
    for state in watcher.changes(every=5):
        # A plan counts a node that is starting, but not one that the cluster has yet to hear of.
        is_waiting = len(state.nodes.keys() - known) < awaited and time.monotonic() < deadline
        if is_waiting or watcher.health.stale:
            continue
        types = {each.name: each for each in state.node_types(f"label:{pool_label}")}
        plan = state.plan(types.values())
        for name, count in plan.add.items():
            add_nodes(types[name], count)
        for each in plan.placement.workloads:
            if each.reason:
                print(f"{each.name} stays pending: {each.reason}", flush=True)
        awaited, known = len(plan.nodes), set(state.nodes)
        deadline = time.monotonic() + REGISTRATION_SECONDS


if __name__ == "__main__":
    with Watcher(kubeconfig=sys.argv[2] if len(sys.argv) > 2 else None) as watcher:
        scale_up(watcher, sys.argv[1])
