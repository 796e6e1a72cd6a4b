"""Kubeflow's kinds, with what its operators add at stock settings."""

from __future__ import annotations

from collections.abc import Iterator

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._ingest._values import dig
from kubeqty.cluster._manifests._part import Part
from kubeqty.cluster._manifests._template import Template, container, growth, suspension

_WAITS_FOR_MASTER = container("init-pytorch", ("50m", "10Mi"), ("100m", "20Mi"))
_DELIVERS_KUBECTL = container("kubectl-delivery", ("100m", "512Mi"))


def training_job(framework: str, root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"]
    key = f"{framework}ReplicaSpecs"
    roles = spec[key]
    notes = suspension(spec["runPolicy"])
    has_master = "master" in map(str.lower, map(str, roles.value))
    for role in roles.value:
        group = roles[str(role)]
        is_worker = str(role).lower() == "worker"
        count = group.count("replicas", 0 if framework == "mpi" and is_worker else 1)
        added, own = [], notes
        if framework == "pytorch" and is_worker:
            added = [_WAITS_FOR_MASTER] * has_master
            if spec.get("elasticPolicy"):
                elastic = spec["elasticPolicy"].allowing("minReplicas")
                own += growth(count, elastic.count("maxReplicas", count))
        elif framework == "mpi" and not is_worker and "/v2" not in root.text("apiVersion"):
            added = [_DELIVERS_KUBECTL]
        labels = {"job-name": name, "replica-type": str(role).lower()}
        labels = {f"training.kubeflow.org/{key}": value for key, value in labels.items()}
        yield Template(group, "template", count, str(role), own, labels, {"initContainers": added})
    if not roles.value:
        raise BadField(roles.path, "is missing")


def notebook(root: Part, name: str) -> Iterator[Template]:
    is_stopped = dig(root.value, "metadata", "annotations", "kubeflow-resource-stopped") is not None
    notes = ("stopped, so it has no pod",) * is_stopped
    yield Template(root["spec"], "template", int(not is_stopped), "", notes)
