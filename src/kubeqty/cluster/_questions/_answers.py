"""The answers, as users see them. They load none of the engine."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from kubeqty._public import public
from kubeqty._values._resources import Resources
from kubeqty.cluster._views._lazy_fields import LazyFields, none
from kubeqty.packing import NodeType

if TYPE_CHECKING:
    import typing_extensions

    State = typing_extensions.TypeVar("State", default=Any)  # The ClusterState that was asked
else:
    State = TypeVar("State")

MIN_PRIORITY = -10  # By default no node is bought for a pod below it, as in cluster-autoscaler.
STARTUP_SECONDS = 900  # How long a new node may take to get ready


class Cause(Enum):
    """Why `shrink` keeps a node. The values are the keys of `Shrink.causes`."""

    NO_POOL = "in no pool"
    NAMED = "named to be kept"
    UNCERTAIN = "uncertain"
    CONTROL_PLANE = "control plane"
    STARTING = "starting"
    VIRTUAL = "virtual"
    MARKED = "marked to stay"
    VOLUME = "it alone reaches a volume"
    MINIMUM = "its pool is at its minimum"
    NO_CONTROLLER = "a pod has no controller"
    RUNS_TO_COMPLETION = "a pod runs to completion"
    POD_MARKED = "a pod is marked to stay"
    NEEDED = "a pending pod needs its room"
    BUDGET = "a budget blocks a pod"
    QUOTA = "a quota refuses a pod's replacement"
    NOT_READY = "a pod would go to a node that is not ready"
    GANG = "a pod is part of a gang"
    SLICE = "its pool goes whole or not at all"
    NO_ROOM = "a pod has nowhere to go"
    EMPTY_DIR = "a pod keeps local data (emptyDir)"
    HOST_PATH = "a pod keeps local data (hostPath)"
    NOT_TRIED = "not tried yet"
    DOUBT = "in doubt"


@public
@dataclass(frozen=True)
class Preemption:
    """What the scheduler would evict to make room for a pod."""

    node: str
    """The node that the pod would get."""
    victims: list[str]
    """The pods that would be evicted, as namespace/name. The most important comes first."""


@public
@dataclass(frozen=True)
class ClusterFit(LazyFields):
    """The answer of `ClusterState.fit`. It is true if one replica fits, beyond doubt."""

    replicas: int
    """How many replicas can be placed, each counting against the next."""
    nodes: dict[str, int]
    """How many of those each node takes, for the nodes that take one."""
    rejected: dict[str, str]
    """Why each other node takes none, in words."""
    unchecked: list[str]
    """The doubts: what kubeqty could not evaluate, and could change this answer."""
    feasible: list[str] = field(default_factory=list)
    """The nodes where the next replica passes every filter, sorted."""
    reasons: dict[str, list[str]] = field(default_factory=dict)
    """For each other node, the codes of its first failing filter."""
    nearest: tuple[str, Resources] | None = field(default_factory=none)
    """Of the nodes that lack only room, the one that lacks least, and what it lacks."""
    tally: dict[str, int] = field(default_factory=dict)
    """Each reason in words, with how many nodes it refuses. The commonest comes first."""
    preemption: Preemption | None = field(default_factory=none)
    """If the pod fits only once others are evicted, the scheduler's choice of those."""

    def __bool__(self) -> bool:
        return self.replicas > 0 and not self.unchecked

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 wrote only the first four fields, and 0.2.0 no tally.
        tally = dict(Counter(state["rejected"].values()).most_common())
        super().__setstate__({"feasible": sorted(state["nodes"]), "tally": tally} | state)


@public
@dataclass(frozen=True)
class Placed(LazyFields):
    """What became of one pod template in a `Placement`."""

    name: str
    """The workload's name."""
    wanted: int
    """How many pods it asks for."""
    placed: int
    """How many of them have a node."""
    nodes: dict[str, int]
    """How many each node takes."""
    requests: Resources
    """One pod's requests, after admission."""
    reason: str
    """Why not more were placed, or "" if all were."""
    unchecked: list[str] = field(default_factory=list)
    """The doubts that could change this."""
    cause: str = field(default_factory=str)
    """A code for `reason`, fit for a metric's label, or "" if all were placed."""


@public
@dataclass(frozen=True)
class Placement(LazyFields, Generic[State]):
    """The answer of `place` and `drain`. It is true if every pod is placed, beyond doubt."""

    workloads: list[Placed]
    """A record for each pod template."""
    unchecked: list[str]
    """The doubts: what kubeqty could not evaluate, and could change this answer."""
    lost: list[str] = field(default_factory=list)
    """A drain's pods that nothing is known to make again, as namespace/name."""
    evicted: list[str] = field(default_factory=list)
    """The pods that `place` preempts, as namespace/name. They are not placed again."""
    blocked: dict[str, str] = field(default_factory=dict)
    """For a drain, why each pod that a disruption budget or an emptyDir keeps cannot be evicted."""
    refused: dict[str, str] = field(default_factory=dict)
    """Why a quota or a LimitRange refuses each of the manifests' claims, as namespace/Kind/name."""

    def __bool__(self) -> bool:
        is_whole = all(each.placed == each.wanted for each in self.workloads)
        return is_whole and not (self.lost or self.blocked or self.refused or self.unchecked)

    @cached_property
    def state(self) -> State:
        """A new state with the placed pods bound. It is built on first use, and is not pickled."""
        if "_make_state" not in vars(self):  # placement_of() sets it.
            raise ValueError("a Placement that was pickled or copied has no state")
        state: State = vars(self)["_make_state"]()
        return state


@public
@dataclass(frozen=True)
class Plan(Generic[State]):
    """The answer of `ClusterState.plan`. It is true if its placement is."""

    add: dict[str, int]
    """How many nodes of each type to add. A type with none is left out."""
    cost: Decimal
    """What they cost together."""
    placement: Placement[State]
    """Where each pod would go, and why some stay pending. Its `state` holds the new nodes."""
    nodes: dict[str, str]
    """The type of each new node, by the name that the node has in `placement`."""

    def __bool__(self) -> bool:
        return bool(self.placement)


@public
@dataclass(frozen=True)
class Shrink(LazyFields, Generic[State]):
    """The answer of `ClusterState.shrink`. It is true if a node can go."""

    remove: list[str]
    """The nodes that can go. Drained and deleted one at a time in this order, each drain holds."""
    saving: Decimal
    """What they cost together."""
    kept: dict[str, str]
    """Why each other node stays."""
    placement: Placement[State]
    """Where their pods would end up. Its `state` lacks the removed nodes."""
    causes: dict[str, list[str]]
    """Each cause in a few words, with the nodes that it keeps. The commonest comes first."""
    doubts: list[str]
    """The doubts that keep nodes whose pods have room elsewhere. No removal rests on one."""

    def __bool__(self) -> bool:
        return bool(self.remove)


@public
@dataclass(frozen=True)
class Order:
    """So many nodes of one type."""

    type: NodeType
    """Its `pool` is the cloud's group to grow, and its `labels` tell the zone."""
    count: int
    """How many to add. In `Step.cancel`, how many are still missing."""
    reason: str
    """What they are for, in words."""


@public
@dataclass(frozen=True)
class Step:
    """The answer of `Scaler.step`."""

    add: list[Order] = field(default_factory=list)
    """The nodes to order now. If the cloud refuses one of these, pass it to `Scaler.failed`."""
    cancel: list[Order] = field(default_factory=list)
    """The orders that were not delivered in time."""
    remove: list[str] = field(default_factory=list)
    """The nodes to drain and delete now, in this order."""
    waiting: list[Placed] = field(default_factory=list)
    """Each workload that has a pod for which there is no node and none is coming."""
