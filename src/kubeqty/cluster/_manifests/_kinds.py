"""The table of workload kinds, by API group and kind. A new kind is one entry."""

from collections.abc import Callable, Iterator
from functools import partial

from kubeqty.cluster._manifests import _built_in, _knative, _kubeflow, _ray, _sets, _train_job
from kubeqty.cluster._manifests._template import (
    GROUP,
    NEW,
    Claimed,
    Template,
    Unknowable,
    growth,
    job_count,
    job_labels,
    prefixed,
)
from kubeqty.cluster._manifests._tracked import TrackedMapping

Read = Callable[[TrackedMapping, str], Iterator[Template]]


def _volcano_job(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"].allowing("schedulerName", "priorityClassName")
    settings = {"schedulerName": spec.value.get("schedulerName") or "volcano"}
    if spec.value.get("priorityClassName"):
        settings["priorityClassName"] = spec.value["priorityClassName"]
    claims = []
    for index, each in enumerate(spec.each("volumes")):
        named, written = each.text("volumeClaimName"), each.get("volumeClaim")
        made = TrackedMapping({"spec": written}, each.path_of("volumeClaim"))
        claim = named or f"{name}-pvc-{NEW}{index}"
        claims.append(Claimed(f"{name}-{index}", claim, None if named else made))
    for index, task in enumerate(spec.each("tasks")):
        role = task.text("name", f"default{index}")
        labels = {"job-name": name, "task-spec": role, "task-index": GROUP}
        yield Template(
            task,
            "template",
            task.count("replicas", 0),
            role,
            labels=prefixed("volcano.sh/", labels | {"queue-name": spec.text("queue", "default")}),
            claims=claims,
            settings=settings,
            origin={"prefixes": ["volcano.sh/"], "is_gang": True},
        )


def _rollout(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"]
    if spec.get("workloadRef"):
        raise Unknowable("its workloadRef has the template in another object")
    labels = {"rollouts-pod-template-hash": NEW}
    strategy = TrackedMapping(spec.value.get("strategy"), spec.path_of("strategy"))
    for stable in strategy["canary"]["stableMetadata"], strategy["blueGreen"]["activeMetadata"]:
        labels |= stable.texts("labels")
    yield Template(spec, "template", spec.count("replicas", 1), labels=labels)


def _scaled_job(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"]
    job, jobs = spec["jobTargetRef"], max(spec.count("minReplicaCount", 0), 1)
    count = jobs * job_count(job)
    notes = growth(count, spec.count("maxReplicaCount", 100) * job_count(job))
    job_name = f"{name}-{NEW}{GROUP}"
    yield Template(
        job,
        "template",
        count,
        notes=notes,
        labels=job_labels(job_name, job_name) | {"scaledjob.keda.sh/name": name},
        origin={"group_size": job_count(job), "prefixes": ["scaledjob.keda.sh/"]},
    )


def _deployment_config(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"]
    notes = ("a test, which keeps no pods after it is deployed",) if spec.flag("test") else ()
    labels = {"deploymentconfig": name, "deployment": f"{name}-1"}
    yield Template(spec, "template", spec.count("replicas", 0), notes=notes, labels=labels)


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
    ("ray.io", "RayCronJob"): _ray.ray_cron_job,
    ("kubeflow.org", "PyTorchJob"): partial(_kubeflow.training_job, "pytorch"),
    ("kubeflow.org", "TFJob"): partial(_kubeflow.training_job, "tf"),
    ("kubeflow.org", "XGBoostJob"): partial(_kubeflow.training_job, "xgb"),
    ("kubeflow.org", "PaddleJob"): partial(_kubeflow.training_job, "paddle"),
    ("kubeflow.org", "JAXJob"): partial(_kubeflow.training_job, "jax"),
    ("kubeflow.org", "MPIJob"): partial(_kubeflow.training_job, "mpi"),
    ("kubeflow.org", "Notebook"): _kubeflow.notebook,
    ("trainer.kubeflow.org", "TrainJob"): partial(_train_job.train_job, {}),
    ("jobset.x-k8s.io", "JobSet"): _sets.job_set,
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _sets.leader_worker_set,
    ("batch.volcano.sh", "Job"): _volcano_job,
    ("argoproj.io", "Rollout"): _rollout,
    ("serving.knative.dev", "Service"): _knative.service,
    ("keda.sh", "ScaledJob"): _scaled_job,
    ("apps.openshift.io", "DeploymentConfig"): _deployment_config,
    ("argoproj.io", "Workflow"): _MADE_AT_RUN_TIME,
    ("argoproj.io", "CronWorkflow"): _MADE_AT_RUN_TIME,
    ("kubeflow.org", "Experiment"): _MADE_AT_RUN_TIME,
    ("sparkoperator.k8s.io", "SparkApplication"): "Spark sizes its pods",
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): "Spark sizes its pods",
    ("serving.kserve.io", "InferenceService"): "settings in the cluster complete its pods",
    ("serving.kserve.io", "LLMInferenceService"): "settings in the cluster complete its pods",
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


def count_key(kind: str, group: str = "") -> str:
    """The key under which a quota counts objects of a workload's kind."""
    if (group, kind) not in WORKLOAD_KINDS:
        group = next((each for each, name in WORKLOAD_KINDS if name == kind), "")
    return f"count/{kind.lower()}s.{group}".removesuffix(".")
