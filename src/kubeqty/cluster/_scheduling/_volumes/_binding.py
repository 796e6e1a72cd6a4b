"""The node must reach each bound volume, and must be able to get one for each other claim."""

from __future__ import annotations

import itertools

from kubeqty.cluster._rules._volumes import size_of
from kubeqty.cluster._scheduling._filters._filter import (
    NO_LIMIT,
    Filter,
    Fixed,
    Refusal,
    Refusals,
    in_order,
)
from kubeqty.cluster._scheduling._filters._node_affinity import reached_by
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim
from kubeqty.cluster._scheduling._volumes._sources import Supply
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import SELECTED_NODE

Choice = list[tuple[Supply, str | None]]  # For each claim, a volume that exists or a new one


def volume_binding(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    simulation = question.simulation
    out_of_reach = [
        (_unreached(each), simulation.table.every ^ reached_by(simulation, each.volume.affinity))
        for each in claims
        if each.volume and each.volume.affinity
    ]
    unbound = [Supply(question, each) for each in claims if not each.volume]
    if unbound:
        return [VolumeBinding(question.pod, out_of_reach, unbound)]
    return [Fixed(out_of_reach)] if out_of_reach else []


class VolumeBinding(Filter):
    """Only the nodes that reach a free volume are looked at one by one."""

    reserves = True

    def __init__(self, pod: Pod, out_of_reach: Refusals, unbound: list[Supply]) -> None:
        self._pod, self._out_of_reach = pod, out_of_reach
        self._taken: set[str] = set()
        self._chosen: dict[int, list[Choice]] = {}
        self._wait_for(sorted(unbound, key=_order))

    def refusals(self, among: Mask) -> Refusals:
        found: dict[Refusal, list[int]] = {}
        for node in kernel.nodes_in(among & self._static_nodes):
            if isinstance(choice := self._choose(node, self._taken), Refusal):
                found.setdefault(choice, []).append(node)
        return [
            *in_order(among, self._out_of_reach),
            *in_order(among & ~self._static_nodes, self._unprovisioned),
            *[(refusal, kernel.mask_of(nodes)) for refusal, nodes in found.items()],
        ]

    def roughly_passing(self, among: Mask) -> Mask:
        unsure = among & self._static_nodes
        return self.passing(among ^ unsure) | Fixed(self._out_of_reach).passing(unsure)

    def room(self, node: int) -> int:
        if self._is_endless >> node & 1:
            return NO_LIMIT
        if isinstance(choice := self._choose(node, self._taken), Refusal):
            return 0
        taken = self._taken | {static for s, static in choice if static and not s.wanted.is_own}
        queues = {each: each.free(node, taken) for each in self._unbound if each.wanted.is_own}
        needed = [each for each in queues if not (each.provisioned & each.roomy) >> node & 1]
        for room in itertools.count() if needed else ():
            for each, queue in queues.items():
                if static := next(queue, None):
                    taken.add(static)
                elif each in needed:
                    return room
        return NO_LIMIT

    def rooms(self, most: Counts) -> Counts:
        limited = kernel.nodes_in(kernel.mask_of(most) & ~self._is_endless)
        return most | {node: min(most[node], self.room(node)) for node in limited}

    def count(self, pod: Pod, node: int, sign: int) -> None:
        for _ in range(sign if pod is self._pod else 0):
            choice = self._choose(node, self._taken)
            if isinstance(choice, Refusal) or not (self.follows_first or any(s for _, s in choice)):
                return
            self._chosen.setdefault(node, []).append(choice)
            self._taken.update(static for _, static in choice if static)
            for supply, static in choice:
                if not supply.wanted.is_own:  # The other replicas find it bound.
                    reach = supply.reach_after(node, static)
                    self._out_of_reach.append((_unreached(supply.wanted), ~reach))
            if self.follows_first:
                self._wait_for([each for each in self._unbound if each.wanted.is_own])

    def reserve(self, pod: Pod, node: int) -> None:
        chosen = self._chosen.get(node)
        for supply, static in chosen.pop(0) if chosen else [(s, None) for s in self._unbound]:
            supply.reserve(pod, node, static)

    def _wait_for(self, unbound: list[Supply]) -> None:
        self._unbound, self._static_nodes, self._is_endless = unbound, 0, -1
        self._unprovisioned = [(_unbindable(each), ~each.selected) for each in unbound]
        for each in unbound:
            self._static_nodes |= each.static_nodes
            self._is_endless &= each.provisioned & each.roomy
            self._unprovisioned += [
                (_unbindable(each), ~each.provisioned),
                (_full(each), ~each.roomy),
            ]
        self.follows_first = not all(each.wanted.is_own for each in unbound)
        self.couples_nodes = self.follows_first or any(each.couples_nodes for each in unbound)
        self.is_node_by_node = bool(self._static_nodes)

    def _choose(self, node: int, taken: set[str]) -> Choice | Refusal:
        choice: Choice = []
        for each in self._unbound:
            if not each.selected >> node & 1:
                return _unbindable(each)
            others = {static for _, static in choice if static}
            choice.append((each, next(each.free(node, taken | others if others else taken), None)))
        for each, static in choice:
            if not static and not (each.provisioned & each.roomy) >> node & 1:
                return _full(each) if each.provisioned >> node & 1 else _unbindable(each)
        return choice


def _order(supply: Supply) -> tuple[bool, int]:
    return SELECTED_NODE not in supply.wanted.claim.marks, size_of(supply.wanted.claim)


def _unreached(wanted: VolumeClaim) -> Refusal:
    return Refusal("volume_affinity", f"cannot reach the volume of the claim {wanted.name}")


def _unbindable(supply: Supply) -> Refusal:
    return Refusal("volume_binding", f"can get no volume for the claim {supply.wanted.name}")


def _full(supply: Supply) -> Refusal:
    return Refusal("volume_capacity", f"has too little storage for the claim {supply.wanted.name}")
