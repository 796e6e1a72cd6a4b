"""What to load, grant or check, to settle each doubt."""

from collections.abc import Iterable, Iterator
from typing import Any

from kubeqty._cli._terminal import DOUBT, NO, YES, wrapped

POLICIES_OF_A_DRAIN = {"budgets", "namespaces", "admission", "storage", "devices"}

_READ = "Load {} with --state, or let the role list them."
ADVICE = {
    "volumes": _READ.format("the claims, volumes, storage classes and CSI objects")
    + " If they were read, then a new claim may bind in any zone, or the pod names a disk with no "
    "claim.",
    "readWriteOnce": "Pods that share a ReadWriteOnce claim would be on several nodes.",
    "resourceClaims": _READ.format("the resource slices, claims, templates and device classes")
    + " If they were read, then an operator may make the template, or a pool or a claim has a "
    "form that is not evaluated.",
    "devicesExtra": "To match devices, install kubeqty with its 'devices' extra, kubeqty[devices].",
    "deviceSelector": "A device's CEL selector does not compile here, or costs too much.",
    "deviceSearchLimit": "The search for devices took more than its limit of steps.",
    "consumableCapacity": "A device that several claims may share is counted as serving one.",
    "disruptionBudgets": _READ.format("the poddisruptionbudgets")
    + " Even an empty list keeps its kind in: "
    "kubectl get --raw /apis/policy/v1/poddisruptionbudgets",
    "tight": "There is room, but only just. The real scheduler takes pods in no fixed order and "
    "may choose other nodes, and in a rehearsal of that a pod was left without one.",
    "unknownController": "A pod's controller is of a kind that is not known to make it again.",
    "orderedReady": "A StatefulSet may not make a pod again while an earlier one is not ready.",
    "LimitRange": _READ.format("the limitranges")
    + " If they were read, then their defaults clash.",
    "ResourceQuota": _READ.format("the resourcequotas"),
    "Namespace": _READ.format("the namespaces")
    + " If they were read, then a namespace has a node selector that the pod lacks.",
    "namespaceSelector": _READ.format("the namespaces")
    + " A selector that only excludes is not judged.",
    "priorityClassName": _READ.format("the priorityclasses"),
    "runtimeClassName": _READ.format("the runtimeclasses"),
    "DeviceClass": _READ.format("the deviceclasses")
    + " One may serve a resource that no node has.",
    "missingPage": "Load every page of the list of pods.",
    "unreadFile": "Save the files that were left out again, or remove them from the folder.",
    "unknownKind": "Add the pods that its operator makes as manifests.",
    "limits": "The API server wants a limit beside each request for a device.",
    "schedulingGates": "The pod waits until its gates are removed.",
    "schedulerName": "Another scheduler has rules of its own.",
    "workloadRef": "The pods are scheduled as a gang.",
    "schedulingGroup": "The pods are scheduled as a gang.",
    "exclusiveTopology": "The operator keeps its groups apart in a way that is not evaluated.",
    "operatorLabels": "A selector reads a label that the operator sets.",
    "statefulSetPodLabels": "A selector tells over 1,000 pods of one workload apart.",
    "NodeDeclaredFeatures": "The pod needs a feature that a node must declare.",
    "DRANodeAllocatableResources": "Some pods' claims take CPU or memory that is not counted.",
    "TaintTolerationComparisonOperators": "Gt and Lt need a feature gate.",
    "ExtendedResourceToleration": "If the cluster tolerates a device's taint for you, add{}.",
}


def lines(names: list[str], resources: Iterable[str] = ()) -> Iterator[str]:
    """`resources` are those that the pods ask for."""
    flags = "".join(f" --tolerate {name}" for name in dict.fromkeys(resources) if "/" in name)
    for name in names:
        yield from wrapped(f"In doubt: {name}. {ADVICE[name].format(flags or ' --tolerate')}")
    if names:
        yield from wrapped(f"To take that as harmless, add --assume {' --assume '.join(names)}")


def status(would_be_yes: bool, doubts: object) -> int:
    return NO if not would_be_yes else DOUBT if doubts else YES


def policies_for(workloads: Iterable[Any]) -> set[str]:
    """What must be read of a live cluster to place these."""
    families = set()
    for workload in workloads:
        spec = workload.pod["spec"]
        families |= {"namespaces", "admission"}
        volumes = spec.get("volumes", ())
        if any(volume.keys() & {"persistentVolumeClaim", "ephemeral"} for volume in volumes):
            families.add("storage")
        containers = [*spec["containers"], *spec.get("initContainers", ())]
        asks_for_a_device = any("/" in str(each.get("resources")) for each in containers)
        if spec.get("resourceClaims") or asks_for_a_device:
            families.add("devices")
    return families
