"""Which manifests update a workload that already runs, and which of its pods they replace."""

from typing import NamedTuple

from kubeqty.cluster._questions._demand import Demand, in_parts
from kubeqty.cluster._rules._controllers import ordinal_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import workload_of
from kubeqty.cluster._rules._volumes import claim_keys
from kubeqty.cluster._scheduling._budgets import outdate_budgets
from kubeqty.cluster._scheduling._cycle import delete
from kubeqty.cluster._scheduling._nodes._index import BY_NAMESPACE, NO_PODS
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._kinds import CLAIM
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import may_exist
from kubeqty.cluster._store._store import Store


class Update(NamedTuple):
    """One manifest's workload. For one that does not run yet, there are no old pods."""

    demand: Demand
    parts: list[Demand]  # The pods that will be made
    old: list[Pod]  # Those that they replace, sorted. With OnDelete or a partition, some stay.


def updates_of(
    simulation: Simulation, demands: list[Demand], *, by_gangs: bool = False
) -> list[Update]:
    """It notes in each demand that has old pods what that means for it."""
    store, old = simulation.store, dict[Demand, list[Pod]]()
    running: dict[str, dict[str, list[Pod]]] = {}
    for demand in demands:
        rollout, namespace = demand.origin.get("rollout"), demand.pod.namespace
        if rollout and namespace not in running:
            running[namespace] = _by_workload(store, namespace)
        if rollout and (pods := running[namespace].pop(rollout["of"], None)):
            old[demand] = _note_old_pods(store, demand, pods)

    parts = in_parts(simulation, demands, by_gangs=by_gangs)
    return [Update(d, own, old.get(d, [])) for d, own in zip(demands, parts, strict=True)]


def pods_made_for(store: Store, demand: Demand) -> int:
    """How many pods a workload has already, if it is one that cannot be updated, such as a Job."""
    if not demand.is_new or "rollout" in demand.origin or not demand.origin.get("objects"):
        return 0
    record, prefixes = demand.pod.labels.value(), tuple(demand.origin.get("prefixes", ()))
    if not prefixes:
        return len(_by_workload(store, demand.pod.namespace).get(workload_of(record), ()))
    shared = record.labels.keys() - demand.origin.get("numbered", {}).keys()
    labels = [(key, record.labels[key]) for key in shared if key.startswith(prefixes)]
    pods = BY_NAMESPACE.of(store).get(demand.pod.namespace, NO_PODS)
    return len(pods.selected(Selector(tuple(labels)))) if labels else 0


def index_of(demand: Demand, pod: Pod) -> int:
    """The place of a StatefulSet's pod among those that the manifest asks for, or else -1."""
    _, ordinal = ordinal_of(pod) or ("", -1)
    index = ordinal - demand.origin.get("first_group", 0)
    return index if 0 <= index < demand.wanted else -1


def without_old_pods(store: Store, updates: list[Update]) -> Store:
    """An update that is refused leaves its old pods where they are."""
    simulation = Simulation(store)
    for pod in [pod for update in updates if not update.parts[0].refusal for pod in update.old]:
        delete(simulation, pod)
        outdate_budgets(simulation, pod)
    return simulation.store_after([]) if simulation.mark() else store


def _note_old_pods(store: Store, demand: Demand, pods: list[Pod]) -> list[Pod]:
    """Returns those that go."""
    rollout, live = demand.origin["rollout"], [pod for pod in pods if not pod.status.terminating]
    if rollout["keeps_count"] and demand.wanted == 1:
        demand.wanted = len(live) or 1
    if demand.origin.get("claims") and _has_unread_claims(store, pods):
        demand.doubts.append(Doubt.VOLUMES)  # The new pods would reuse them.
    demand.origin = demand.origin | {"objects": {}}  # Quotas count these already.

    partition = rollout.get("partition", 0)
    if demand.is_daemon:
        staying = {pod for pod in live if partition and pod.node}
        demand.served_nodes = frozenset([pod.node for pod in staying])
    else:
        staying = {pod for pod in live if 0 <= index_of(demand, pod) < partition}
        demand.existing = {index_of(demand, pod): pod in staying for pod in pods}
        demand.existing.pop(-1, None)
    demand.old_pods = len(live) - len(staying)
    return sorted(set(pods) - staying, key=lambda pod: pod.key)


def _has_unread_claims(store: Store, pods: list[Pod]) -> bool:
    keys = [key for pod in pods for key in claim_keys(pod)]
    return any(may_exist(store, CLAIM, key) for key in keys if not store.content(CLAIM, key))


def _by_workload(store: Store, namespace: str) -> dict[str, list[Pod]]:
    pods = BY_NAMESPACE.of(store).get(namespace, NO_PODS).pods().values()
    names = {labels: workload_of(labels.value()) for labels in {pod.labels for pod in pods}}
    found: dict[str, list[Pod]] = {}
    for pod in pods:
        found.setdefault(names[pod.labels], []).append(pod)
    return found
