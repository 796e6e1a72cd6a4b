"""What a node is for, and whether it is there to stay."""

from kubeqty.cluster._schema._records import Node

# What cluster-autoscaler and Karpenter put on a node that they are removing
_LEAVING_TAINTS = (
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
)
_CONTROL_PLANE_ROLES = ("control-plane", "master", "controlplane", "etcd")
_CONTROL_PLANE_KEYS = {f"node-role.kubernetes.io/{role}" for role in _CONTROL_PLANE_ROLES}


def is_leaving(node: Node) -> bool:
    return node.terminating or any(taint.key in _LEAVING_TAINTS for taint in node.taints)


def is_control_plane(node: Node) -> bool:
    if node.labels.get("kubernetes.io/role") in _CONTROL_PLANE_ROLES:
        return True
    keys = [key for key in _CONTROL_PLANE_KEYS if node.labels.get(key, "false") != "false"]
    return bool(keys) or any(taint.key in _CONTROL_PLANE_KEYS for taint in node.taints)


def counts_in_pool(node: Node) -> bool:
    """Towards a pool's minimum and maximum. A node that is unreachable may well be gone."""
    is_tainted = any(taint.key == "node.kubernetes.io/unreachable" for taint in node.taints)
    is_unreachable = is_tainted or node.conditions.get("Ready") == "Unknown"
    return not (is_unreachable or is_leaving(node) or is_control_plane(node))


def is_down(node: Node) -> bool:
    """The scheduler sends a pod there if that tolerates the taints, but it would not start.

    A node that a person wrote has no conditions, and is taken to be up.
    """
    return node.conditions.get("Ready", "True") != "True"
