"""The latest version of a state, which threads share. Each change to it is all or nothing."""

import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from kubeqty.cluster._schema._changes import Change, Page, Position
from kubeqty.cluster._schema._records import Problem
from kubeqty.cluster._store._pages import Pages
from kubeqty.cluster._store._store import Store, check_pod_count
from kubeqty.cluster._store._transaction import Transaction


class _Commit(NamedTuple):
    """A transaction, and the new value of all that it adds to. So it can be made again."""

    transaction: Transaction
    skipped: dict[str, int]
    stray_problems: frozenset[Problem]
    pages: Pages

    def make(self, store: Store) -> None:
        store.commit(self.transaction)
        _, store.skipped, store.stray_problems, store.pages = self


class CurrentStore:
    """Read its `frozen()` version, or for a glance hold `lock` and read its `latest()`.

    A signal's handler, such as that of Ctrl-C, may raise between any two steps of a commit. So a
    commit is noted before it begins, and the next reader completes one that did not end.
    """

    def __init__(self, store: Store) -> None:
        self.reading = store.reading
        self.lock = threading.RLock()
        self.version = 0
        self._store = store
        self._is_frozen = True
        self._begun: _Commit | None = None

    def latest(self) -> Store:
        if self._begun is not None:
            store = self._store.recounted()
            self._begun.make(store)
            self._store = store
            self._begun = None
        return self._store

    def frozen(self) -> Store:
        """A version that no ingest changes, to be read with no lock. Only its caches grow."""
        with self.lock:
            store = self.latest()
            self._is_frozen = True
            return store

    def apply(self, batches: Iterable[list[Change]], collect: bool) -> Position | Page | None:
        """Apply every change or, if reading them fails, none. Return the last position."""
        with self.lock:
            transaction = self.latest().transaction(self._stored, collect)
        for batch in batches:
            transaction.add(batch)
        if transaction.has_changes():
            with self.lock:
                self._commit(transaction)
        return transaction.position

    def replace(self, kind: str, listed: Store, is_unserved: bool = False) -> None:
        """Take all objects of one kind from another store, in one step. That one is used up."""
        with self.lock:
            self.version += 1
            self._store = self.frozen().with_kind(kind, listed, is_unserved)

    def notify(self, subject: str, warning: str) -> None:
        """Set a warning, or with empty text take it back."""
        with self.lock:
            if self.latest().notices.get(subject, "") != warning:
                store = self._to_change()
                store.notices = store.notices | {subject: warning}

    def _stored(self, kind: str, key: str) -> Any:
        with self.lock:
            return self.latest().get(kind, key)

    def _to_change(self) -> Store:
        self.version += 1
        if self._is_frozen:
            self._store = self.latest().copy()
            self._is_frozen = False
        return self.latest()

    def _commit(self, transaction: Transaction) -> None:
        check_pod_count(len(self.latest().pods) + len(transaction.pods))
        store = self._to_change()
        skipped, problems, pages = store.skipped, store.stray_problems, store.pages
        commit = self._begun = _Commit(
            transaction,
            dict(Counter(skipped) + Counter(transaction.skipped))
            if transaction.skipped
            else skipped,
            problems | transaction.stray_problems if transaction.stray_problems else problems,
            pages.with_pages(transaction.pages) if transaction.pages else pages,
        )
        commit.make(store)
        self._begun = None
