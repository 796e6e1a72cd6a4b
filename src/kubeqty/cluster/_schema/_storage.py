"""The table's rows for claims, volumes, and what provisions and attaches them."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import Amounts, NodeSelector, Selector
from kubeqty.cluster._schema._rows import (
    AMOUNTS,
    FLAG,
    INTEGER,
    LABELS,
    PRESENT,
    QUANTITY,
    SCALAR,
    TEXT,
    TIME,
    message,
    row,
)

BOUND = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
CLASS = "volume.beta.kubernetes.io/storage-class"
MIGRATED = "storage.alpha.kubernetes.io/migrated-plugins"
DEFAULT_CLASS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)


@message
class ClaimOwner(NamedTuple):
    name: str = row("name", 3, TEXT)
    uid: str = row("uid", 4, TEXT)
    is_controller: bool = row("controller", 6, FLAG)


@message
class PersistentVolumeClaim(NamedTuple):
    """A claim's template has the same fields."""

    marks: dict[str, str] = row(
        "metadata.annotations", (1, 12), LABELS, only=(BOUND, SELECTED_NODE, CLASS), decides=False
    )
    owners: tuple[ClaimOwner, ...] = row(
        "metadata.ownerReferences", (1, 13), [ClaimOwner], decides=False
    )
    terminating: bool = row("metadata.deletionTimestamp", (1, 9), PRESENT)
    access_modes: tuple[str, ...] = row("spec.accessModes", (2, 1), [TEXT])
    requests: Amounts = row("spec.resources.requests", (2, 2, 2), AMOUNTS)
    limits: Amounts = row("spec.resources.limits", (2, 2, 1), AMOUNTS)
    volume_name: str = row("spec.volumeName", (2, 3), TEXT)
    selector: Selector | None = row("spec.selector", (2, 4), Selector)
    class_name: str | None = row("spec.storageClassName", (2, 5), TEXT, optional=True)
    volume_mode: str = row("spec.volumeMode", (2, 6), TEXT)
    attributes_class: str = row("spec.volumeAttributesClassName", (2, 9), TEXT)
    phase: str = row("status.phase", (3, 1), TEXT)


@message
class ClaimRef(NamedTuple):
    namespace: str = row("namespace", 2, TEXT)
    name: str = row("name", 3, TEXT)
    uid: str = row("uid", 4, TEXT)


@message
class PersistentVolume(NamedTuple):
    """JSON leaves out protobuf's persistentVolumeSource."""

    labels: dict[str, str] = row("metadata.labels", (1, 11), LABELS)
    marks: dict[str, str] = row(
        "metadata.annotations", (1, 12), LABELS, only=(CLASS,), decides=False
    )
    terminating: bool = row("metadata.deletionTimestamp", (1, 9), PRESENT)
    capacity: Amounts = row("spec.capacity", (2, 1), AMOUNTS)
    driver: str = row("spec.csi.driver", (2, 2, 22, 1), TEXT, decides=False)
    handle: str = row("spec.csi.volumeHandle", (2, 2, 22, 2), SCALAR, decides=False)
    gce_disk: str = row("spec.gcePersistentDisk.pdName", (2, 2, 1, 1), TEXT, decides=False)
    aws_disk: str = row("spec.awsElasticBlockStore.volumeID", (2, 2, 2, 1), TEXT, decides=False)
    azure_disk: str = row("spec.azureDisk.diskURI", (2, 2, 16, 2), TEXT, decides=False)
    access_modes: tuple[str, ...] = row("spec.accessModes", (2, 3), [TEXT])
    claim: ClaimRef | None = row("spec.claimRef", (2, 4), ClaimRef, decides=False)
    class_name: str = row("spec.storageClassName", (2, 6), TEXT)
    volume_mode: str = row("spec.volumeMode", (2, 8), TEXT)
    affinity: NodeSelector | None = row("spec.nodeAffinity.required", (2, 9, 1), NodeSelector)
    attributes_class: str = row("spec.volumeAttributesClassName", (2, 10), TEXT)
    phase: str = row("status.phase", (3, 1), TEXT)


@message
class Topology(NamedTuple):
    key: str = row("key", 1, TEXT)
    values: tuple[str, ...] = row("values", 2, [SCALAR])


@message
class TopologyTerm(NamedTuple):
    expressions: tuple[Topology, ...] = row("matchLabelExpressions", 1, [Topology])


@message
class StorageClass(NamedTuple):
    marks: dict[str, str] = row(
        "metadata.annotations", (1, 12), LABELS, only=DEFAULT_CLASS, decides=False
    )
    created: int | None = row("metadata.creationTimestamp", (1, 8, 1), TIME, decides=False)
    provisioner: str = row("provisioner", 2, TEXT)
    binding_mode: str = row("volumeBindingMode", 7, TEXT)
    allowed: tuple[TopologyTerm, ...] = row("allowedTopologies", 8, [TopologyTerm])


@message
class NodeDriver(NamedTuple):
    name: str = row("name", 1, TEXT)
    topology_keys: tuple[str, ...] = row("topologyKeys", 3, [TEXT])
    limit: int | None = row("allocatable.count", (4, 1), INTEGER, optional=True)


@message
class CSINode(NamedTuple):
    drivers: tuple[NodeDriver, ...] = row("spec.drivers", (2, 1), [NodeDriver])
    marks: dict[str, str] = row(
        "metadata.annotations", (1, 12), LABELS, only=(MIGRATED,), decides=False
    )


@message
class CSIDriver(NamedTuple):
    reports_capacity: bool = row("spec.storageCapacity", (2, 4), FLAG)
    must_be_installed: bool = row("spec.preventPodSchedulingIfMissing", (2, 11), FLAG)


@message
class CSIStorageCapacity(NamedTuple):
    topology: Selector | None = row("nodeTopology", 2, Selector)
    class_name: str = row("storageClassName", 3, TEXT)
    capacity: int | None = row("capacity", (4, 1), QUANTITY)
    largest: int | None = row("maximumVolumeSize", (5, 1), QUANTITY)


@message
class VolumeAttachment(NamedTuple):
    driver: str = row("spec.attacher", (2, 1), TEXT)
    volume_name: str = row("spec.source.persistentVolumeName", (2, 2, 1), TEXT)
    node: str = row("spec.nodeName", (2, 3), TEXT)
