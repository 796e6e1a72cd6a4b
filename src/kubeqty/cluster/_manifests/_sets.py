"""JobSet and LeaderWorkerSet, whose pods come in groups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kubeqty.cluster._manifests._template import (
    GROUP,
    MEMBER,
    NEW,
    Claimed,
    Origin,
    Template,
    gang_doubts,
    job_count,
    job_labels,
    prefixed,
    stateful_claims,
    stateful_labels,
    suspension,
)
from kubeqty.cluster._manifests._tracked import TrackedMapping

_JOB_SET, _LEADER_WORKER_SET = "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/"


def job_set(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"]
    shared = {
        each.metadata().text("name"): each
        for policy in spec.each("volumeClaimPolicies")
        for each in policy.each("templates")
    }
    for index, entry in enumerate(spec.each("replicatedJobs")):
        role, job = entry.text("name", f"job-{index}"), entry["template"]["spec"]
        jobs, job_name = entry.count("replicas", 1), f"{name}-{role}-{GROUP}"
        notes = suspension(spec) + suspension(job)
        if any(each.text("status") == "Complete" for each in entry.each("dependsOn")):
            notes += ("starts after another job ends, so the sum may overstate the peak",)
        labels = {"jobset-name": name, "replicatedjob-name": role, "restart-attempt": "0"}
        labels |= {"replicatedjob-replicas": str(jobs), "job-index": GROUP, "job-key": job_name}
        is_indexed = job.text("completionMode", "Indexed") == "Indexed"
        pod = TrackedMapping(job.get("template"), job.path_of("template"))
        annotations = pod.annotations() | root.annotations() | entry["template"].annotations()
        key = annotations.get(f"alpha.{_JOB_SET}exclusive-topology")
        doubts = gang_doubts(spec) + gang_doubts(job)
        if key and f"alpha.{_JOB_SET}node-selector" in annotations:
            key, doubts = None, [*doubts, "exclusiveTopology"]
        mounted = [each for each in shared if each in _mounts(pod)]
        yield Template(
            job,
            "template",
            jobs * job_count(job),
            role,
            notes=notes,
            labels=prefixed(_JOB_SET, labels)
            | job_labels(job_name, job_name, is_indexed=is_indexed),
            claims=[Claimed(each, f"{each}-{name}", shared[each]) for each in mounted],
            exclusive=_exclusive(f"{_JOB_SET}job-key", key, namespaceSelector={}),
            origin={"group_size": job_count(job), "prefixes": [_JOB_SET], "doubts": doubts},
        )


def _mounts(pod: TrackedMapping) -> set[str]:
    containers = [*pod["spec"].each("containers"), *pod["spec"].each("initContainers")]
    return {mount.text("name") for each in containers for mount in each.each("volumeMounts")}


def leader_worker_set(root: TrackedMapping, name: str) -> Iterator[Template]:
    groups, spec = root["spec"].count("replicas", 1), root["spec"]["leaderWorkerTemplate"]
    annotations, leader = root.annotations(), f"{name}-{GROUP}"
    key = annotations.get(f"{_LEADER_WORKER_SET}exclusive-topology")
    has_more = any(each.endswith("-topology") for each in annotations if _is_finer(each))
    origin: Origin = {"prefixes": [_LEADER_WORKER_SET], "first_member": 1}
    origin["doubts"] = ["exclusiveTopology"] if has_more else []

    def template(written: str, role: str, size: int, pod_name: str, index: str) -> Template:
        labels = {"name": name, "group-index": GROUP, "group-key": f"{leader}-{NEW}"}
        labels["worker-index"] = "0" if role == "leader" else MEMBER
        return Template(
            spec,
            written,
            groups * size,
            role,
            labels=prefixed(_LEADER_WORKER_SET, labels) | stateful_labels(pod_name, index),
            claims=stateful_claims(spec, pod_name),
            exclusive=_exclusive(f"{_LEADER_WORKER_SET}group-key", key),
            origin=origin | {"group_size": size},
        )

    written = "leaderTemplate" if spec.get("leaderTemplate") else "workerTemplate"
    yield template(written, "leader", 1, leader, GROUP)
    workers = max(spec.count("size", 1) - 1, 0)
    yield template("workerTemplate", "worker", workers, f"{leader}-{MEMBER}", MEMBER)


def _is_finer(annotation: str) -> bool:
    prefix, _, name = annotation.partition("/")
    return f"{prefix}/" == _LEADER_WORKER_SET and name != "exclusive-topology"


def _exclusive(label: str, key: str | None, **more: Any) -> tuple[str, dict[str, Any]] | None:
    return (label, {"topologyKey": key, **more}) if key else None
