"""Which pods need a node, and for which of those one is worth buying."""

from typing import Any

from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._doubts import doubts_of, names_of, not_assumed
from kubeqty.cluster._questions._scheduler import placed_up_to
from kubeqty.cluster._rules._controllers import Fate, fate_of, successor_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._nodes import is_down
from kubeqty.cluster._rules._status import settled, status_of, stays_on_its_node
from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._cycle import unschedule
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._nodes._table import TABLE
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._selection import readable
from kubeqty.cluster._store._store import PENDING, Store

_OF_GANGS = frozenset([Doubt.SCHEDULING_GROUP, Doubt.WORKLOAD_REF])  # A plan serves those whole.


def pods_needing_nodes(store: Store) -> list[Pod]:
    """A nominated pod already has room held for it, and a DaemonSet's can go to one node only."""
    return [
        pod
        for pod in readable(store.pods_on(PENDING).pods())
        if status_of(pod) in ("unschedulable", "waiting")
        and pod.status.nominated_node not in store.nodes
        and not stays_on_its_node(pod.labels.value())
    ]


def terminating_pods(store: Store) -> list[Pod]:
    return [pod for pods in _TERMINATING.of(store).values() for pod in pods.values() if pod.node]


def displaced_pods(store: Store) -> list[Pod]:
    """The bound pods that will soon need a node, though none is pending for them yet.

    They are on a leaving node, or are a StatefulSet's and terminating where it cannot come back.
    """
    table = TABLE.of(store)
    found = {pod for node in kernel.nodes_in(table.leaving) for pod in table.pods[node].pods()}
    for pod in terminating_pods(store):
        node = store.nodes.get(pod.node)
        if node is None or node.taints or is_down(node) or not node.schedulable:
            found.add(pod)
    remade = [pod for pod in readable(list(found)) if fate_of(pod) in (Fate.REPLACED, Fate.UNKNOWN)]
    movable = [pod for pod in remade if not stays_on_its_node(pod.labels.value())]
    return sorted(movable, key=lambda pod: pod.key)


def unschedule_all(simulation: Simulation, pods: list[Pod]) -> list[Pod]:
    """Returns their successors."""
    for pod in pods:
        for node in list(simulation.places(pod)):
            unschedule(simulation, pod, node)
    return list(map(successor_of, pods))


def with_displaced_pods_pending(store: Store) -> Store:
    simulation = Simulation(store)
    successors = unschedule_all(simulation, displaced_pods(store))
    return simulation.store_after(settled((pod, "") for pod in successors)) if successors else store


def why_not_buy(
    simulation: Simulation, demand: Demand, running: Mask, asker: Asker[Any]
) -> tuple[str, str] | None:
    """A cause, and its words. A DaemonSet buys nothing anyway, and takes its share of each node."""
    if demand.is_daemon:
        return None
    pod, question, assume = demand.pod, demand.question(simulation), asker.assume | _OF_GANGS
    if pod.priority < asker.min_priority:
        return "priority", f"its priority is below {asker.min_priority:,}"
    if uses_claims(pod) or pod.footprint.other_requests:
        placer_for(question, simulation.nodes)  # For the doubts that its filters meet
    doubts = doubts_of(simulation, demand) + question.doubts

    if Doubt.SCHEDULER_NAME in doubts and status_of(pod) == "unschedulable":
        if not demand.gang and placed_up_to(simulation, demand, 1, running).placed:
            return "queue", "its scheduler has refused it although a node has room"
        assume |= {Doubt.SCHEDULER_NAME}
    return because_of(doubts) if (doubts := not_assumed(doubts, assume)) else None


def because_of(doubts: list[Doubt]) -> tuple[str, str]:
    return "doubt", f"it is in doubt: {', '.join(names_of(doubts))}"


_TERMINATING = PodGroups(
    lambda pod: [pod.node], lambda pods: [p for p in pods if p.status.terminating]
)
