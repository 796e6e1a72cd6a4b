"""A filter counts once for the pod, answers for sets of nodes, and is told of pods that move."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._schema._records import Pod

NO_LIMIT = 2**62
PLENTY = 10**9  # More pods than any node takes
HOSTNAME = "kubernetes.io/hostname"


class Refusal(NamedTuple):
    """Why nodes do not take the pod."""

    code: str
    words: str
    is_mendable: bool = False  # Whether an eviction could end it
    detail: Callable[[int], str] | None = None  # More words, for one node

    def text(self, node: int) -> str:
        return f"{self.words} ({self.detail(node)})" if self.detail else self.words


Refusals = list[tuple[Refusal, Mask]]


class Share(NamedTuple):
    """What one replica takes of something that a new node has only so much of."""

    amount: int
    of: int


class Filter:
    """It reads the simulation as that is when the filter is made, and only `reserve` changes it."""

    couples_nodes = False  # Whether a replica on one node can take room from another
    may_relent = False  # Whether other pods that come can end a refusal
    follows_first = False  # Whether it is only the first replica that does
    is_node_by_node = False  # Whether `roughly_passing` leaves nodes that it refuses
    reserves = False  # Whether each replica takes something that `reserve` must note
    topology_keys: tuple[str, ...] = ()  # The labels whose domains it counts pods by

    def refusals(self, among: Mask) -> Refusals:
        """Every reason, with those of these nodes that it holds for."""
        raise NotImplementedError

    def passing(self, among: Mask) -> Mask:
        for _, refused in self.refusals(among):
            among ^= among & refused
        return among

    def roughly_passing(self, among: Mask) -> Mask:
        """As far as it can tell for all nodes at once."""
        return self.passing(among)

    def admits(self, node: int) -> bool:
        return bool(self.passing(1 << node))

    def room(self, node: int) -> int:
        """How many replicas a node that passes takes, if none is added elsewhere."""
        return NO_LIMIT

    def rooms(self, most: Counts) -> Counts:
        """For nodes that pass, and that the other filters let take so many."""
        if type(self).room is Filter.room:
            return most
        return {node: min(room, self.room(node)) for node, room in most.items()}

    def total_room(self, nodes: Mask) -> int:
        """How many replicas any number of nodes like these take together."""
        return NO_LIMIT

    def count(self, pod: Pod, node: int, sign: int) -> None:
        """So many of a pod come to a node, or leave it. That is the asked pod, or any other."""

    def count_all(self, pods: dict[Pod, int], node: int, sign: int) -> None:
        for pod, count in pods.items():
            self.count(pod, node, sign * count)

    def reserve(self, pod: Pod, node: int) -> None:
        """Give one replica that was counted on this node its claims, in the simulation."""

    def on_new_nodes(self, nodes: Mask) -> Refusals:
        """The refusals that would hold however many nodes like these were added."""
        return self.refusals(nodes)

    def shares(self, node: int) -> dict[Hashable, Share]:
        """What the packer must ration, on nodes like this new one."""
        return {}


class Fixed(Filter):
    """What no pod changes. Only the first reason holds for a node."""

    def __init__(self, refusals: Iterable[tuple[Refusal, Mask]]) -> None:
        self._refusals = []
        self._refused = 0
        for refusal, nodes in refusals:
            if nodes := nodes ^ nodes & self._refused:
                self._refusals.append((refusal, nodes))
                self._refused |= nodes

    def refusals(self, among: Mask) -> Refusals:
        return [(refusal, nodes & among) for refusal, nodes in self._refusals if nodes & among]

    def passing(self, among: Mask) -> Mask:
        return among ^ among & self._refused if self._refused else among


def in_order(among: Mask, refusals: Iterable[tuple[Refusal, Mask]]) -> Refusals:
    """Each of these nodes with the first reason that holds for it."""
    return Fixed(refusals).refusals(among)
