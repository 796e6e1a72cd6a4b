"""Placing several workloads together."""

from __future__ import annotations

from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, Sizes, in_parts
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._placement import placement_of
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._updates import Updates
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store


def place(
    store: Store, demands: list[Demand], refused: dict[str, str], asker: Asker[State]
) -> Placement[State]:
    updates = Updates(store, demands)
    stalled, evicted = updates.try_surges(store, preempts=True)
    for update, outcome in stalled:
        update.stall(outcome)
    store = updates.once_rolled_out(store, evicted)

    scheduler = Scheduler(Simulation(store), preempts=True)
    parts = in_parts(scheduler.simulation, demands)
    # A DaemonSet reaches a node before any other pod does.
    ordered = sorted([part for own in parts for part in own], key=lambda part: not part.is_daemon)
    outcomes = dict(zip(ordered, scheduler.run(ordered), strict=True))
    if len(ordered) > 1 and any(outcome.missing for outcome in outcomes.values()):
        _compare_with_largest_first(store, outcomes)
    grouped = [[outcomes[part] for part in own] for own in parts]
    evicted += scheduler.evicted
    return placement_of(scheduler.simulation, grouped, asker, evicted=evicted, refused=refused)


def _compare_with_largest_first(store: Store, outcomes: dict[Demand, Outcome]) -> None:
    sizes = Sizes([node.allocatable for node in store.nodes.values()])
    ordered = sizes.largest_first(list(outcomes))
    if ordered == list(outcomes):
        return
    others = Scheduler(Simulation(store), preempts=True).run(ordered)
    if all(other.placed >= outcomes[other.demand].placed for other in others):
        for other in others:
            outcome = outcomes[other.demand]
            if other.placed > outcome.placed:
                hint = f"in another order, largest first, {other.placed:,} would be placed"
                outcome.reason = f"{outcome.reason}; {hint}" if outcome.reason else hint
