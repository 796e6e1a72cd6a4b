"""What a source says, as the readers hand it to the ledger."""

from __future__ import annotations

from typing import Any, NamedTuple

from kubeqty.cluster._model._records import Node, Pod, Problem


class Filed(NamedTuple):
    """A policy or a sample of usage. `content` is its row of the table, or None with a problem."""

    kind: str
    key: str  # namespace/name, or the name alone
    uid: str
    content: Any
    problem: Problem | None = None


class Deletion(NamedTuple):
    of: Pod | Node | Filed


class Skipped(NamedTuple):
    kind: str


class Position(NamedTuple):
    """Where a watch can go on from."""

    version: str


class Page(NamedTuple):
    """The end of one list, or of one page of it."""

    version: str
    next_page: str
    kind: str  # Of its items; empty for a List of mixed kinds.
    size: int
    remaining: int


# A Problem stands alone when its object has no kind or no name to be filed under.
Change = Pod | Node | Filed | Deletion | Problem | Skipped | Position | Page
