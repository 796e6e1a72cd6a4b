"""The one builder: from an object's outlines to its record. Every walker ends here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from kubeqty._errors import quote
from kubeqty.cluster._errors import BadField, IngestError
from kubeqty.cluster._ingest._plan import KINDS
from kubeqty.cluster._model._changes import Change, Deletion, Filed, Position
from kubeqty.cluster._model._fields import NODE, POD
from kubeqty.cluster._model._records import (
    DEFAULT_NAMESPACE,
    Node,
    Outline,
    Pod,
    Problem,
    Usage,
    new_pod,
    outline_of,
)
from kubeqty.cluster._model._rows import Kind
from kubeqty.cluster._rules._accounting import rounded_up, usage
from kubeqty.cluster._rules._defaults import with_defaults
from kubeqty.cluster._rules._releases import Release


class Builder:
    """Each method takes a name, a uid, the kind's other facets in order, and a fault."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._last: Pod | None = None

    def by_kind(self) -> dict[Kind, Callable[..., Any]]:
        others = {kind: partial(_filed, kind.name, len(kind.facets) - 1) for kind in KINDS.values()}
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
            binding.derived = binding.unfolded().node
        node, last = binding.derived, self._last
        if (
            last is not None
            and fault is None
            and name
            and uid
            and last.resources is resources
            and last.standing is standing.record()
        ):
            return last.sibling(name, uid, node, labels, constraints, anti_affinity)
        stands = standing.record()
        phase = stands.phase
        used: Usage | None = None
        try:
            _check(name, fault)
            if not uid and not phase:
                resources = self._with_defaults(resources)
            used = self._usage(resources, node)
        except BadField as bad:
            fault = bad
            # Even with no name it is filed, under its node's, since that node must not be trusted.
            name = name or f"(no name, on node {node!r})"
        if phase == "Succeeded" or phase == "Failed":
            used = None
        pod = new_pod(name, uid, node, stands, used, resources, labels, constraints, anti_affinity)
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
                offered = offer.unfolded()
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

    def _usage(self, resources: Outline, node: str) -> Usage:
        if resources.derived is None:
            # A pending pod's record is soon needed again, for what the scheduler said of it.
            record = resources.unfolded() if node else resources.record()
            resources.derived = usage(record, self._release)
        used: Usage = resources.derived
        return used

    def _with_defaults(self, resources: Outline) -> Outline:
        """A pod with no uid or phase is a manifest, and counts as the server would store it."""
        written = resources.record()
        stored = with_defaults(written, self._release)
        return resources if stored == written else outline_of(stored)


def _filed(kind: str, count: int, name: str, uid: str, *parts: Any) -> Filed | Problem:
    content, *home = parts[:count]
    key = f"{home[0].unfolded().namespace or DEFAULT_NAMESPACE}/{name}" if home else name
    try:
        _check(name, parts[count] if len(parts) > count else None)
        return Filed(kind, key, uid, content.unfolded())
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


def add_event(changes: list[Change], event_type: str, change: Change, version: str) -> None:
    if event_type == "ADDED" or event_type == "MODIFIED":
        changes.append(change)
    elif event_type == "DELETED":
        changes.append(Deletion(change) if isinstance(change, (Pod, Node, Filed)) else change)
    elif event_type != "BOOKMARK":
        raise IngestError(f"{quote(event_type)} is no type of watch event", field="type")
    if version:
        changes.append(Position(version))
