"""A whole autoscaler. The three functions at the top are left for your cloud's calls.

python examples/autoscaler.py POOL_LABEL MEMORY_FILE [KUBECONFIG]
"""

import json
import sys
import time
from pathlib import Path

from kubeqty.cluster import Scaler, Watcher


def add_nodes(order):
    """Return False if the cloud refuses."""
    print(f"add {order.count} of {order.type.name} to the pool {order.type.pool}", flush=True)
    return True


def cancel_nodes(order):
    print(f"cancel {order.count} of {order.type.name}", flush=True)


def remove_node(name):
    """Drain it through the eviction API, as `kubectl drain` does, and then delete it."""
    print(f"remove {name}", flush=True)


def run(pool_label, memory_file, kubeconfig=None):
    memory, draft = Path(memory_file), Path(f"{memory_file}.new")
    saved = json.loads(memory.read_bytes()) if memory.exists() else None
    scaler = Scaler(f"label:{pool_label}", saved=saved)
    with Watcher(kubeconfig=kubeconfig) as watcher:
        while True:
            step = scaler.step(watcher)
            # Save first, and in one move, so that a crash cannot lead to ordering twice.
            draft.write_text(json.dumps(scaler.to_dict()))
            draft.replace(memory)
            for order in step.cancel:
                cancel_nodes(order)
            for name in step.remove:
                remove_node(name)
            for order in step.add:
                if not add_nodes(order):
                    scaler.failed(order)
            time.sleep(10)


if __name__ == "__main__":
    run(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
