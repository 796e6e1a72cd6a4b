"""An ingest while it is read. The ledger commits it whole, so a failure changes nothing."""

from __future__ import annotations

from typing import Any

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._model._changes import Deletion, Filed, Page, Position, Skipped
from kubeqty.cluster._model._records import Node, Pod, Problem


class PodsByKey:
    """The API server lists pods in the order of their keys, which shows that none comes twice.

    So a list serves until that order breaks, or a key is looked up. It is much quicker to fill.
    """

    def __init__(self) -> None:
        self._listed: list[Pod] = []
        self._last_key = ""
        self._index: dict[str, Pod] | None = None

    def __len__(self) -> int:
        return len(self._listed if self._index is None else self._index)

    def values(self) -> list[Pod]:
        return self._listed.copy() if self._index is None else list(self._index.values())

    def index(self) -> dict[str, Pod]:
        if self._index is None:
            self._index = keyed(self._listed)
        return self._index

    def get(self, key: str) -> Pod | None:
        return None if self._index is None and key > self._last_key else self.index().get(key)

    def put(self, pod: Pod) -> None:
        if self._index is None and pod.key > self._last_key:
            self._listed.append(pod)
            self._last_key = pod.key
        else:
            self._to_change()[pod.key] = pod

    def remove(self, key: str) -> None:
        del self._to_change()[key]

    def _to_change(self) -> dict[str, Pod]:
        index = self.index()
        if self._listed:
            self._listed = []
        return index


def keyed(pods: list[Pod]) -> dict[str, Pod]:
    by_key = {}
    for pod in pods:
        by_key[pod.key] = pod
    return by_key


class Draft:
    """The last word on each object that an input names. Deletions are made first."""

    def __init__(self, collect: bool) -> None:
        self._collect = collect
        self.pods = PodsByKey()
        self.others: dict[tuple[str, str], Any] = {}
        self.deleted: dict[tuple[str, str], set[str]] = {}  # The uids; an empty one is any.
        self.unfiled_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}
        self.pages: list[Page] = []
        self.position: Position | Page | None = None

    def has_changes(self) -> bool:
        return any(
            (self.pods, self.others, self.deleted, self.unfiled_problems, self.skipped, self.pages)
        )

    def add(self, batch: list[Any]) -> None:
        for change in batch:
            if type(change) is Pod:
                self._add_pod(change)
            elif type(change) is Position:
                self.position = change
            elif type(change) is Node or type(change) is Filed:
                if change.problem is not None:
                    self._tolerate(change.problem)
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
                self.unfiled_problems.add(change)

    def _add_pod(self, pod: Pod) -> None:
        if pod.problem is not None:  # It is kept whatever its phase, so that the report names it.
            self._tolerate(pod.problem)
        elif pod.footprint is None:  # A finished pod is not kept, and removes its earlier version.
            self._delete("Pod", pod.key, "")
            return
        self.pods.put(pod)

    def _delete(self, kind: str, key: str, uid: str) -> None:
        drafted = self.pods.get(key) if kind == "Pod" else self.others.get((kind, key))
        if drafted is not None:
            if not is_among(drafted.uid, {uid}):
                return
            if kind == "Pod":
                self.pods.remove(key)
            else:
                del self.others[kind, key]
            uid = ""  # What the ledger holds was replaced, and so goes too.
        self.deleted.setdefault((kind, key), set()).add(uid)

    def _tolerate(self, problem: Problem) -> None:
        if not self._collect:
            raise IngestError(problem.message, "", problem.object, problem.field)


def is_among(held_uid: str, deleted_uids: set[str]) -> bool:
    """Another uid means that the name has since gone to a new object."""
    return held_uid in deleted_uids or not held_uid or "" in deleted_uids
