"""The pending pods of a report, in groups that ask for the same."""

from __future__ import annotations

from operator import itemgetter
from typing import Any

from kubeqty._values._scheduler_units import SchedulerUnits
from kubeqty.cluster._rules._status import status_of
from kubeqty.cluster._schema._common import Expression, NodeTerm
from kubeqty.cluster._schema._pods import Constraints
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._store import PENDING, Store
from kubeqty.cluster._views._report_types import PendingEntry

EXAMPLES = 3


class Group:
    """What its pods have in common. It never changes, so it serves in the next report too."""

    def __init__(self, status: str, requests: dict[str, int], rules: tuple[Any, ...]) -> None:
        self.status, self.requests, self.rules = status, requests, rules
        self.key = status, tuple(requests.items()), rules

    def entry(self, pods: list[str]) -> PendingEntry:
        lacks_affinity, selector, terms, tolerations, scheduler = self.rules
        pods.sort()
        return {
            "status": self.status,
            "count": len(pods),
            "requests": SchedulerUnits(self.requests),
            "node_selector": dict(selector) if selector else {},
            "node_affinity": None if lacks_affinity else [_term_entry(term) for term in terms],
            "tolerations": [dict(each) for each in tolerations],
            "scheduler": scheduler,
            "examples": pods[:EXAMPLES],
        }


def pending_entries(store: Store) -> list[PendingEntry]:
    """The largest group comes first."""
    by_shape: dict[Any, list[Pod]] = {}
    for pod in store.pods_on(PENDING).pods():
        if pod.problem is None and not pod.status.terminating:
            by_shape.setdefault((pod.resources, pod.constraints), []).append(pod)
    groups: dict[Any, Group] | None = store.lasting.get("pending")
    if groups is None or groups.keys() != by_shape.keys():
        groups = store.lasting["pending"] = _groups(by_shape, groups or {})
    members: dict[Group, list[str]] = {}
    for shape, group in groups.items():
        keys = members.setdefault(group, [])
        for pod in by_shape[shape]:
            keys.append(pod.key)
    entries = [group.entry(keys) for group, keys in members.items()]
    return sorted(entries, key=itemgetter("count"), reverse=True)


def _groups(by_shape: dict[Any, list[Pod]], known: dict[Any, Group]) -> dict[Any, Group]:
    """The group of each shape, in the order of the groups' keys."""
    rules: dict[object, tuple[Any, ...]] = {}
    distinct: dict[tuple[Any, ...], Group] = {}
    found = []
    for shape, pods in by_shape.items():
        pod, group = pods[0], known.get(shape)
        if group is None:
            if pod.constraints not in rules:
                rules[pod.constraints] = _scheduling_rules(pod.constraints.value())
            group = Group(status_of(pod), pod.footprint.stated_requests(), rules[pod.constraints])
        found.append((group.key, shape, distinct.setdefault(group.key, group)))
    return {shape: group for _, shape, group in sorted(found, key=itemgetter(0))}


def _scheduling_rules(constraints: Constraints) -> tuple[Any, ...]:
    """In one form, so that pods that are alike compare equal."""
    affinity = constraints.node_affinity
    explicit = {
        each if each.operator else each._replace(operator="Equal")
        for each in constraints.tolerations
    }
    return (
        affinity is None,
        constraints.node_selector,
        () if affinity is None else affinity.terms,
        tuple([tuple(_without_empty(each._asdict()).items()) for each in sorted(explicit)]),
        constraints.scheduler or "default-scheduler",
    )


def _term_entry(term: NodeTerm) -> dict[str, Any]:
    return _without_empty(
        {"matchExpressions": _entries(term.expressions), "matchFields": _entries(term.fields)}
    )


def _entries(expressions: tuple[Expression, ...]) -> list[dict[str, Any]]:
    return [_without_empty(each._asdict() | {"values": [*each.values]}) for each in expressions]


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
