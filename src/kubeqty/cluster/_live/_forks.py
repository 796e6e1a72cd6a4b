"""A fork waits for each watcher's update, so that the child gets a whole state and a free lock."""

from __future__ import annotations

import os
import threading

from kubeqty.cluster._store._current import CurrentLedger

_followed: set[CurrentLedger] = set()
_guard = threading.RLock()


def protect(ledger: CurrentLedger) -> None:
    with _guard:
        _followed.add(ledger)


def forget(ledger: CurrentLedger) -> None:
    with _guard:
        _followed.discard(ledger)


def _hold() -> None:
    _guard.acquire()
    for ledger in _followed:
        ledger.lock.acquire()


def _release() -> None:
    for ledger in _followed:
        ledger.lock.release()
    _guard.release()


def _renew() -> None:
    """A lock that other threads were waiting for cannot be trusted in the child."""
    global _guard
    _guard = threading.RLock()
    while _followed:
        _followed.pop().lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_renew)
