"""kubeqty why"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import click

from kubeqty._cli import _data, _doubts, _fit, _options
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._terminal import amounts, counted, show, wrapped
from kubeqty._cli._watch import follow
from kubeqty.cluster import ClusterState, PodState

MOST_DETAILED = 3  # Groups
MOST_CAUSES = 6

_HAS_ROOM = "there is now room, and the scheduler has yet to bind them"
_OF_THE_POD = {"volume_claim", "device_claim", "device_error", "admission"}
_CORDON = "node.kubernetes.io/unschedulable"


@click.command()
@click.argument("name", metavar="[[NAMESPACE/]POD]", required=False)
@_options.only_namespace
@_options.all_namespaces
@click.option("--all", "is_detailed", is_flag=True, help="Give the details of every group.")
@_options.assume
@_options.state
@_options.watch
@_options.output()
@_options.cluster
def why(
    name: str | None,
    namespace: str | None,
    is_detailed: bool,
    assume: tuple[str, ...],
    files: tuple[str, ...],
    watch: bool,
    output: str,
    **source: Any,
) -> None:
    """Say why pods are pending, and what would mend it.

    With no pod named, take all that are pending, in groups that the scheduler cannot tell apart.
    Many groups are summed up by cause. With no --state, read the live cluster.
    """

    def lines(state: ClusterState, _: object = None) -> list[str]:
        nothing = (
            "No pod is pending." if namespace is None else f"No pod is pending in {namespace}."
        )
        if name is None:
            alike = state.pods.where(status="pending", namespace=namespace).alike()
        elif (pod := _named(state, name, namespace)).status in ("bound", "terminating"):
            alike = []
            nothing = f"{name} is not pending: it is {pod.status}, on {pod.node or 'no node'}."
        else:
            alike = [[pod]]
        barriers = _Barriers(state)
        groups = [_Group(state, pods, barriers, assume) for pods in alike]
        if output in _data.FORMS:
            data = {"groups": [each.as_data() for each in groups]}
            return [_data.text_of(data, output, is_one_of_many=watch)]
        if len(groups) > MOST_DETAILED and not is_detailed:
            return list(_summary(groups))
        return [line for each in groups for line in ("", *_details(each))][1:] or wrapped(nothing)

    if watch:
        follow(files, source, output, lines, policies=True)
    else:
        show(lines(read_cluster(files, source, policies=True)))


def _named(state: ClusterState, name: str, namespace: str | None) -> PodState:
    """A name alone is enough, if only one namespace has it. kubectl writes pod/NAME."""
    kind, _, rest = name.partition("/")
    if kind in ("pod", "pods", "po") and name not in state.pods:
        name = rest
    keys = [name] if "/" in name else [key for key in state.pods if key.endswith(f"/{name}")]
    keys = [key for key in keys if namespace in (None, key.partition("/")[0])]
    if len(keys) > 1:
        raise ValueError(f"several namespaces have a pod {name}; give one of {', '.join(keys[:5])}")
    if not keys or keys[0] not in state.pods:
        where = f" in {namespace}" if namespace else ""
        raise ValueError(f"there is no unfinished pod {name}{where}")
    return state.pods[keys[0]]


class _Barriers:
    """For each ready node, what a pod must tolerate, or what must be undone, to go there."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state

    @cached_property
    def of_nodes(self) -> dict[str, list[str]]:
        return {
            name: ([] if node.schedulable else [_CORDON])
            + [each["key"] for each in node.taints if each["effect"] != "PreferNoSchedule"]
            for name, node in self._state.nodes.items()
            if node.ready and not (node.uncertain or node.virtual)
        }

    @cached_property
    def keys(self) -> set[str]:
        return {key for keys in self.of_nodes.values() for key in keys}


class _Group:
    def __init__(
        self,
        state: ClusterState,
        pods: list[PodState],
        barriers: _Barriers,
        assume: tuple[str, ...],
    ) -> None:
        self._state, self._barriers = state, barriers
        self.pods, self.first, self.found = pods, pods[0], state.fit(pods[0], assume=assume)
        self.name = f"{self.first.namespace}/{self.first.name}"

    @property
    def cause(self) -> str:
        if self.first.status == "gated":
            return "held by scheduling gates"
        if self.found.replicas:
            doubts = ", ".join(self.found.unchecked)
            return f"there may be room, but this is in doubt: {doubts}" if doubts else _HAS_ROOM
        if self.found.preemption:
            return "no room until pods of lower priority are evicted"
        if self.found.nearest:
            return f"insufficient {' and '.join(self.found.nearest[1])}"
        return next(iter(self.found.tally), "there are no nodes")

    @cached_property
    def remedy(self) -> str:
        pod, found = self.first, self.found
        if pod.status == "gated":
            return "the scheduler leaves it alone until its scheduling gates are removed"
        if found.replicas:
            return ""
        if found.preemption:
            return f"wait; {_fit.eviction(found.preemption)}"
        # To ask for none of something at all is no remedy.
        if found.nearest and all(pod.requests.get(key) != n for key, n in found.nearest[1].items()):
            return _fit.remedy(*found.nearest)
        if found.reasons and all(_OF_THE_POD.issuperset(each) for each in found.reasons.values()):
            return "see to its claim, since no new node would help"
        barriers = self._barriers.of_nodes
        tolerant = self._state.fit(pod, tolerate=self._barriers.keys)
        for name in filter(barriers.__contains__, tolerant.feasible):
            steps = [
                "uncordoning" if key == _CORDON else f"tolerating {key}"
                for key in dict.fromkeys(barriers[name])
            ]
            return f"after {' and '.join(steps)}, it fits {name}"
        return "change the pod's constraints, or add a node; `kubeqty plan` says if one would help"

    def as_data(self) -> dict[str, object]:
        kept = "replicas", "feasible", "tally", "nearest", "unchecked"
        return {
            "pods": [f"{each.namespace}/{each.name}" for each in self.pods],
            "status": self.first.status,
            "requests": self.first.requests.to_scheduler_units(),
            "message": self.first.message,
            "cause": self.cause,
            "remedy": self.remedy,
        } | _fit.as_data(self.found, kept)


def _summary(groups: list[_Group]) -> Iterator[str]:
    by_cause: dict[str, list[_Group]] = {}
    pods: Counter[str] = Counter()
    for group in groups:
        by_cause.setdefault(group.cause, []).append(group)
        pods[group.cause] += len(group.pods)
    yield f"{counted(pods.total(), 'pod')} are pending, in {counted(len(groups), 'group')}."
    for cause, count in pods.most_common(MOST_CAUSES):
        largest = by_cause[cause][0]
        yield from (
            click.style(line, bold=True) for line in wrapped(f"{counted(count, 'pod')}: {cause}")
        )
        remedy = f": {largest.remedy}" if largest.remedy else ""
        yield from wrapped(f"such as {largest.name}{remedy}", "  ")[:3]
    if rarer := pods.most_common()[MOST_CAUSES:]:
        count = sum(each for _, each in rarer)
        yield f"and {counted(count, 'pod')} of {counted(len(rarer), 'rarer cause')}"
    yield "`kubeqty why POD` gives one pod's details, and --all gives every group's."


def _details(group: _Group) -> Iterator[str]:
    pods, first, found, remedy = group.pods, group.first, group.found, group.remedy
    more = f" and {len(pods) - 1:,} more" if len(pods) > 1 else ""
    asked = amounts(first.requests.to_scheduler_units())
    title = f"{group.name}{more} ({first.status}): {asked}"
    yield from (click.style(line, bold=True) for line in wrapped(title))
    if found.replicas:
        where = f"{counted(len(found.feasible), 'node')}, such as {found.feasible[0]}"
        yield from wrapped(f"There is now room for {found.replicas:,} on {where}.", "  ")
    yield from _fit.tally(found)
    if first.message:
        yield from wrapped(f"The scheduler said: {first.message}", "  ")
    if remedy:
        yield from wrapped(f"To mend it: {remedy}", "  ")
    yield from _doubts.lines(found.unchecked)
