"""What to add, so that the pending pods and some manifests have room."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._questions._answers import Plan, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, demands_of
from kubeqty.cluster._questions._doubts import not_assumed, note_split_claims
from kubeqty.cluster._questions._outcome import Outcome, admit, left_over, store_after
from kubeqty.cluster._questions._placement import grouped_by_name, placement_of
from kubeqty.cluster._questions._planning._daemons import free_room_of_old_daemons
from kubeqty.cluster._questions._planning._gangs import plan_with_gangs, unserved
from kubeqty.cluster._questions._planning._needs import (
    because_of,
    pods_needing_nodes,
    why_not_buy,
    with_displaced_pods_pending,
)
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate
from kubeqty.cluster._questions._planning._planner import MOST_NODES, planned
from kubeqty.cluster._questions._planning._starting import starting_nodes
from kubeqty.cluster._questions._planning._trial import Setting, Trial
from kubeqty.cluster._questions._rollouts import STALLS, roll_out
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._updates import Update, pods_made_for, updates_of, without_old_pods
from kubeqty.cluster._scheduling._alike import label_keys_read
from kubeqty.cluster._scheduling._nodes._kernel import has, kernel, without
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import distinct, read_counts, total_cost

MOST_ATTEMPTS = 20


def setting_for(
    store: Store, node_types: list[NodeType], ordered: Mapping[str, int], asker: Asker[Any]
) -> Setting:
    templates = {node_type.name: NodeTemplate(node_type) for node_type in node_types}
    counts = read_counts("ordered", ordered)
    for name in sorted(counts.keys() - templates.keys()):
        raise ValueError(f"ordered: there is no node type {quote(name)}")
    if sum(counts.values()) > MOST_NODES:
        raise ValueError(f"ordered has more than the limit of {MOST_NODES:,} nodes")
    listed = list(templates.values())
    coming = {templates[name]: counts[name] for name in sorted(counts)}
    return Setting.of(store, listed, starting_nodes(store, listed, asker), coming)


class Planned(NamedTuple):
    """The nodes to buy, and what then comes of each workload."""

    bought: dict[str, NodeTemplate]
    simulation: Simulation
    grouped: list[list[Outcome]]

    def add(self) -> Counter[str]:
        return Counter([template.type.name for template in self.bought.values()])

    def short(self) -> Counter[str]:
        """By workload, the pods that get no node though they are worth one."""
        counts = Counter[str]()
        for outcome in left_over(chain(*self.grouped)):
            if outcome.cause not in ("priority", "gang"):
                counts[outcome.demand.name] += outcome.wanted - outcome.placed
        return counts

    def on_new_nodes(self, names: Iterable[str] | None = None) -> Counter[str]:
        """By workload, the pods on these nodes, or else on any that is bought."""
        counts, nodes = Counter[str](), self.simulation.table.mask_of(names or self.bought)
        for outcome in chain(*self.grouped):
            if count := sum([n for node, n in outcome.counts.items() if has(nodes, node)]):
                counts[outcome.demand.name] += count
        return counts

    def hopeless_gangs(self) -> set[str]:
        return {outcome.demand.gang for outcome in chain(*self.grouped) if outcome.cause == "gang"}


def plan(
    store: Store,
    node_types: Iterable[NodeType],
    ordered: Mapping[str, int],
    asked: list[Demand],
    refused: dict[str, str],
    asker: Asker[State],
) -> Plan[State]:
    types = distinct(node_types)
    found = planned_for(setting_for(store, types, ordered, asker), asked, asker)
    counts = found.add()
    add = {own.name: counts[own.name] for own in types if counts[own.name]}
    placement = placement_of(found.simulation, found.grouped, asker, refused=refused)
    nodes = {name: template.type.name for name, template in found.bought.items()}
    return Plan(add, total_cost(types, add), placement, nodes)


def planned_for(setting: Setting, asked: list[Demand], asker: Asker[Any]) -> Planned:
    """It first plans for the final state. If a rollout would stall on the way, it adds more."""
    store = with_displaced_pods_pending(setting.store)
    made = [pods_made_for(store, demand) for demand in asked]
    asked = [
        replace(d, wanted=max(d.wanted - n, 0), doubts=[*d.doubts])
        for d, n in zip(asked, made, strict=True)
    ]
    updates = updates_of(Simulation(store), asked, by_gangs=True)
    free_room_of_old_daemons(store, setting.templates, updates)
    setting = setting._replace(store=store)

    extra: dict[str, NodeTemplate] = {}
    for attempt in count():
        trial, grouped = _for_final_state(setting.with_nodes(extra), updates, asker)
        bought = extra | trial.bought
        stalled, more = _for_rollouts(setting, bought, updates, asker)
        if not stalled:
            break
        extra = bought | more if more and attempt < MOST_ATTEMPTS else {}
        for part, reason in stalled if not extra else ():
            part.is_stalled, part.refusal = True, reason
    return Planned(bought, trial.simulation, grouped)


def _for_final_state(
    setting: Setting, updates: list[Update], asker: Asker[Any]
) -> tuple[Trial, list[list[Outcome]]]:
    setting = setting._replace(store=without_old_pods(setting.store, updates))
    simulation = Simulation(setting.store)
    parts = [part for update in updates for part in update.parts]
    given = {demand.stands_for for demand in parts}
    pods = [pod for pod in pods_needing_nodes(setting.store) if pod not in given]
    pending = demands_of(pods, label_keys_read(simulation, pods + [part.pod for part in parts]))

    running = without(simulation.usable, simulation.table.mask_of(setting.starting))
    verdicts = {d: why_not_buy(simulation, d, running, asker) for d in pending + parts}
    unworthy = {demand: why for demand, why in verdicts.items() if why}
    while True:  # Some doubts arise only on a new node.
        gangs = {demand.gang: words for demand, (_, words) in unworthy.items() if demand.gang}
        others = [demand for demand in pending + parts if demand not in unworthy]
        stranded = [demand for demand in others if gangs and demand.gang in gangs]
        outcomes = {d: unserved(d, f"of one pod, {gangs[d.gang]}") for d in stranded}
        worthy = [demand for demand in others if demand not in outcomes]
        trial, served = plan_with_gangs(setting, partial(planned, setting), worthy)
        if not (doubted := _doubted(trial, served, asker)):
            break
        unworthy |= doubted

    outcomes |= served | {demand: admit(trial.simulation, demand) for demand in unworthy}
    on_free_room = [outcomes[demand] for demand in unworthy]
    Scheduler(trial.simulation).place_all(on_free_room, trial.simulation.usable)
    for demand, (cause, words) in unworthy.items():
        outcome = outcomes[demand]
        outcome.may_be_placed = bool(outcome.admitted) or demand.is_stalled
        if outcome.missing:
            outcome.cause = cause
            outcome.reason += f"; no node is bought for it, since {words}"
    grouped = grouped_by_name([outcomes[demand] for demand in pending])
    return trial, grouped + [[outcomes[part] for part in update.parts] for update in updates]


def _doubted(
    trial: Trial, outcomes: dict[Demand, Outcome], asker: Asker[Any]
) -> dict[Demand, tuple[str, str]]:
    """The demands that are in doubt on a node that would be bought. Each keeps its doubts."""
    note_split_claims(trial.simulation, trial.outcomes)
    bought, doubted = trial.simulation.table.mask_of(trial.bought), {}
    for demand, outcome in outcomes.items():
        doubts = not_assumed(outcome.doubts, asker.assume)
        if doubts and bought & kernel.mask_of(outcome.counts):
            demand.doubts += doubts
            doubted[demand] = because_of(doubts)
    return doubted


def _for_rollouts(
    setting: Setting, bought: dict[str, NodeTemplate], updates: list[Update], asker: Asker[Any]
) -> tuple[list[tuple[Demand, str]], dict[str, NodeTemplate]]:
    """The parts that would stall with these nodes, each with why, and the nodes that they lack."""
    if not any(update.old and not update.parts[0].refusal for update in updates):
        return [], {}
    setting = setting.with_nodes(bought)
    simulation = Simulation(setting.store)
    controllers = roll_out(Scheduler(simulation), updates, at_once=False)
    stalled, stuck = [], []
    for controller in controllers:
        reason = next((outcome.reason for outcome in controller.outcomes if outcome.reason), STALLS)
        for outcome in controller.outcomes:
            demand = outcome.demand
            if demand.old_pods:
                demand.doubts += outcome.doubts
            if controller.is_stalled():
                stalled.append((demand, reason))
                needs_a_node = outcome.missing and not demand.is_daemon
                if needs_a_node and not why_not_buy(simulation, demand, 0, asker):
                    stuck.append(replace(demand, wanted=1))  # It shares the list of doubts.
    if not stuck:
        return stalled, {}

    outcomes = [outcome for each in controllers for outcome in each.copies + each.outcomes]
    trial = planned(setting._replace(store=store_after(simulation, outcomes)), stuck)
    is_doubted = _doubted(trial, dict(zip(stuck, trial.outcomes, strict=True)), asker)
    return stalled, {} if is_doubted else trial.bought
