"""Which container or rule decided each of a pod's numbers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from kubeqty._quantity import Quantity
from kubeqty._resources import amount_of, from_scheduler_units
from kubeqty.cluster import _accounting
from kubeqty.cluster._manifest import Manifest
from kubeqty.cluster._records import Amounts, PodResources


class Decision(NamedTuple):
    """An amount, and the named parts that add up to it."""

    amount: Quantity
    parts: list[tuple[str, Quantity]]


def explain_pod(pod: object) -> dict[str, dict[str, Decision]]:
    """Return {"requests": {resource: Decision}, "limits": {resource: Decision}}."""
    manifest = Manifest(pod)
    return {side: _Side(manifest, side).decisions() for side in ("requests", "limits")}


class _Side:
    """The requests of one pod, or its limits."""

    def __init__(self, manifest: Manifest, side: str) -> None:
        self._pod: PodResources = manifest.resources
        self._written = manifest.written
        self._side = side
        self._stages = [self._of(stage) for stage in _accounting.stage_totals(self._pod)]

    def decisions(self) -> dict[str, Decision]:
        exact = self._of(_accounting.pod_total(self._pod))
        decisions = {}
        for name, amount in sorted(from_scheduler_units(_accounting.rounded_up(exact)).items()):
            parts = list(self._pod_level_part(name) or self._container_parts(name))
            overhead = exact[name] - sum(nanos for _, nanos in parts)
            extras = [("overhead", overhead), ("rounding up", amount.nanos - exact[name])]
            parts += [extra for extra in extras if extra[1]]
            decisions[name] = Decision(amount, [(why, amount_of(name, n)) for why, n in parts])
        return decisions

    def _of(self, amounts: Amounts) -> dict[str, int]:
        return amounts.requests if self._side == "requests" else amounts.limits

    def _pod_level_part(self, name: str) -> list[tuple[str, int]]:
        pod_level = self._of(self._pod.pod_level)
        if name not in pod_level or not _accounting.is_pod_level(name):
            return []
        if name in self._of(self._written.pod_level):
            return [("pod-level resources", pod_level[name])]
        if self._of(_accounting.containers_total(self._pod)).get(name) == pod_level[name]:
            return []  # The default was the containers' total, and they explain it better.
        return [("pod-level resources (request taken from its limit)", pod_level[name])]

    def _container_parts(self, name: str) -> Iterator[tuple[str, int]]:
        pod, written = self._pod, self._written
        totals = [stage.get(name, 0) for stage in self._stages]
        peak = len(totals) - 1 if totals[-1] == max(totals) else totals.index(max(totals))

        members = []
        stage = 0
        for container, source in zip(pod.init_containers, written.init_containers, strict=True):
            if _accounting.is_sidecar(container):
                members.append(("sidecar", container, source))
            elif stage == peak:
                members.append(("init container", container, source))
                break
            else:
                stage += 1
        else:
            pairs = zip(pod.containers, written.containers, strict=True)
            members += [("container", container, source) for container, source in pairs]

        for role, container, source in members:
            asked = container.resources
            held = asked if role == "init container" else _accounting.in_effect(pod, container)
            if name not in self._of(held):
                continue
            note = ""
            if self._of(held)[name] != self._of(asked).get(name):
                note = " (resize: the amount in its status)"
            elif name not in self._of(source.resources):
                note = " (request taken from its limit)"
            yield f"{role} {container.name}".strip() + note, self._of(held)[name]
