"""Print free capacity, and the pending demand that fits nowhere, every few seconds.

python examples/autoscaler.py [KUBECONFIG]
"""

import sys
import time

from kubeqty.cluster import Watcher


def pod_like(group):
    """A pod that asks for what a pending group asks for."""
    requests = {name: f"{n}m" if name == "cpu" else n for name, n in group["requests"].items()}
    spec = {
        "containers": [{"resources": {"requests": requests}}],
        "nodeSelector": group["node_selector"],
        "tolerations": group["tolerations"],
    }
    if group["node_affinity"] is not None:
        terms = {"nodeSelectorTerms": group["node_affinity"]}
        spec["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        }
    return {"spec": spec}


def decide(watcher):
    if (health := watcher.health).stale:
        print(f"holding still: stale since {health.since}, {health.reason}")
        return
    report = watcher.report()
    print("free:", report["totals"]["free"])
    for group in report["pending"]:
        homeless = group["count"] - watcher.fit(pod_like(group)).replicas
        if homeless > 0 and group["status"] != "gated":
            print(f"no room for {homeless} x {group['requests']}")


if __name__ == "__main__":
    with Watcher(kubeconfig=sys.argv[1] if len(sys.argv) > 1 else None) as watcher:
        while True:
            decide(watcher)
            time.sleep(5)
