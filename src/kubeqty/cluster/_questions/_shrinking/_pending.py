"""The room that pending pods have now, which no removal may take from them."""

from __future__ import annotations

from kubeqty.cluster._questions._demand import Demand, Sizes, demands_of
from kubeqty.cluster._questions._outcome import Outcome, place, place_all
from kubeqty.cluster._questions._plan import pods_needing_nodes
from kubeqty.cluster._scheduling._groups import label_keys_read
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._store._store import Store


class Pending:
    """It places them as a plan does, before that buys anything."""

    def __init__(self, store: Store) -> None:
        simulation, pods = Simulation(store), pods_needing_nodes(store)
        sizes = Sizes(node.allocatable for node in simulation.table.nodes)
        demands = sizes.largest_first(demands_of(pods, label_keys_read(simulation, pods)))
        outcomes = [Outcome(each, len(each.pods), len(each.pods)) for each in demands]
        place_all(simulation, outcomes, simulation.nodes & ~simulation.table.not_ready)
        self._placed = [(each.demand, each.placed) for each in outcomes if each.placed]
        self.has_pods = bool(pods)

    def squeezed_out(self, simulation: Simulation) -> tuple[Demand | None, int]:
        """The first that has lost room, and how many were tried. The simulation stays as it is."""
        mark, among = simulation.mark(), simulation.nodes & ~simulation.table.not_ready
        outcomes = []
        for demand, count in self._placed:
            outcomes.append(outcome := Outcome(demand, count, count))
            place(simulation, outcome, among)
            if outcome.missing and not outcome.may_relent:
                break
        else:
            place_all(simulation, [each for each in outcomes if each.missing], among)
        simulation.undo(mark)
        return next((e.demand for e in reversed(outcomes) if e.missing), None), len(outcomes)
