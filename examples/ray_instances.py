"""A Ray cluster's pods as the instances that its autoscaler sees. It needs a Role in one namespace.

python examples/ray_instances.py NAMESPACE CLUSTER [KUBECONFIG]
"""

import sys
from typing import NamedTuple

from kubeqty.cluster import Watcher


class Instance(NamedTuple):
    kind: str  # "head" or "worker"
    group: str
    ip: str
    is_running: bool


def watch(namespace, cluster, kubeconfig=None):
    return Watcher(kubeconfig=kubeconfig, namespace=namespace, selector={"ray.io/cluster": cluster})


def instances(state):
    """By the pod's name, which is Ray's id for the instance. Ray runs in the first container."""
    return {
        pod.name: Instance(
            pod.labels["ray.io/node-type"],
            pod.labels["ray.io/group"],
            pod.ip,
            pod.containers[0].state == "running",
        )
        for pod in state.pods.where(selector="ray.io/node-type in (head,worker)").values()
        if pod.status != "terminating"
    }


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with watch(*sys.argv[1:]) as watcher:
        for state in watcher.changes():
            print(instances(state), flush=True)
