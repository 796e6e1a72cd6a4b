"""Each request must be within what is free, and a pod slot must be left."""

from __future__ import annotations

from functools import lru_cache

from kubeqty._values._resources import describe_count
from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Question, Refusal


class Shortfall(Refusal):
    """Its subject is a list of each resource that is short, with the amount."""

    __slots__ = ()

    def codes(self) -> list[str]:
        return [f"insufficient:{resource}" for resource, _ in self.subject]

    def text(self) -> str:
        return ", ".join([_described(*shortage) for shortage in self.subject])


@lru_cache(maxsize=4096)
def _described(resource: str, short: int) -> str:
    return f"insufficient {resource} ({describe_count(resource, short)} short)"


class ResourcesFit(Filter):
    def __init__(self, question: Question) -> None:
        self._needs: list[tuple[str, int, list[int]]] = []
        for resource, need in question.pod.footprint.requests().items():
            free = question.scratch.free(resource).copy()
            for node, nominees in question.nominees.items():
                free[node] -= sum([each.footprint.request(resource) for each in nominees])
            self._needs.append((resource, need, free))

    def refusal(self, node: int) -> Refusal | None:
        short = []
        for resource, need, free in self._needs:
            if free[node] < need:
                short.append((resource, need - free[node]))
        return tuple.__new__(Shortfall, ("insufficient", "", short)) if short else None

    def room(self, node: int) -> int:
        least = NO_LIMIT
        for _, need, free in self._needs:
            times = free[node] // need
            if times < least:
                least = times
        return least if least > 0 else 0

    def add(self, node: int, count: int) -> None:
        for _, need, free in self._needs:
            free[node] -= count * need
