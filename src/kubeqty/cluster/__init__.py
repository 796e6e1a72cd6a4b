"""A cluster's requested and free resources, as the scheduler counts them."""

from kubeqty._extras import require_extra as _require_extra

_require_extra("cluster", "yaml")

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

import yaml as _yaml  # noqa: F401 (a report must dump as plain data, whenever a user imports it)

from kubeqty.cluster import _pickles  # noqa: F401
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._questions._answers import (
    ClusterFit,
    Order,
    Placed,
    Placement,
    Plan,
    Preemption,
    Shrink,
    Step,
)
from kubeqty.cluster._state import ClusterState
from kubeqty.cluster._views._node_state import NodeState
from kubeqty.cluster._views._nodes import Nodes
from kubeqty.cluster._views._pod_state import ContainerState, PodState
from kubeqty.cluster._views._pods import Pods

# These are imported when they are first used.
_LATER = {
    "_live": ("Health", "Watcher", "snapshot"),
    "_manifests._counting": ("pod_limits", "pod_requests"),
    "_manifests._reading": ("Workload", "read_workloads"),
    "_questions._planning._types_file": ("read_node_types",),
    "_scaler._scaler": ("Scaler",),
    "_views._explain": ("Decision", "explain_pod"),
}

if _TYPE_CHECKING:
    from kubeqty.cluster._live import Health, Watcher, snapshot
    from kubeqty.cluster._manifests._counting import pod_limits, pod_requests
    from kubeqty.cluster._manifests._reading import read_workloads
    from kubeqty.cluster._manifests._workload import Workload
    from kubeqty.cluster._questions._planning._types_file import read_node_types
    from kubeqty.cluster._scaler._scaler import Scaler
    from kubeqty.cluster._views._explain import Decision, explain_pod
else:

    def __getattr__(name: str) -> object:
        for module, names in _LATER.items():
            if name in names:
                globals()[name] = getattr(_import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "ClusterFit",
    "ClusterState",
    "ContainerState",
    "Decision",
    "Health",
    "IngestError",
    "NodeState",
    "Nodes",
    "Order",
    "Placed",
    "Placement",
    "Plan",
    "PodState",
    "Pods",
    "Preemption",
    "Scaler",
    "Shrink",
    "Step",
    "Watcher",
    "Workload",
    "explain_pod",
    "pod_limits",
    "pod_requests",
    "read_node_types",
    "read_workloads",
    "snapshot",
]
