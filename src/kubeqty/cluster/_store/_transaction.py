"""An ingest while it is read. The store commits it whole, so a failure changes nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._schema._changes import ApiObject, Deletion, Page, Position, Skipped
from kubeqty.cluster._schema._records import UNCOUNTED, Node, Pod, Problem
from kubeqty.cluster._store._shared_dict import SharedDict

SAMPLE_KINDS = {"Pod": "PodMetrics", "Node": "NodeMetrics"}


class PodsByKey:
    """The API server lists pods in the order of their keys, which shows that none comes twice.

    So a list serves until that order breaks, or a key is looked up. It is much quicker to fill.
    """

    def __init__(self) -> None:
        self._listed: list[Pod] | None = []
        self._last_key = ""
        self._index: SharedDict | None = None

    def __len__(self) -> int:
        return len(self._indexed() if self._listed is None else self._listed)

    def values(self) -> list[Pod]:
        if self._listed is None:
            return list(self._indexed().entries().values())
        return self._listed.copy()

    def get(self, key: str) -> Pod | None:
        return None if self._index is None and key > self._last_key else self._indexed().get(key)

    def copy(self) -> PodsByKey:
        twin = PodsByKey()
        twin._listed, twin._index = None, self._indexed().copy()
        return twin

    def put(self, key: str, pod: Pod | None) -> Pod | None:
        """None removes the pod. Returns the one that the key held before."""
        if self._index is None and self._listed is not None and key > self._last_key:
            if pod is not None:
                self._last_key = key
                self._listed.append(pod)
            return None
        index = self._indexed()
        self._listed = None
        held: Pod | None = index.put(key, pod)
        return held

    def _indexed(self) -> SharedDict:
        if self._index is None:
            self._index = SharedDict(keyed(self._listed or []))
        return self._index


def keyed(pods: list[Pod]) -> dict[str, Pod]:
    by_key = {}
    for pod in pods:
        by_key[pod.key] = pod
    return by_key


class Transaction:
    """The last word on each object that an input names. To commit it twice changes no more.

    `stored` finds an object in the store by its kind and key.
    """

    def __init__(self, stored: Callable[[str, str], Any], has_samples: bool, collect: bool) -> None:
        self._stored, self._has_samples, self._collect = stored, has_samples, collect
        self.pods = PodsByKey()
        self.others: dict[tuple[str, str], Any] = {}
        self.deleted: set[tuple[str, str]] = set()  # These go first.
        self.stray_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}
        self.pages: list[Page] = []
        self.position: Position | Page | None = None

    def has_changes(self) -> bool:
        changes = self.pods, self.others, self.deleted
        return any((*changes, self.stray_problems, self.skipped, self.pages))

    def add(self, batch: list[Any]) -> None:
        for change in batch:
            if type(change) is Pod:
                self._add_pod(change)
            elif type(change) is Position:
                self.position = change
            elif type(change) is Node or type(change) is ApiObject:
                self._has_samples |= change.kind in SAMPLE_KINDS.values()
                self._make_way(change)
                self.others[change.kind, change.key] = change
            elif type(change) is Deletion:
                self._delete(change.of.kind, change.of.key, change.of.uid)
            elif type(change) is Page:
                self.position = change
                self.pages.append(change)
            elif type(change) is Skipped:
                self.skipped[change.kind] = self.skipped.get(change.kind, 0) + 1
            else:
                self._tolerate(change)
                self.stray_problems.add(change)

    def _add_pod(self, pod: Pod) -> None:
        # A finished pod removes its earlier version. A bad one is kept, for the report to name.
        if pod.footprint is UNCOUNTED and pod.problem is None:
            self._delete("Pod", pod.key, "")
            return
        if self._has_samples or pod.problem is not None:
            self._make_way(pod)
        self.pods.put(pod.key, pod)

    def _make_way(self, new: Any) -> None:
        """A namesake must not inherit the sample of usage."""
        if new.problem is not None:
            self._tolerate(new.problem)
        if self._has_samples and are_namesakes(self._held(new.kind, new.key), new.uid):
            self._delete(new.kind, new.key, "")

    def _delete(self, kind: str, key: str, uid: str) -> None:
        if are_namesakes(self._held(kind, key), uid):  # The name has since gone to a new object.
            return
        if kind == "Pod":
            self.pods.put(key, None)
        else:
            self.others.pop((kind, key), None)
        if self._stored(kind, key) is not None:
            self.deleted.add((kind, key))
        if self._has_samples and kind in SAMPLE_KINDS:
            self._delete(SAMPLE_KINDS[kind], key, "")

    def _held(self, kind: str, key: str) -> Any:
        written = self.pods.get(key) if kind == "Pod" else self.others.get((kind, key))
        if written is None and (kind, key) not in self.deleted:
            return self._stored(kind, key)
        return written

    def _tolerate(self, problem: Problem) -> None:
        if not self._collect:
            raise IngestError(problem.message, "", problem.object, problem.field)


def are_namesakes(held: Any, uid: str) -> bool:
    return bool(held is not None and uid and held.uid and held.uid != uid)
