"""What a user asks to have placed, as admitted pods: amounts, workloads, or stored pods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from kubeqty._errors import quote
from kubeqty._values._resources import holding, read_demand
from kubeqty.cluster._decode._values import dig
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._manifests._kinds import count_key
from kubeqty.cluster._manifests._template import NEW, REVISION_LABELS, Origin, numbered
from kubeqty.cluster._manifests._workload import Workload, sections_of
from kubeqty.cluster._rules._accounting import footprint_of
from kubeqty.cluster._rules._admission import Admission, _quota, tolerating, with_merged_keys
from kubeqty.cluster._rules._status import controller_of, workload_of
from kubeqty.cluster._schema._changes import Filed
from kubeqty.cluster._schema._common import Toleration
from kubeqty.cluster._schema._pods import Labels, PodSections, PodStatus
from kubeqty.cluster._schema._records import (
    Footprint,
    Node,
    Pod,
    lazy_of,
    pod_of,
)
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._store import PENDING, Store


@dataclass
class Demand:
    """So many like pods."""

    name: str
    pod: Pod
    wanted: int | None  # None is one on each node that it may go to.
    # The pods that it stands for, if the state holds them as pending. They are bound, not copied.
    pending: list[Pod] = field(default_factory=list)
    is_new: bool = False  # It comes from a manifest, and so is charged to quotas.
    skips_scheduler: bool = False
    refusal: str = ""  # By admission
    unchecked: list[str] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
    first: int = 0  # The place of its first pod among its workload's
    sections: PodSections | None = None  # As admitted, if it is new

    def labels_at(self, index: int) -> Labels:
        record: Labels = self.pod.labels.value()
        written = self.origin.get("numbered", {}).items()
        own = {key: numbered(value, self.origin, self.first + index) for key, value in written}
        return record._replace(labels=record.labels | own)

    def part(self, first: int, count: int) -> Demand:
        """Those of its pods that start at one place, with the labels of that one."""
        assert self.sections
        sections = with_merged_keys(self.sections._replace(labels=self.labels_at(first)))
        return replace(self, pod=pod_of(sections, self.pod.footprint), wanted=count, first=first)


class DemandMaker:
    """Makes demands on one moment of a state, with the policies that the manifests add to it."""

    def __init__(
        self,
        store: Store,
        policies: Iterable[dict[str, Any]] = (),
        namespace: str | None = None,
        tolerations: tuple[Toleration, ...] = (),
    ) -> None:
        namespace = store.default_namespace if namespace is None else namespace
        if not isinstance(namespace, str) or not namespace or "/" in namespace:
            raise ValueError(f"namespace must be a name, not {quote(namespace)}")
        self.store = _with_policies(store, list(policies), namespace)
        self._namespace = namespace
        self._tolerations = tolerations
        self._revisions = 0
        self._taken: set[str] = set()  # A pending pod is bound once, however often it is given.
        self._admission = Admission(
            self.store.filed, set(store.filed), store.pages.is_whole("Namespace"), store.release
        )

    def of_amounts(self, amounts: Mapping[str, Any]) -> Demand:
        """A pod that has nothing but these requests, and needs no admission."""
        pod = PodSections(status=PodStatus(self._namespace))
        return Demand(
            "the demand",
            pod_of(tolerating(pod, self._tolerations), footprint_of_amounts(amounts)),
            1,
        )

    def of_workload(self, workload: Workload, *, lenient: bool = False) -> Demand:
        sections = sections_of(workload)
        count = workload.replicas
        if count is not None and (
            isinstance(count, bool) or not isinstance(count, int) or count < 0
        ):
            raise IngestError(f"{quote(count)} is not a count", "", workload.name, "replicas")
        status = sections.status._replace(namespace=sections.status.namespace or self._namespace)
        sections = sections._replace(status=status)
        if sections.is_stored:
            pod = pod_of(sections, footprint_of(self.store.release, sections.resources))
            demand = self.of_stored(pod, workload.name)
            demand.wanted = count
        else:
            demand = self._admitted(workload, sections, lenient)
        containers = workload.pod["spec"]["containers"] + workload.pod["spec"].get(
            "initContainers", []
        )
        mounts = [mount for each in containers for mount in dig(each, "volumeMounts") or ()]
        if any(dig(mount, "bindMountOptions") for mount in mounts):
            demand.unchecked.append("NodeDeclaredFeatures")
        return demand

    def of_stored(self, pod: Pod, name: str, footprint: Footprint | None = None) -> Demand:
        """`footprint` replaces the pod's own amounts."""
        in_state = self._in_state(pod)
        is_pending = in_state is not None and not pod.node and pod.key not in self._taken
        self._taken.add(pod.key)
        constraints = pod.constraints
        if self._tolerations:
            record = constraints.value()
            tolerations = record.tolerations + self._tolerations
            constraints = lazy_of(record._replace(tolerations=tolerations))
        asked = pod.copy()
        asked.footprint, asked.constraints = footprint or pod.footprint, constraints
        demand = Demand(name, asked, 1, [asked] if is_pending else [])
        # A running pod's node was the scheduler's choice, so another like it is filtered too.
        demand.skips_scheduler = bool(pod.node) and not in_state
        runtime = constraints.value().runtime_class
        is_known = self.store.content("RuntimeClass", runtime) or pod.resources.value().overhead
        demand.unchecked = ["runtimeClassName"] if runtime and not is_known and not in_state else []
        return demand

    def _in_state(self, pod: Pod) -> Pod | None:
        node_pods = self.store.pods_on(pod.node or PENDING)
        if ("keys", pod.node) not in self.store.cache:
            self.store.cache["keys", pod.node] = {each.key: each for each in node_pods.pods()}
        held: Pod | None = self.store.cache["keys", pod.node].get(pod.key)
        return held if held and (held.uid == pod.uid or not (held.uid and pod.uid)) else None

    def _admitted(self, workload: Workload, sections: PodSections, lenient: bool) -> Demand:
        name = sections.own.name or dig(workload.pod, "metadata", "generateName") or "pod"
        sections = tolerating(sections, self._tolerations)._replace(
            own=sections.own._replace(name=name.removesuffix("-")),
            labels=self._with_revision(sections.labels),
        )
        sections, refusal, unchecked = self._admission.admit(sections, lenient=lenient)
        # With a phase it counts as stored, so that its label keys are not merged again.
        sections = sections._replace(status=sections.status._replace(phase="Pending"))
        pod = pod_of(
            with_merged_keys(sections), footprint_of(self.store.release, sections.resources)
        )
        unchecked += workload._origin.get("doubts", [])
        for kind in "LimitRange", "ResourceQuota":
            filed = self.store.filed.get(kind, {}).values()
            is_spoilt = any(
                each.problem and each.key.startswith(f"{pod.namespace}/") for each in filed
            )
            if is_spoilt or self.store.notices.get(kind):
                unchecked.append(kind)
        return Demand(
            workload.name,
            pod,
            workload.replicas,
            is_new=True,
            skips_scheduler=bool(pod.node),
            refusal=refusal,
            unchecked=unchecked,
            origin=workload._origin,
            sections=sections,
        )

    def _with_revision(self, record: Labels) -> Labels:
        """Give the labels that a controller chooses a value that no other pod has."""
        fresh = [key for key in REVISION_LABELS if record.labels.get(key) == NEW]
        if not fresh:
            return record
        value = f"{NEW}{self.store.placements}x{self._revisions}"
        self._revisions += 1
        owners = [
            each._replace(name=each.name.removesuffix(NEW) + value)
            if each.name.endswith(f"-{NEW}")
            else each
            for each in record.owners
        ]
        return record._replace(
            labels=record.labels | dict.fromkeys(fresh, value), owners=tuple(owners)
        )


def largest_first(nodes: Iterable[Node], demands: list[Demand]) -> list[Demand]:
    """By priority as the scheduler's queue is, and then by the pod's largest share of a node."""
    largest: dict[str, int] = {}
    for node in nodes:
        for name, amount in node.allocatable.items():
            if amount > largest.get(name, 0):
                largest[name] = amount

    def order(demand: Demand) -> tuple[object, ...]:
        requests = demand.pod.footprint.requests().items()
        shares = sorted(
            (Fraction(need, largest.get(name) or 1) for name, need in requests), reverse=True
        )
        return demand.wanted is not None, -demand.pod.priority, [-share for share in shares]

    return sorted(demands, key=order)


def footprint_of_amounts(amounts: Mapping[str, Any]) -> Footprint:
    requests = holding(read_demand(amounts)).to_scheduler_units()
    footprint = Footprint()
    footprint.pods = min(requests.get("pods") or 1, 2**31)
    for name, amount in requests.items():
        footprint.set_request(name, amount)
    return footprint


def _with_policies(store: Store, policies: list[dict[str, Any]], namespace: str) -> Store:
    if not policies:
        return store
    homed = [
        each | {"metadata": {"namespace": namespace} | each.get("metadata", {})}
        for each in policies
    ]
    changes = Reader(store.release).read(homed)
    for index, each in enumerate(changes):
        if isinstance(each, Filed) and each.kind == "ResourceQuota" and each.content:
            pods = _selection.in_namespace(store.pods.values(), each.key.partition("/")[0])
            pods = _selection.readable(pods)
            quota = _quota.enforced(each.content, _counted_pods(pods), store.release)
            for owner in _owners(pods):
                quota = _quota.with_object(quota, count_key(owner.partition("/")[0]))
            changes[index] = each._replace(content=quota)
    return store.after(changes)


def _owners(pods: list[Pod]) -> set[str]:
    """As Kind/name. The state holds no workloads, so only those that have a pod are known."""
    records = [each.value() for each in {pod.labels for pod in pods}]
    owners = {f"{each.kind}/{each.name}" for each in map(controller_of, records) if each}
    return owners | set(filter(None, map(workload_of, records)))


def _counted_pods(pods: list[Pod]) -> list[tuple[Pod, int]]:
    """One pod of each shape, and how many there are."""
    shapes = [(pod.resources, pod.constraints, pod.anti_affinity) for pod in pods]
    examples = dict(zip(shapes, pods, strict=True))
    return [(examples[shape], count) for shape, count in Counter(shapes).items()]
