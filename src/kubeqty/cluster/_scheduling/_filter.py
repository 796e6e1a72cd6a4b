"""What a filter is, and the optional parts that one may have. Each part is a base class.

A filter reads the simulation as that is when the filter is made, and answers for sets of nodes.
"""

from collections.abc import Hashable
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from kubeqty.cluster._scheduling._nodes._kernel import Mask, Need, only, without
from kubeqty.cluster._scheduling._refusals import Refusals, in_order, refused_by
from kubeqty.cluster._scheduling._simulation import Counts
from kubeqty.cluster._schema._records import Pod

NO_LIMIT = 2**62
PLENTY = 10**9  # More pods than any node takes
HOSTNAME = "kubernetes.io/hostname"


class Coupling(Enum):
    """Whether a replica on one node changes what another node takes."""

    NEVER = auto()
    FIRST_REPLICA = auto()  # It settles something, such as where a shared volume is.
    ALWAYS = auto()


class Share(NamedTuple):
    """What one replica takes of something that a new node has only so much of."""

    amount: int
    of: int


class Filter:
    """One of the scheduler's checks, for one pod."""

    def refusals(self, among: Mask) -> Refusals:
        """Every reason, with those of these nodes that it holds for."""
        raise NotImplementedError

    def passing(self, among: Mask) -> Mask:
        return without(among, refused_by(self.refusals(among)))

    def admits(self, node: int) -> bool:
        return bool(self.passing(only(node)))


class Fixed(Filter):
    """What no pod changes. Only the first reason holds for a node."""

    def __init__(self, refusals: Refusals) -> None:
        self._refusals, self._refused = refusals, refused_by(refusals)

    def refusals(self, among: Mask) -> Refusals:
        return in_order(among, self._refusals)

    def passing(self, among: Mask) -> Mask:
        return without(among, self._refused)


class Counting(Filter):
    """A filter that depends on where pods are. It changes only itself."""

    def count(self, pod: Pod, node: int, count: int) -> None:
        """So many of a pod come to a node, or leave it. That is the asked pod, or any other."""
        raise NotImplementedError

    def count_all(self, pods: dict[Pod, int], node: int, sign: int) -> None:
        for pod, count in pods.items():
            self.count(pod, node, sign * count)

    def coupling(self) -> Coupling:
        """The default is always right, and has the replicas placed one at a time."""
        return Coupling.ALWAYS


class Limiting(Counting):
    """A filter that knows how many replicas a node takes, so that they can be placed in bulk."""

    def room(self, node: int) -> int:
        """For a node that passes, if none is added elsewhere."""
        raise NotImplementedError

    def rooms(self, most: Counts) -> Counts:
        """For nodes that pass, and that the other filters let take so many."""
        return {node: min(room, self.room(node)) for node, room in most.items()}


class Fitting(Limiting):
    """The filter of amounts. The kernel searches its columns for all nodes at once."""

    needs: list[Need]

    def lacks(self, node: int) -> dict[str, int]:
        raise NotImplementedError

    def offering(self, among: Mask, *, enough: bool) -> Mask:
        """The nodes that have enough of each resource when they are empty, or else any at all."""
        raise NotImplementedError


class NodeByNode(Filter):
    """A filter that must look at some nodes one at a time, and so is asked as late as possible."""

    def roughly_passing(self, among: Mask) -> Mask:
        """As far as it can tell for all nodes at once."""
        raise NotImplementedError


class Reserving(Counting):
    """A filter that chooses something for each replica, such as its devices."""

    def reserve(self, pod: Pod, node: int) -> None:
        """Give one replica that was counted on this node what was chosen, in the simulation."""
        raise NotImplementedError


class Rationed(Filter):
    """A filter that tells the planner what pods use up of a new node."""

    def shares(self, node: int) -> dict[Hashable, Share]:
        """On nodes like this new one."""
        return {}

    def total_room(self, nodes: Mask) -> int:
        """How many replicas any number of nodes like these take together."""
        return NO_LIMIT


class ByTopology(Counting):
    """A filter that counts pods in the domains of some labels."""

    topology_keys: tuple[str, ...]
    waits_for_others: ClassVar[bool] = False  # Whether other pods that come can end a refusal

    def on_new_nodes(self, nodes: Mask) -> Refusals:
        """The refusals that would hold however many nodes like these were added."""
        return self.refusals(nodes)

    @property
    def spans_nodes(self) -> bool:
        return any(key != HOSTNAME for key in self.topology_keys)
