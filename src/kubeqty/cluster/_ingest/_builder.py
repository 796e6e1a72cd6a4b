"""The one builder: from an object's outlines to its record. Every walker ends here."""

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
    Node,
    Outline,
    Pod,
    Problem,
    new_pod,
    outline_of,
)
from kubeqty.cluster._schema._rows import Kind


class Builder:
    """A walker calls these through `by_kind`.

    Each takes a name, a uid, the kind's other facets in the table's order, and the walk's fault.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        self._last: Pod | None = None

    def by_kind(self) -> dict[Kind, Callable[..., Any]]:
        others = {
            kind: partial(_filed, kind.name, len(kind.facets) - 1)
            for kind in INGESTED_KINDS.values()
        }
        return others | {POD: self.pod, NODE: self.node}

    def pod(
        self,
        name: str,
        uid: str,
        binding: Outline,
        standing: Outline,
        resources: Outline,
        labels: Outline,
        constraints: Outline,
        anti_affinity: Outline,
        fault: BadField | None = None,
    ) -> Pod:
        if binding.derived is None:
            binding.derived = binding.record_once().node
        last = self._last
        # A workload's pods come in a row, and the last one's amounts then serve again.
        if (
            last is not None
            and fault is None
            and name
            and uid
            and last.resources is resources
            and last.standing is standing.record()
        ):
            return last.sibling(name, uid, binding, labels, constraints, anti_affinity)
        node, stands = binding.derived, standing.record()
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
        birth: Outline,
        offer: Outline,
        readiness: Outline,
        labels: Outline,
        fault: BadField | None = None,
    ) -> Node | Problem:
        try:
            _check(name, fault)
            if offer.derived is None:
                offered = offer.record_once()
                offer.derived = offered.capacity, rounded_up(offered.allocatable)
        except BadField as bad:
            problem = _problem("Node", name, bad)
            unknown = Node(name, uid, birth, {}, {}, labels, (), False, False, problem)
            return unknown if name else problem
        capacity, allocatable = offer.derived
        stands = readiness.record()
        if readiness.derived is None:
            readiness.derived = any(condition.holds for condition in stands.conditions)
        taints, schedulable, ready = stands.taints, not stands.cordoned, readiness.derived
        return Node(name, uid, birth, capacity, allocatable, labels, taints, schedulable, ready)

    def _footprint(self, resources: Outline, node: str) -> Footprint:
        if resources.derived is None:
            # A pending pod's record is soon needed again, for what the scheduler said of it.
            record = resources.record_once() if node else resources.record()
            resources.derived = footprint_of(record, self._release)
        footprint: Footprint = resources.derived
        return footprint

    def _with_defaults(self, resources: Outline) -> Outline:
        """A pod with no uid or phase is a manifest, and counts as the server would store it."""
        written = resources.record()
        stored = with_defaults(written, self._release)
        return resources if stored == written else outline_of(stored)


def _filed(kind: str, count: int, name: str, uid: str, *parts: Any) -> Filed | Problem:
    content, *home = parts[:count]
    key = f"{home[0].record_once().namespace or DEFAULT_NAMESPACE}/{name}" if home else name
    try:
        _check(name, parts[count] if len(parts) > count else None)
        return Filed(kind, key, uid, content.record_once())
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
