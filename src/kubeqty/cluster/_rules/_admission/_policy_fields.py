"""What the API server refuses in a claim, a class or a budget, and would change an answer here."""

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._rules._admission._common import check_known
from kubeqty.cluster._schema._budgets import PodDisruptionBudget
from kubeqty.cluster._schema._devices import DeviceClaim, ResourceClaim, ResourceClaimTemplate
from kubeqty.cluster._schema._storage import PersistentVolume, PersistentVolumeClaim, StorageClass

_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")


def check_policy(policy: object) -> None:
    """For a record of any kind that a person wrote. This raises BadField."""
    if isinstance(policy, PersistentVolumeClaim | PersistentVolume):
        for mode in policy.access_modes:
            check_known("spec.accessModes", mode, _ACCESS_MODES)
        check_known("spec.volumeMode", policy.volume_mode, ("Filesystem", "Block"))
    match policy:
        case PersistentVolumeClaim() if policy.requests and "storage" not in policy.requests:
            raise BadField("spec.resources.requests", "expected storage here")
        case StorageClass():
            modes = ("Immediate", "WaitForFirstConsumer")
            check_known("volumeBindingMode", policy.binding_mode, modes)
        case PodDisruptionBudget():
            known = ("IfHealthyBudget", "AlwaysAllow")
            check_known("spec.unhealthyPodEvictionPolicy", policy.unhealthy_policy, known)
            if policy.min_available is not None and policy.max_unavailable is not None:
                raise BadField("spec", "has both minAvailable and maxUnavailable")
        case ResourceClaim() if policy.wanted:
            _check_requests("spec.devices", policy.wanted)
        case ResourceClaimTemplate() if policy.wanted:
            _check_requests("spec.spec.devices", policy.wanted)


def _check_requests(path: str, claim: DeviceClaim) -> None:
    for index, request in enumerate(claim.requests):
        where = f"{path}.requests[{index}]"
        for each in [request.exactly] if request.exactly else request.alternatives:
            check_known(where, each.mode, ("ExactCount", "All"))
            if each.number < 0:
                raise BadField(where, f"its count is negative: {each.number}")
            if not each.class_name:
                raise BadField(where, "has no deviceClassName")
