"""Turns pods that have no node into a packing problem, with their constraints as resources.

It may be wrong in either direction, since the engine confirms whatever it proposes.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from kubeqty.cluster._questions._planning._new_nodes import HOSTNAME, NodeTemplate
from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Refusal
from kubeqty.cluster._scheduling._filters._host_ports import ports_of
from kubeqty.cluster._scheduling._filters._spread import Skew, hard_spreads
from kubeqty.cluster._scheduling._placer import Placer, room_by
from kubeqty.cluster._scheduling._scratch import Counts, Scratch
from kubeqty.cluster._scheduling._session import Outcome, question_of
from kubeqty.cluster._schema._pods import AntiAffinity, PodResources
from kubeqty.cluster._schema._records import Footprint, lazy_of
from kubeqty.packing import NodeType, Packing, pack

_PLENTY = 10**9

Claims = dict[str, int]


class Offer(NamedTuple):
    """So many more nodes of one type, or any number."""

    template: NodeTemplate
    most: int | None
    group_size: int


class _Part(NamedTuple):
    """Pods of one demand that may go to the same types."""

    outcome: Outcome
    pods: int
    probes: tuple[int, ...]


class PackingProblem:
    def __init__(
        self, scratch: Scratch, usable: list[int], daemons: list[Outcome], offers: list[Offer]
    ) -> None:
        """`usable` are the nodes that pods may be put on already."""
        self._usable = usable
        self._probed = scratch.fork()  # With one empty node of each type
        self._spread = scratch.fork()  # With only the probes that pods are spread over
        self._stand_ins: dict[int, int] = {}  # From a probe's place in the one to that in the other
        self.offers = {
            self._probed.add_node(each.template.node(f" probe {index}")): each
            for index, each in enumerate(offers)
        }
        for each in daemons:
            placer = Placer(question_of(self._probed, each.demand), self.offers)
            placer.fill()
            self._probed.add_pods(each.demand.pod, placer.counts)
        self._plenty: Claims = {}  # What every type has of each constraint's resource
        self.on_present_nodes: list[tuple[Outcome, Counts]] = []

    def refusals(self, outcome: Outcome) -> dict[int, Refusal | None]:
        """Of each type's probe. A spread's verdict may change, so only its label is asked for."""
        placer = Placer(question_of(self._probed, outcome.demand), self.offers)
        refusals: dict[int, Refusal | None] = {}
        for probe in self.offers:
            lasting = [
                each
                for each in placer.filters
                if not isinstance(each, Skew) or each.domains[probe] is None
            ]
            refusals[probe] = next(filter(None, (each.refusal(probe) for each in lasting)), None)
        return refusals

    def nodes_for(
        self, outcomes: list[Outcome]
    ) -> list[tuple[NodeTemplate, int, list[tuple[Outcome, int]]]]:
        """Each type to add, how many of it, and what one of those takes."""
        parts = [part for each in outcomes for part in self._parts(each)]
        claims = self._claims(outcomes)
        while True:
            packing = self._pack(parts, claims)
            # Where nodes run out, the scheduler will give them to the pods of higher priority.
            missed = [parts[index].outcome.demand.pod.priority for index in packing.unplaced]
            first = [
                each
                for each in parts
                if each.outcome.demand.pod.priority >= max(missed, default=-NO_LIMIT)
            ]
            if len(first) == len(parts):
                break
            if not self._pack(first, claims).add:
                parts = [each for each in parts if each.outcome.demand.pod.priority < max(missed)]
            else:
                parts = first
        return [
            (
                self.offers[int(name)].template,
                nodes,
                [(parts[i].outcome, n) for i, n in held.items()],
            )
            for name, held, nodes in packing._runs
        ]

    def _pack(self, parts: list[_Part], claims: dict[int, Claims]) -> Packing:
        permits = {
            probes: f" permit {n}" for n, probes in enumerate({each.probes: None for each in parts})
        }
        demands = [
            (
                part.outcome.demand.pod.footprint.requests()
                | claims[id(part.outcome)]
                | {permits[part.probes]: 1},
                part.pods,
            )
            for part in parts
        ]
        names = {name for part in parts for name in part.outcome.demand.pod.footprint.requests()}
        types = []
        for probe, offer in self.offers.items():
            room = {name: max(self._probed.free(name)[probe], 0) for name in names} | self._plenty
            room |= {permit: _PLENTY for probes, permit in permits.items() if probe in probes}
            types.append(
                NodeType(
                    str(probe),
                    room,
                    offer.template.type.cost,
                    offer.most,
                    group_size=offer.group_size,
                )
            )
        return pack(demands, types)

    def _parts(self, outcome: Outcome) -> list[_Part]:
        left = outcome.admitted - outcome.placed
        probes = tuple(probe for probe, refusal in self.refusals(outcome).items() if not refusal)
        question = question_of(self._probed, outcome.demand)
        terms = question.constraints.pod_affinity + question.pod.anti_affinity.value().terms
        keys = sorted(
            {
                *[each.topology_key for each in hard_spreads(question)],
                *[each.topology_key for each in terms],
            }
            - {HOSTNAME}
        )
        if not probes or not keys:
            return [_Part(outcome, left, probes)] * bool(probes)

        def domains(scratch: Scratch, node: int) -> tuple[str | None, ...]:
            return tuple(scratch.labels(key)[node] for key in keys)

        wanted: Counter[tuple[str | None, ...]] = Counter()
        for node, count in self._spread_over(outcome, probes, left).items():
            wanted[domains(self._spread, node)] += count
        # A node that only the spread refuses will take pods, once the other domains have theirs.
        filters: list[Filter] = Placer(question, ()).filters
        filters = [
            each for each in filters if not (isinstance(each, Skew) and each.key != HOSTNAME)
        ]
        present: Counts = {}
        for node in self._usable if hard_spreads(question) else ():
            if (room := room_by(filters, node)) and (
                count := min(room, wanted[domains(self._probed, node)])
            ):
                wanted[domains(self._probed, node)] -= count
                present[node] = count
        self._probed.add_pods(question.pod, present)
        self.on_present_nodes += [(outcome, present)] * bool(present)
        return [
            _Part(
                outcome,
                count,
                tuple(each for each in probes if domains(self._probed, each) == where),
            )
            for where, count in wanted.items()
            if count
        ]

    def _spread_over(self, outcome: Outcome, probes: tuple[int, ...], count: int) -> Counts:
        """Place the pods as if each probe were as many nodes as they need."""
        pod = outcome.demand.pod
        constraints, avoided = pod.constraints.value(), pod.anti_affinity.value().terms
        constraints = constraints._replace(
            spreads=tuple(each for each in constraints.spreads if each.topology_key != HOSTNAME)
        )
        wide = AntiAffinity(tuple(each for each in avoided if each.topology_key != HOSTNAME))
        weightless = pod.copy()
        weightless.footprint, weightless.resources = Footprint(), lazy_of(PodResources())
        weightless.constraints, weightless.anti_affinity = lazy_of(constraints), lazy_of(wide)
        for probe in probes:
            if probe not in self._stand_ins:
                self._stand_ins[probe] = self._spread.add_node(self._probed.nodes[probe])
        question = question_of(self._spread, replace(outcome.demand, pod=weightless))
        placer = Placer(question, [self._stand_ins[probe] for probe in probes])
        placer.place_by_score(count)
        self._spread.add_pods(weightless, placer.counts)
        return placer.counts

    def _claims(self, outcomes: list[Outcome]) -> dict[int, Claims]:
        """Host ports, and what keeps pods from sharing a node, by the id of each outcome."""
        claims: dict[int, Claims] = {id(each): {} for each in outcomes}
        questions = [question_of(self._probed, each.demand) for each in outcomes]
        for outcome, question in zip(outcomes, questions, strict=True):
            pod, own = question.pod, claims[id(outcome)]
            for port in ports_of(pod):
                own[f" port {port}"] = self._plenty[f" port {port}"] = 1
            for term in pod.anti_affinity.value().terms:
                name = f" avoid {pod.namespace} {term}"
                if term.topology_key == HOSTNAME and question.is_matched(term, pod.namespace, pod):
                    for other in outcomes if name not in self._plenty else ():
                        if question.is_matched(term, pod.namespace, other.demand.pod):
                            claims[id(other)][name] = 1
                    own[name] = self._plenty[name] = _PLENTY
            is_spread = any(each.topology_key == HOSTNAME for each in hard_spreads(question))
            for skew in Placer(question, ()).filters if is_spread else ():
                if isinstance(skew, Skew) and skew.key == HOSTNAME and skew.counts_itself:
                    probes = [skew.domains[probe] for probe in self.offers]
                    ceiling = skew.ceiling(dict.fromkeys(probes, _PLENTY))
                    name = f" spread {pod.namespace} {skew.selector}"
                    own[name], self._plenty[name] = 1, min(ceiling, self._plenty.get(name, ceiling))
        return claims
