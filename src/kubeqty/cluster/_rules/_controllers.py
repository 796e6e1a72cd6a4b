"""Whether a pod is made again once it is evicted."""

from enum import Enum, auto

from kubeqty.cluster._rules._status import controller_of
from kubeqty.cluster._schema._records import Pod

_REMAKING = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")
_HAVE_NAMESAKES = ("StatefulSet", "Job")  # As in OpenKruise and in Volcano
_BUILT_IN_GROUPS = ("", "apps", "batch", "extensions")


class Fate(Enum):
    REPLACED = auto()
    ALREADY_REPLACED = auto()  # It is terminating, and any successor that it gets exists.
    LOST = auto()
    UNKNOWN = auto()


def fate_of(pod: Pod) -> Fate:
    kind = built_in_controller(pod)
    # A StatefulSet's successor has the same name, so it is made only once the pod is gone.
    if pod.status.terminating and kind != "StatefulSet":
        return Fate.ALREADY_REPLACED
    if kind:
        return Fate.REPLACED
    runs_to_completion = pod.constraints.value().restart_policy in ("Never", "OnFailure")
    has_controller = controller_of(pod.labels.value())
    return Fate.UNKNOWN if has_controller and not runs_to_completion else Fate.LOST


def built_in_controller(pod: Pod) -> str:
    """The kind of its controller, if that is known to make a pod again."""
    owner = controller_of(pod.labels.value())
    if owner is None or owner.kind not in _REMAKING:
        return ""
    group = owner.api_version.rpartition("/")[0]
    if owner.kind in _HAVE_NAMESAKES and group not in _BUILT_IN_GROUPS:
        return ""
    return owner.kind


def successor_of(pod: Pod) -> Pod:
    """What takes the place of an evicted pod. It is the pod itself, unless that is terminating."""
    if not pod.status.terminating:
        return pod
    successor = pod.copy()
    successor.set_status(pod.status._replace(terminating=False))
    return successor


def ordinal_of(pod: Pod) -> tuple[str, int] | None:
    """For a StatefulSet's pod: its set as namespace/name, and its number."""
    owner, _, number = pod.key.rpartition("-")
    if number.isdecimal() and len(number) < 20 and built_in_controller(pod) == "StatefulSet":
        return owner, int(number)
    return None


def is_unready(pod: Pod) -> bool:
    """Whether it is known not to be ready. A file that a person wrote gives no conditions."""
    if pod.status.terminating or not pod.node or pod.status.phase == "Pending":
        return True
    return any(each.type == "Ready" and not each.holds for each in pod.resources.value().conditions)
