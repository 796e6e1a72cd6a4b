"""KubeRay's kinds, with what its operator adds at stock settings."""

from collections.abc import Iterator
from typing import Any

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._manifests._template import (
    GROUP,
    MEMBER,
    NEW,
    Origin,
    Template,
    Unknowable,
    container,
    growth,
    job_labels,
    prefixed,
    suspension,
)
from kubeqty.cluster._manifests._tracked import TrackedMapping

_PREFIX = "ray.io/"
_METRICS_PORT = 8080
_MOST_REPLICAS = 2**31 - 1
_MODES = ("K8sJobMode", "SidecarMode", "HTTPMode", "InteractiveMode")
_SUBMITTER = container(
    "ray-job-submitter", {"cpu": "500m", "memory": "200Mi"}, {"cpu": "1", "memory": "1Gi"}
)
_WAITER = container("wait-gcs-ready", {"cpu": "200m", "memory": "256Mi"})
_LABELS = ("cluster", "node-type", "group", "is-ray-node", "identifier")


def ray_cluster(root: TrackedMapping, name: str) -> Iterator[Template]:
    return _groups(root["spec"], name, [])


def ray_service(root: TrackedMapping, name: str) -> Iterator[Template]:
    return _groups(root["spec"]["rayClusterConfig"], f"{name}-{NEW}", [])


def ray_job(root: TrackedMapping, name: str) -> Iterator[Template]:
    return _job(root["spec"], name)


def ray_cron_job(root: TrackedMapping, name: str) -> Iterator[Template]:
    for template in _job(root["spec"]["jobTemplate"], f"{name}-{NEW}"):
        notes = (*suspension(root["spec"]), *template.notes, "counted for one run")
        yield template._replace(notes=notes)


def _job(spec: TrackedMapping, name: str) -> Iterator[Template]:
    if spec.get("clusterSelector"):
        raise Unknowable("its clusterSelector uses a cluster that already exists")
    mode = spec.text("submissionMode", "K8sJobMode")
    if mode not in _MODES:
        raise BadField(spec.path_of("submissionMode"), f"expected one of {', '.join(_MODES)}")
    beside_head = [_SUBMITTER] if mode == "SidecarMode" else []
    for template in _groups(spec["rayClusterSpec"], f"{name}-{NEW}", beside_head):
        yield template._replace(notes=template.notes + suspension(spec))
    spec.get("submitterPodTemplate")
    if mode == "K8sJobMode":
        yield Template(
            spec,
            "submitterPodTemplate",
            1,
            "submitter",
            notes=suspension(spec),
            labels=job_labels(name),
            owner=("Job", name),
            default={"spec": {"containers": [_SUBMITTER]}},
            origin={"prefixes": [_PREFIX], "lacks": [_PREFIX + key for key in _LABELS]},
        )


def _groups(spec: TrackedMapping, cluster: str, beside_head: list[Any]) -> Iterator[Template]:
    scales, notes = spec.flag("enableInTreeAutoscaling"), suspension(spec)
    for key in "historyServerOptions", "tlsOptions":
        if spec.get(key):
            notes += (f"{key} may add containers that are not counted",)
    autoscaler = container("autoscaler", {"cpu": "500m", "memory": "512Mi"})
    options = spec["autoscalerOptions"]
    if options.get("resources") is not None:
        autoscaler["resources"] = options.get("resources")
    head = spec["headGroupSpec"].allowing("resources", "replicas", "groupName")
    added = {"containers": [autoscaler, *beside_head] if scales else beside_head}
    template = _group(head, cluster, "head", "headgroup", 1)
    yield template._replace(role="head", notes=notes, added=added)

    for index, group in enumerate(spec.each("workerGroupSpecs")):
        group.allowing("resources", "priority")
        least, most = group.count("minReplicas", 0), group.count("maxReplicas", _MOST_REPLICAS)
        hosts, role = group.count("numOfHosts", 1), group.text("groupName", f"workers-{index}")
        count = min(max(group.count("replicas", 0), least), most) * hosts
        own = growth(count, None if most == _MOST_REPLICAS else most * hosts) if scales else ()
        if group.flag("suspend"):
            count, own = 0, ("suspended, so it has no pods",)
        yield _group(group, cluster, "worker", role, hosts)._replace(
            replicas=count, notes=notes + own, added={"initContainers": [_WAITER]}
        )


def _group(group: TrackedMapping, cluster: str, node_type: str, name: str, hosts: int) -> Template:
    indexes = {
        "worker-group-replica-index": GROUP,
        "worker-group-replica-name": f"{name}-{NEW}{GROUP}",
        "replica-host-index": MEMBER,
    }
    labels = {"cluster": cluster, "node-type": node_type, "group": name}
    if hosts > 1:
        labels |= indexes
    elif node_type == "worker":
        labels["worker-group-replica-index"] = GROUP
    origin: Origin = {"prefixes": [_PREFIX], "lacks": [*prefixed(_PREFIX, indexes)]}
    return Template(
        group,
        "template",
        1,
        name,
        labels=group.texts("labels") | prefixed(_PREFIX, labels),
        default_labels={
            "ray.io/is-ray-node": "yes",
            "ray.io/identifier": f"{cluster}-{node_type}"[-63:].lstrip("-."),
            "app.kubernetes.io/name": "kuberay",
            "app.kubernetes.io/created-by": "kuberay-operator",
        },
        owner=("RayCluster", cluster),
        port=_METRICS_PORT,
        origin=origin | {"group_size": hosts},
    )
