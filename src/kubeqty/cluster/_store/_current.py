"""The latest version of a state, which threads share. Each change to it is all or nothing."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from kubeqty.cluster._schema._changes import Change, Page, Position
from kubeqty.cluster._schema._records import Problem
from kubeqty.cluster._store._draft import Draft
from kubeqty.cluster._store._ledger import Ledger, check_pod_count
from kubeqty.cluster._store._pages import Pages


class _Commit(NamedTuple):
    """A draft, and the new value of all that it adds to. So it can be made again."""

    draft: Draft
    skipped: dict[str, int]
    unfiled_problems: frozenset[Problem]
    pages: Pages

    def make(self, ledger: Ledger) -> None:
        ledger.commit(self.draft)
        _, ledger.skipped, ledger.unfiled_problems, ledger.pages = self


class CurrentLedger:
    """Read its `frozen()` version, or for a glance hold `lock` and read its `latest()`.

    A signal's handler, such as that of Ctrl-C, may raise between any two steps of a commit. So a
    commit is noted before it begins, and the next reader completes one that did not end.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.release = ledger.release
        self.lock = threading.RLock()
        self.version = 0
        self._ledger = ledger
        self._is_frozen = True
        self._begun: _Commit | None = None

    def latest(self) -> Ledger:
        if self._begun is not None:
            ledger = self._ledger.recounted()
            self._begun.make(ledger)
            self._ledger = ledger
            self._begun = None
        return self._ledger

    def frozen(self) -> Ledger:
        """A version that no ingest changes, to be read with no lock. Only its caches grow."""
        with self.lock:
            ledger = self.latest()
            self._is_frozen = True
            return ledger

    def apply(self, batches: Iterable[list[Change]], collect: bool) -> Position | Page | None:
        """Apply every change or, if reading them fails, none. Return the last position."""
        with self.lock:
            draft = self.latest().draft(self._stored, collect)
        for batch in batches:
            draft.add(batch)
        if draft.has_changes():
            with self.lock:
                self._commit(draft)
        return draft.position

    def replace(self, kind: str, listed: Ledger) -> None:
        """Take all objects of one kind from another ledger, in one step. That one is used up."""
        with self.lock:
            self.version += 1
            self._ledger = self.frozen().with_kind(kind, listed)

    def notify(self, subject: str, warning: str) -> None:
        """Set a warning, or with empty text take it back."""
        with self.lock:
            if self.latest().notices.get(subject, "") != warning:
                ledger = self._to_change()
                ledger.notices = ledger.notices | {subject: warning}

    def _stored(self, kind: str, key: str) -> Any:
        with self.lock:
            return self.latest().get(kind, key)

    def _to_change(self) -> Ledger:
        self.version += 1
        if self._is_frozen:
            self._ledger = self.latest().copy()
            self._is_frozen = False
        return self.latest()

    def _commit(self, draft: Draft) -> None:
        check_pod_count(len(self.latest().pods) + len(draft.pods))
        ledger = self._to_change()
        skipped, problems, pages = ledger.skipped, ledger.unfiled_problems, ledger.pages
        commit = self._begun = _Commit(
            draft,
            dict(Counter(skipped) + Counter(draft.skipped)) if draft.skipped else skipped,
            problems | draft.unfiled_problems if draft.unfiled_problems else problems,
            pages.with_pages(draft.pages) if draft.pages else pages,
        )
        commit.make(ledger)
        self._begun = None
