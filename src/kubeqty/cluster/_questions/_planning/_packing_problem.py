"""Turns pods that have no node into a packing problem, whose resources are the filters' shares.

It may be wrong in either direction, since the engine confirms whatever it proposes.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable
from fractions import Fraction
from functools import partial
from math import inf
from typing import NamedTuple

from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._planning._daemons import Daemons, weightless
from kubeqty.cluster._questions._planning._domains import Capacity, Division, wide_filters
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, add_nodes
from kubeqty.cluster._questions._scheduler import placed_up_to
from kubeqty.cluster._rules._affinity import affinity_of
from kubeqty.cluster._scheduling._filter import HOSTNAME, NO_LIMIT, PLENTY, ByTopology, Rationed
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._kernel import Mask, has, kernel, only, without
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._refusals import Refusals, refused_by
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.packing import NodeType, Packing, pack

Shares = dict[Hashable, int]


class Offer(NamedTuple):
    """So many more nodes of one type, and the price that the packer is to see."""

    template: NodeTemplate
    most: int
    group_size: int
    cost: Fraction


class Purchase(NamedTuple):
    """So many nodes of one type, which hold the same."""

    template: NodeTemplate
    nodes: int
    held: list[tuple[Outcome, int]]  # By each of those

    def urgency(self) -> list[float]:
        """The one with the most important pods sorts first."""
        return sorted([-outcome.demand.pod.priority for outcome, _ in self.held]) or [inf]


class _Part(NamedTuple):
    """Pods of one demand that may go to the same types."""

    outcome: Outcome
    pods: int
    probes: Mask
    shares: Shares


class PackingProblem:
    """The pods that have no node, and the offers for them.

    It adds a probe to the simulation for each offer: one empty node of that type. The caller
    undoes that.
    """

    def __init__(
        self, simulation: Simulation, outcomes: list[Outcome], offers: list[Offer], daemons: Daemons
    ) -> None:
        self._simulation, self._present = simulation, simulation.nodes
        probes = {f" probe {index}": each.template for index, each in enumerate(offers)}
        self.offers = dict(zip(add_nodes(simulation, probes), offers, strict=True))
        self._probes = kernel.mask_of(self.offers)
        daemons.send_to(simulation, {probe: each.template for probe, each in self.offers.items()})
        for each in outcomes:
            if each.demand.is_daemon and not each.demand.refusal:
                # A type that has no room for it is overfilled, and so is not chosen.
                nodes = wanted_nodes(each.demand.question(simulation)) & self._probes
                if placed_up_to(simulation, each.demand, 1, nodes).placed:
                    for probe in kernel.nodes_in(nodes):
                        simulation.add_pods(each.demand.pod, probe)
        self._capacities: dict[int, Shares] = {probe: {} for probe in self.offers}
        self._packed: tuple[list[_Part], Packing] = [], pack([], [])
        self._opened: Mask = 0  # The probes that stand for a domain that will have a node
        self.on_present_nodes: list[tuple[Outcome, Counts]] = []

    def refusals(self, outcome: Outcome) -> tuple[Refusals, Mask]:
        """Why probes do not take it, and which do."""
        return self._refusals(placer_for(outcome.demand.question(self._simulation), self._probes))

    def purchases(self, short: list[Outcome], usable: Mask, *, is_cautious: bool) -> list[Purchase]:
        """If `is_cautious`, it does not count on each new node getting its share of a spread."""
        # So that the filters know which of them repel each other
        self._simulation.announce([outcome.demand.pod for outcome in short])
        whole = [self._whole(each, is_cautious) for each in short]
        parts: list[_Part] = []
        for part, capacities in whole:
            if part.probes:
                parts += self._divided(part, capacities, usable, is_cautious)
        parts = self._with_followers(parts, short)
        parts = _by_priority(self, self._without_ample_shares(parts))
        purchases = []
        for name, held, nodes in self.pack(parts)._runs:
            pods = [(parts[index].outcome, count) for index, count in held.items()]
            purchases.append(Purchase(self.offers[int(name)].template, nodes, pods))
        return purchases

    def pack(self, parts: list[_Part]) -> Packing:
        # Only the types that a part may go to have its permit.
        permits = {each.probes: None for each in parts}
        used = dict.fromkeys([*(name for part in parts for name in part.shares), *permits])
        names = {name: str(number) for number, name in enumerate(used)}
        demands = [
            ({names[name]: n for name, n in (part.shares | {part.probes: 1}).items()}, part.pods)
            for part in parts
        ]
        types = []
        for probe, (_, most, group_size, cost) in self.offers.items():
            room = self._capacities[probe] | {each: PLENTY for each in permits if has(each, probe)}
            resources = {names[name]: amount for name, amount in room.items() if name in names}
            price, most = _decimal(cost), min(most, PLENTY * group_size)
            types.append(NodeType(str(probe), resources, price, most, group_size=group_size))
        if not parts or self._packed[0] != parts:
            self._packed = parts, pack(demands, types)
        return self._packed[1]

    def _placer(self, outcome: Outcome, is_cautious: bool) -> Placer:
        question = outcome.demand.question(self._simulation)
        question.replicas = outcome.missing
        question.nodes = self._present | (self._probes if is_cautious else 0)
        return placer_for(question, self._probes)

    def _refusals(self, placer: Placer) -> tuple[Refusals, Mask]:
        found, able = [], self._probes
        for check in placer.filters:
            refuse = check.on_new_nodes if isinstance(check, ByTopology) else check.refusals
            found += (refusals := refuse(able))
            able = without(able, refused_by(refusals))
        return found, able

    def _whole(self, outcome: Outcome, is_cautious: bool) -> tuple[_Part, list[Capacity]]:
        """With its capacities, if it must be divided between domains."""
        placer = self._placer(outcome, is_cautious)
        able, amounts, capacities = self._refusals(placer)[1], Shares(), []
        rationed = [check for check in placer.filters if isinstance(check, Rationed)]
        for probe in kernel.nodes_in(able):
            held, room = self._capacities[probe], NO_LIMIT
            for each in rationed:
                for name, (amount, of) in each.shares(probe).items():
                    amounts[name] = max(amount, amounts.get(name, 0))
                    held[name], room = min(of, held.get(name, of)), min(room, of // amount)
            _, most, _, cost = self.offers[probe]
            capacities.append(Capacity(probe, cost, max(room, 1), most))
        for probe in kernel.nodes_in(able):  # What is rationed on one type need not be on another.
            for name in amounts:
                self._capacities[probe].setdefault(name, PLENTY)
        is_divided = bool(wide_filters(placer))
        pods = min([outcome.missing, *[check.total_room(able) for check in rationed]])
        return _Part(outcome, pods, able, amounts), capacities if is_divided else []

    def _divided(
        self, whole: _Part, capacities: list[Capacity], usable: Mask, is_cautious: bool
    ) -> list[_Part]:
        if not capacities:
            return [whole]
        outcome, placer = whole.outcome, self._placer(whole.outcome, is_cautious)
        placer.question.nodes = self._present | self._opened
        division = Division(placer, outcome, capacities, usable)
        parts, on_present, pod = [], {}, weightless(outcome.demand.pod)
        for node, count in division.best().items():
            if node in division.types:
                probes = kernel.mask_of(each.probe for each in division.types[node])
                parts.append(whole._replace(pods=count, probes=probes))
                self._opened |= only(node)
                self._simulation.add_pods(pod, node, count)
            else:
                on_present[node] = count
                self._simulation.add_pods(outcome.demand.pod.copy(), node, count)
        if on_present:
            self.on_present_nodes.append((outcome, on_present))
        return parts

    def _with_followers(self, parts: list[_Part], short: list[Outcome]) -> list[_Part]:
        """A pod that must share a node with another is packed as a part of that one."""
        for follower in short:
            pod, question = follower.demand.pod, follower.demand.question(self._simulation)
            terms = [term for term in affinity_of(pod) if term.topology_key == HOSTNAME]
            if not terms:
                continue
            follows = partial(question.is_matched, terms[0], pod.namespace)
            leads = {n: part for n, part in enumerate(parts) if follows(part.outcome.demand.pod)}
            for index, lead in leads.items():
                if lead.outcome is follower:
                    parts[index] = self._joined_by(lead._replace(pods=1), pod, lead.pods - 1)
                else:
                    share = -(-follower.missing // sum([parts[n].pods for n in leads]))
                    parts[index] = self._joined_by(lead, pod, share)
        return parts

    def _joined_by(self, lead: _Part, follower: Pod, count: int) -> _Part:
        """With so many followers for each of its pods, or as many as the roomiest type takes."""
        requests, shares, most = follower.footprint.requests(), Counter(lead.shares), 0
        for probe in kernel.nodes_in(lead.probes):
            held = self._capacities[probe]
            rooms = [(held.get(name, 0) - shares[name]) // requests[name] for name in requests]
            most = max(most, min(rooms))
        shares.update(
            {name: amount * min(max(count, 0), most) for name, amount in requests.items()}
        )
        return lead._replace(shares=dict(shares))

    def _without_ample_shares(self, parts: list[_Part]) -> list[_Part]:
        """Of what one node has enough for all pods, the packer need not know."""
        total: Counter[Hashable] = Counter()
        for part in parts:
            for name, amount in part.shares.items():
                total[name] += amount * part.pods
        scarce = {
            name
            for held in self._capacities.values()
            for name, amount in held.items()
            if isinstance(name, str) or total[name] > amount
        }
        return [
            part._replace(shares={name: n for name, n in part.shares.items() if name in scarce})
            for part in parts
        ]


def _decimal(cost: Fraction) -> str:
    return f"{int(cost * 10**12)}e-12"


def _by_priority(problem: PackingProblem, parts: list[_Part]) -> list[_Part]:
    """Where nodes run out, the scheduler will give them to the pods of higher priority."""
    priorities = sorted({each.outcome.demand.pod.priority for each in parts}, reverse=True)

    def down_to(lowest: int) -> list[_Part]:
        return [each for each in parts if each.outcome.demand.pod.priority >= lowest]

    if len(priorities) < 2 or not problem.pack(parts).unplaced:
        return parts
    short = bisect_left(
        priorities[:-1], True, key=lambda each: bool(problem.pack(down_to(each)).unplaced)
    )
    # Those that all get a node go first. Lower pods get what room is left, or the next round.
    return down_to(priorities[max(short - 1, 0)])
