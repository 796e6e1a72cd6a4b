"""From the arguments of a question to demands, and the store with the policies that they bring."""

from collections.abc import Iterable, Iterator, Mapping

from kubeqty.cluster._ingest._source import is_collection
from kubeqty.cluster._manifests._reading import ManifestSet, only_workload
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._demand_maker import DemandMaker, footprint_of_amounts
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._taints import tolerations_of
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._pod_state import PodState, own_record, record_of
from kubeqty.cluster._views._pods import Pods

_MANIFEST_KEYS = {"kind", "spec", "containers", "items"}


def one_demand(
    store: Store, asked: object, namespace: str | None, tolerate: Iterable[str]
) -> tuple[Store, Demand]:
    tolerations = tolerations_of(tolerate)
    if isinstance(asked, PodState):
        return store, _of_pod_state(DemandMaker(store, (), namespace, tolerations), asked)
    if isinstance(asked, Mapping) and not asked.keys() & _MANIFEST_KEYS:
        return store, DemandMaker(store, (), namespace, tolerations).of_amounts(asked)
    workload, found = only_workload(asked)
    maker = DemandMaker(store, found.policies.values(), namespace, tolerations)
    demand = maker.of_workload(workload, lenient=True)
    if found.unknown:
        demand.doubts.append(Doubt.UNKNOWN_KIND)
    return maker.store, demand


def demands(
    store: Store, manifests: Iterable[object], namespace: str | None, tolerate: Iterable[str]
) -> tuple[Store, list[Demand], dict[str, str]]:
    """With the claims that admission refuses, and why."""
    found = ManifestSet(_flattened(manifests), PodState)
    maker = DemandMaker(store, found.policies.values(), namespace, tolerations_of(tolerate))
    made = [
        _of_pod_state(maker, each) if isinstance(each, PodState) else maker.of_workload(each)
        for each in found.workloads + found.unknown
    ]
    return maker.store, made, maker.refused_claims()


def _of_pod_state(maker: DemandMaker, pod: PodState) -> Demand:
    record = record_of(pod, maker.store)
    is_edited = own_record(pod) is None  # As by dataclasses.replace(), to try other requests
    edited = footprint_of_amounts(pod.requests) if is_edited else None
    if edited is not None and edited.requests() == record.footprint.requests():
        edited = None
    return maker.of_stored(record, f"Pod {pod.name}", edited)


def _flattened(manifests: Iterable[object]) -> Iterator[object]:
    for each in manifests:
        if isinstance(each, Pods):
            yield from each.values()
        elif is_collection(each):
            yield from _flattened(each)
        else:
            yield each
