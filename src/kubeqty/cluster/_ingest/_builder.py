"""The one builder: from an object's sections to its record. Every walker ends here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from kubeqty.cluster._decode._trees import INGESTED_KINDS
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._rules._accounting import footprint_of, rounded_up
from kubeqty.cluster._rules._defaults import with_defaults
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._changes import Filed
from kubeqty.cluster._schema._fields import NODE, POD, is_stored
from kubeqty.cluster._schema._records import (
    DEFAULT_NAMESPACE,
    Footprint,
    Lazy,
    Node,
    Pod,
    Problem,
    lazy_of,
    new_pod,
)
from kubeqty.cluster._schema._rows import Kind


class Builder:
    """A walker calls these through `by_kind`.

    Each takes a name, a uid, the kind's other sections in the table's order, and the walk's fault.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        self._last: Pod | None = None

    def by_kind(self) -> dict[Kind, Callable[..., Any]]:
        others = {
            kind: partial(_filed, kind.name, len(kind.sections) - 1)
            for kind in INGESTED_KINDS.values()
        }
        return others | {POD: self.pod, NODE: self.node}

    def pod(
        self,
        name: str,
        uid: str,
        binding: Lazy,
        status: Lazy,
        resources: Lazy,
        labels: Lazy,
        constraints: Lazy,
        anti_affinity: Lazy,
        fault: BadField | None = None,
    ) -> Pod:
        if binding.derived is None:
            binding.derived = binding.value_once().node
        last = self._last
        # A workload's pods come in a row, and the last one's amounts then serve again.
        if (
            last is not None
            and fault is None
            and name
            and uid
            and last.resources is resources
            and last.status is status.value()
        ):
            return last.sibling(name, uid, binding, labels, constraints, anti_affinity)
        node, stands = binding.derived, status.value()
        phase = stands.phase
        footprint: Footprint | None = None
        try:
            _check(name, fault)
            if not is_stored(uid, phase):
                resources = self._with_defaults(resources)
            footprint = self._footprint(resources, node)
        except BadField as bad:
            fault = bad
            # Even with no name it is filed, under its node's, since that node must not be trusted.
            name = name or f"(no name, on node {node!r})"
        if phase == "Succeeded" or phase == "Failed":
            footprint = None
        pod = new_pod(
            name, uid, node, stands, footprint, resources, labels, constraints, anti_affinity
        )
        pod.binding = binding
        if fault is not None:
            pod.problem = _problem("Pod", pod.key, fault)
        self._last = pod if fault is None else None
        return pod

    def node(
        self,
        name: str,
        uid: str,
        created: Lazy,
        offer: Lazy,
        readiness: Lazy,
        labels: Lazy,
        fault: BadField | None = None,
    ) -> Node | Problem:
        try:
            _check(name, fault)
            if offer.derived is None:
                offered = offer.value_once()
                offer.derived = offered.capacity, rounded_up(offered.allocatable)
        except BadField as bad:
            problem = _problem("Node", name, bad)
            unknown = Node(name, uid, created, {}, {}, labels, (), False, False, problem)
            return unknown if name else problem
        capacity, allocatable = offer.derived
        stands = readiness.value()
        if readiness.derived is None:
            readiness.derived = any(condition.holds for condition in stands.conditions)
        taints, schedulable, ready = stands.taints, not stands.cordoned, readiness.derived
        return Node(name, uid, created, capacity, allocatable, labels, taints, schedulable, ready)

    def _footprint(self, resources: Lazy, node: str) -> Footprint:
        if resources.derived is None:
            # A pending pod's record is soon needed again, for what the scheduler said of it.
            record = resources.value_once() if node else resources.value()
            resources.derived = footprint_of(record, self._release)
        footprint: Footprint = resources.derived
        return footprint

    def _with_defaults(self, resources: Lazy) -> Lazy:
        """A pod with no uid or phase is a manifest, and counts as the server would store it."""
        written = resources.value()
        stored = with_defaults(written, self._release)
        return resources if stored == written else lazy_of(stored)


def _filed(kind: str, count: int, name: str, uid: str, *parts: Any) -> Filed | Problem:
    content, *home = parts[:count]
    key = f"{home[0].value_once().namespace or DEFAULT_NAMESPACE}/{name}" if home else name
    try:
        _check(name, parts[count] if len(parts) > count else None)
        return Filed(kind, key, uid, content.value_once())
    except BadField as bad:
        problem = _problem(kind, name and key, bad)
        return Filed(kind, key, uid, None, problem) if name else problem


def _check(name: str, fault: BadField | None) -> None:
    if fault is not None:
        raise fault
    if not name:
        raise BadField("metadata.name", "is missing")


def _problem(kind: str, key: str, bad: BadField) -> Problem:
    return Problem(f"{kind} {key or '(no name)'}", bad.path, str(bad.cause))
