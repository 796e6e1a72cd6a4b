"""The registry of kinds. Ingestion, URLs, warnings and the documented role follow from it."""

from __future__ import annotations

from typing import Any, NamedTuple

from kubeqty.cluster._schema import _budgets, _devices, _metrics, _nodes, _pods, _policies, _storage
from kubeqty.cluster._schema._common import Identity


class Kind(NamedTuple):
    """Its first section is kept for each object, and starts with the name.

    Each other section is kept once for all objects that have it in common.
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


def _kind(
    content: Any, resource: str, family: str, *, namespaced: bool = False, **more: Any
) -> Kind:
    """The class of its content is named for the kind. `resource` is as kubectl takes it."""
    plural, _, group = resource.partition(".")
    entry = Kind(content.__name__, group, ("v1",), plural, namespaced, family, (Identity, content))
    return entry._replace(**more)


def _of_devices(content: Any, plural: str, *, namespaced: bool = False) -> Kind:
    resource = f"{plural}.resource.k8s.io"
    return _kind(content, resource, "devices", namespaced=namespaced, versions=("v1", "v1beta2"))


POD = Kind(
    "Pod",
    "",
    ("v1",),
    "pods",
    is_namespaced=True,
    family="",
    sections=tuple(map(type, _pods.PodSections())),
    telltales=("spec.containers",),
)
NODE = Kind(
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
_ALL = (
    POD,
    NODE,
    _kind(_policies.Namespace, "namespaces", "namespaces"),
    _kind(_policies.LimitRange, "limitranges", "admission", namespaced=True),
    _kind(_policies.ResourceQuota, "resourcequotas", "admission", namespaced=True),
    _kind(_policies.RuntimeClass, "runtimeclasses.node.k8s.io", "admission", versions=_WITH_BETA),
    _kind(
        _policies.PriorityClass,
        "priorityclasses.scheduling.k8s.io",
        "admission",
        versions=_WITH_BETA,
    ),
    _kind(_budgets.PodDisruptionBudget, "poddisruptionbudgets.policy", "budgets", namespaced=True),
    _kind(_storage.PersistentVolumeClaim, "persistentvolumeclaims", "storage", namespaced=True),
    _kind(_storage.PersistentVolume, "persistentvolumes", "storage"),
    _kind(_storage.StorageClass, f"storageclasses.{_STORAGE}", "storage"),
    _kind(_storage.CSINode, f"csinodes.{_STORAGE}", "storage"),
    _kind(_storage.CSIDriver, f"csidrivers.{_STORAGE}", "storage"),
    _kind(
        _storage.CSIStorageCapacity, f"csistoragecapacities.{_STORAGE}", "storage", namespaced=True
    ),
    _kind(_storage.VolumeAttachment, f"volumeattachments.{_STORAGE}", "storage"),
    _of_devices(_devices.ResourceSlice, "resourceslices"),
    _of_devices(_devices.DeviceClass, "deviceclasses"),
    _of_devices(_devices.ResourceClaim, "resourceclaims", namespaced=True),
    _of_devices(_devices.ResourceClaimTemplate, "resourceclaimtemplates", namespaced=True),
    _of_devices(_devices.DeviceTaintRule, "devicetaintrules")._replace(since=37),
    _kind(
        _metrics.NodeMetrics,
        "nodes.metrics.k8s.io",
        "usage",
        versions=_BETA,
        telltales=("usage.cpu",),
    ),
    _kind(
        _metrics.PodMetrics,
        "pods.metrics.k8s.io",
        "usage",
        namespaced=True,
        versions=_BETA,
        telltales=("window",),
    ),
)
KINDS = {kind.name: kind for kind in _ALL}
POLICIES = {kind.name: kind for kind in _ALL if kind.family not in ("", "usage")}
