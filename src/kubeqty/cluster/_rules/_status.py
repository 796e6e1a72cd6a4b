"""What a pod is doing, and what it belongs to."""

from collections.abc import Iterable, Iterator

from kubeqty.cluster._schema._common import Condition
from kubeqty.cluster._schema._pods import DAEMON, MIRROR, Labels, Owner, PodResources, PodStatus
from kubeqty.cluster._schema._records import Lazy, Pod, lazy_of

PENDING_STATUSES = ("gated", "unschedulable", "waiting")
STATUSES = ("bound", "terminating", *PENDING_STATUSES)
POD_NAME_LABEL = "statefulset.kubernetes.io/pod-name"


def status_of(pod: Pod) -> str:
    if pod.status.terminating:
        return "terminating"
    if pod.node:
        return "bound"
    if pod.constraints.value().gated:
        return "gated"
    refusal = _refusal(pod)
    return "unschedulable" if refusal and refusal.reason == "Unschedulable" else "waiting"


def message_of(pod: Pod) -> str:
    """What the scheduler said of a pod that it has not bound."""
    refusal = None if pod.node else _refusal(pod)
    return refusal.message if refusal else ""


def is_ready(pod: Pod) -> bool:
    return any(each.type == "Ready" and each.holds for each in pod.resources.value().conditions)


def _refusal(pod: Pod) -> Condition | None:
    conditions: tuple[Condition, ...] = pod.resources.value().conditions
    for condition in conditions:
        if condition.type == "PodScheduled" and not condition.holds:
            return condition
    return None


def controller_of(labels: Labels) -> Owner | None:
    for owner in labels.owners:
        if owner.is_controller:
            return owner
    return None


def workload_of(labels: Labels) -> str:
    """The controller as Kind/name. A Deployment names its ReplicaSets for their pods' hash."""
    owner = controller_of(labels)
    if owner is None:
        return ""
    suffix = f"-{labels.labels.get('pod-template-hash', '')}"
    if owner.kind == "ReplicaSet" and suffix != "-" and owner.name.endswith(suffix):
        return f"Deployment/{owner.name.removesuffix(suffix)}"
    return f"{owner.kind}/{owner.name}"


def stays_on_its_node(labels: Labels) -> bool:
    """A DaemonSet's pod or its like, or the mirror of a static pod, which its node controls."""
    if MIRROR in labels.marks or labels.marks.get(DAEMON) == "true":
        return True
    owner = controller_of(labels)
    return owner is not None and owner.kind in ("DaemonSet", "Node")


def settled(homes: Iterable[tuple[Pod, str]]) -> Iterator[Pod]:
    """Each pod as it will be once it runs on its node or, with none, while it waits for one."""
    shared: dict[object, tuple[Lazy[PodResources], PodStatus]] = {}
    for pod, node in homes:
        twin, alike = pod.copy(), (pod.resources, pod.status, bool(node))
        if alike not in shared:
            conditions = (Condition("Ready", "True"),) if node else ()
            status = pod.status._replace(phase="Running" if node else "Pending", nominated_node="")
            shared[alike] = lazy_of(pod.resources.value()._replace(conditions=conditions)), status
        twin.resources, status = shared[alike]
        twin.node, twin.binding = node, None
        twin.set_status(status)
        yield twin
