"""What kubeqty does not evaluate, and the cluster does. The values are those of `unchecked`."""

from enum import Enum


class Doubt(Enum):
    """A rule that could change an answer."""

    BUDGETS = "disruptionBudgets"
    CLAIMED_AMOUNTS = "DRANodeAllocatableResources"
    COMPARED_TAINTS = "TaintTolerationComparisonOperators"
    CONSUMABLE_CAPACITY = "consumableCapacity"
    DEVICE_CLASS = "DeviceClass"
    DEVICE_SEARCH_LIMIT = "deviceSearchLimit"
    DEVICE_SELECTOR = "deviceSelector"
    DEVICE_TOLERATION = "ExtendedResourceToleration"
    DEVICES_EXTRA = "devicesExtra"
    EXCLUSIVE_TOPOLOGY = "exclusiveTopology"
    LIMIT_RANGE = "LimitRange"
    LIMITS = "limits"
    MISSING_PAGE = "missingPage"
    NAMESPACE = "Namespace"
    NAMESPACE_SELECTOR = "namespaceSelector"
    NODE_FEATURES = "NodeDeclaredFeatures"
    NUMBERED_LABELS = "statefulSetPodLabels"
    OPERATOR_LABELS = "operatorLabels"
    ORDERED_READY = "orderedReady"
    PRIORITY_CLASS = "priorityClassName"
    QUOTA = "ResourceQuota"
    READ_WRITE_ONCE = "readWriteOnce"
    RESOURCE_CLAIMS = "resourceClaims"
    RUNTIME_CLASS = "runtimeClassName"
    SCHEDULER_NAME = "schedulerName"
    SCHEDULING_GATES = "schedulingGates"
    SCHEDULING_GROUP = "schedulingGroup"
    TIGHT = "tight"
    UNKNOWN_CONTROLLER = "unknownController"
    UNKNOWN_KIND = "unknownKind"
    UNREAD_FILE = "unreadFile"
    VOLUMES = "volumes"
    WORKLOAD_REF = "workloadRef"

    __hash__ = object.__hash__  # An Enum's own is slow.

    @property
    def may_find_a_node(self) -> bool:
        """Whether it could turn a no into a yes. Any other is left out of a sure no."""
        return self in _EITHER_WAY


_EITHER_WAY = {
    Doubt.COMPARED_TAINTS,
    Doubt.CONSUMABLE_CAPACITY,
    Doubt.DEVICE_CLASS,
    Doubt.DEVICE_SEARCH_LIMIT,
    Doubt.DEVICE_TOLERATION,
    Doubt.MISSING_PAGE,
    Doubt.NAMESPACE_SELECTOR,
    Doubt.NUMBERED_LABELS,
    Doubt.OPERATOR_LABELS,
    Doubt.PRIORITY_CLASS,
    Doubt.RUNTIME_CLASS,
    Doubt.SCHEDULER_NAME,
    Doubt.UNKNOWN_KIND,
    Doubt.UNREAD_FILE,
}


class Undecided(Exception):
    """kubeqty cannot tell which devices a claim gets."""

    def __init__(self, doubt: Doubt = Doubt.DEVICE_SELECTOR) -> None:
        self.doubt = doubt
