"""Gangs: pods that are of use only together."""

import re

from kubeqty.cluster._rules._controllers import built_in_controller
from kubeqty.cluster._schema._pods import GANG_MARKS
from kubeqty.cluster._schema._records import Pod

_LABELS = (
    "scheduling.x-k8s.io/pod-group",
    "kueue.x-k8s.io/pod-group-name",
    "jobset.sigs.k8s.io/jobset-name",
    "training.kubeflow.org/job-name",
    "leaderworkerset.sigs.k8s.io/group-key",
    "ray.io/worker-group-replica-name",
)
GANG_LABELS = frozenset(_LABELS)
# Volcano and KAI name a group like this for each ordinary workload too.
_AUTOMATIC = re.compile(r"(podgroup|pg-.*)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def gang_of(pod: Pod) -> str:
    """As namespace/name, or else empty."""
    record, constraints = pod.labels.value(), pod.constraints.value()
    names = [constraints.scheduling_group, constraints.workload_ref]
    if record.marks:
        names += [record.marks.get(key) for key in GANG_MARKS if not _is_automatic(pod, key)]
    if not GANG_LABELS.isdisjoint(record.labels):
        names += map(record.labels.get, _LABELS)
    for name in filter(None, names):
        return f"{pod.namespace}/{name if isinstance(name, str) else '/'.join(name)}"
    return ""


def _is_automatic(pod: Pod, key: str) -> bool:
    name = pod.labels.value().marks.get(key, "")
    return bool(_AUTOMATIC.fullmatch(name) and built_in_controller(pod))
