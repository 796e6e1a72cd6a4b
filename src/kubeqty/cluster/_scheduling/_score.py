"""The scheduler's least-allocated score, which ranks the nodes that a pod may go to."""

from __future__ import annotations

from kubeqty.cluster._scheduling._scratch import SCORED_CPU, SCORED_MEMORY, Scratch, taken_by
from kubeqty.cluster._schema._records import Pod

Rank = tuple[int, int, int]  # Sorts best first: minus the score, replicas on the node, the node.


class Ranking:
    """The scheduler breaks a tie at random. Here fewer replicas win, and then the name."""

    def __init__(self, scratch: Scratch, pod: Pod) -> None:
        self._cpu, self._memory = (
            taken_by(pod.footprint, SCORED_CPU),
            taken_by(pod.footprint, SCORED_MEMORY),
        )
        self._free_cpu, self._free_memory = scratch.free(SCORED_CPU), scratch.free(SCORED_MEMORY)
        self._all_cpu, self._all_memory = scratch.allocatable("cpu"), scratch.allocatable("memory")

    def rank(self, node: int, replicas: int) -> Rank:
        """For the next replica, on a node that has so many already."""
        all_cpu, all_memory = self._all_cpu[node], self._all_memory[node]
        cpu = _percent(self._free_cpu[node] - (replicas + 1) * self._cpu, all_cpu)
        memory = _percent(self._free_memory[node] - (replicas + 1) * self._memory, all_memory)
        score = (cpu + memory) // 2 if all_cpu and all_memory else cpu + memory
        return -score, replicas, node


def _percent(free: int, allocatable: int) -> int:
    return free * 100 // allocatable if free > 0 else 0
