"""What to add, so that the pending pods and some manifests have room."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from kubeqty.cluster._questions._answers import Plan, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, demands_of, in_parts
from kubeqty.cluster._questions._doubts import doubts_of, names_of, not_assumed, note_split_claims
from kubeqty.cluster._questions._outcome import Outcome, admit
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, add_nodes
from kubeqty.cluster._questions._planning._planner import Planner
from kubeqty.cluster._questions._planning._trial import Trial
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._updates import Update, Updates
from kubeqty.cluster._rules._controllers import Fate, fate_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import status_of, stays_on_its_node
from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._alike import label_keys_read
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._kernel import has, kernel
from kubeqty.cluster._scheduling._nodes._table import TABLE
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
    refused: dict[str, str],
    asker: Asker[State],
    min_priority: int,
) -> Plan[State]:
    types, updates, now = distinct(node_types), Updates(store, asked), asker.now
    store, nodes = _with_room_for_surges(store, types, updates, asker.assume, now)
    store = updates.once_rolled_out(store)
    simulation = Simulation(store)
    given = {demand.stands_for for demand in asked}
    pods = [pod for pod in pods_needing_nodes(store) if pod not in given]
    pending = demands_of(pods, label_keys_read(simulation, pods + [each.pod for each in asked]))
    parts = in_parts(simulation, asked)
    demands = pending + [part for each in parts for part in each]
    causes = {each: _why_not_buy(simulation, each, asker.assume, min_priority) for each in demands}
    worthy = [each for each in demands if not causes[each]]
    templates = _templates(types, nodes)
    _free_room_of_old_daemons(store, templates, updates)
    trial, doubted = _beyond_doubt(store, templates, worthy, asker.assume, now)
    causes |= {each.demand: each.reason for each in doubted}

    outcomes = {each.demand: each for each in trial.outcomes}
    others = [admit(trial.simulation, each) for each in demands if causes[each]]
    Scheduler(trial.simulation).place_all(others, trial.usable)
    for each in others:
        outcomes[each.demand] = each
        each.may_be_placed = bool(each.admitted) or each.demand.is_stalled
        each.reason += (
            f"; no node is bought for it, since {causes[each.demand]}" if each.missing else ""
        )
    grouped = grouped_by_name([outcomes[each] for each in pending])
    grouped += [[outcomes[part] for part in each] for each in parts]
    nodes |= {name: template.type.name for name, template in trial.bought.items()}
    counts = Counter(nodes.values())
    add = {each.name: counts[each.name] for each in types if counts[each.name]}
    placement = placement_of(trial.simulation, grouped, asker, refused=refused)
    return Plan(add, total_cost(types, add), placement, nodes)


def _with_room_for_surges(
    store: Store, types: list[NodeType], updates: Updates, assume: frozenset[Doubt], now: float
) -> tuple[Store, dict[str, str]]:
    """The store with the nodes that keep rollouts from stalling, and the type of each."""
    stalled, _ = updates.try_surges(store, preempts=False)
    surges: list[tuple[Update, Demand]] = []
    for update, outcome in stalled:
        if update.demand.is_daemon or _doubts(Simulation(store), update.demand, assume):
            update.stall(outcome)
        else:
            surges.append((update, update.surge()))
    if not surges:
        return store, {}
    demands = [surge for _, surge in surges]
    rolling = updates.while_rolling(store)
    trial, doubted = _beyond_doubt(rolling, _templates(types, {}), demands, assume, now)
    outcomes = {each.demand: each for each in trial.outcomes + doubted}
    for update, surge in surges:
        update.demand.doubts = surge.doubts
        if not outcomes[surge].placed:
            update.stall(outcomes[surge])
    simulation = Simulation(store)
    add_nodes(simulation, trial.bought)
    return simulation.store_after([]), {name: each.type.name for name, each in trial.bought.items()}


def _beyond_doubt(
    store: Store,
    templates: list[NodeTemplate],
    demands: list[Demand],
    assume: frozenset[Doubt],
    now: float,
) -> tuple[Trial, list[Outcome]]:
    """Some doubts arise only on a new node. Their demands are left out, and are returned too."""
    doubted: list[Outcome] = []
    while True:
        trial = Planner(store, templates, demands, now).best()
        note_split_claims(trial.simulation, trial.outcomes)
        names, demands = trial.simulation.table.names, []
        for each in trial.outcomes:
            doubts = not_assumed(each.doubts, assume)
            if doubts and any(names[node] in trial.bought for node in each.counts):
                each.demand.doubts = each.demand.doubts + doubts
                doubted.append(Outcome(each.demand, each.wanted, 0, reason=_in_doubt(doubts)))
            else:
                demands.append(each.demand)
        if len(demands) == len(trial.outcomes):
            return trial, doubted


def _in_doubt(doubts: list[Doubt]) -> str:
    return f"it is in doubt: {', '.join(names_of(doubts))}" if doubts else ""


def _templates(types: list[NodeType], bought: dict[str, str]) -> list[NodeTemplate]:
    counts = Counter(bought.values())
    return [
        NodeTemplate(
            replace(each, max_nodes=each.max_nodes - counts[each.name])
            if each.max_nodes and counts[each.name]
            else each
        )
        for each in types
    ]


def _free_room_of_old_daemons(
    store: Store, templates: list[NodeTemplate], updates: Updates
) -> None:
    """A type's room is net of the DaemonSets on its nodes. An update takes its share afresh."""
    for demand, old in updates.all:
        pods = [] if not demand.is_daemon or demand.refusal else old
        labels = {pod: store.nodes[pod.node].labels for pod in pods if pod.node in store.nodes}
        for each in templates:
            alike = (pod for pod, own in labels.items() if each.labels.items() <= own.items())
            if each.labels and (pod := next(alike, None)):
                each.room = {name: n + pod.footprint.request(name) for name, n in each.room.items()}


def _why_not_buy(
    simulation: Simulation, demand: Demand, assume: frozenset[Doubt], min_priority: int
) -> str:
    """A DaemonSet buys nothing in any case, and takes its share of each node."""
    if demand.is_daemon:
        return ""
    if demand.pod.priority < min_priority:
        return f"its priority is below {min_priority:,}"
    return _in_doubt(_doubts(simulation, demand, assume))


def _doubts(simulation: Simulation, demand: Demand, assume: frozenset[Doubt]) -> list[Doubt]:
    """Another scheduler that has marked a pod unschedulable is waiting for a node."""
    question = demand.question(simulation)
    if uses_claims(demand.pod) or demand.pod.footprint.other_requests:
        placer_for(question, simulation.nodes)
    if status_of(demand.pod) == "unschedulable":
        assume |= {Doubt.SCHEDULER_NAME}
    return not_assumed(doubts_of(simulation, demand) + question.doubts, assume)


def pods_needing_nodes(store: Store) -> list[Pod]:
    """A nominated pod already has room held for it, and a DaemonSet's can go to one node only."""
    return [
        pod
        for pod in _selection.readable(store.pods_on(PENDING).pods())
        if status_of(pod) in ("unschedulable", "waiting")
        and pod.status.nominated_node not in store.nodes
        and not stays_on_its_node(pod.labels.value())
    ]


def displaced_pods(store: Store) -> list[Pod]:
    """The bound pods that will soon need a node, though none is pending for them yet.

    They are on a leaving node, or are a StatefulSet's and terminating where it cannot come back.
    """
    table, found = TABLE.of(store), []
    tainted = sum(table.tainted.values())
    for node in kernel.nodes_in(table.leaving | table.cordoned | table.down | tainted):
        is_leaving = has(table.leaving, node)
        found += [pod for pod in table.pods[node].pods() if is_leaving or pod.status.terminating]
    for name in store.pods_by_node.keys() - store.nodes.keys() - {PENDING}:
        found += [pod for pod in store.pods_on(name).pods() if pod.status.terminating]
    return [
        pod
        for pod in sorted(_selection.readable(found), key=lambda pod: pod.key)
        if fate_of(pod) in (Fate.REPLACED, Fate.UNKNOWN)
        and not stays_on_its_node(pod.labels.value())
    ]
