"""What to add, so that the pending pods and some manifests have room."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import Any

from kubeqty.cluster._questions._answers import Plan, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, demands_of
from kubeqty.cluster._questions._doubts import doubts_of, names_of, not_assumed, note_split_claims
from kubeqty.cluster._questions._outcome import Outcome, admit, store_after
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, add_nodes
from kubeqty.cluster._questions._planning._planner import Planner
from kubeqty.cluster._questions._planning._trial import Trial
from kubeqty.cluster._questions._rollouts import STALLS, roll_out
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._updates import Update, updates_of, without_old_pods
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

MOST_ATTEMPTS = 20


def plan(
    store: Store,
    node_types: Iterable[NodeType],
    asked: list[Demand],
    refused: dict[str, str],
    asker: Asker[State],
    min_priority: int,
) -> Plan[State]:
    types, updates = distinct(node_types), updates_of(Simulation(store), asked)
    templates = [NodeTemplate(node_type) for node_type in types]
    _free_room_of_old_daemons(store, templates, updates)
    extra: dict[str, NodeTemplate] = {}  # The nodes that rollouts need on their way
    for attempt in count():
        start = _with_nodes(store, extra)
        trial, grouped = _final_state(
            start, _rest_of(templates, extra), updates, asker, min_priority
        )
        bought = extra | trial.bought
        stalled, more = _for_rollouts(store, templates, bought, updates, asker)
        if not stalled:
            break
        extra = bought | more if more and attempt < MOST_ATTEMPTS else {}
        for update, reason in stalled if not extra else ():
            for part in update.parts:
                part.is_stalled, part.refusal = True, reason

    nodes = {name: template.type.name for name, template in bought.items()}
    counts = Counter(nodes.values())
    add = {each.name: counts[each.name] for each in types if counts[each.name]}
    placement = placement_of(trial.simulation, grouped, asker, refused=refused)
    return Plan(add, total_cost(types, add), placement, nodes)


def _final_state(
    store: Store,
    templates: list[NodeTemplate],
    updates: list[Update],
    asker: Asker[Any],
    min_priority: int,
) -> tuple[Trial, list[list[Outcome]]]:
    store = without_old_pods(store, updates)
    simulation = Simulation(store)
    parts = [part for update in updates for part in update.parts]
    given = {demand.stands_for for demand in parts}
    pods = [pod for pod in pods_needing_nodes(store) if pod not in given]
    pending = demands_of(pods, label_keys_read(simulation, pods + [each.pod for each in parts]))
    demands = pending + parts
    causes = {each: _why_not_buy(simulation, each, asker.assume, min_priority) for each in demands}
    worthy = [each for each in demands if not causes[each]]
    trial, doubted = _beyond_doubt(store, templates, worthy, asker.assume, asker.now)
    causes |= {each.demand: each.reason for each in doubted}

    outcomes = {each.demand: each for each in trial.outcomes}
    others = [admit(trial.simulation, each) for each in demands if causes[each]]
    Scheduler(trial.simulation).place_all(others, trial.usable)
    for each in others:
        outcomes[each.demand] = each
        each.may_be_placed = bool(each.admitted) or each.demand.is_stalled
        if each.missing:
            each.reason += f"; no node is bought for it, since {causes[each.demand]}"
    grouped = grouped_by_name([outcomes[each] for each in pending])
    return trial, grouped + [[outcomes[part] for part in update.parts] for update in updates]


def _for_rollouts(
    store: Store,
    templates: list[NodeTemplate],
    bought: dict[str, NodeTemplate],
    updates: list[Update],
    asker: Asker[Any],
) -> tuple[list[tuple[Update, str]], dict[str, NodeTemplate]]:
    """The updates that would stall with these nodes, each with why, and the nodes they lack."""
    updates = [
        update._replace(demand=update.parts[0]) if update.parts[0].refusal else update
        for update in updates
    ]
    if not any(update.old and not update.demand.refusal for update in updates):
        return [], {}
    simulation = Simulation(_with_nodes(store, bought))
    controllers = roll_out(Scheduler(simulation), updates, at_once=False)
    stalled: list[tuple[Update, str]] = []
    stuck: list[Demand] = []
    for update, controller in zip(updates, controllers, strict=True):
        for outcome in controller.outcomes if update.old else ():
            outcome.demand.doubts = outcome.demand.doubts + outcome.doubts
            is_worthy = not (
                update.demand.is_daemon or _doubts(simulation, outcome.demand, asker.assume)
            )
            if outcome.missing and is_worthy:
                stuck.append(replace(outcome.demand, wanted=1))  # It shares the list of doubts.
        if controller.is_stalled():
            reasons = [outcome.reason for outcome in controller.outcomes if outcome.reason]
            stalled.append((update, reasons[0] if reasons else STALLS))
    if not (stalled and stuck):
        return stalled, {}
    outcomes = [outcome for each in controllers for outcome in each.copies + each.outcomes]
    after = store_after(simulation, outcomes)
    trial, _ = _beyond_doubt(after, _rest_of(templates, bought), stuck, asker.assume, asker.now)
    return stalled, trial.bought


def _with_nodes(store: Store, nodes: dict[str, NodeTemplate]) -> Store:
    simulation = Simulation(store)
    return simulation.store_after([]) if add_nodes(simulation, nodes) else store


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
                each.demand.doubts += doubts
                doubted.append(Outcome(each.demand, each.wanted, 0, reason=_in_doubt(doubts)))
            else:
                demands.append(each.demand)
        if len(demands) == len(trial.outcomes):
            return trial, doubted


def _in_doubt(doubts: list[Doubt]) -> str:
    return f"it is in doubt: {', '.join(names_of(doubts))}" if doubts else ""


def _rest_of(templates: list[NodeTemplate], bought: dict[str, NodeTemplate]) -> list[NodeTemplate]:
    """With those nodes taken off each `max_nodes`."""
    counts = Counter([template.type.name for template in bought.values()])
    rest = list(map(copy.copy, templates))
    for template in rest:
        if most := template.type.max_nodes:
            template.type = replace(template.type, max_nodes=most - counts[template.type.name])
    return rest


def _free_room_of_old_daemons(
    store: Store, templates: list[NodeTemplate], updates: list[Update]
) -> None:
    """A type's room is net of the DaemonSets on its nodes. An update takes its share afresh."""
    for demand, _, old in updates:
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
