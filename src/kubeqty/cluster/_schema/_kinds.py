"""The registry of kinds. Ingestion, URLs, warnings and the documented role follow from it."""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from kubeqty.cluster._schema import _budgets, _devices, _metrics, _nodes, _pods, _policies, _storage
from kubeqty.cluster._schema._common import Identity

Content = TypeVar("Content")


@dataclass(frozen=True, eq=False)
class Kind(Generic[Content]):
    """A kind of API object, and the record that holds the content of one.

    Its first section is kept for each object, and starts with the name. Each other section is
    kept once for all objects that have it in common.
    """

    name: str
    group: str
    versions: tuple[str, ...]  # That have the table's fields. The server is asked for the first.
    plural: str
    is_namespaced: bool
    family: str  # The name in `policies` that has a live state read it; "" for always
    sections: tuple[Any, ...]
    telltales: tuple[str, ...] = ()  # An object with no `kind` is of this one if it has any.
    unread: tuple[str, ...] = ()  # Keys to leave out, for a caller that needs less.
    since: int = 0  # The server of an earlier minor release is not asked for it.

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.versions[0]}".removeprefix("/")


KINDS: dict[str, Kind[Any]] = {}


def _registered(kind: Kind[Content]) -> Kind[Content]:
    KINDS[kind.name] = kind
    return kind


def _kind(
    content: type[Content], resource: str, family: str, *, namespaced: bool = False, **more: Any
) -> Kind[Content]:
    """The class of its content is named for the kind. `resource` is as kubectl takes it."""
    plural, _, group = resource.partition(".")
    sections = Identity, content
    usual = Kind[Content](content.__name__, group, ("v1",), plural, namespaced, family, sections)
    return _registered(replace(usual, **more))


def _of_devices(content: type[Content], plural: str, **more: Any) -> Kind[Content]:
    resource = f"{plural}.resource.k8s.io"
    return _kind(content, resource, "devices", versions=("v1", "v1beta2"), **more)


POD: Kind[Any] = Kind(
    "Pod",
    "",
    ("v1",),
    "pods",
    is_namespaced=True,
    family="",
    sections=tuple(map(type, _pods.PodSections())),
    telltales=("spec.containers",),
)
NODE: Kind[Any] = Kind(
    "Node",
    "",
    ("v1",),
    "nodes",
    is_namespaced=False,
    family="",
    sections=(_nodes.NodeFields, _nodes.NodeResources, _nodes.Readiness, _nodes.NodeLabels),
    telltales=("status.allocatable", "status.nodeInfo"),
)
_WITH_BETA, _BETA = ("v1", "v1beta1"), ("v1beta1", "v1")
_STORAGE = "storage.k8s.io"
KINDS.update(Pod=POD, Node=NODE)

NAMESPACE = _kind(_policies.Namespace, "namespaces", "namespaces")
LIMIT_RANGE = _kind(_policies.LimitRange, "limitranges", "admission", namespaced=True)
QUOTA = _kind(_policies.ResourceQuota, "resourcequotas", "admission", namespaced=True)
RUNTIME_CLASS = _kind(
    _policies.RuntimeClass, "runtimeclasses.node.k8s.io", "admission", versions=_WITH_BETA
)
PRIORITY_CLASS = _kind(
    _policies.PriorityClass, "priorityclasses.scheduling.k8s.io", "admission", versions=_WITH_BETA
)
BUDGET = _kind(
    _budgets.PodDisruptionBudget, "poddisruptionbudgets.policy", "budgets", namespaced=True
)
CLAIM = _kind(_storage.PersistentVolumeClaim, "persistentvolumeclaims", "storage", namespaced=True)
VOLUME = _kind(_storage.PersistentVolume, "persistentvolumes", "storage")
STORAGE_CLASS = _kind(_storage.StorageClass, f"storageclasses.{_STORAGE}", "storage")
CSI_NODE = _kind(_storage.CSINode, f"csinodes.{_STORAGE}", "storage")
CSI_DRIVER = _kind(_storage.CSIDriver, f"csidrivers.{_STORAGE}", "storage")
STORAGE_CAPACITY = _kind(
    _storage.CSIStorageCapacity, f"csistoragecapacities.{_STORAGE}", "storage", namespaced=True
)
ATTACHMENT = _kind(_storage.VolumeAttachment, f"volumeattachments.{_STORAGE}", "storage")
SLICE = _of_devices(_devices.ResourceSlice, "resourceslices")
DEVICE_CLASS = _of_devices(_devices.DeviceClass, "deviceclasses")
DEVICE_CLAIM = _of_devices(_devices.ResourceClaim, "resourceclaims", namespaced=True)
CLAIM_TEMPLATE = _of_devices(
    _devices.ResourceClaimTemplate, "resourceclaimtemplates", namespaced=True
)
TAINT_RULE = _of_devices(_devices.DeviceTaintRule, "devicetaintrules", since=37)
NODE_METRICS = _kind(
    _metrics.NodeMetrics, "nodes.metrics.k8s.io", "usage", versions=_BETA, telltales=("usage.cpu",)
)
POD_METRICS = _kind(
    _metrics.PodMetrics,
    "pods.metrics.k8s.io",
    "usage",
    namespaced=True,
    versions=_BETA,
    telltales=("window",),
)

POLICIES = {name: kind for name, kind in KINDS.items() if kind.family not in ("", "usage")}
