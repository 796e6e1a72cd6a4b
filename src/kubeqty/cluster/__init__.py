"""A cluster's requested and free resources, as the scheduler counts them."""

from kubeqty._extras import require_extra as _require_extra

_require_extra("cluster", "msgspec", "yaml")

import yaml as _yaml  # noqa: F401 (a report must dump as plain data, whenever a user imports it)

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._explain import Decision, explain_pod
from kubeqty.cluster._fit import ClusterFit
from kubeqty.cluster._live import Health, Watcher, snapshot
from kubeqty.cluster._manifests._counting import pod_limits, pod_requests
from kubeqty.cluster._manifests._reading import read_workloads
from kubeqty.cluster._manifests._workload import Workload
from kubeqty.cluster._node_state import NodeState
from kubeqty.cluster._nodes import Nodes
from kubeqty.cluster._placement import Placed, Placement
from kubeqty.cluster._plan import Plan
from kubeqty.cluster._planning._types_file import read_node_types
from kubeqty.cluster._pods import Pods, PodState
from kubeqty.cluster._state import ClusterState

__all__ = [
    "ClusterFit",
    "ClusterState",
    "Decision",
    "Health",
    "IngestError",
    "NodeState",
    "Nodes",
    "Placed",
    "Placement",
    "Plan",
    "PodState",
    "Pods",
    "Watcher",
    "Workload",
    "explain_pod",
    "pod_limits",
    "pod_requests",
    "read_node_types",
    "read_workloads",
    "snapshot",
]
