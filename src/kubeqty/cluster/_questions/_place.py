"""Placing several workloads together."""

from itertools import chain

from kubeqty.cluster._questions._answers import Placement, State
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._demand import Demand, Sizes
from kubeqty.cluster._questions._outcome import Outcome, left_over
from kubeqty.cluster._questions._placement import placement_of
from kubeqty.cluster._questions._rehearsal import rehearsals
from kubeqty.cluster._questions._rollouts import roll_out
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._spare_room import has_spare_room
from kubeqty.cluster._questions._updates import Update, updates_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store


def place(
    store: Store, demands: list[Demand], refused: dict[str, str], asker: Asker[State]
) -> Placement[State]:
    simulation = Simulation(store)
    updates = updates_of(simulation, demands)
    is_safe = Doubt.TIGHT in asker.assume or _has_spare_room(simulation, updates)
    scheduler, has_old_pods = Scheduler(simulation, preempts=True), any(u.old for u in updates)
    grouped = _outcomes(scheduler, updates, at_once=False)
    if has_old_pods and updates[1:] and left_over(chain(*grouped)):
        other = Scheduler(Simulation(store), preempts=True)
        if not left_over(chain(*(together := _outcomes(other, updates, at_once=True)))):
            scheduler, grouped = other, together

    outcomes, evicted = {outcome.demand: outcome for outcome in chain(*grouped)}, scheduler.evicted
    if not (is_safe or refused or left_over(outcomes.values())):
        _rehearse(store, updates, outcomes, preempts=bool(evicted))
    elif len(outcomes) > 1 and not has_old_pods:
        _compare_with_largest_first(store, outcomes)
    return placement_of(scheduler.simulation, grouped, asker, evicted=evicted, refused=refused)


def _outcomes(scheduler: Scheduler, updates: list[Update], *, at_once: bool) -> list[list[Outcome]]:
    return [controller.outcomes for controller in roll_out(scheduler, updates, at_once=at_once)]


def _has_spare_room(simulation: Simulation, updates: list[Update]) -> bool:
    """An old ReplicaSet that is scaled up makes pods too."""
    demands = [part for update in updates for part in update.parts if part.wanted or part.is_daemon]
    for demand, _, old in updates:
        if old and not demand.is_daemon:
            demands.append(Demand("", old[0], max(demand.wanted - demand.old_pods, 0)))
    return has_spare_room(simulation, demands, simulation.nodes)


def _rehearse(
    store: Store, updates: list[Update], outcomes: dict[Demand, Outcome], *, preempts: bool
) -> None:
    for rehearsal in rehearsals(store, preempts=preempts):
        if short := left_over(chain(*_outcomes(rehearsal, updates, at_once=True))):
            for outcome in short:
                outcomes[outcome.demand].doubts.append(Doubt.TIGHT)
            return


def _compare_with_largest_first(store: Store, outcomes: dict[Demand, Outcome]) -> None:
    if not any(outcome.missing for outcome in outcomes.values()):
        return
    sizes = Sizes([node.allocatable for node in store.nodes.values()])
    ordered = sizes.largest_first(list(outcomes))
    if ordered == sorted(outcomes, key=lambda demand: not demand.is_daemon):
        return
    others = Scheduler(Simulation(store), preempts=True).run(ordered)
    if all(other.placed >= outcomes[other.demand].placed for other in others):
        for other in others:
            outcome = outcomes[other.demand]
            if other.placed > outcome.placed:
                hint = f"in another order, largest first, {other.placed:,} would be placed"
                outcome.reason = f"{outcome.reason}; {hint}" if outcome.reason else hint
