"""One pod template of a workload, and what its controller or operator makes of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from kubeqty.cluster._manifests._part import Part

# Stands for a label's value that is chosen when the pods are made, and that no other pod has.
NEW = "new"
REVISION_LABELS = (
    *("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"),
    *("controller-uid", "batch.kubernetes.io/controller-uid"),
)


class Template(NamedTuple):
    holder: Part
    key: str  # Of the template in its holder
    replicas: int | None  # None is one on each node.
    role: str = ""
    notes: tuple[str, ...] = ()
    labels: Mapping[str, str] = {}
    added: Mapping[str, list[Any]] = {}  # To lists in the pod's spec
    owner: tuple[str, str] | None = None  # Its kind and name, unless that is the workload
    settings: Mapping[str, str] = {}  # Of the pod's spec, unless it has its own
    default: dict[str, Any] | None = None  # The template, if the manifest gives none


class Unknowable(Exception):
    """The manifest does not tell its pods. The text says why."""


def container(name: str, requests: tuple[str, str], limits: tuple[str, str] | None = None) -> Any:
    """An operator's own container, from its cpu and memory."""
    sides = {"requests": requests, "limits": limits or requests}
    return {
        "name": name,
        "resources": {
            side: {"cpu": cpu, "memory": memory} for side, (cpu, memory) in sides.items()
        },
    }


def suspension(holder: Part) -> tuple[str, ...]:
    return ("suspended; counted as it runs once resumed",) * holder.flag("suspend")


def growth(count: int, most: int | None) -> tuple[str, ...]:
    if most is not None and most <= count:
        return ()
    return (
        f"can grow{'' if most is None else f' to {most:,}'}; counted as it starts, with {count:,}",
    )


def job_count(spec: Part) -> int:
    at_once = spec.count("parallelism", 1)
    return min(at_once, spec.count("completions", at_once))


def job_labels(name: str) -> dict[str, str]:
    labels = {"job-name": name, "controller-uid": NEW}
    return labels | {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}
