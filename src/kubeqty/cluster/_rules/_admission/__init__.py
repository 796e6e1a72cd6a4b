"""What the API server does to a new pod, in its order. The first refusal ends it."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from kubeqty.cluster._rules._admission import _amounts, _limit_range, _namespace, _placement_fields
from kubeqty.cluster._rules._admission._common import Refused
from kubeqty.cluster._rules._defaults import to_milli, with_defaults
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._rules._taints import NOT_READY
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._common import Toleration
from kubeqty.cluster._schema._kinds import PRIORITY_CLASS, RUNTIME_CLASS, Content, Kind
from kubeqty.cluster._schema._pods import PodSections
from kubeqty.cluster._schema._policies import PriorityClass, RuntimeClass

_SYSTEM_CLASSES = {
    "system-cluster-critical": PriorityClass(2_000_000_000),
    "system-node-critical": PriorityClass(2_000_001_000),
}
_SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public")


class Admitted(NamedTuple):
    """What admission made of a pod."""

    pod: PodSections  # As far as admission got with it
    refusal: str
    doubts: list[Doubt]


class Admission:
    """All steps but the quotas, which depend on how many pods came before."""

    def __init__(
        self,
        policies: Mapping[str, Mapping[str, ApiObject]],
        kinds_in_state: set[str],
        knows_all_namespaces: bool,
        release: Release,
    ) -> None:
        self._policies = policies
        self._kinds_in_state = kinds_in_state
        self._knows_all_namespaces = knows_all_namespaces
        self._release = release

    def admit(self, pod: PodSections, ranges: _limit_range.Ranges, *, lenient: bool) -> Admitted:
        """If `lenient`, a device may be requested with no limit."""
        self._pod = pod
        self._doubts: list[Doubt] = []
        try:
            self._apply(ranges, lenient)
        except Refused as refused:
            return Admitted(self._pod, str(refused), self._doubts)
        return Admitted(self._pod, "", self._doubts)

    def _apply(self, ranges: _limit_range.Ranges, lenient: bool) -> None:
        if _limit_range.defaults_clash(ranges):
            self._doubts.append(Doubt.LIMIT_RANGE)
        fill_in = partial(_limit_range.fill_in, ranges=ranges)
        resources = with_defaults(self._pod.resources, self._release, fill_in)
        self._pod = self._pod._replace(resources=resources)
        self._check_namespace()
        self._set_priority()
        self._tolerate_outages()
        self._apply_runtime_class()
        if _amounts.lacks_a_device_limit(self._pod.resources) and lenient:
            self._doubts.append(Doubt.LIMITS)
        _amounts.check(self._pod.resources, self._release, lenient=lenient)
        _placement_fields.check(self._pod, self._release)
        _limit_range.check(self._pod.resources, ranges, self._release)

    def _check_namespace(self) -> None:
        name = self._pod.status.namespace
        held = self._policies.get("Namespace", {}).get(name)
        if held and held.content and held.content.phase == "Terminating":
            raise Refused(f"namespace {name} is being deleted")
        if not held and self._knows_all_namespaces and name not in _SYSTEM_NAMESPACES:
            raise Refused(f"namespace {name} does not exist")
        if held and held.content and held.content.marks:
            self._select(f"namespace {name}", _namespace.node_selector_of(held.content))
            self._pod = tolerating(self._pod, _namespace.default_tolerations_of(held.content))

    def _set_priority(self) -> None:
        constraints, status = self._pod.constraints, self._pod.status
        name = constraints.priority_class
        stored = self._policies.get("PriorityClass", {})
        classes = {key: held.content for key, held in stored.items() if held.content}
        if not name:  # Of several defaults, the lowest wins.
            defaults = [(each.value, key) for key, each in classes.items() if each.is_default]
            name = min(defaults)[1] if defaults else ""
        found = _SYSTEM_CLASSES.get(name) or self._referred_to(PRIORITY_CLASS, name)
        if found is None and (name or "PriorityClass" not in self._policies):
            if not name and constraints.preemption_policy == "Never":  # Only a class may say so.
                self._doubts.append(Doubt.PRIORITY_CLASS)
            return
        found = found or PriorityClass()
        source = f"PriorityClass {name}" if name else "a pod with no PriorityClass"
        if status.priority not in (None, found.value):
            raise Refused(f"spec.priority is {status.priority}, and {source} has {found.value}")
        policy = found.preemption_policy or "PreemptLowerPriority"
        if constraints.preemption_policy not in ("", policy):
            raise Refused(f"preemptionPolicy must be {policy}, as it is for {source}")
        status = status._replace(priority=found.value)
        constraints = constraints._replace(priority_class=name, preemption_policy=policy)
        self._pod = self._pod._replace(status=status, constraints=constraints)

    def _tolerate_outages(self) -> None:
        held = self._pod.constraints.tolerations
        added = [
            Toleration(taint.key, "Exists", "", taint.effect)
            for taint in NOT_READY
            if not any(
                each.key in ("", taint.key) and each.effect in ("", taint.effect) for each in held
            )
        ]
        self._pod = tolerating(self._pod, tuple(added))

    def _apply_runtime_class(self) -> None:
        constraints, resources = self._pod.constraints, self._pod.resources
        name = constraints.runtime_class
        found = self._referred_to(RUNTIME_CLASS, name)
        if found is None and (name or "RuntimeClass" not in self._policies):
            return
        found = found or RuntimeClass()
        overhead = to_milli(found.overhead)
        if resources.overhead and resources.overhead != overhead:
            raise Refused(f"spec.overhead is not that of RuntimeClass {name or '(none)'}")
        self._select(f"RuntimeClass {name}", found.node_selector)
        self._pod = self._pod._replace(resources=resources._replace(overhead=overhead))
        self._pod = tolerating(self._pod, found.tolerations)

    def _select(self, source: str, labels: Iterable[tuple[str, str]]) -> None:
        constraints = self._pod.constraints
        selector = dict(constraints.node_selector)
        for key, value in labels:
            if selector.setdefault(key, value) != value:
                raise Refused(f"{source} selects {key}={value}, and the pod {key}={selector[key]}")
        constraints = constraints._replace(node_selector=tuple(sorted(selector.items())))
        self._pod = self._pod._replace(constraints=constraints)

    def _referred_to(self, kind: Kind[Content], name: str) -> Content | None:
        """None if the pod names no class, or if that cannot be looked up."""
        if not name:
            return None
        held = self._policies.get(kind.name, {}).get(name)
        # The manifests' own classes do not tell which others the cluster has.
        is_unknown = held is None and kind.name not in self._kinds_in_state
        if is_unknown or (held and held.problem):
            is_priority = kind.name == PRIORITY_CLASS.name
            self._doubts.append(Doubt.PRIORITY_CLASS if is_priority else Doubt.RUNTIME_CLASS)
        if held is None and kind.name in self._policies:
            raise Refused(f"{kind.name} {name} does not exist")
        return None if held is None else held.content


def tolerating(pod: PodSections, added: tuple[Toleration, ...]) -> PodSections:
    constraints = pod.constraints
    tolerations = constraints.tolerations + added
    return pod._replace(constraints=constraints._replace(tolerations=tolerations))
