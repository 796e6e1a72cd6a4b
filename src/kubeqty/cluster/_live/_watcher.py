"""A state that follows the API server from background threads."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from math import inf

from kubeqty._errors import quote
from kubeqty._public import public
from kubeqty._typing import Self
from kubeqty.cluster._live import _forks
from kubeqty.cluster._live._api import Api
from kubeqty.cluster._live._followers import Followers
from kubeqty.cluster._live._scope import scope_of
from kubeqty.cluster._questions._answers import ClusterFit
from kubeqty.cluster._state import ClusterState
from kubeqty.cluster._views._nodes import Nodes
from kubeqty.cluster._views._pods import Pods
from kubeqty.cluster._views._report_types import Report

GLANCE_SECONDS = 0.02

_FORKED = "this process is a fork, and the watcher's threads stayed in its parent"


@public
@dataclass(frozen=True)
class Health:
    """Whether the watcher may have missed changes."""

    stale: bool
    """True if it may have."""
    since: datetime | None = None
    """Since when, in UTC."""
    reason: str | None = None
    """Why, in words."""


@public
class Watcher:
    """A live cluster's state, kept up to date. Any thread may read from it.

    Enter it with `with` or `async with`, which waits until it is in sync. The arguments are those
    of `snapshot`. Usage is read again every 30 seconds.
    """

    def __init__(
        self,
        api_client: object = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        policies: bool | Iterable[str] = True,
        usage: bool = False,
        kubernetes: str | None = None,
        namespace: str | None = None,
        selector: str | Mapping[str, str] | None = None,
        annotations: Iterable[str] = (),
        request_timeout: float | None = None,
    ) -> None:
        api = Api(api_client, kubeconfig, context, scope_of(namespace, selector), request_timeout)
        self._followers = Followers(api, policies, usage, kubernetes, annotations)
        self._stop = self._followers.stopping
        self._state: ClusterState | None = None
        self._process: int | None = None  # The one that entered it
        self._not_running: Health | None = Health(True, datetime.now(timezone.utc), "not started")

    def __enter__(self) -> Self:
        if self._process or self._stop.is_set():
            raise RuntimeError("a Watcher can be entered only once")
        self._process = os.getpid()
        try:
            store = self._followers.synced(watch=True)
        except BaseException:
            self.__exit__()
            raise
        _forks.protect(store)
        self._state, self._not_running = ClusterState.__new__(ClusterState)._hold(store), None
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_forked():  # The connections are the parent's too.
            return
        self._not_running = Health(True, self.health.since or datetime.now(timezone.utc), "stopped")
        self._followers.close()
        if self._state:
            _forks.forget(self._state._store)

    async def __aenter__(self) -> Self:
        import asyncio  # Only programs that use it pay for it.

        try:
            return await asyncio.to_thread(self.__enter__)
        except asyncio.CancelledError:
            await self.__aexit__()
            raise

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        await asyncio.to_thread(self.__exit__)

    @property
    def health(self) -> Health:
        """Whether changes may have been missed. Meanwhile the state is the last one known."""
        if self._is_forked() and not self._not_running:
            self._not_running = Health(True, datetime.now(timezone.utc), _FORKED)
        if self._not_running:
            return self._not_running
        outages = self._followers.outages()
        return Health(True, *min(outages)[:2]) if outages else Health(False)

    @property
    def nodes(self) -> Nodes:
        """As `ClusterState.nodes`. The view follows the cluster."""
        return self._synced_state().nodes

    @property
    def pods(self) -> Pods:
        """As `ClusterState.pods`. The view follows the cluster."""
        return self._synced_state().pods

    @property
    def warnings(self) -> list[str]:
        """As `ClusterState.warnings`."""
        return self._synced_state().warnings

    def snapshot(self) -> ClusterState:
        """An independent state, of this moment."""
        return self._synced_state().copy()

    def report(self) -> Report:
        """As `ClusterState.report`."""
        return self._synced_state().report()

    def fit(
        self,
        demand: object,
        *,
        namespace: str | None = None,
        tolerate: Iterable[str] = (),
        assume: Iterable[str] = (),
    ) -> ClusterFit:
        """As `ClusterState.fit`."""
        state = self._synced_state()
        return state.fit(demand, namespace=namespace, tolerate=tolerate, assume=assume)

    def changes(self, every: float = 1.0) -> _Changes:
        """A snapshot at once, and another whenever the state or its health has changed.

        They come at most once in `every` seconds, to `for` or `async for`, until the watcher stops.
        """
        if isinstance(every, bool) or not isinstance(every, int | float) or not 0 <= every < inf:
            raise ValueError(f"every must be a number of seconds, not {quote(every)}")
        self._synced_state()
        return _Changes(self, every)

    def _is_forked(self) -> bool:
        return self._process not in (None, os.getpid())

    def _synced_state(self) -> ClusterState:
        if self._state is None:
            raise RuntimeError("a Watcher has no state until its `with` block is entered")
        return self._state


class _Changes:
    def __init__(self, watcher: Watcher, every: float) -> None:
        self._watcher, self._every = watcher, every
        self._seen: object = None
        self._not_before = -inf

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ClusterState:
        while not self._watcher._stop.is_set():
            if self._is_due():
                return self._delivered(*self._take())
            time.sleep(GLANCE_SECONDS)
        raise StopIteration

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ClusterState:
        import asyncio

        while not self._watcher._stop.is_set():
            if self._is_due():
                # It may wait for an update to end. If that is cancelled, the change stays due.
                return self._delivered(*await asyncio.to_thread(self._take))
            await asyncio.sleep(GLANCE_SECONDS)
        raise StopAsyncIteration

    def _now(self) -> object:
        return self._watcher._synced_state()._store.version, self._watcher.health

    def _is_due(self) -> bool:
        if self._watcher._is_forked():
            raise RuntimeError(f"no change will come: {_FORKED}")
        return time.monotonic() >= self._not_before and self._now() != self._seen

    def _take(self) -> tuple[object, ClusterState]:
        with self._watcher._synced_state()._store.lock:
            return self._now(), self._watcher.snapshot()

    def _delivered(self, seen: object, state: ClusterState) -> ClusterState:
        self._seen, self._not_before = seen, time.monotonic() + self._every
        return state
