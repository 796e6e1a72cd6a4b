"""What to add, so that the pending pods and some manifests have room."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable

from kubeqty.cluster._questions._answers import Plan, State
from kubeqty.cluster._questions._demand import Demand, demands_of, in_parts
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate
from kubeqty.cluster._questions._planning._planner import Planner
from kubeqty.cluster._rules._status import status_of, stays_on_its_node
from kubeqty.cluster._scheduling._groups import label_keys_read
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._store import PENDING, Store
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import distinct, total_cost


def plan(
    store: Store,
    node_types: Iterable[NodeType],
    asked: list[Demand],
    make_state: Callable[[Store], State],
) -> Plan[State]:
    types, simulation = distinct(node_types), Simulation(store)
    given = {demand.stands_for for demand in asked}
    pods = _selection.readable(store.pods_on(PENDING).pods())
    pods = [pod for pod in pods if pod not in given and _needs_a_node(store, pod)]
    pending = demands_of(pods, label_keys_read(simulation, pods + [each.pod for each in asked]))
    parts = in_parts(simulation, asked)
    demands = pending + [part for each in parts for part in each]
    trial = Planner(store, list(map(NodeTemplate, types)), demands, time.time()).best()

    others = iter(trial.outcomes[len(pending) :])
    grouped = grouped_by_name(trial.outcomes[: len(pending)])
    grouped += [[next(others) for _ in each] for each in parts]
    nodes = {name: template.type.name for name, template in trial.bought.items()}
    counts = Counter(nodes.values())
    add = {each.name: counts[each.name] for each in types if counts[each.name]}
    placement = placement_of(trial.simulation, grouped, make_state)
    return Plan(add, total_cost(types, add), placement, nodes)


def _needs_a_node(store: Store, pod: Pod) -> bool:
    """A nominated pod already has room held for it, and a DaemonSet's can go to one node only."""
    return (
        status_of(pod) in ("unschedulable", "waiting")
        and pod.status.nominated_node not in store.nodes
        and not stays_on_its_node(pod.labels.value())
    )
