"""A fork waits for each watcher's update, so that the child gets a whole state and a free lock."""

import os
import threading

from kubeqty.cluster._store._current import CurrentStore

_followed: set[CurrentStore] = set()
_guard = threading.RLock()


def protect(store: CurrentStore) -> None:
    with _guard:
        _followed.add(store)


def forget(store: CurrentStore) -> None:
    with _guard:
        _followed.discard(store)


def _hold() -> None:
    _guard.acquire()
    for store in _followed:
        store.lock.acquire()


def _release() -> None:
    for store in _followed:
        store.lock.release()
    _guard.release()


def _renew() -> None:
    """A lock that other threads were waiting for cannot be trusted in the child."""
    global _guard
    _guard = threading.RLock()
    while _followed:
        _followed.pop().lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_renew)
