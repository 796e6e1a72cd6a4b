"""Which container or rule decided each of a pod's numbers."""

from collections import defaultdict
from typing import NamedTuple

from kubeqty._public import public
from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import amount_of, from_counts
from kubeqty.cluster._manifests._counting import counted_resources
from kubeqty.cluster._rules._accounting import Accounts, is_sidecar, rounded_up
from kubeqty.cluster._rules._releases import DEFAULT, Release, release_named
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._pods import Container, PodResources

Parts = list[tuple[str, int]]

_RESIZED = " (resize: the amount in its status)"
_DEFAULTED = " (request taken from its limit)"


@public
class Decision(NamedTuple):
    """An amount, and the named parts that add up to it."""

    amount: Quantity
    """What the scheduler counts."""
    parts: list[tuple[str, Quantity]]
    """Each container or other part that decides it, with its share."""


@public
def explain_pod(pod: object, *, kubernetes: str = DEFAULT) -> dict[str, dict[str, Decision]]:
    """Say what decides each of a pod's amounts.

    Returns `{"requests": {resource: Decision}, "limits": {resource: Decision}}`.
    """
    release = release_named(kubernetes)
    written, counted = counted_resources(pod, release)
    return {
        side: _Side(written, counted, release, side == "limits").decisions()
        for side in ("requests", "limits")
    }


class _Side:
    """The requests of one pod, or its limits."""

    def __init__(
        self, written: PodResources, pod: PodResources, release: Release, limits: bool
    ) -> None:
        self._written = written
        self._pod = pod
        self._limits = limits
        self._accounts = Accounts(pod, release)

    def decisions(self) -> dict[str, Decision]:
        exact, found = self._accounts.total(self._limits), self._parts()
        decisions = {}
        for name, amount in sorted(from_counts(rounded_up(exact)).items()):
            parts = found.get(name, [])
            extras = [("overhead", exact[name] - _sum(parts))]
            extras.append(("rounding up", amount.nanos - exact[name]))
            parts += [extra for extra in extras if extra[1]]
            decisions[name] = Decision(amount, [(why, amount_of(name, n)) for why, n in parts])
        return decisions

    def _of(self, holder: Container | PodResources) -> Amounts:
        return holder.limits if self._limits else holder.requests

    def _parts(self) -> dict[str, Parts]:
        best: dict[str, Parts] = {}
        for view in self._accounts.views(self._limits):
            stated = self._accounts.stated_total(view, self._limits)
            found = {name: [(f"the pod{_RESIZED}", amount)] for name, amount in stated.items()}
            for name, parts in (found or self._container_parts(view)).items():
                if name not in best or _sum(parts) > _sum(best[name]):
                    best[name] = parts
        for name, amount in self._accounts.pod_level(self._limits).items():
            if amount != self._of(self._pod).get(name):
                best[name] = [(f"pod-level resources{_RESIZED}", amount)]
            elif name in self._of(self._written):
                best[name] = [("pod-level resources", amount)]
            elif amount != _sum(best.get(name, [])):  # Else the containers explain it better.
                note = "" if self._limits else _DEFAULTED
                best[name] = [(f"pod-level resources{note}", amount)]
        return best

    def _container_parts(self, view: str) -> dict[str, Parts]:
        pod, written, peaks = self._pod, self._written, dict[str, int]()
        self._accounts.peaks = peaks
        totals = self._accounts.containers_total(view, self._limits)
        running: dict[str, Parts] = defaultdict(list)
        at_peak: dict[str, Parts] = {}
        containers = pod.init_containers + pod.containers
        sources = written.init_containers + written.containers
        for index, (container, source) in enumerate(zip(containers, sources, strict=True)):
            is_init = index < len(pod.init_containers)
            runs_once = is_init and not is_sidecar(container)
            role = "init container" if runs_once else "sidecar" if is_init else "container"
            held = self._accounts.given(container, view, self._limits, runs_once)
            for name, amount in held.items():
                note = "" if name in self._of(source) else _DEFAULTED
                note = note if amount == self._of(container).get(name) else _RESIZED
                part = f"{role} {container.name}".strip() + note, amount
                if not runs_once:
                    running[name].append(part)
                elif peaks.get(name) == index:
                    at_peak[name] = [*running[name], part]
        return {
            name: running[name] if _sum(running[name]) == total else at_peak[name]
            for name, total in totals.items()
        }


def _sum(parts: Parts) -> int:
    return sum(nanos for _, nanos in parts)
