"""The table's rows for a pod."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import (
    Amounts,
    Condition,
    NodeSelector,
    Pairs,
    Selector,
    Toleration,
)
from kubeqty.cluster._schema._rows import (
    AMOUNTS,
    ASKED,
    FILLED,
    FLAG,
    INTEGER,
    LABELS,
    PAIRS,
    PRESENT,
    SCALAR,
    TEXT,
    TIME,
    message,
    row,
)
from kubeqty.cluster._schema._storage import PersistentVolumeClaim

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
MIRROR = "kubernetes.io/config.mirror"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
DAEMON = "cluster-autoscaler.kubernetes.io/daemonset-pod"
GANG_MARKS = ("scheduling.k8s.io/group-name", "pod-group-name")
_MARKS = (MIRROR, DAEMON, SAFE_TO_EVICT, SAFE_VOLUMES, DO_NOT_DISRUPT, *GANG_MARKS)
_CONDITIONS = ("Ready", "PodScheduled", "PodResizePending", "DisruptionTarget")


@message
class OwnFields(NamedTuple):
    """What differs between like pods, and so is kept for each."""

    name: str = row("metadata.name", (1, 1), TEXT)
    uid: str = row("metadata.uid", (1, 5), TEXT)
    created: int | None = row("metadata.creationTimestamp", (1, 8, 1), TIME, decides=False)
    started: int | None = row("status.startTime", (3, 7, 1), TIME, decides=False)
    ip: str = row("status.podIP", (3, 6), TEXT, decides=False)
    annotations: dict[str, str] = row(
        "metadata.annotations", (1, 12), LABELS, only=ASKED, decides=False
    )


# A pod's resources.


@message
class Port(NamedTuple):
    host_port: int = row("hostPort", 2, INTEGER)
    container_port: int = row("containerPort", 3, INTEGER)
    protocol: str = row("protocol", 4, TEXT)
    host_ip: str = row("hostIP", 5, TEXT)


@message
class RestartRule(NamedTuple):
    action: str = row("action", 1, TEXT)


@message
class Container(NamedTuple):
    name: str = row("name", 1, TEXT)
    requests: Amounts = row("resources.requests", (8, 2), AMOUNTS)
    limits: Amounts = row("resources.limits", (8, 1), AMOUNTS)
    restart_policy: str = row("restartPolicy", 24, TEXT)
    ports: tuple[Port, ...] = row("ports", 6, [Port])
    restart_rules: tuple[RestartRule, ...] = row("restartPolicyRules", 25, [RestartRule])


@message
class Applied(NamedTuple):
    """What the kubelet has put into effect. Even an empty one differs from none."""

    requests: Amounts = row("requests", 2, AMOUNTS)
    limits: Amounts = row("limits", 1, AMOUNTS)


@message
class ContainerStatus(NamedTuple):
    name: str = row("name", 1, TEXT)
    allocated: Amounts = row("allocatedResources", 10, AMOUNTS)
    applied: Applied | None = row("resources", 11, Applied)
    waiting: bool = row("state.waiting", (2, 1), PRESENT)
    running: bool = row("state.running", (2, 2), PRESENT)
    terminated: bool = row("state.terminated", (2, 3), PRESENT)


@message
class PodResources(NamedTuple):
    containers: tuple[Container, ...] = row("spec.containers", (2, 2), [Container])
    init_containers: tuple[Container, ...] = row("spec.initContainers", (2, 20), [Container])
    requests: Amounts = row("spec.resources.requests", (2, 40, 2), AMOUNTS)
    limits: Amounts = row("spec.resources.limits", (2, 40, 1), AMOUNTS)
    overhead: Amounts = row("spec.overhead", (2, 32), AMOUNTS)
    statuses: tuple[ContainerStatus, ...] = row(
        "status.containerStatuses", (3, 8), [ContainerStatus]
    )
    init_statuses: tuple[ContainerStatus, ...] = row(
        "status.initContainerStatuses", (3, 10), [ContainerStatus]
    )
    allocated: Amounts = row("status.allocatedResources", (3, 19), AMOUNTS)
    applied: Applied | None = row("status.resources", (3, 20), Applied)
    has_claimed_amounts: bool = row("status.nodeAllocatableResourceClaimStatuses", (3, 21), PRESENT)
    conditions: tuple[Condition, ...] = row(
        "status.conditions", (3, 2), [Condition], only=_CONDITIONS
    )


# Where a pod may go.


@message
class PodTerm(NamedTuple):
    selector: Selector | None = row("labelSelector", 1, Selector)
    namespaces: tuple[str, ...] = row("namespaces", 2, [TEXT])
    topology_key: str = row("topologyKey", 3, TEXT)
    namespace_selector: Selector | None = row("namespaceSelector", 4, Selector)
    match_keys: tuple[str, ...] = row("matchLabelKeys", 5, [TEXT])
    mismatch_keys: tuple[str, ...] = row("mismatchLabelKeys", 6, [TEXT])


@message
class Preference(NamedTuple):
    """Only a quota's scope reads a preferred term."""

    has_namespaces: bool = row("podAffinityTerm.namespaces", (2, 2), PRESENT)
    has_namespace_selector: bool = row("podAffinityTerm.namespaceSelector", (2, 4), PRESENT)


@message
class Spread(NamedTuple):
    max_skew: int = row("maxSkew", 1, INTEGER)
    topology_key: str = row("topologyKey", 2, TEXT)
    when_unsatisfiable: str = row("whenUnsatisfiable", 3, TEXT)
    selector: Selector | None = row("labelSelector", 4, Selector)
    min_domains: int | None = row("minDomains", 5, INTEGER, optional=True)
    affinity_policy: str = row("nodeAffinityPolicy", 6, TEXT)
    taints_policy: str = row("nodeTaintsPolicy", 7, TEXT)
    match_keys: tuple[str, ...] = row("matchLabelKeys", 8, [TEXT])


@message
class WorkloadRef(NamedTuple):
    name: str = row("name", 1, TEXT)
    pod_group: str = row("podGroup", 2, TEXT)
    replica_key: str = row("podGroupReplicaKey", 3, TEXT)


@message
class Constraints(NamedTuple):
    node_selector: Pairs = row("spec.nodeSelector", (2, 7), PAIRS)
    node_affinity: NodeSelector | None = row(
        f"spec.affinity.nodeAffinity.{REQUIRED}", (2, 18, 1, 1), NodeSelector
    )
    pod_affinity: tuple[PodTerm, ...] = row(
        f"spec.affinity.podAffinity.{REQUIRED}", (2, 18, 2, 1), [PodTerm]
    )
    likes: tuple[Preference, ...] = row(
        f"spec.affinity.podAffinity.{PREFERRED}", (2, 18, 2, 2), [Preference]
    )
    dislikes: tuple[Preference, ...] = row(
        f"spec.affinity.podAntiAffinity.{PREFERRED}", (2, 18, 3, 2), [Preference]
    )
    spreads: tuple[Spread, ...] = row("spec.topologySpreadConstraints", (2, 33), [Spread])
    tolerations: tuple[Toleration, ...] = row("spec.tolerations", (2, 22), [Toleration])
    scheduler: str = row("spec.schedulerName", (2, 19), TEXT)
    gated: bool = row("spec.schedulingGates", (2, 38), PRESENT)
    host_network: bool = row("spec.hostNetwork", (2, 11), FLAG)
    host_users: bool | None = row("spec.hostUsers", (2, 37), FLAG, optional=True)
    priority_class: str = row("spec.priorityClassName", (2, 24), TEXT)
    preemption_policy: str = row("spec.preemptionPolicy", (2, 31), TEXT)
    runtime_class: str = row("spec.runtimeClassName", (2, 29), TEXT)
    deadline: int | None = row("spec.activeDeadlineSeconds", (2, 5), INTEGER, optional=True)
    workload_ref: WorkloadRef | None = row("spec.workloadRef", (2, 42), WorkloadRef)
    scheduling_group: str = row("spec.schedulingGroup.podGroupName", (2, 43, 1), TEXT)
    restart_policy: str = row("spec.restartPolicy", (2, 3), TEXT, decides=False)


@message
class AntiAffinity(NamedTuple):
    """A section of its own, so that the pods that repel others are known without being decoded."""

    terms: tuple[PodTerm, ...] = row(
        f"spec.affinity.podAntiAffinity.{REQUIRED}", (2, 18, 3, 1), [PodTerm]
    )


# The volumes and the devices that a pod claims.


@message
class EmptyDir(NamedTuple):
    medium: str = row("medium", 1, TEXT)


@message
class Volume(NamedTuple):
    """The sources that there are rules for. JSON leaves out protobuf's volumeSource."""

    name: str = row("name", 1, SCALAR, decides=False)
    claim: str = row("persistentVolumeClaim.claimName", (2, 10, 1), TEXT)
    template: PersistentVolumeClaim | None = row(
        "ephemeral.volumeClaimTemplate", (2, 29, 1), PersistentVolumeClaim
    )
    host_path: bool = row("hostPath", (2, 1), PRESENT, decides=False)
    empty_dir: EmptyDir | None = row("emptyDir", (2, 2), EmptyDir, decides=False)
    gce_disk: bool = row("gcePersistentDisk", (2, 3), PRESENT)
    aws_disk: bool = row("awsElasticBlockStore", (2, 4), PRESENT)
    azure_disk: bool = row("azureDisk", (2, 22), PRESENT)
    iscsi: bool = row("iscsi", (2, 8), PRESENT)
    rbd: bool = row("rbd", (2, 11), PRESENT)
    cinder: bool = row("cinder", (2, 13), PRESENT)

    @property
    def is_inline_disk(self) -> bool:
        return any(self[5:])


@message
class PodClaim(NamedTuple):
    name: str = row("name", 1, TEXT)
    claim: str = row("resourceClaimName", 3, TEXT)
    template: str = row("resourceClaimTemplateName", 4, TEXT)


@message
class MadeClaim(NamedTuple):
    name: str = row("name", 1, TEXT)
    claim: str = row("resourceClaimName", 2, TEXT)


@message
class Claims(NamedTuple):
    """A section of its own, since the names differ between like pods, and most pods have none."""

    volumes: tuple[Volume, ...] = row("spec.volumes", (2, 1), [Volume], only=FILLED)
    devices: tuple[PodClaim, ...] = row("spec.resourceClaims", (2, 39), [PodClaim])
    made: tuple[MadeClaim, ...] = row("status.resourceClaimStatuses", (3, 15), [MadeClaim])
    extended: str = row("status.extendedResourceClaimStatus.resourceClaimName", (3, 18, 2), TEXT)


# What a pod is, and how it stands.


@message
class Owner(NamedTuple):
    kind: str = row("kind", 1, TEXT)
    name: str = row("name", 3, TEXT)
    is_controller: bool = row("controller", 6, FLAG)
    api_version: str = row("apiVersion", 5, TEXT)


@message
class Labels(NamedTuple):
    labels: dict[str, str] = row("metadata.labels", (1, 11), LABELS)
    owners: tuple[Owner, ...] = row("metadata.ownerReferences", (1, 13), [Owner], decides=False)
    marks: dict[str, str] = row("metadata.annotations", (1, 12), LABELS, only=_MARKS, decides=False)


@message
class PodStatus(NamedTuple):
    namespace: str = row("metadata.namespace", (1, 3), TEXT)
    terminating: bool = row("metadata.deletionTimestamp", (1, 9), PRESENT)
    priority: int | None = row("spec.priority", (2, 25), INTEGER, optional=True)
    phase: str = row("status.phase", (3, 1), TEXT)
    nominated_node: str = row("status.nominatedNodeName", (3, 11), TEXT)


@message
class Binding(NamedTuple):
    node: str = row("spec.nodeName", (2, 10), TEXT)


class PodSections(NamedTuple):
    """All of one pod's records. A manifest has this form until it is admitted."""

    own: OwnFields = OwnFields()
    binding: Binding = Binding()
    status: PodStatus = PodStatus()
    resources: PodResources = PodResources()
    labels: Labels = Labels()
    constraints: Constraints = Constraints()
    anti_affinity: AntiAffinity = AntiAffinity()
    claims: Claims = Claims()

    @property
    def is_stored(self) -> bool:
        return is_stored(self.own.uid, self.status.phase)


def is_stored(uid: object, phase: object) -> bool:
    """A stored pod has been through the API server's defaults and its admission."""
    return bool(uid or phase)
