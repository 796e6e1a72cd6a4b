"""Kubeflow's kinds, with what its operators add at stock settings."""

from collections.abc import Iterator

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._manifests._template import (
    GROUP,
    Template,
    container,
    growth,
    job_labels,
    prefixed,
    stateful_labels,
    suspension,
)
from kubeqty.cluster._manifests._tracked import TrackedMapping

_PREFIX = "training.kubeflow.org/"
_PORTS = {"pytorch": 23456, "tf": 2222, "xgb": 9999, "paddle": 36543, "jax": 6666}
_WAITS_FOR_MASTER = container(
    "init-pytorch", {"cpu": "50m", "memory": "10Mi"}, {"cpu": "100m", "memory": "20Mi"}
)
_DELIVERS_KUBECTL = container(
    "kubectl-delivery", {"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"}
)


def training_job(framework: str, root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"]
    roles = spec[f"{framework}ReplicaSpecs"]
    if not roles.value:
        raise BadField(roles.path, "is missing")
    leaders = {str(role).lower() for role in roles.value} & {"master", "chief", "launcher"}
    operator = f"{'xgboost' if framework == 'xgb' else framework}job-controller"
    for written in map(str, roles.value):
        group, role = roles[written], written.lower()
        count = group.count("replicas", 0 if (framework, role) == ("mpi", "worker") else 1)
        labels = {"job-name": name, "operator-name": operator, "replica-type": role}
        labels |= {"job-role": "master"} if role in leaders else {}
        labels |= {} if role == "launcher" else {"replica-index": GROUP}
        # With no leader, the first worker alone is labelled as one.
        lacks = [f"{_PREFIX}job-role", f"{_PREFIX}replica-index"] if leaders else []
        template = Template(
            group,
            "template",
            count,
            written,
            notes=suspension(spec["runPolicy"]),
            labels=prefixed(_PREFIX, labels),
            port=_PORTS.get(framework, 0),
            origin={"prefixes": [_PREFIX], "lacks": lacks},
        )
        if framework == "mpi" and "/v2" in root.text("apiVersion"):
            template = _of_mpi_operator(template, spec, name)
        elif (framework, role) == ("mpi", "launcher"):
            template = template._replace(added={"initContainers": [_DELIVERS_KUBECTL]})
        elif (framework, role) == ("pytorch", "worker"):
            template = _pytorch_worker(template, spec, count, bool(leaders))
        yield template


def _of_mpi_operator(template: Template, spec: TrackedMapping, name: str) -> Template:
    role = template.role.lower()
    labels = {"job-name": name, "operator-name": "mpi-operator", "job-role": role}
    if spec.flag("runLauncherAsWorker"):  # That shifts the indexes.
        template = template._replace(origin={"prefixes": [_PREFIX]})
    elif role == "worker":
        labels["replica-index"] = GROUP
    of_a_job = job_labels(f"{name}-launcher") if role == "launcher" else {}
    return template._replace(labels=prefixed(_PREFIX, labels) | of_a_job)


def _pytorch_worker(
    template: Template, spec: TrackedMapping, count: int, has_master: bool
) -> Template:
    notes = template.notes
    if spec.get("elasticPolicy"):
        elastic = spec["elasticPolicy"].allowing("minReplicas")
        notes += growth(count, elastic.count("maxReplicas", count))
    added = {"initContainers": [_WAITS_FOR_MASTER] if has_master else []}
    return template._replace(notes=notes, added=added)


def notebook(root: TrackedMapping, name: str) -> Iterator[Template]:
    is_stopped = "kubeflow-resource-stopped" in root.annotations()
    labels = {"statefulset": name, "notebook-name": name} | root.metadata().texts("labels")
    yield Template(
        root["spec"],
        "template",
        0 if is_stopped else 1,
        notes=("stopped, so it has no pod",) if is_stopped else (),
        labels=labels | stateful_labels(f"{name}-0", "0"),
    )
