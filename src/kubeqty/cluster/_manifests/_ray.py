"""KubeRay's kinds, with what its operator adds at stock settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._manifests._part import Part
from kubeqty.cluster._manifests._template import (
    Template,
    Unknowable,
    container,
    growth,
    job_labels,
    suspension,
)

_MOST_REPLICAS = 2**31 - 1
_MODES = ("K8sJobMode", "SidecarMode", "HTTPMode", "InteractiveMode")
_SUBMITTER = container("ray-job-submitter", ("500m", "200Mi"), ("1", "1Gi"))
_WAITER = container("wait-gcs-ready", ("200m", "256Mi"))


def ray_cluster(root: Part, name: str) -> Iterator[Template]:
    return _groups(root["spec"], name)


def ray_service(root: Part, name: str) -> Iterator[Template]:
    return _groups(root["spec"]["rayClusterConfig"], name)


def ray_job(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"]
    if spec.get("clusterSelector"):
        raise Unknowable("its clusterSelector uses a cluster that already exists")
    mode = spec.text("submissionMode", "K8sJobMode")
    if mode not in _MODES:
        raise BadField(spec.path_of("submissionMode"), f"expected one of {', '.join(_MODES)}")
    beside_head = [_SUBMITTER] * (mode == "SidecarMode")
    for template in _groups(spec["rayClusterSpec"], name, beside_head):
        yield template._replace(notes=template.notes + suspension(spec))
    spec.get("submitterPodTemplate")
    if mode == "K8sJobMode":
        yield Template(
            *(spec, "submitterPodTemplate", 1, "submitter", suspension(spec), job_labels(name)),
            owner=("Job", name),
            default={"spec": {"containers": [_SUBMITTER]}},
        )


def _groups(spec: Part, name: str, beside_head: list[Any] | None = None) -> Iterator[Template]:
    def labels(node_type: str, group: str) -> dict[str, str]:
        return {"ray.io/cluster": name, "ray.io/node-type": node_type, "ray.io/group": group}

    scales, notes, owner = (
        spec.flag("enableInTreeAutoscaling"),
        suspension(spec),
        ("RayCluster", name),
    )
    for key in "historyServerOptions", "tlsOptions":
        notes += (f"{key} may add containers that are not counted",) * bool(spec.get(key))
    autoscaler = container("autoscaler", ("500m", "512Mi"))
    options = spec["autoscalerOptions"]
    if options.get("resources") is not None:
        autoscaler["resources"] = options.get("resources")
    head = spec["headGroupSpec"].allowing("resources", "labels", "replicas", "groupName")
    added = {"containers": [autoscaler] * scales + (beside_head or [])}
    yield Template(head, "template", 1, "head", notes, labels("head", "headgroup"), added, owner)

    for index, group in enumerate(spec.each("workerGroupSpecs")):
        group.allowing("resources", "labels", "priority")
        least, most = group.count("minReplicas", 0), group.count("maxReplicas", _MOST_REPLICAS)
        hosts, role = group.count("numOfHosts", 1), group.text("groupName", f"workers {index}")
        count = min(max(group.count("replicas", 0), least), most) * hosts
        own = growth(count, None if most == _MOST_REPLICAS else most * hosts) * scales
        if group.flag("suspend"):
            count, own = 0, ("suspended, so it has no pods",)
        added = {"initContainers": [_WAITER]}
        yield Template(
            group, "template", count, role, notes + own, labels("worker", role), added, owner
        )
