"""One pod template of a workload, and what its controller or operator makes of it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from kubeqty.cluster._manifests._tracked import TrackedMapping

# Stands for a label's value that is chosen when the pods are made, and that no other pod has.
NEW = "new"
REVISION_LABELS = (
    *("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"),
    *("controller-uid", "batch.kubernetes.io/controller-uid"),
)
# In a label's value, these stand for the number of the pod's group, and for its place in that.
GROUP, MEMBER = "<group>", "<member>"


class Rollout(TypedDict, total=False):
    """How a workload that already runs replaces its pods."""

    of: str  # As Kind/name
    unavailable: str  # A count or a percentage, as the next is
    surge: str
    keeps_count: bool  # It states no count, as when an autoscaler sets that.
    partition: int  # So many of its first pods stay as they are. With OnDelete, all do.


class Origin(TypedDict, total=False):
    """What is known of a workload's pods, and no Pod manifest can say. It is pickled as it is."""

    numbered: dict[str, str]  # The labels that have GROUP or MEMBER in their values
    group_size: int
    first_group: int
    first_member: int
    prefixes: list[str]  # Of the operator's labels, which are not all known here
    lacks: list[str]  # Those of its labels that these pods are known not to get
    objects: dict[str, str]  # A quota's key, and the name of the object that it counts
    doubts: list[str]
    claims: dict[str, tuple[str, dict[str, Any]]]  # By volume: its claim's name, and its template
    rollout: Rollout
    is_gang: bool  # Its operator marks the pods as one, in a way that their labels do not show.
    has_random_name: bool  # For a bare pod
    made_elsewhere: list[str]  # Claim templates that another manifest's operator may make


class Claimed(NamedTuple):
    """A volume that a controller adds to each pod."""

    volume: str
    claim: str  # It may have GROUP and MEMBER in it.
    template: TrackedMapping | None  # What the claim is made of, if it does not exist


class Template(NamedTuple):
    """Where a pod template stands in its workload, and what the controller adds to each pod."""

    holder: TrackedMapping  # The template is holder[key].
    key: str
    replicas: int | None  # None is one on each node.
    role: str = ""  # Such as "head", if the workload has several templates
    notes: tuple[str, ...] = ()
    labels: Mapping[str, str] = {}
    added: Mapping[str, list[Any]] = {}  # To lists in the pod's spec
    claims: Sequence[Claimed] = ()
    owner: tuple[str, str] | None = None  # Its kind and name, unless that is the workload
    settings: Mapping[str, str] = {}  # Of the pod's spec, unless it has its own
    default: dict[str, Any] | None = None  # The template, if the manifest gives none
    default_labels: Mapping[str, str] = {}  # Unless the template has its own
    port: int = 0  # Added to the first container, which matters on the host's network
    exclusive: tuple[str, dict[str, Any]] | None = None  # A group's label, and more of its terms
    origin: Origin = {}  # noqa: RUF012 (it is never changed)


class Unknowable(Exception):
    """The manifest does not tell its pods. The text says why."""


def container(name: str, requests: dict[str, str], limits: dict[str, str] | None = None) -> Any:
    """An operator's own container."""
    return {"name": name, "resources": {"requests": requests, "limits": limits or requests}}


def prefixed(prefix: str, labels: dict[str, str]) -> dict[str, str]:
    return {prefix + key: value for key, value in labels.items()}


def suspension(holder: TrackedMapping) -> tuple[str, ...]:
    return ("suspended; counted as it runs once resumed",) if holder.flag("suspend") else ()


def growth(count: int, most: int | None) -> tuple[str, ...]:
    if most is not None and most <= count:
        return ()
    ceiling = "" if most is None else f" to {most:,}"
    return (f"can grow{ceiling}; counted as it starts, with {count:,}",)


def job_count(spec: TrackedMapping) -> int:
    at_once = spec.count("parallelism", 1)
    return min(at_once, spec.count("completions", at_once))


def job_labels(name: str, uid: str = NEW, *, is_indexed: bool = False) -> dict[str, str]:
    labels = {"job-name": name, "controller-uid": uid}
    index = {"job-completion-index": MEMBER} if is_indexed else {}
    return labels | prefixed("batch.kubernetes.io/", labels | index)


def gang_doubts(spec: TrackedMapping) -> list[str]:
    """From Kubernetes 1.37, a Job can ask for its pods to be scheduled together."""
    asked = spec.get("scheduling")
    return [] if asked in (None, {}, {"schedulingPolicy": {"basic": {}}}) else ["schedulingGroup"]


def stateful_labels(pod_name: str, index: str) -> dict[str, str]:
    return {
        "controller-revision-hash": NEW,
        "statefulset.kubernetes.io/pod-name": pod_name,
        "apps.kubernetes.io/pod-index": index,
    }


def stateful_claims(holder: TrackedMapping, pod_name: str) -> list[Claimed]:
    named = [(each.metadata().text("name"), each) for each in holder.each("volumeClaimTemplates")]
    return [Claimed(name, f"{name}-{pod_name}", each) for name, each in named]


def numbered(written: str, origin: Origin, index: int) -> str:
    """A label's value or a claim's name, with GROUP and MEMBER filled in for one pod."""
    group, member = divmod(index, origin.get("group_size") or 1)
    written = written.replace(GROUP, str(origin.get("first_group", 0) + group))
    return written.replace(MEMBER, str(origin.get("first_member", 0) + member))
