"""Whether evicting pods of lower priority would make room."""

from __future__ import annotations

from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._store._kernel import kernel


def may_preempt(placer: Placer) -> bool:
    question = placer.question
    simulation, priority = question.simulation, question.pod.priority
    if question.constraints.preemption_policy == "Never":
        return False
    among = placer.resources.offering(
        simulation.with_pods_below(priority) & placer.among, enough=True
    )
    verdicts = placer.verdicts
    for node in kernel.nodes_in(placer.filters[0].passing(among)):
        lower = {pod: n for pod, n in simulation.pods_on(node).items() if pod.priority < priority}
        verdicts.count_all(lower, node, -1)
        is_mended = bool(lower) and verdicts.admits(node)
        verdicts.count_all(lower, node, 1)
        if is_mended:
            return True
    return False
