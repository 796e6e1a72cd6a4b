"""The table of workload kinds, by API group and kind. A new kind is one entry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from kubeqty.cluster._manifests import _built_in, _knative, _kubeflow, _ray
from kubeqty.cluster._manifests._part import Part
from kubeqty.cluster._manifests._template import (
    NEW,
    Template,
    Unknowable,
    growth,
    job_count,
    job_labels,
    suspension,
)

Read = Callable[[Part, str], Iterator[Template]]


def _job_set(root: Part, name: str) -> Iterator[Template]:
    for index, entry in enumerate(root["spec"].each("replicatedJobs")):
        role, job = entry.text("name", f"job {index}"), entry["template"]["spec"]
        notes = suspension(root["spec"]) + suspension(job)
        if any(each.text("status") == "Complete" for each in entry.each("dependsOn")):
            notes += ("starts after another job ends, so the sum may overstate the peak",)
        labels = job_labels(f"{name}-{role}-0") | {
            "jobset.sigs.k8s.io/jobset-name": name,
            "jobset.sigs.k8s.io/replicatedjob-name": role,
        }
        count = entry.count("replicas", 1) * job_count(job)
        yield Template(job, "template", count, role, notes, labels)


def _leader_worker_set(root: Part, name: str) -> Iterator[Template]:
    groups, group = root["spec"].count("replicas", 1), root["spec"]["leaderWorkerTemplate"]
    labels = {"leaderworkerset.sigs.k8s.io/name": name}
    leader = "leaderTemplate" if group.get("leaderTemplate") else "workerTemplate"
    yield Template(group, leader, groups, "leader", labels=labels)
    workers = groups * max(group.count("size", 1) - 1, 0)
    yield Template(group, "workerTemplate", workers, "worker", labels=labels)


def _volcano_job(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"].allowing("schedulerName", "priorityClassName", "volumes")
    settings = {"schedulerName": spec.value.get("schedulerName") or "volcano"}
    if spec.value.get("priorityClassName"):
        settings["priorityClassName"] = spec.value["priorityClassName"]
    for index, task in enumerate(spec.each("tasks")):
        role = task.text("name", f"task {index}")
        yield Template(task, "template", task.count("replicas", 0), role, settings=settings)


def _rollout(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"]
    if spec.get("workloadRef"):
        raise Unknowable("its workloadRef has the template in another object")
    labels = {"rollouts-pod-template-hash": NEW}
    yield Template(spec, "template", spec.count("replicas", 1), labels=labels)


def _scaled_job(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"]
    job, jobs = spec["jobTargetRef"], max(spec.count("minReplicaCount", 0), 1)
    count = jobs * job_count(job)
    notes = growth(count, spec.count("maxReplicaCount", 100) * job_count(job))
    yield Template(job, "template", count, "", notes, job_labels(f"{name}-{NEW}"))


def _deployment_config(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"]
    notes = ("a test, which keeps no pods after it is deployed",) * spec.flag("test")
    yield Template(spec, "template", spec.count("replicas", 0), "", notes)


_MADE_AT_RUN_TIME = "its pods are decided at run time"
_NOT_READ = "kubeqty does not read this kind"

# A text in place of a function says why the kind's pods cannot be known. A Pod is its own template.
WORKLOAD_KINDS: dict[tuple[str, str], Read | str] = {
    ("apps", "Deployment"): _built_in.deployment,
    ("apps", "StatefulSet"): _built_in.stateful_set,
    ("apps", "DaemonSet"): _built_in.daemon_set,
    ("apps", "ReplicaSet"): _built_in.replicated,
    ("", "ReplicationController"): _built_in.replicated,
    ("batch", "Job"): _built_in.job,
    ("batch", "CronJob"): _built_in.cron_job,
    ("ray.io", "RayCluster"): _ray.ray_cluster,
    ("ray.io", "RayService"): _ray.ray_service,
    ("ray.io", "RayJob"): _ray.ray_job,
    ("kubeflow.org", "PyTorchJob"): partial(_kubeflow.training_job, "pytorch"),
    ("kubeflow.org", "TFJob"): partial(_kubeflow.training_job, "tf"),
    ("kubeflow.org", "XGBoostJob"): partial(_kubeflow.training_job, "xgb"),
    ("kubeflow.org", "PaddleJob"): partial(_kubeflow.training_job, "paddle"),
    ("kubeflow.org", "JAXJob"): partial(_kubeflow.training_job, "jax"),
    ("kubeflow.org", "MPIJob"): partial(_kubeflow.training_job, "mpi"),
    ("kubeflow.org", "Notebook"): _kubeflow.notebook,
    ("jobset.x-k8s.io", "JobSet"): _job_set,
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _leader_worker_set,
    ("batch.volcano.sh", "Job"): _volcano_job,
    ("argoproj.io", "Rollout"): _rollout,
    ("serving.knative.dev", "Service"): _knative.service,
    ("keda.sh", "ScaledJob"): _scaled_job,
    ("apps.openshift.io", "DeploymentConfig"): _deployment_config,
    ("argoproj.io", "Workflow"): _MADE_AT_RUN_TIME,
    ("argoproj.io", "CronWorkflow"): _MADE_AT_RUN_TIME,
    ("kubeflow.org", "Experiment"): _MADE_AT_RUN_TIME,
    ("trainer.kubeflow.org", "TrainJob"): "its templates are in its runtimeRef",
    ("sparkoperator.k8s.io", "SparkApplication"): "Spark sizes its pods",
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): "Spark sizes its pods",
    ("serving.kserve.io", "InferenceService"): "settings in the cluster complete its pods",
    ("serving.kserve.io", "LLMInferenceService"): "settings in the cluster complete its pods",
    ("ray.io", "RayCronJob"): _NOT_READ,
    ("batch.volcano.sh", "CronJob"): _NOT_READ,
    ("flow.volcano.sh", "JobFlow"): _NOT_READ,
    ("workload.codeflare.dev", "AppWrapper"): _NOT_READ,
    ("disaggregatedset.x-k8s.io", "DisaggregatedSet"): _NOT_READ,
}


def reader_of(group: str, kind: str) -> Read | str | None:
    """With no group, or with `extensions`, the built-in kind is meant, or else the only one."""
    if (group, kind) in WORKLOAD_KINDS:
        return WORKLOAD_KINDS[group, kind]
    namesakes = [(each, read) for (each, name), read in WORKLOAD_KINDS.items() if name == kind]
    if group not in ("", "extensions"):
        return _NOT_READ if [read for _, read in namesakes] == [_NOT_READ] else None
    return namesakes[0][1] if namesakes and kind != "Service" else None
