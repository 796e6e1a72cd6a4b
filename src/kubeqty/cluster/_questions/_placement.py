"""Placing several workloads together, and draining nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kubeqty._errors import quote
from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._manifests._template import MEMBER
from kubeqty.cluster._rules._status import (
    controller_of,
    stays_on_its_node,
    workload_of,
)
from kubeqty.cluster._rules._taints import CORDON
from kubeqty.cluster._scheduling._demand import Demand, largest_first
from kubeqty.cluster._scheduling._groups import alike, label_keys_read
from kubeqty.cluster._scheduling._session import Outcome, Session
from kubeqty.cluster._schema._changes import Change, Deletion
from kubeqty.cluster._schema._records import Pod, moved
from kubeqty.cluster._store._store import Store

if TYPE_CHECKING:
    from kubeqty.cluster._state import ClusterState

Restate = Callable[[Store], Any]  # Makes a ClusterState of a store.

MOST_SINGLED_OUT = 1000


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
class Placement:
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
    def state(self) -> ClusterState:
        """A new state with the placed pods bound. It is built on first use, and is not pickled."""
        if "_make_state" not in vars(self):  # placement_of() sets it.
            raise ValueError("a Placement that was pickled or copied has no state")
        state: ClusterState = vars(self)["_make_state"]()
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {"workloads": self.workloads, "unchecked": self.unchecked, "lost": self.lost}


def place(store: Store, demands: list[Demand], restate: Restate) -> Placement:
    parts = singled_out(store, demands)
    every = [part for each in parts for part in each]
    # A DaemonSet reaches a node before any other pod does.
    session, outcomes = _run(store, sorted(every, key=lambda each: each.wanted is not None))
    if len(every) > 1 and any(each.placed < each.admitted for each in outcomes):
        _compare_with_largest_first(session, outcomes)
    by_demand = {id(each.demand): each for each in outcomes}
    grouped = [[by_demand[id(part)] for part in each] for each in parts]
    return placement_of(session, grouped, restate)


def drain(store: Store, names: tuple[str, ...], restate: Restate) -> Placement:
    changes: list[Change] = []
    evicted, lost = [], []
    for name in dict.fromkeys(names):
        node = store.nodes.get(name) if isinstance(name, str) else None
        if node is None:
            raise ValueError(f"the state has no node {quote(name)}")
        if store.is_uncertain(node):
            raise ValueError(
                f"node {name} cannot be drained: it or one of its pods could not be read"
            )
        taints = (*dict.fromkeys((*node.taints, CORDON)),)
        changes.append(node.changed(taints, False, node.allocatable))
        for pod in store.pods_on(name).pods():
            labels = pod.labels.value()
            if stays_on_its_node(labels):
                continue
            if controller_of(labels) and not pod.status.terminating:
                evicted.append(moved(pod, pod.name, ""))
            else:  # The controller of a terminating pod has already made its successor.
                changes.append(Deletion(pod))
                lost += [] if pod.status.terminating else [pod.key]
    store = store.after([*changes, *evicted])
    demands = demands_of(store, evicted)
    session, outcomes = _run(store, largest_first(store.nodes.values(), demands), names)
    placement = placement_of(session, grouped_by_name(outcomes), restate, sorted(lost))
    placement.unchecked.append("disruptionBudgets")
    return placement


def demands_of(store: Store, pending: list[Pod], others: list[Pod] | None = None) -> list[Demand]:
    """For pods that the store holds as pending. `others` will be placed with them."""
    groups = alike(pending, label_keys_read(store, pending + (others or [])), by_workload=True)
    demands = []
    for pods in groups:
        workload = workload_of(pods[0].labels.value())
        name = f"{pods[0].namespace}/{workload}" if workload else pods[0].key
        more = f" and {len(pods) - 1:,} more" if len(pods) > 1 and not workload else ""
        demands.append(Demand(name + more, pods[0], len(pods), pods))
    return demands


def grouped_by_name(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Pods of one template are placed apart if a selector tells them apart, but told together."""
    groups: dict[object, list[Outcome]] = {}
    for each in sorted(outcomes, key=lambda each: each.demand.name):
        key = each.demand.name, *each.demand.pod.footprint.requests().items()
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def placement_of(
    session: Session,
    grouped: list[list[Outcome]],
    restate: Restate,
    lost: list[str] | None = None,
    new_nodes: list[int] | None = None,
) -> Placement:
    outcomes = [outcome for group in grouped for outcome in group]
    unchecked = dict.fromkeys(name for each in outcomes for name in each.unchecked)
    placement = Placement([_placed(session, each) for each in grouped], [*unchecked], lost or [])
    vars(placement)["_make_state"] = lambda: restate(session.store_after(outcomes, new_nodes or ()))
    return placement


def _placed(session: Session, outcomes: list[Outcome]) -> Placed:
    nodes: dict[str, int] = {}
    for each in outcomes:
        for node, count in each.counts.items():
            name = session.scratch.nodes[node].key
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


def _run(
    store: Store, demands: list[Demand], barred: tuple[str, ...] = ()
) -> tuple[Session, list[Outcome]]:
    session, outcomes = Session(store, barred), []
    for demand in demands:
        outcomes.append(outcome := session.admit(demand))
        session.explain(outcome, session.place(outcome))
    return session, outcomes


def _compare_with_largest_first(session: Session, outcomes: list[Outcome]) -> None:
    store, demands = session.scratch.store, [each.demand for each in outcomes]
    ordered = largest_first(store.nodes.values(), demands)
    if all(first is second for first, second in zip(demands, ordered, strict=True)):
        return
    other = Session(store)
    placed = {}
    for demand in ordered:
        other.place(outcome := other.admit(demand))
        placed[id(demand)] = outcome.placed
    if all(placed[id(each.demand)] >= each.placed for each in outcomes):
        for each in outcomes:
            if (count := placed[id(each.demand)]) > each.placed:
                hint = f"in another order, largest first, {count:,} would be placed"
                each.reason = f"{each.reason}; {hint}" if each.reason else hint


def singled_out(store: Store, demands: list[Demand]) -> list[list[Demand]]:
    """Some labels differ between a workload's pods. If a selector reads one, they go apart."""
    has_more = any(each.origin.get("numbered") or each.origin.get("prefixes") for each in demands)
    keys = label_keys_read(store, [each.pod for each in demands]) if has_more else set()
    return [_parts(each, keys) for each in demands]


def _parts(demand: Demand, keys: set[str]) -> list[Demand]:
    origin, wanted = demand.origin, demand.wanted or 0
    known = {*demand.pod.labels.value().labels, *origin.get("lacks", ())}
    if any(key.startswith(tuple(origin.get("prefixes", ()))) for key in keys - known):
        demand = replace(demand, unchecked=[*demand.unchecked, "operatorLabels"])
    read = "".join(value for key, value in origin.get("numbered", {}).items() if key in keys)
    size = 1 if MEMBER in read else origin.get("group_size") or 1
    if not read or wanted <= size:
        return [demand]
    if wanted > size * MOST_SINGLED_OUT:
        return [replace(demand, unchecked=[*demand.unchecked, "statefulSetPodLabels"])]
    return [demand.part(first, min(size, wanted - first)) for first in range(0, wanted, size)]
