"""The workload kinds of Kubernetes itself. Each function takes the object and its name."""

from __future__ import annotations

from collections.abc import Iterator

from kubeqty.cluster._manifests._template import (
    GROUP,
    NEW,
    Template,
    gang_doubts,
    job_count,
    job_labels,
    stateful_labels,
    stateful_volumes,
    suspension,
)
from kubeqty.cluster._manifests._tracked import TrackedMapping

_FIELDLESS = ("selector", "strategy", "updateStrategy")
_DAEMON_TOLERATIONS = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    **dict.fromkeys(["disk-pressure", "memory-pressure", "pid-pressure"], "NoSchedule"),
    "unschedulable": "NoSchedule",
}


def replicated(root: TrackedMapping, name: str) -> Iterator[Template]:
    yield Template(root["spec"], "template", root["spec"].count("replicas", 1))


def deployment(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside(*_FIELDLESS)
    yield Template(
        spec,
        "template",
        spec.count("replicas", 1),
        labels={"pod-template-hash": NEW},
        owner=("ReplicaSet", f"{name}-{NEW}"),
    )


def stateful_set(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec, pod_name = root["spec"].checking_inside(*_FIELDLESS), f"{name}-{GROUP}"
    yield Template(
        spec,
        "template",
        spec.count("replicas", 1),
        labels=stateful_labels(pod_name, GROUP),
        added={"volumes": stateful_volumes(spec, pod_name)},
        origin={"first_group": spec["ordinals"].count("start", 0)},
    )


def daemon_set(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside(*_FIELDLESS)
    effects = dict(_DAEMON_TOLERATIONS)
    if TrackedMapping(spec.get("template"), spec.path_of("template"))["spec"].flag("hostNetwork"):
        effects["network-unavailable"] = "NoSchedule"
    tolerations = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
        for key, effect in effects.items()
    ]
    labels = {"controller-revision-hash": NEW, "pod-template-generation": "1"}
    yield Template(spec, "template", None, labels=labels, added={"tolerations": tolerations})


def job(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside("selector")
    count, is_indexed = job_count(spec), spec.text("completionMode") == "Indexed"
    yield Template(
        spec,
        "template",
        count,
        notes=suspension(spec),
        labels={} if spec.flag("manualSelector") else job_labels(name, is_indexed=is_indexed),
        origin={"group_size": count, "doubts": gang_doubts(spec)},
    )


def cron_job(root: TrackedMapping, name: str) -> Iterator[Template]:
    run = root["spec"]["jobTemplate"]
    run.get("metadata")
    for template in job(run, f"{name}-{NEW}"):
        notes = (*suspension(root["spec"]), *template.notes, "counted for one run")
        yield template._replace(notes=notes, owner=("Job", f"{name}-{NEW}"))
