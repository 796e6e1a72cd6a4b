"""How many replicas of a pod each node takes, and why the others take none."""

from __future__ import annotations

from dataclasses import dataclass

from kubeqty._values._resources import describe_count
from kubeqty.cluster._candidate import Candidate
from kubeqty.cluster._placement import PlacementFilter
from kubeqty.cluster._store._ledger import Ledger


@dataclass(frozen=True)
class ClusterFit:
    """True if one replica fits."""

    replicas: int
    nodes: dict[str, int]
    """How many replicas each node takes, for those that take one."""
    rejected: dict[str, str]
    """Why each other node takes none."""
    unchecked: list[str]
    """Constraints in the pod that kubeqty does not evaluate, and the scheduler does."""

    def __bool__(self) -> bool:
        return self.replicas > 0


def fit_cluster(ledger: Ledger, candidate: Candidate) -> ClusterFit:
    needs = [(name, need) for name, need in sorted(candidate.requests.items()) if need]
    placement = PlacementFilter(candidate.placement)
    nodes, rejected = {}, {}
    for name in sorted(ledger.nodes):
        node = ledger.nodes[name]
        if ledger.is_uncertain(node):
            rejected[name] = "uncertain: the node or one of its pods could not be read"
        elif candidate.node_name and candidate.node_name != name:
            rejected[name] = f"the pod's nodeName is {candidate.node_name}"
        elif objection := placement.objection(node):
            rejected[name] = objection
        else:
            offered, used = node.allocatable, ledger.tenancy(name).usage.requests()
            counts, shortages = [], []
            for resource, need in needs:
                free = offered.get(resource, 0) - used.get(resource, 0)
                counts.append(free // need)
                if free < need:
                    missing = describe_count(resource, need - free)
                    shortages.append(f"insufficient {resource} ({missing} short)")
            if shortages:
                rejected[name] = ", ".join(shortages)
            else:
                nodes[name] = 1 if candidate.one_per_node else min(counts)
    return ClusterFit(sum(nodes.values()), nodes, rejected, list(candidate.unchecked))
