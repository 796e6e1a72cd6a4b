"""The pending pods of a report, in groups that ask for the same."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any

from kubeqty._values._scheduler_units import SchedulerUnits
from kubeqty.cluster._rules._status import status_of
from kubeqty.cluster._schema._common import Expression, NodeTerm
from kubeqty.cluster._schema._kinds import POD
from kubeqty.cluster._schema._pods import Constraints
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._derived import Changes, Derived
from kubeqty.cluster._store._selection import keys_of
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


Shapes = dict[object, tuple[Group, list[str]]]  # The pods that share sections, and their group


def pending_entries(store: Store) -> list[PendingEntry]:
    """The largest group comes first."""
    members: dict[Group, list[str]] = {}
    for group, keys in _PENDING.of(store).values():
        members.setdefault(group, []).extend(keys)
    entries = [group.entry(keys) for group, keys in members.items()]
    return sorted(entries, key=itemgetter("count"), reverse=True)


def _shapes(known: Shapes, store: Store) -> Shapes:
    """In the order of their groups' keys. The groups that are `known` are not made again."""
    by_shape: dict[object, list[Pod]] = {}
    for pod in store.pods_on(PENDING).pods():
        if pod.problem is None and not pod.status.terminating:
            by_shape.setdefault((pod.resources, pod.constraints), []).append(pod)

    rules: dict[object, tuple[Any, ...]] = {}
    distinct: dict[tuple[Any, ...], Group] = {}
    found = []
    for shape, pods in by_shape.items():
        pod = pods[0]
        if shape in known:
            group = known[shape][0]
        else:
            if pod.constraints not in rules:
                rules[pod.constraints] = _scheduling_rules(pod.constraints.value())
            group = Group(status_of(pod), pod.footprint.stated_requests(), rules[pod.constraints])
        found.append((group.key, shape, distinct.setdefault(group.key, group), keys_of(pods)))
    return {shape: (group, keys) for _, shape, group, keys in sorted(found, key=itemgetter(0))}


def _patched(last: Shapes, store: Store, changes: Changes) -> Shapes:
    return _shapes(last, store) if PENDING in changes.keys(POD) else last


_PENDING = Derived([POD], partial(_shapes, {}), _patched)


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
    expressions, fields = _entries(term.expressions), _entries(term.fields)
    return _without_empty({"matchExpressions": expressions, "matchFields": fields})


def _entries(expressions: tuple[Expression, ...]) -> list[dict[str, Any]]:
    return [_without_empty(each._asdict() | {"values": [*each.values]}) for each in expressions]


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
