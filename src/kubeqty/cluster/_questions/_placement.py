"""What became of several workloads, as users see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._questions._outcome import Outcome, store_after
from kubeqty.cluster._questions._unchecked import unchecked_of
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store

if TYPE_CHECKING:
    import typing_extensions

    State = typing_extensions.TypeVar("State", default=Any)  # The ClusterState that was asked
else:
    State = TypeVar("State")


@public
@dataclass(frozen=True)
class Placed:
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


@public
@dataclass(frozen=True)
class Placement(Generic[State]):
    """The answer of `place` and `drain`. It is true if every pod was placed."""

    workloads: list[Placed]
    """A record for each pod template."""
    unchecked: list[str]
    """What kubeqty did not evaluate, and the cluster would."""
    lost: list[str] = field(default_factory=list)
    """A drain's pods that have no controller, as namespace/name. Nothing would make them again."""

    def __bool__(self) -> bool:
        return not self.lost and all(each.placed == each.wanted for each in self.workloads)

    @cached_property
    def state(self) -> State:
        """A new state with the placed pods bound. It is built on first use, and is not pickled."""
        if "_make_state" not in vars(self):  # placement_of() sets it.
            raise ValueError("a Placement that was pickled or copied has no state")
        state: State = vars(self)["_make_state"]()
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {"workloads": self.workloads, "unchecked": self.unchecked, "lost": self.lost}


def placement_of(
    simulation: Simulation,
    grouped: list[list[Outcome]],
    make_state: Callable[[Store], State],
    lost: Iterable[str] = (),
) -> Placement[State]:
    outcomes = [outcome for group in grouped for outcome in group]
    unchecked = dict.fromkeys(name for each in outcomes for name in unchecked_of(simulation, each))
    workloads = [_placed(simulation, each) for each in grouped]
    placement: Placement[State] = Placement(workloads, [*unchecked], sorted(lost))
    vars(placement)["_make_state"] = lambda: make_state(store_after(simulation, outcomes))
    return placement


def grouped_by_name(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Pods of one template are placed apart if a selector tells them apart, but told together."""
    groups: dict[object, list[Outcome]] = {}
    for each in sorted(outcomes, key=lambda each: each.demand.name):
        key = each.demand.name, *each.demand.pod.footprint.requests().items()
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def _placed(simulation: Simulation, outcomes: list[Outcome]) -> Placed:
    nodes: dict[str, int] = {}
    for each in outcomes:
        for node, count in each.counts.items():
            name = simulation.table.names[node]
            nodes[name] = nodes.get(name, 0) + count
    short = [each for each in outcomes if each.placed < each.wanted]
    return Placed(
        outcomes[0].demand.name,
        sum(each.wanted for each in outcomes),
        sum(nodes.values()),
        dict(sorted(nodes.items())),
        from_counts(outcomes[0].demand.pod.footprint.stated_requests()),
        "; ".join(filter(None, (short[-1].admission, short[-1].reason))) if short else "",
    )
