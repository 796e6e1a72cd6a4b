"""Placing several workloads together."""

from __future__ import annotations

from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, Sizes, in_parts
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._placement import placement_of
from kubeqty.cluster._questions._run import Run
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
    parts = in_parts(Simulation(store), demands)
    # A DaemonSet reaches a node before any other pod does.
    ordered = sorted(
        [part for each in parts for part in each], key=lambda each: each.wanted is not None
    )
    run = Run(store, ordered)
    if len(ordered) > 1 and any(each.missing for each in run.outcomes.values()):
        _compare_with_largest_first(store, ordered, run.outcomes)
    grouped = [[run.outcomes[id(part)] for part in each] for each in parts]
    return placement_of(
        run.simulation, grouped, asker, evicted=evicted + run.evicted, refused=refused
    )


def _compare_with_largest_first(
    store: Store, demands: list[Demand], outcomes: dict[int, Outcome]
) -> None:
    ordered = Sizes(node.allocatable for node in store.nodes.values()).largest_first(demands)
    if all(first is second for first, second in zip(demands, ordered, strict=True)):
        return
    others = Run(store, ordered).outcomes
    if all(others[key].placed >= each.placed for key, each in outcomes.items()):
        for key, each in outcomes.items():
            if (count := others[key].placed) > each.placed:
                hint = f"in another order, largest first, {count:,} would be placed"
                each.reason = f"{each.reason}; {hint}" if each.reason else hint
