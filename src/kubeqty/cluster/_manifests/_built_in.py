"""The workload kinds of Kubernetes itself. Each function takes the object and its name."""

from collections.abc import Iterator

from kubeqty.cluster._manifests._template import (
    GROUP,
    NEW,
    Rollout,
    Template,
    gang_doubts,
    job_count,
    job_labels,
    stateful_claims,
    stateful_labels,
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
        origin={"rollout": _rollout(spec, f"Deployment/{name}", "strategy", "25%", "25%")},
    )


def stateful_set(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec, pod_name = root["spec"].checking_inside(*_FIELDLESS), f"{name}-{GROUP}"
    yield Template(
        spec,
        "template",
        spec.count("replicas", 1),
        labels=stateful_labels(pod_name, GROUP),
        claims=stateful_claims(spec, pod_name),
        origin={
            "first_group": spec["ordinals"].count("start", 0),
            "rollout": _rollout(spec, f"StatefulSet/{name}", "updateStrategy", "1", "0"),
        },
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
    yield Template(
        spec,
        "template",
        None,
        labels=labels,
        added={"tolerations": tolerations},
        origin={"rollout": _rollout(spec, f"DaemonSet/{name}", "updateStrategy", "1", "0")},
    )


def _rollout(spec: TrackedMapping, of: str, key: str, unavailable: str, surge: str) -> Rollout:
    """The last two are the defaults of the strategy under `key`."""
    strategy = TrackedMapping(spec.value.get(key), spec.path_of(key))
    rolling = strategy["rollingUpdate"]
    unavailable = rolling.share("maxUnavailable", unavailable)
    partition = rolling.count("partition", 0)
    return {
        "of": of,
        "unavailable": "100%" if strategy.text("type") == "Recreate" else unavailable,
        "surge": rolling.share("maxSurge", surge),
        "keeps_count": spec.value.get("replicas") is None,
        "partition": 2**62 if strategy.text("type") == "OnDelete" else partition,
    }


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
