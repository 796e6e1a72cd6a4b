"""What a user asks to have placed, as admitted pods: amounts, workloads, or stored pods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from kubeqty._errors import quote
from kubeqty._values._resources import holding, read_demand
from kubeqty.cluster._decode._values import dig
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._manifests._kinds import count_key
from kubeqty.cluster._manifests._template import NEW, REVISION_LABELS
from kubeqty.cluster._manifests._workload import Workload, sections_of
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._rules._accounting import footprint_of
from kubeqty.cluster._rules._admission import Admission, _quota, tolerating
from kubeqty.cluster._rules._status import controller_of, workload_of
from kubeqty.cluster._schema._changes import Filed
from kubeqty.cluster._schema._common import Toleration
from kubeqty.cluster._schema._pods import Labels, PodSections, PodStatus
from kubeqty.cluster._schema._records import (
    Footprint,
    Pod,
    lazy_of,
    pod_of,
)
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._store._transaction import are_namesakes


class DemandMaker:
    """Makes demands on one moment of a state, with the policies that the manifests add to it."""

    def __init__(
        self,
        store: Store,
        policies: Iterable[dict[str, Any]] = (),
        namespace: str | None = None,
        tolerations: tuple[Toleration, ...] = (),
    ) -> None:
        namespace = store.reading.default_namespace if namespace is None else namespace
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
        held = self.store.pods.get(pod.key)
        in_state = held and held.node == pod.node and not are_namesakes(held, pod.uid)
        asked = pod.copy()
        asked.footprint = footprint or pod.footprint
        if self._tolerations:
            record = pod.constraints.value()
            tolerations = record.tolerations + self._tolerations
            asked.constraints = lazy_of(record._replace(tolerations=tolerations))
        demand = Demand(name, asked, 1, node_name=pod.node)
        if in_state and not pod.node and pod.key not in self._taken:
            demand.pods, demand.stands_for = [asked], held
        self._taken.add(pod.key)
        # A running pod's node was the scheduler's choice, so another like it is filtered too.
        demand.skips_scheduler = bool(pod.node) and not in_state
        runtime = pod.constraints.value().runtime_class
        is_known = self.store.content("RuntimeClass", runtime) or pod.resources.value().overhead
        demand.unchecked = ["runtimeClassName"] if runtime and not is_known and not in_state else []
        return demand

    def _admitted(self, workload: Workload, sections: PodSections, lenient: bool) -> Demand:
        name = sections.own.name or dig(workload.pod, "metadata", "generateName") or "pod"
        sections = tolerating(sections, self._tolerations)._replace(
            own=sections.own._replace(name=name.removesuffix("-")),
            labels=self._with_revision(sections.labels),
        )
        sections, refusal, unchecked = self._admission.admit(sections, lenient=lenient)
        pod = pod_of(sections, footprint_of(self.store.release, sections.resources))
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
            node_name=pod.node,
            skips_scheduler=bool(pod.node),
            refusal=refusal,
            unchecked=unchecked,
            origin=workload._origin,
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
