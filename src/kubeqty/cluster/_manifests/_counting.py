"""pod_requests and pod_limits. A stored pod takes a short way, since they are called in loops."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._ingest._documents import Walker
from kubeqty.cluster._manifests._reading import only_workload
from kubeqty.cluster._manifests._workload import sections_of
from kubeqty.cluster._rules._accounting import Accounts, rounded_up
from kubeqty.cluster._rules._defaults import with_defaults
from kubeqty.cluster._rules._releases import DEFAULT, Release, release_named
from kubeqty.cluster._schema._kinds import POD
from kubeqty.cluster._schema._pods import OwnFields, PodResources, PodStatus
from kubeqty.cluster._schema._records import Lazy

# A pod that has a phase is stored, so its metadata is not needed.
_COUNTED = replace(
    POD, sections=(OwnFields, PodStatus, PodResources), unread=("ports", "state", "metadata")
)
_KEPT_SHAPES = 4096


@public
def pod_requests(pod: object, *, kubernetes: str = DEFAULT) -> Resources:
    """What the scheduler counts for a pod, or for the pod of a workload with one template.

    `pod` is a mapping or a model of the official client. `kubernetes` is the release whose rules
    apply.
    """
    return _counter(kubernetes, False).count(pod)


@public
def pod_limits(pod: object, *, kubernetes: str = DEFAULT) -> Resources:
    """The pod's limits, by the same rules as `pod_requests`."""
    return _counter(kubernetes, True).count(pod)


def counted_resources(manifest: object, release: Release) -> tuple[PodResources, PodResources]:
    """A pod's resources as they are written, and as the API server would store them."""
    pod = sections_of(only_workload(manifest)[0])
    return pod.resources, pod.resources if pod.is_stored else with_defaults(pod.resources, release)


class _Counter:
    def __init__(self, release: Release, limits: bool) -> None:
        self._release = release
        self._total = partial(_total, release, limits)
        self._idle: list[Walker] = []  # A walker serves one thread at a time.

    def count(self, pod: object) -> Resources:
        try:
            walker = self._idle.pop()
        except IndexError:
            walker = Walker({_COUNTED: self._count_stored}, _KEPT_SHAPES)
        try:
            counted: Resources | None = walker.read_usual(pod)
        finally:
            self._idle.append(walker)
        return self._total(counted_resources(pod, self._release)[1]) if counted is None else counted

    def _count_stored(
        self,
        name: str,
        own: Any,
        unfold_own: Any,
        status: Lazy[PodStatus],
        resources: Lazy[PodResources],
        fault: Any = None,
    ) -> Resources | None:
        """None for a bad amount too, which is left for the long way to name."""
        if fault is not None or not status.value().phase:
            return None
        try:
            return resources.derived(self._total)
        except BadField:
            return None


def _total(release: Release, limits: bool, pod: PodResources) -> Resources:
    return from_counts(rounded_up(Accounts(pod, release).total(limits)))


@lru_cache(maxsize=16)
def _counter(kubernetes: str, limits: bool) -> _Counter:
    return _Counter(release_named(kubernetes), limits)
