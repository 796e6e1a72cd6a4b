"""kubeqty why"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from kubeqty._cli import _fit, _options
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._terminal import amounts, counted, show, show_json, unchecked, wrapped
from kubeqty.cluster import ClusterFit, ClusterState, NodeState, PodState

_CORDON = "node.kubernetes.io/unschedulable"


@click.command()
@click.argument("name", metavar="[NAMESPACE/POD]", required=False)
@_options.state
@_options.output()
@_options.cluster
def why(name: str | None, files: tuple[str, ...], output: str, **source: Any) -> None:
    """Say why pods are pending, and what would mend it.

    With no pod named, take all that are pending, in groups that the scheduler cannot tell apart.
    With no --state, read the live cluster.
    """
    state = read_cluster(files, source, policies=True)
    groups = state.pods.where(status="pending").alike() if name is None else [[_named(state, name)]]
    nothing = "No pod is pending."
    if name is not None and (pod := groups[0][0]).status in ("bound", "terminating"):
        groups, nothing = (
            [],
            f"{name} is not pending: it is {pod.status}, on {pod.node or 'no node'}.",
        )
    nodes = dict(state.nodes.where(available=True).items()) | {
        key: node for key, node in state.nodes.items() if node.ready and not node.schedulable
    }
    entries, lines = [], []
    for pods in groups:
        found = state.fit(pods[0])
        remedy = _remedy(state, nodes, pods[0], found)
        lines += ["", *_lines(pods, found, remedy)]
        entry = {
            "pods": [f"{each.namespace}/{each.name}" for each in pods],
            "status": pods[0].status,
            "requests": pods[0].requests.to_scheduler_units(),
            "message": pods[0].message,
            "remedy": remedy,
        }
        data = _fit.as_data(found)
        kept = "replicas", "feasible", "tally", "nearest", "unchecked"
        entries.append(entry | {key: data[key] for key in kept})
    if output == "json":
        show_json({"groups": entries})
    else:
        show(lines[1:] or wrapped(nothing))


def _named(state: ClusterState, name: str) -> PodState:
    """A name alone is enough, if only one namespace has it."""
    keys = [name] if "/" in name else [key for key in state.pods if key.endswith(f"/{name}")]
    if len(keys) > 1:
        raise ValueError(f"several namespaces have a pod {name}; give one of {', '.join(keys[:5])}")
    if not keys or keys[0] not in state.pods:
        raise ValueError(f"there is no unfinished pod {name}")
    return state.pods[keys[0]]


def _remedy(
    state: ClusterState, nodes: dict[str, NodeState], pod: PodState, found: ClusterFit
) -> str:
    if pod.status == "gated":
        return "the scheduler leaves it alone until its scheduling gates are removed"
    if found:
        return ""
    # To ask for none of something at all is no remedy.
    if found.nearest and all(pod.requests.get(name) != n for name, n in found.nearest[1].items()):
        return _fit.remedy(*found.nearest)
    keys = {taint["key"] for node in nodes.values() for taint in node.taints} | {_CORDON}
    tolerant = state.fit(pod, tolerate=keys)
    for name in filter(nodes.__contains__, tolerant.feasible):
        taints = [
            each["key"] for each in nodes[name].taints if each["effect"] != "PreferNoSchedule"
        ]
        steps = ["uncordoning"] * (not nodes[name].schedulable)
        steps += [f"tolerating {key}" for key in dict.fromkeys(taints) if key != _CORDON]
        return f"after {' and '.join(steps)}, it fits {name}"
    return "change the pod's constraints, or add a node; `kubeqty plan` says whether one would help"


def _lines(pods: list[PodState], found: ClusterFit, remedy: str) -> Iterator[str]:
    first = pods[0]
    more = f" and {len(pods) - 1:,} more" * (len(pods) > 1)
    asked = amounts(first.requests.to_scheduler_units())
    title = f"{first.namespace}/{first.name}{more} ({first.status}): {asked}"
    yield from (click.style(line, bold=True) for line in wrapped(title))
    if found:
        where = f"{counted(len(found.feasible), 'node')}, such as {found.feasible[0]}"
        yield from wrapped(f"There is now room for {found.replicas:,} on {where}.", "  ")
    yield from _fit.tally(found)
    if first.message:
        yield from wrapped(f"The scheduler said: {first.message}", "  ")
    if remedy:
        yield from wrapped(f"To mend it: {remedy}", "  ")
    yield from unchecked(found.unchecked)
