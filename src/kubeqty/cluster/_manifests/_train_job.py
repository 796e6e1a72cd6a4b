"""Kubeflow's TrainJob, which is the JobSet of its runtime with the job's own settings."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from kubeqty.cluster._manifests._sets import job_set
from kubeqty.cluster._manifests._template import Template, Unknowable, suspension
from kubeqty.cluster._manifests._tracked import TrackedMapping

GROUP = "trainer.kubeflow.org"
RUNTIME_KINDS = ("TrainingRuntime", "ClusterTrainingRuntime")

Runtimes = Mapping[tuple[str, str], dict[str, Any]]  # By kind and name

_ANCESTOR = f"{GROUP}/trainjob-ancestor-step"
_TRAINER_PORT = 29500


def train_job(runtimes: Runtimes, root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"].allowing("labels", "annotations")
    reference = spec["runtimeRef"]
    chosen = reference.text("kind", "ClusterTrainingRuntime"), reference.text("name")
    if chosen not in runtimes:
        raise Unknowable("its templates are in the {} {}: give that with it".format(*chosen))
    runtime = TrackedMapping(copy.deepcopy(runtimes[chosen]), chosen[0])["spec"]
    made, policy = runtime["template"], runtime["mlPolicy"]
    _patch(made, spec)
    for entry in made["spec"].each("replicatedJobs"):
        _size(entry, policy, spec["trainer"])
    is_a_gang = runtime.get("podGroupPolicy") or runtime.get("scheduling")
    doubts = ["schedulingGroup"] if is_a_gang else []
    doubts += ["resourceClaims"] if spec["trainer"].get("resourceClaimsPerNode") else []
    port = _TRAINER_PORT if policy.value.keys() & {"torch", "jax"} else 0
    for template in job_set(made, name):
        yield template._replace(
            notes=template.notes + suspension(spec),
            port=port if template.role == "node" else 0,
            origin=template.origin | {"doubts": template.origin["doubts"] + doubts},
        )


def _size(entry: TrackedMapping, policy: TrackedMapping, trainer: TrackedMapping) -> None:
    job = entry["template"]["spec"]
    is_trainer = entry["template"].metadata().texts("labels").get(_ANCESTOR) == "trainer"
    is_mpi, launcher_works = "mpi" in policy.value, policy["mpi"].flag("runLauncherAsNode")
    is_node = entry.text("name") == "node" if is_mpi else is_trainer
    count = job.count("parallelism", 1)
    if is_trainer and policy.value:
        count = policy.count("numNodes", 1)
    if is_node and trainer.get("numNodes") is not None:
        count = max(trainer.count("numNodes", 1) - launcher_works, int(launcher_works))
    job.value.update(parallelism=count, completions=count)
    if is_node or (is_trainer and launcher_works):
        for container in TrackedMapping(job.value.get("template"))["spec"].each("containers"):
            if container.text("name") == "node":
                _merge(container.value, {"resources": trainer["resourcesPerNode"].value})
    trainer["resourcesPerNode"].allowing("requests", "limits", "claims")


def _patch(made: TrackedMapping, spec: TrackedMapping) -> None:
    """Each generation of the API has its own way to change the runtime's pods."""
    entries = {each.text("name"): each.value for each in made["spec"].each("replicatedJobs")}
    _merge(made.value, {"metadata": {"annotations": spec.value.get("annotations", {})}})
    patches: list[dict[str, Any]] = []
    for key in "podSpecOverrides", "podTemplateOverrides":
        for each in TrackedMapping(spec.value).each(key):
            targets = [target.text("name") for target in each.each("targetJobs")]
            pod = {name: value for name, value in each.value.items() if name != "targetJobs"}
            pod = {"spec": pod} if key == "podSpecOverrides" else pod
            patches += [{"name": name, "template": {"spec": {"template": pod}}} for name in targets]
    for each in TrackedMapping(spec.value).each("runtimePatches"):
        written = each["trainingRuntimeSpec"]["template"]
        _merge(made.value, {"metadata": written["metadata"].value})
        patches += [entry.value for entry in written["spec"].each("replicatedJobs")]
    for patch in patches:
        _merge(entries.get(patch.get("name", ""), {}), patch)


def _merge(target: dict[str, Any], patch: dict[str, Any]) -> None:
    """As a strategic merge does, but for the containers, whose amounts no patch can change."""
    for key, value in patch.items():
        if isinstance(value, dict) and isinstance(target.setdefault(key, {}), dict):
            _merge(target[key], value)
        elif key == "volumes":
            by_name = {each.get("name"): each for each in [*target.get(key, ()), *value]}
            target[key] = list(by_name.values())
        elif key not in ("containers", "initContainers"):
            target[key] = copy.deepcopy(value)
