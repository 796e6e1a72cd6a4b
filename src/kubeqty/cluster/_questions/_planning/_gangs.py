"""A plan serves a gang whole or not at all, and keeps pods together that must share a domain."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from math import inf
from typing import NamedTuple

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome, left_over
from kubeqty.cluster._questions._planning._trial import Setting, Trial
from kubeqty.cluster._questions._scheduler import Scheduler, domain_with_room
from kubeqty.cluster._scheduling._filter import HOSTNAME, Coupling
from kubeqty.cluster._scheduling._filters._pod_affinity import PodAffinity
from kubeqty.cluster._scheduling._nodes._kernel import first_in
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import lazy_of

Planning = Callable[[list[Demand]], Trial]
Way = list[Demand]  # A group's demands, perhaps each tied to one domain


class Group(NamedTuple):
    """A gang, or one workload whose pods must share a domain."""

    demands: list[Demand]
    ways: list[Way]  # Those that are left to try, best first

    @property
    def likeness(self) -> Hashable:
        """Where one group could not be served, neither can a later one that is like it."""
        pods = [(demand.pod, demand.wanted) for demand in self.demands]
        return tuple((n, p.namespace, p.footprint, p.constraints, p.claims) for p, n in pods)


def plan_with_gangs(
    setting: Setting, planning: Planning, demands: list[Demand]
) -> tuple[Trial, dict[Demand, Outcome]]:
    """Returns a trial, and the outcome of each demand. A gang that is left out takes no room."""
    waiting = _groups(setting, planning, demands)
    grouped = {demand for group in waiting for demand in group.demands}
    served = {demand: demand for demand in demands if demand not in grouped}  # Each as it is asked
    whole: list[Demand] = []
    left_out: dict[Demand, Outcome] = {}
    refused: dict[Hashable, str] = {}
    trial, size = None, len(waiting)

    while waiting:  # The oldest go first, in batches that halve until one holds.
        batch, group = waiting[:size], waiting[0]
        asked = {
            own: way for each in batch for own, way in zip(each.demands, each.ways[0], strict=True)
        }
        reason = refused.get(group.likeness) if size == 1 else ""
        if not reason:
            tried = planning([*served.values(), *asked.values()])
            reason = _why_not_whole(tried, [*asked.values(), *whole])
        if not reason:
            trial, waiting = tried, waiting[size:]
            served |= asked
            whole += asked.values()
        elif size > 1:
            size = (min(size, len(waiting)) + 1) // 2
        elif group.ways[1:]:
            del group.ways[0]
        elif waiting.pop(0).demands[0].gang:
            refused[group.likeness] = reason
            left_out |= {demand: unserved(demand, reason) for demand in group.demands}
        else:
            trial, served = None, served | {demand: demand for demand in group.demands}

    trial = trial or planning(list(served.values()))
    outcomes = {outcome.demand: outcome for outcome in trial.outcomes}
    return trial, left_out | {demand: outcomes[way] for demand, way in served.items()}


def unserved(demand: Demand, reason: str) -> Outcome:
    outcome = Outcome(demand, demand.wanted, demand.wanted, cause="gang", may_be_placed=True)
    outcome.reason = f"its gang cannot be served whole: {reason}"
    return outcome


def _why_not_whole(trial: Trial, demands: list[Demand]) -> str:
    outcomes = {outcome.demand: outcome for outcome in trial.outcomes}
    for outcome in left_over([outcomes[demand] for demand in demands]):
        return outcome.admission or outcome.reason or "there is no room"
    return ""


def _groups(setting: Setting, planning: Planning, demands: list[Demand]) -> list[Group]:
    scratch = Simulation(setting.store)
    members: dict[Hashable, list[Demand]] = {}
    for demand in demands:
        if demand.wanted and (demand.gang or _shared_key(scratch, demand)):
            members.setdefault(demand.gang or demand, []).append(demand)

    def age(own: list[Demand]) -> tuple[int, float]:
        created = [demand.pod.own().created or inf for demand in own]
        return -max([demand.pod.priority for demand in own]), min(created)

    groups = sorted([own for own in members.values() if sum(d.wanted for d in own) > 1], key=age)
    return [Group(own, _ways(setting, planning, scratch, own)) for own in groups]


def _ways(
    setting: Setting, planning: Planning, scratch: Simulation, own: list[Demand]
) -> list[Way]:
    """First a domain that has room, and then those that could get nodes, cheapest first."""
    key = next(filter(None, [_shared_key(Simulation(setting.store), demand) for demand in own]), "")
    if not key:
        return [own]
    values = sorted({own.labels[key] for own in setting.templates if key in own.labels})
    ranked = [(planning(way).rank(), way) for way in (_tied(own, key, value) for value in values)]
    ways = [way for _, way in sorted(ranked, key=lambda pair: pair[0])]

    if nodes := domain_with_room(scratch, own, key, scratch.usable):
        ways.insert(0, _tied(own, key, scratch.table.nodes[first_in(nodes)].labels[key]))
        Scheduler(scratch).place_all([Outcome(d, d.wanted, d.wanted) for d in own], nodes)
    return ways or [own]


def _shared_key(simulation: Simulation, demand: Demand) -> str:
    """The label whose domain its pods must share, if no pod has settled which one that is."""
    keys = [term.topology_key for term in demand.pod.constraints.value().pod_affinity]
    if not keys or HOSTNAME in keys:
        return ""
    is_first = PodAffinity(demand.question(simulation)).coupling() is Coupling.FIRST_REPLICA
    return max(keys, key=lambda key: len(simulation.table.domains(key).members)) if is_first else ""


def _tied(demands: list[Demand], key: str, value: str) -> Way:
    way = [replace(demand, pod=demand.pod.copy()) for demand in demands]
    for demand in way:
        constraints = demand.pod.constraints.value()
        selector = (*constraints.node_selector, (key, value))
        demand.pod.constraints = lazy_of(constraints._replace(node_selector=selector))
    return way
