"""The workload kinds of Kubernetes itself. Each function takes the object and its name."""

from __future__ import annotations

from collections.abc import Iterator

from kubeqty.cluster._manifests._part import Part
from kubeqty.cluster._manifests._template import NEW, Template, job_count, job_labels, suspension

_FIELDLESS = ("selector", "strategy", "updateStrategy")
_DAEMON_TOLERATIONS = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    **dict.fromkeys(["disk-pressure", "memory-pressure", "pid-pressure"], "NoSchedule"),
    "unschedulable": "NoSchedule",
}


def replicated(root: Part, name: str) -> Iterator[Template]:
    yield Template(root["spec"], "template", root["spec"].count("replicas", 1))


def deployment(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside(*_FIELDLESS)
    labels, owner = {"pod-template-hash": NEW}, ("ReplicaSet", f"{name}-{NEW}")
    yield Template(spec, "template", spec.count("replicas", 1), labels=labels, owner=owner)


def stateful_set(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside(*_FIELDLESS)
    claims = [each.metadata() for each in spec.each("volumeClaimTemplates")]
    volumes = [
        {"name": each.text("name"), "persistentVolumeClaim": {"claimName": each.text("name")}}
        for each in claims
    ]
    labels = {"controller-revision-hash": NEW}
    yield Template(
        spec, "template", spec.count("replicas", 1), labels=labels, added={"volumes": volumes}
    )


def daemon_set(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside(*_FIELDLESS)
    effects = dict(_DAEMON_TOLERATIONS)
    if Part(spec.get("template"), spec.path_of("template"))["spec"].flag("hostNetwork"):
        effects["network-unavailable"] = "NoSchedule"
    tolerations = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
        for key, effect in effects.items()
    ]
    labels = {"controller-revision-hash": NEW}
    yield Template(spec, "template", None, labels=labels, added={"tolerations": tolerations})


def job(root: Part, name: str) -> Iterator[Template]:
    spec = root["spec"].checking_inside("selector")
    yield Template(spec, "template", job_count(spec), "", suspension(spec), job_labels(name))


def cron_job(root: Part, name: str) -> Iterator[Template]:
    run = root["spec"]["jobTemplate"]
    run.get("metadata")
    for template in job(run, f"{name}-{NEW}"):
        notes = (*suspension(root["spec"]), *template.notes, "counted for one run")
        yield template._replace(notes=notes, owner=("Job", f"{name}-{NEW}"))
