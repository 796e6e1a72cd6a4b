"""The one builder: from an object's sections to its record. Every walker ends here."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from kubeqty._backend import NATIVE
from kubeqty._errors import quote
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._rules._accounting import footprint_of, rounded_up
from kubeqty.cluster._rules._budgets import is_share
from kubeqty.cluster._rules._defaults import with_defaults
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._budgets import PodDisruptionBudget
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._common import Amounts, Identity, status_text
from kubeqty.cluster._schema._devices import ResourceSlice
from kubeqty.cluster._schema._kinds import KINDS, NODE, POD, Kind
from kubeqty.cluster._schema._nodes import NodeFields, NodeLabels, NodeResources, Readiness
from kubeqty.cluster._schema._pods import (
    AntiAffinity,
    Binding,
    Claims,
    Constraints,
    Labels,
    OwnFields,
    PodResources,
    PodStatus,
)
from kubeqty.cluster._schema._records import (
    DEFAULT_NAMESPACE,
    UNCOUNTED,
    Footprint,
    Lazy,
    Node,
    Pod,
    Problem,
    Standing,
    lazy_of,
)

if NATIVE:
    from kubeqty.cluster._decode._native import usual_footprint
else:
    usual_footprint = None  # type: ignore[assignment]


class Builder:
    """A walker calls these through `by_kind`.

    Each takes a name, the rest of the first section and what decodes that, the kind's other
    sections in the table's order, and the walk's fault.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        self._footprint_of = _footprint_rule(release)
        self._last: Pod | None = None

    def by_kind(self) -> dict[Kind[Any], Callable[..., Any]]:
        builders: dict[Kind[Any], Any] = {
            kind: partial(_api_object, kind) for kind in KINDS.values()
        }
        return builders | {POD: self.pod, NODE: _node}

    def pod(
        self,
        name: str,
        own: Any,
        unfold_own: Callable[[Any], OwnFields],
        binding: Lazy[Binding],
        status: Lazy[PodStatus],
        resources: Lazy[PodResources],
        labels: Lazy[Labels],
        constraints: Lazy[Constraints],
        anti_affinity: Lazy[AntiAffinity],
        claims: Lazy[Claims],
        fault: BadField | None = None,
    ) -> Pod:
        last = self._last
        # A workload's pods come in a row, and the last one's amounts then serve again.
        is_like_last = (
            last is not None
            and fault is None
            and name != ""
            and last.resources is resources
            and last.status is status.value()
        )
        pod = last.copy() if is_like_last and last is not None else Pod.__new__(Pod)
        if not is_like_last:
            pod.set_status(status.value())
        pod.set_own(name, own, unfold_own)
        pod.binding, pod.node = binding, binding.derived(_node_name)
        pod.labels, pod.constraints, pod.anti_affinity = labels, constraints, anti_affinity
        pod.claims = claims
        if not is_like_last:
            self._count(pod, name, resources, fault)
        return pod

    def _count(
        self, pod: Pod, name: str, resources: Lazy[PodResources], fault: BadField | None
    ) -> None:
        phase = pod.status.phase
        pod.resources, pod.footprint, pod.problem = resources, UNCOUNTED, None
        try:
            _check(name, fault)
            if not phase and not pod.uid:
                pod.resources = self._with_defaults(resources)
            footprint: Footprint = pod.resources.derived(self._footprint_of, usual_footprint)
            if phase != "Succeeded" and phase != "Failed":
                pod.footprint = footprint
        except BadField as bad:
            # Even with no name it is filed, under its node's, since that node must not be trusted.
            pod.set_own(name or f"(no name, on node {pod.node!r})", pod.own(), OwnFields._make)
            pod.problem = _problem("Pod", pod.key, bad)
        self._last = pod if phase and pod.problem is None else None

    def _with_defaults(self, resources: Lazy[PodResources]) -> Lazy[PodResources]:
        """A pod with no uid or phase is a manifest, and counts as the server would store it."""
        written = resources.value()
        stored = with_defaults(written, self._release)
        return resources if stored == written else lazy_of(stored)


@cache
def _footprint_rule(release: Release) -> Callable[[PodResources], Footprint]:
    return partial(footprint_of, release)


def _node_name(binding: Binding) -> str:
    return binding.node


def _node(
    name: str,
    own: Any,
    unfold_own: Callable[[Any], NodeFields],
    resources: Lazy[NodeResources],
    readiness: Lazy[Readiness],
    labels: Lazy[NodeLabels],
    fault: BadField | None = None,
) -> Node | Problem:
    fields = Lazy(unfold_own, own)
    try:
        _check(name, fault)
        capacity, allocatable = resources.derived(_capacity_and_allocatable)
    except BadField as bad:
        problem = _problem("Node", name, bad)
        if not name:
            return problem
        return Node(name, fields, {}, {}, labels, Standing(schedulable=False), problem)
    return Node(name, fields, capacity, allocatable, labels, readiness.derived(_standing))


def _capacity_and_allocatable(resources: NodeResources) -> tuple[Amounts, Amounts]:
    return resources.capacity, rounded_up(resources.allocatable)


def _standing(readiness: Readiness) -> Standing:
    return Standing(
        readiness.taints,
        not readiness.cordoned,
        {each.type: status_text(each.status) for each in readiness.conditions},
        readiness.terminating,
        readiness.type_label.get("type") == "virtual-kubelet",
    )


def _api_object(
    kind: Kind[Any],
    name: str,
    own: Any,
    unfold_own: Callable[[Any], Identity],
    content: Lazy[Any],
    fault: BadField | None = None,
) -> ApiObject | Problem:
    _, uid, namespace = unfold_own(own)
    key = f"{namespace or DEFAULT_NAMESPACE}/{name}" if kind.is_namespaced else name
    try:
        _check(name, fault)
        return ApiObject(kind.name, key, uid, _checked(content.value_once()))
    except BadField as bad:
        problem = _problem(kind.name, name and key, bad)
        return ApiObject(kind.name, key, uid, None, problem) if name else problem


def _checked(content: Any) -> Any:
    if isinstance(content, PodDisruptionBudget):
        shares = {"minAvailable": content.min_available, "maxUnavailable": content.max_unavailable}
        for key, share in shares.items():
            if share is not None and not is_share(share):
                raise BadField(f"spec.{key}", f"{quote(share)} is no count or percentage")
    if isinstance(content, ResourceSlice) and content.devices and not content.driver:
        raise BadField("spec.driver", "is missing")
    return content


def _check(name: str, fault: BadField | None) -> None:
    if fault is not None:
        raise fault
    if not name:
        raise BadField("metadata.name", "is missing")


def _problem(kind: str, key: str, bad: BadField) -> Problem:
    return Problem(f"{kind} {key or '(no name)'}", bad.path, str(bad.cause))
