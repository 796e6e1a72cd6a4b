"""A state's pods, as users see them."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from kubeqty._errors import quote
from kubeqty._parsing._exact import check_choice
from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts, from_nano_units
from kubeqty._values._scheduler_units import SchedulerUnits, let_yaml_dump
from kubeqty.cluster._rules._accounting import rounded_up
from kubeqty.cluster._rules._selector_text import label_key_of, read_selector
from kubeqty.cluster._rules._status import (
    PENDING_STATUSES,
    STATUSES,
    message_of,
    status_of,
    workload_of,
)
from kubeqty.cluster._scheduling._groups import alike, label_keys_read
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._pods import Labels
from kubeqty.cluster._schema._records import Footprint, Lazy, Pod
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._samples import pod_usage
from kubeqty.cluster._store._store import PENDING, Store
from kubeqty.cluster._views import _arrow
from kubeqty.cluster._views._report import requested_and_limits

Narrow = Callable[[list[Pod]], list[Pod]]


@public
@dataclass(frozen=True)
class PodState:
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

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def record_of(pod: PodState, store: Store) -> Pod:
    """All that the filters read. One that was pickled or copied has lost that, and is looked up."""
    key = f"{pod.namespace}/{pod.name}"
    record: Pod | None = vars(pod).get("_record") or store.pods.get(key)
    if record is None or record.uid != pod.uid or record.problem:
        raise ValueError(f"this PodState is a copy, and the state does not hold its pod, {key}")
    return record


@public
class Pods(Mapping[str, PodState]):
    """Pods by "namespace/name", in sorted order. Finished pods are not kept.

    The view follows its state, and `items()` and `values()` are of one moment.
    """

    def __init__(
        self, _store: CurrentStore, _node: str | None = None, _steps: tuple[Narrow, ...] = ()
    ) -> None:
        self._store = _store
        self._node = _node  # If set, only this node's pods are looked at.
        self._steps = _steps
        self._last: tuple[int, list[Pod]] = -1, []

    def where(
        self,
        *,
        node: str | None = None,
        namespace: str | None = None,
        selector: str | Mapping[str, str] | None = None,
        status: str | None = None,
    ) -> Pods:
        """The pods that match all that is given. A `status` of "pending" is any of its three."""
        for name, value in ("node", node), ("namespace", namespace):
            if value is not None and not isinstance(value, str):
                raise TypeError(f"{name} must be a name, not {quote(value)}")
        nodes = [self._node, node]
        steps = list(self._steps)
        if namespace is not None:
            steps.append(partial(_selection.in_namespace, namespace=str(namespace)))
        if selector is not None:
            steps.append(partial(_selection.with_labels, selector=read_selector(selector)))
        if status is not None:
            check_choice("status", status, (*STATUSES, "pending"))
            statuses = PENDING_STATUSES if status == "pending" else (status,)
            steps.append(partial(_selection.with_status, statuses=statuses))
            nodes.append(PENDING if statuses[0] in PENDING_STATUSES else None)
        named = {each for each in nodes if each is not None}
        if len(named) > 1:
            steps = [lambda pods: []]
        return Pods(self._store, min(named, default=None), tuple(steps))

    def totals(self, by: str) -> dict[str, dict[str, SchedulerUnits]]:
        """What the pods request and are limited to, in scheduler units, for each key.

        `by` is "node", "namespace", "workload" or "label:KEY". Pods with no such key are under "",
        and those whose label has an empty value are under "(empty)".
        """
        if by == "node":
            totals = _selection.totals_by_node(self._chosen())
        else:
            key_of = _key_function(by)
            totals = _selection.totals_by_labels(self._chosen(), key_of)
        let_yaml_dump()
        return {key: requested_and_limits(totals[key]) for key in sorted(totals)}

    def alike(self) -> list[list[PodState]]:
        """The pods in groups that the scheduler's filters cannot tell apart, largest first."""
        with self._store.lock:
            pods, store = self._chosen(), self._store.frozen()
        describe, keys = _Describer(store), label_keys_read(Simulation(store), pods)
        return [list(map(describe, group)) for group in alike(pods, keys)]

    def to_arrow(self) -> Any:
        """A row for each pod, for `pyarrow.table()` or `polars.DataFrame()`.

        Each amount is an int64 column in scheduler units, such as `requests.cpu`.
        """
        pods, store = self._sorted()
        workloads = {labels: workload_of(labels.value()) for labels in {pod.labels for pod in pods}}
        amounts = {
            each: (each.stated_requests(), each.limits())
            for each in {pod.footprint for pod in pods}
        }
        plain: dict[str, tuple[str, list[Any]]] = {
            "namespace": ("string", [pod.namespace for pod in pods]),
            "name": ("string", [pod.name for pod in pods]),
            "uid": ("string", [pod.uid for pod in pods]),
            "node": ("string", [pod.node or None for pod in pods]),
            "status": ("string", list(map(status_of, pods))),
            "workload": ("string", [workloads[pod.labels] for pod in pods]),
            "priority": ("int64", [pod.priority for pod in pods]),
        }
        columns: dict[str, list[Any]] = {
            "requests": [amounts[pod.footprint][0] for pod in pods],
            "limits": [amounts[pod.footprint][1] for pod in pods],
            "usage": [rounded_up(pod_usage(store, pod.key) or {}) for pod in pods],
        }
        return _arrow.table(plain, columns)

    def __getitem__(self, key: str) -> PodState:
        with self._store.lock:
            store = self._store.latest()
            pod = store.pods.get(key) if isinstance(key, str) else None
            if pod is None or self._node not in (None, pod.node) or not self._narrowed([pod]):
                raise KeyError(key)
            return _Describer(store)(pod)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(_selection.keys_of(self._chosen())))

    def __len__(self) -> int:
        with self._store.lock:
            if self._node is None and not self._steps:
                store = self._store.latest()
                return len(store.pods) - len(store.bad_pods)
        return len(self._chosen())

    def items(self) -> ItemsView[str, PodState]:
        """Each key with its pod, all of one moment."""
        return self._now().items()

    def values(self) -> ValuesView[PodState]:
        """The pods, all of one moment."""
        return self._now().values()

    def __repr__(self) -> str:
        return f"<{len(self):,} pods>"

    def _now(self) -> dict[str, PodState]:
        pods, store = self._sorted()
        describe = _Describer(store)
        return {pod.key: describe(pod) for pod in pods}

    def _sorted(self) -> tuple[list[Pod], Store]:
        """The pods, and a store that has their samples of usage."""
        store = self._store.frozen()
        return sorted(self._narrowed(self._all(store)), key=_key), store

    def _chosen(self) -> list[Pod]:
        with self._store.lock:
            version, (last_version, last) = self._store.version, self._last
            if version == last_version:
                return last
            pods = self._all(self._store.latest())
        self._last = version, (chosen := self._narrowed(pods))
        return chosen

    def _all(self, store: Store) -> list[Pod]:
        return store.pods.values() if self._node is None else store.pods_on(self._node).pods()

    def _narrowed(self, pods: list[Pod]) -> list[Pod]:
        pods = _selection.readable(pods)
        for step in self._steps:
            pods = step(pods)
        return pods


class _Describer:
    """Like pods get the same Resources, which cannot be changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._amounts: dict[Footprint, tuple[Resources, Resources]] = {}

    def __call__(self, pod: Pod) -> PodState:
        if pod.footprint not in self._amounts:
            requests, limits = pod.footprint.stated_requests(), pod.footprint.limits()
            self._amounts[pod.footprint] = from_counts(requests), from_counts(limits)
        labels, used = pod.labels.value(), pod_usage(self._store, pod.key)
        state = object.__new__(PodState)  # A frozen dataclass's own constructor is slow.
        vars(state).update(
            namespace=pod.namespace,
            name=pod.name,
            uid=pod.uid,
            node=pod.node or None,
            labels=labels.labels.copy(),
            priority=pod.priority,
            requests=self._amounts[pod.footprint][0],
            limits=self._amounts[pod.footprint][1],
            usage=used and from_nano_units(used),
            status=status_of(pod),
            message=message_of(pod),
            workload=workload_of(labels),
            _record=pod,
        )
        return state


def _key(pod: Pod) -> str:
    return pod.key


def _empty_in(labels: Lazy[Labels], key: str) -> str:
    return "(empty)" if key in labels.value().labels else ""  # No label can have that value.


def _key_function(by: str) -> Callable[[str, Lazy[Labels]], str]:
    if by == "namespace":
        return lambda namespace, _: namespace
    if by == "workload":
        return lambda namespace, labels: (
            (name := workload_of(labels.value())) and f"{namespace}/{name}"
        )
    if key := label_key_of(by):
        return lambda _, labels: labels.value().labels.get(key, "") or _empty_in(labels, key)
    raise ValueError(f'by must be "node", "namespace", "workload" or "label:KEY", not {quote(by)}')
