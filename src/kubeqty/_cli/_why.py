"""kubeqty why"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import click

from kubeqty._cli import _data, _doubts, _fit, _options
from kubeqty._cli._diagnosis import Diagnoses
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._terminal import amounts, counted, show, wrapped
from kubeqty._cli._views import name_of
from kubeqty._cli._watch import follow
from kubeqty.cluster import ClusterFit, ClusterState, PodState

MOST_DETAILED = 3  # Groups
MOST_CAUSES = 6

_KINDS = {"po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset"}
_KINDS |= {"rs": "replicaset", "rc": "replicationcontroller"}


@click.command()
@click.argument("name", metavar="[[NAMESPACE/]POD | KIND/NAME]", required=False)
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

    Name a pod, or a workload such as statefulset/kafka. With none, take all that are pending, in
    groups that the scheduler cannot tell apart. Many groups are summed up by cause. With no
    --state, read the live cluster.
    """

    def lines(state: ClusterState, _: object = None) -> list[str]:
        where = "" if namespace is None else f" in {namespace}"
        nothing = f"No pod is pending{where}."
        if name is None:
            alike = state.pods.where(status="pending", namespace=namespace).alike()
        elif pods := _of_workload(state, name, namespace):
            alike = state.pods.where(status="pending", namespace=pods[0].namespace).alike()
            alike = [[pod for pod in group if pod.workload == pods[0].workload] for group in alike]
            alike, nothing = list(filter(None, alike)), f"No pod of {name} is pending."
        elif (pod := _named(state, name, namespace)).status in ("bound", "terminating"):
            alike = []
            nothing = f"{name} is not pending: it is {pod.status}, on {pod.node or 'no node'}."
        else:
            alike = [[pod]]
        diagnoses, groups = Diagnoses(state), []
        for pods in alike:
            found = state.fit(pods[0], assume=assume)
            groups.append(_Group(pods, found, *diagnoses.of(pods, found)))
        if output in _data.FORMS:
            data = {"groups": [each.as_data() for each in groups]}
            return [_data.text_of(data, output, is_one_of_many=watch)]
        if len(groups) > MOST_DETAILED and not is_detailed:
            return list(_summary(groups, state.report()["totals"]["allocatable"]))
        return [line for each in groups for line in ("", *_details(each))][1:] or wrapped(nothing)

    if watch:
        follow(files, source, output, lines, policies=True)
    else:
        show(lines(read_cluster(files, source, policies=True)))


def _kind_in(written: str) -> str:
    """As kubectl takes it: sts, statefulsets or StatefulSet.apps."""
    kind = written.lower().partition(".")[0]
    return _KINDS.get(kind, kind.removesuffix("s"))


def _of_workload(state: ClusterState, name: str, namespace: str | None) -> list[PodState]:
    """It is named KIND/NAME, or NAMESPACE/KIND/NAME as in a summary."""
    *where, kind, own = ["", *name.split("/")]
    if not kind or name in state.pods or _kind_in(kind) == "pod":
        return []
    pods = state.pods.where(namespace=where[-1] or namespace).values()
    found = [pod for pod in pods if pod.workload.lower() == f"{_kind_in(kind)}/{own}"]
    if len(names := sorted(set(map(name_of, found)))) > 1:
        raise ValueError(f"several namespaces have {name}; give one of {', '.join(names[:5])}")
    return found


def _named(state: ClusterState, name: str, namespace: str | None) -> PodState:
    """A name alone is enough, if only one namespace has it. kubectl writes pod/NAME."""
    kind, _, rest = name.partition("/")
    if _kind_in(kind) == "pod" and name not in state.pods:
        name = rest
    keys = [name] if "/" in name else [key for key in state.pods if key.endswith(f"/{name}")]
    keys = [key for key in keys if namespace in (None, key.partition("/")[0])]
    if len(keys) > 1:
        raise ValueError(f"several namespaces have a pod {name}; give one of {', '.join(keys[:5])}")
    if not keys or keys[0] not in state.pods:
        where = f" in {namespace}" if namespace else ""
        raise ValueError(f"there is no unfinished pod {name}{where}")
    return state.pods[keys[0]]


class _Group(NamedTuple):
    """Pending pods that the scheduler cannot tell apart."""

    pods: list[PodState]
    found: ClusterFit
    cause: str
    remedy: str

    @property
    def requests(self) -> dict[str, int]:
        return self.pods[0].requests.to_scheduler_units()

    def as_data(self) -> dict[str, object]:
        kept = "replicas", "feasible", "tally", "nearest", "unchecked"
        return {
            "pods": [f"{pod.namespace}/{pod.name}" for pod in self.pods],
            "status": self.pods[0].status,
            "requests": self.requests,
            "message": self.pods[0].message,
            "cause": self.cause,
            "remedy": self.remedy,
        } | _fit.as_data(self.found, kept)


def _summary(groups: list[_Group], allocatable: dict[str, int]) -> Iterator[str]:
    """The cause of the largest demand comes first, and each shows its own largest."""

    def size(group: _Group) -> Fraction:
        shares = [
            Fraction(n, allocatable.get(name) or n or 1) for name, n in group.requests.items()
        ]
        return max(shares, default=Fraction()) * len(group.pods)

    largest: dict[str, _Group] = {}
    pods = Counter[str]()
    for group in sorted(groups, key=size, reverse=True):
        largest.setdefault(group.cause, group)
        pods[group.cause] += len(group.pods)
    yield f"{counted(pods.total(), 'pod')} are pending, in {counted(len(groups), 'group')}."
    causes = list(largest)
    for cause in causes[:MOST_CAUSES]:
        group = largest[cause]
        yield from _bold(f"{counted(pods[cause], 'pod')}: {cause}")
        example = f"{len(group.pods):,} of {name_of(group.pods[0])} ({amounts(group.requests)})"
        yield from wrapped(": ".join(filter(None, [f"such as {example}", group.remedy])), "  ")[:3]
    if others := causes[MOST_CAUSES:]:
        count = sum([pods[cause] for cause in others])
        yield f"and {counted(count, 'pod')} of {counted(len(others), 'other cause')}"
    yield "`kubeqty why POD` gives one pod's details, and --all gives every group's."


def _details(group: _Group) -> Iterator[str]:
    first, found = group.pods[0], group.found
    more = f" and {len(group.pods) - 1:,} more" if group.pods[1:] else ""
    asked = amounts(group.requests)
    yield from _bold(f"{first.namespace}/{first.name}{more} ({first.status}): {asked}")
    if list(found.tally) != [group.cause]:
        yield from wrapped(f"Cause: {group.cause}", "  ")
    if found.replicas:
        where = f"{counted(len(found.feasible), 'node')}, such as {found.feasible[0]}"
        yield from wrapped(f"There is now room for {found.replicas:,} on {where}.", "  ")
    yield from _fit.tally(found)
    if first.message:
        yield from wrapped(f"The scheduler said: {first.message}", "  ")
    if group.remedy:
        yield from wrapped(f"To mend it: {group.remedy}", "  ")
    yield from _doubts.lines(found.unchecked)


def _bold(text: str) -> list[str]:
    return [click.style(line, bold=True) for line in wrapped(text)]
