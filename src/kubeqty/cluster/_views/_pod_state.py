"""One pod, as users see it. What few of them read is decoded only when it is asked for."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts, from_nano_units
from kubeqty.cluster._rules._accounting import is_sidecar
from kubeqty.cluster._rules._status import is_ready, message_of, status_of, workload_of
from kubeqty.cluster._schema._records import Footprint, Pod
from kubeqty.cluster._schema._rows import time_of
from kubeqty.cluster._store._samples import pod_usage
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._lazy_fields import LazyFields, none

_STATES = ("running", "waiting", "terminated")


@public
@dataclass(frozen=True)
class ContainerState:
    """One container of a `PodState`."""

    name: str
    """The container's name."""
    requests: Resources
    """The requests in its spec."""
    limits: Resources
    """The limits in its spec."""
    state: str
    """One of "running", "waiting" and "terminated", or "" if it has no status yet."""


@public
@dataclass(frozen=True)
class PodState(LazyFields):
    """One pod, at the moment it was looked up. `fit` and `place` take it as a demand."""

    namespace: str
    """The pod's namespace."""
    name: str
    """The pod's name."""
    uid: str
    """The pod's uid, or "" if it has none."""
    node: str | None
    """The node that it is bound to, or None."""
    labels: dict[str, str]
    """The pod's own labels."""
    priority: int
    """Its `spec.priority`, or 0."""
    requests: Resources
    """What the scheduler counts for it."""
    limits: Resources
    """Its limits, by the same rules."""
    usage: Resources | None
    """What the metrics API last measured, or None if there is no sample."""
    status: str
    """One of "bound", "terminating", "gated", "unschedulable" and "waiting"."""
    message: str
    """Why the scheduler has not bound it, in the scheduler's words, or ""."""
    workload: str
    """Its controller, as in "Deployment/web", or ""."""
    phase: str = field(default_factory=str)
    """Its `status.phase`, or ""."""
    ready: bool = field(default_factory=bool)
    """Whether its Ready condition is true."""
    created: datetime | None = field(default_factory=none)
    """When it was created, in UTC, or None if it does not say."""
    ip: str = field(default_factory=str)
    """Its `status.podIP`, or "" until it has one."""
    annotations: dict[str, str] = field(default_factory=dict)
    """Those of its annotations whose keys the state was asked to keep."""
    containers: list[ContainerState] = field(default_factory=list)
    """Its app containers in the order of its spec, and then its sidecars."""


class Describer:
    """Makes PodStates. Like pods get the same Resources, which cannot be changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._amounts: dict[Footprint, tuple[Resources, Resources]] = {}

    def __call__(self, pod: Pod) -> PodState:
        if pod.footprint not in self._amounts:
            requests, limits = pod.footprint.stated_requests(), pod.footprint.limits()
            self._amounts[pod.footprint] = from_counts(requests), from_counts(limits)
        labels, used = pod.labels.value(), pod_usage(self._store, pod.key)
        return PodState._reading(
            _Source(pod),
            namespace=pod.namespace,
            name=pod.name,
            node=pod.node or None,
            labels=labels.labels.copy(),
            priority=pod.priority,
            requests=self._amounts[pod.footprint][0],
            limits=self._amounts[pod.footprint][1],
            usage=used and from_nano_units(used),
            status=status_of(pod),
            workload=workload_of(labels),
            phase=pod.status.phase,
        )


class _Source(NamedTuple):
    pod: Pod

    def uid(self) -> str:
        return self.pod.uid

    def message(self) -> str:
        return message_of(self.pod)

    def ready(self) -> bool:
        return is_ready(self.pod)

    def created(self) -> datetime | None:
        return time_of(self.pod.own().created)

    def ip(self) -> str:
        return self.pod.own().ip

    def annotations(self) -> dict[str, str]:
        return self.pod.own().annotations.copy()

    def containers(self) -> list[ContainerState]:
        return containers_of(self.pod)


def containers_of(pod: Pod) -> list[ContainerState]:
    resources = pod.resources.value()
    states = {
        each.name: next((state for state in _STATES if getattr(each, state)), "")
        for each in resources.statuses + resources.init_statuses
    }
    return [
        ContainerState(
            each.name,
            from_nano_units(each.requests),
            from_nano_units(each.limits),
            states.get(each.name, ""),
        )
        for each in (*resources.containers, *filter(is_sidecar, resources.init_containers))
    ]


def own_record(pod: PodState) -> Pod | None:
    """All that the filters read. One that was pickled, copied or edited has lost that."""
    source: _Source | None = vars(pod).get("_source")
    return source and source.pod


def record_of(pod: PodState, store: Store) -> Pod:
    key = f"{pod.namespace}/{pod.name}"
    record: Pod | None = own_record(pod) or store.pods.get(key)
    if record is None or record.uid != pod.uid or record.problem:
        raise ValueError(f"this PodState is a copy, and the state does not hold its pod, {key}")
    return record
