"""What a claim is bound to, which volume could serve it, and what attaches that."""

from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._schema._pods import Claims, Volume
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import (
    BOUND,
    CLASS,
    DEFAULT_CLASS,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)

ZONE = "topology.kubernetes.io/zone"

# The disks that Kubernetes once attached itself now count under these drivers.
IN_TREE = {
    "aws_disk": "ebs.csi.aws.com",
    "gce_disk": "pd.csi.storage.gke.io",
    "azure_disk": "disk.csi.azure.com",
}
_PROVISIONERS = dict(
    zip(("aws-ebs", "gce-pd", "azure-disk"), IN_TREE.values(), strict=True),
)


def uses_claims(pod: Pod) -> bool:
    """Whether any of its volumes or devices could keep it from a node."""
    return bool(pod.claims.data) and pod.claims.derived(_matter)


def _matter(claims: Claims) -> bool:
    is_claimed = any(each.claim or each.template or each.is_inline_disk for each in claims.volumes)
    return is_claimed or bool(claims.devices or claims.extended)


def claim_key(pod: Pod, volume: Volume) -> str:
    """Empty for a volume that has no claim."""
    if volume.claim:
        return f"{pod.namespace}/{volume.claim}"
    return f"{pod.key}-{volume.name}" if volume.template else ""


def claim_keys(pod: Pod) -> list[str]:
    volumes = pod.claims.value().volumes if uses_claims(pod) else ()
    return [key for each in volumes if (key := claim_key(pod, each))]


def is_bound(claim: PersistentVolumeClaim) -> bool:
    return bool(claim.volume_name) and (BOUND in claim.marks or claim.phase == "Bound")


def is_for_one_node(claim: PersistentVolumeClaim) -> bool:
    return not {"ReadWriteMany", "ReadOnlyMany"}.intersection(claim.access_modes)


def class_of(holder: PersistentVolumeClaim | PersistentVolume) -> str | None:
    """None asks for the default class, and empty text for no class."""
    return holder.marks.get(CLASS, holder.class_name)


def default_class(classes: dict[str, StorageClass]) -> str:
    """Of several, the newest wins."""
    defaults = [
        (-(each.created or 2**63), name)
        for name, each in classes.items()
        if "true" in map(each.marks.get, DEFAULT_CLASS)
    ]
    return min(defaults)[1] if defaults else ""


def is_delayed(storage: StorageClass | None) -> bool:
    return storage is not None and storage.binding_mode == "WaitForFirstConsumer"


def provisions(storage: StorageClass) -> bool:
    return storage.provisioner not in ("", "kubernetes.io/no-provisioner")


def size_of(claim: PersistentVolumeClaim) -> int:
    return claim.requests.get("storage", 0)


def capacity_of(volume: PersistentVolume) -> int:
    return volume.capacity.get("storage", 0)


def largest_volume(report: CSIStorageCapacity) -> int:
    return (report.capacity if report.largest is None else report.largest) or 0


def after_spending(report: CSIStorageCapacity, size: int) -> CSIStorageCapacity:
    """What the driver will report once it has made a volume of this size."""
    if report.capacity is None:
        return report
    left = max(report.capacity - size, 0)
    if report.largest is None or report.largest == report.capacity:
        return report._replace(capacity=left, largest=None)
    return report._replace(capacity=left, largest=min(report.largest, left))


def could_hold(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    """What even a volume that is reserved for the claim must meet. The two have one class."""
    return (
        capacity_of(volume) >= size_of(claim)
        and (volume.volume_mode or "Filesystem") == (claim.volume_mode or "Filesystem")
        and volume.attributes_class == claim.attributes_class
        and not volume.terminating
    )


def is_free_for(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    """A manifest has no phase yet."""
    return (
        volume.claim is None
        and volume.phase in ("Available", "")
        and _suits(volume, claim)
        and (claim.selector is None or matches(claim.selector, volume.labels))
    )


def would_bind(volume: PersistentVolume, claim: PersistentVolumeClaim, key: str) -> bool:
    """For a new claim that names the volume. A uid is that of an earlier claim of this name."""
    if held := volume.claim:
        return f"{held.namespace}/{held.name}" == key and not held.uid
    return _suits(volume, claim) and class_of(claim) in (None, class_of(volume) or "")


def _suits(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    return could_hold(volume, claim) and {*claim.access_modes} <= {*volume.access_modes}


def driver_of(storage: StorageClass) -> str:
    own = storage.provisioner.removeprefix("kubernetes.io/")
    return storage.provisioner if own == storage.provisioner else _PROVISIONERS.get(own, "")


def disk_of(volume: PersistentVolume) -> tuple[str, str]:
    """Its driver and its handle. The driver is empty if nothing is attached for it."""
    if not volume.driver:
        for source, driver in IN_TREE.items():
            if handle := getattr(volume, source):
                return driver, handle
    return volume.driver, volume.handle
