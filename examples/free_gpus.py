"""Each node's model of GPU, and how many are free, as SkyPilot lists them.

python examples/free_gpus.py [KUBECONFIG]
"""

import sys
from typing import NamedTuple

from kubeqty.cluster import snapshot

RESOURCES = ("nvidia.com/gpu", "amd.com/gpu", "google.com/tpu", "aws.amazon.com/neuron")
MODEL_LABELS = (
    "skypilot.co/accelerator",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "nvidia.com/gpu.product",
)


class Gpus(NamedTuple):
    model: str
    total: int
    free: int
    ip: str | None


def gpus_by_node(state):
    found = {}
    for resource in RESOURCES:
        nodes = [node for node in state.nodes.values() if node.allocatable.get(resource)]
        # The filters know of cordons, taints and pod slots, and of pods that are about to start.
        free = state.fit({resource: 1}).nodes if nodes else {}
        for node in nodes:
            model = next((node.labels[key] for key in MODEL_LABELS if key in node.labels), "")
            found[node.name] = Gpus(
                model.upper(),
                int(max(node.capacity.get(resource, 0), node.allocatable[resource])),
                free.get(node.name, 0) if node.ready else 0,
                node.addresses.get("ExternalIP") or node.addresses.get("InternalIP"),
            )
    return found


if __name__ == "__main__":
    state = snapshot(kubeconfig=sys.argv[1] if sys.argv[1:] else None, policies=False)
    for name, gpus in gpus_by_node(state).items():
        print(f"{name}: {gpus.free} of {gpus.total} {gpus.model} are free, at {gpus.ip}")
