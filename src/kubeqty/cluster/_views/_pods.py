"""A state's pods, as users see them."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from functools import partial
from typing import Any

from kubeqty._errors import quote
from kubeqty._parsing._exact import check_choice
from kubeqty._public import public
from kubeqty._values._scheduler_units import SchedulerUnits, let_yaml_dump
from kubeqty.cluster._rules._selector_text import label_key_of, read_selector
from kubeqty.cluster._rules._status import PENDING_STATUSES, STATUSES, workload_of
from kubeqty.cluster._schema._pods import Labels
from kubeqty.cluster._schema._records import Footprint, Lazy, Pod
from kubeqty.cluster._store import _selection
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._store import PENDING, Store
from kubeqty.cluster._views import _arrow
from kubeqty.cluster._views._pod_state import Describer, PodState

Narrow = Callable[[list[Pod]], list[Pod]]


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
        """The pods that match all that is given.

        A `status` of "pending" is any of its three, and "held" is every pod that has a node.
        """
        for name, value in ("node", node), ("namespace", namespace):
            if value is not None and not isinstance(value, str):
                raise TypeError(f"{name} must be a name, not {quote(value)}")
        nodes = [self._node, node]
        steps = list(self._steps)
        if namespace is not None:
            steps.append(partial(_selection.in_namespace, namespace=str(namespace)))
        if selector is not None:
            steps.append(partial(_selection.with_labels, selector=read_selector(selector)))
        if status == "held":
            steps.append(partial(_selection.with_node, has_one=True))
        elif status is not None:
            check_choice("status", status, (*STATUSES, "pending", "held"))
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
        and those whose label has an empty value are under "(empty)". Each entry has `requested`,
        `limits` and `pending`, which is the part of `requested` that has no node.
        """
        add_up: Callable[[list[Pod]], dict[str, Footprint]] = _selection.totals_by_node
        if by != "node":
            add_up = partial(_selection.totals_by_labels, key_of=_key_function(by))
        pods = self._chosen()
        totals, pending = add_up(pods), add_up(_selection.with_node(pods, False))
        let_yaml_dump()
        return {
            key: {
                "requested": SchedulerUnits(totals[key].requests()),
                "limits": SchedulerUnits(totals[key].limits()),
                "pending": SchedulerUnits(pending[key].requests() if key in pending else {}),
            }
            for key in sorted(totals)
        }

    def alike(self) -> list[list[PodState]]:
        """The pods in groups that the scheduler's filters cannot tell apart, largest first."""
        from kubeqty.cluster._scheduling._alike import alike, label_keys_read
        from kubeqty.cluster._scheduling._simulation import Simulation

        with self._store.lock:
            pods, store = self._chosen(), self._store.frozen()
        describe, keys = Describer(store), label_keys_read(Simulation(store), pods)
        return [list(map(describe, group)) for group in alike(pods, keys)]

    def to_arrow(self) -> Any:
        """A row for each pod, for `pyarrow.table()` or `polars.DataFrame()`.

        Each amount is an int64 column in scheduler units, such as `requests.cpu`.
        """
        return _arrow.of_pods(*self._sorted())

    def __getitem__(self, key: str) -> PodState:
        with self._store.lock:
            store = self._store.latest()
            pod = store.pods.get(key) if isinstance(key, str) else None
            if pod is None or self._node not in (None, pod.node) or not self._narrowed([pod]):
                raise KeyError(key)
            return Describer(store)(pod)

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
        describe = Describer(store)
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
