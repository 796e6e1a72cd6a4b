"""An ingest while it is read. The ledger commits it whole, so a failure changes nothing."""

from __future__ import annotations

from typing import Any

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._model._changes import Deletion, Filed, Page, Position, Skipped
from kubeqty.cluster._model._records import Node, Pod, Problem


class Draft:
    """The last word on each object that an input names. Deletions are made first."""

    def __init__(self, collect: bool) -> None:
        self._collect = collect
        self.pods: dict[str, Pod] = {}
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
        if pod.problem is not None:
            self._tolerate(pod.problem)
        elif pod.usage is None:
            self._delete("Pod", pod.key, "")
            return
        self.pods[pod.key] = pod

    def _delete(self, kind: str, key: str, uid: str) -> None:
        drafted: dict[Any, Any] = self.pods if kind == "Pod" else self.others
        name = key if kind == "Pod" else (kind, key)
        if name in drafted:
            if not is_same(drafted[name].uid, uid):
                return
            del drafted[name]
            uid = ""  # What the ledger holds was replaced, and so goes too.
        self.deleted.setdefault((kind, key), set()).add(uid)

    def _tolerate(self, problem: Problem) -> None:
        if not self._collect:
            raise IngestError(problem.message, "", problem.object, problem.field)


def is_same(held_uid: str, deleted_uid: str) -> bool:
    """Another uid means that the name has since gone to a new object."""
    return held_uid == deleted_uid or not held_uid or not deleted_uid
