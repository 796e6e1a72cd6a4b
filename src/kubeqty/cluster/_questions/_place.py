"""Placing several workloads together."""

from __future__ import annotations

from collections.abc import Callable

from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._demand import Demand, Sizes, in_parts
from kubeqty.cluster._questions._outcome import Outcome, admit, place_all
from kubeqty.cluster._questions._placement import placement_of
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store


def place(
    store: Store, demands: list[Demand], make_state: Callable[[Store], State]
) -> Placement[State]:
    simulation = Simulation(store)
    parts = in_parts(simulation, demands)
    # A DaemonSet reaches a node before any other pod does.
    ordered = sorted(
        [part for each in parts for part in each], key=lambda each: each.wanted is not None
    )
    outcomes = _run(simulation, ordered)
    if len(ordered) > 1 and any(each.missing for each in outcomes.values()):
        _compare_with_largest_first(store, ordered, outcomes)
    return placement_of(
        simulation, [[outcomes[id(part)] for part in each] for each in parts], make_state
    )


def _run(simulation: Simulation, demands: list[Demand]) -> dict[int, Outcome]:
    """By the id of each demand."""
    outcomes = {id(demand): admit(simulation, demand) for demand in demands}
    place_all(simulation, list(outcomes.values()), simulation.nodes)
    return outcomes


def _compare_with_largest_first(
    store: Store, demands: list[Demand], outcomes: dict[int, Outcome]
) -> None:
    ordered = Sizes(node.allocatable for node in store.nodes.values()).largest_first(demands)
    if all(first is second for first, second in zip(demands, ordered, strict=True)):
        return
    others = _run(Simulation(store), ordered)
    if all(others[key].placed >= each.placed for key, each in outcomes.items()):
        for key, each in outcomes.items():
            if (count := others[key].placed) > each.placed:
                hint = f"in another order, largest first, {count:,} would be placed"
                each.reason = f"{each.reason}; {hint}" if each.reason else hint
