"""A cluster's requested and free resources, as the scheduler counts them."""

from kubeqty._extras import require_extra as _require_extra

_require_extra("cluster", "msgspec", "yaml")

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._explain import Decision, explain_pod
from kubeqty.cluster._fit import ClusterFit
from kubeqty.cluster._live import Health, Watcher, snapshot
from kubeqty.cluster._manifests._counting import pod_limits, pod_requests
from kubeqty.cluster._state import ClusterState, NodeState

__all__ = [
    "ClusterFit",
    "ClusterState",
    "Decision",
    "Health",
    "IngestError",
    "NodeState",
    "Watcher",
    "explain_pod",
    "pod_limits",
    "pod_requests",
    "snapshot",
]

IngestError.__module__ = __name__  # Tracebacks and pickles then hold the public name.
