"""A state that follows the API server from background threads."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from kubeqty.cluster._errors import ApiError, IngestError
from kubeqty.cluster._fit import ClusterFit
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._live._api import Api, NetworkError
from kubeqty.cluster._live._listing import KINDS, read_page, relist
from kubeqty.cluster._live._retry import Backoff
from kubeqty.cluster._state import ClusterState
from kubeqty.cluster._store._ledger import Ledger

# An idle watch sends nothing. The server ends each one after this long, which is sooner than a
# read times out, so that silence past it means a dead connection.
WATCH_SECONDS = 20
# A watch that is too old is first answered with 200. One that lasts this long has been accepted.
SETTLING_SECONDS = 0.5
STOP_SECONDS = 0.4


@dataclass(frozen=True)
class Health:
    """Whether the watcher may have missed changes; if so, since when and why."""

    stale: bool
    since: datetime | None = None
    reason: str | None = None


class Watcher:
    """A context manager that is entered once it is in sync. Any thread may read from it."""

    def __init__(
        self,
        api_client: object = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
    ) -> None:
        self._api = Api(api_client, kubeconfig, context)
        self._state = ClusterState()
        self._stop = threading.Event()
        self._followers = [
            _Follower(self._api, kind, self._state._ledger, self._stop) for kind in KINDS
        ]
        self._entered = False
        self._not_running: Health | None = Health(True, datetime.now(UTC), "not started")

    def __enter__(self) -> Self:
        if self._entered or self._stop.is_set():
            raise RuntimeError("a Watcher can be entered only once")
        try:
            for follower in self._followers:
                follower.start()
            while waiting := [each for each in self._followers if not each.in_sync.is_set()]:
                for follower in waiting:
                    if follower.fatal_error:
                        raise follower.fatal_error
                waiting[0].in_sync.wait(0.05)
        except BaseException:
            self.__exit__()
            raise
        self._entered, self._not_running = True, None
        return self

    def __exit__(self, *exception: object) -> None:
        self._not_running = Health(True, self.health.since or datetime.now(UTC), "stopped")
        self._stop.set()
        self._api.close()
        # A thread that is still connecting cannot be woken. It ends when that times out.
        for follower in self._followers:
            if follower.is_alive():
                follower.join(STOP_SECONDS)

    @property
    def health(self) -> Health:
        if self._not_running:
            return self._not_running
        outages = [outage for each in self._followers if (outage := each.current_outage())]
        return Health(True, *min(outages)[:2]) if outages else Health(False)

    def report(self) -> dict[str, Any]:
        """As ClusterState.report(). During an outage it is of the last state that was known."""
        return self._synced_state().report()

    def fit(self, demand: object) -> ClusterFit:
        """As ClusterState.fit()."""
        return self._synced_state().fit(demand)

    def _synced_state(self) -> ClusterState:
        if not self._entered:
            raise RuntimeError("a Watcher has no state until its `with` block is entered")
        return self._state


class _Outage(NamedTuple):
    since: datetime
    reason: str
    over_at: float = float("inf")  # On the monotonic clock.


class _Follower(threading.Thread):
    """Lists one kind, and then watches it."""

    def __init__(self, api: Api, kind: str, ledger: Ledger, stop: threading.Event) -> None:
        super().__init__(name=f"kubeqty {kind} watch", daemon=True)
        self._api = api
        self._kind = kind
        self._ledger = ledger
        self._stopping = stop
        self._version: str | None = None
        self._backoff = Backoff()
        self._outage: _Outage | None = None
        self.in_sync = threading.Event()
        self.fatal_error: Exception | None = None

    def current_outage(self) -> _Outage | None:
        outage = self._outage
        return outage if outage and time.monotonic() < outage.over_at else None

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._version is None:
                    self._version = relist(self._api, self._kind, self._ledger)
                self._watch(self._version)
            except Exception as error:  # Whatever it is, `health` must come to say so.
                if not self.in_sync.is_set() and self._backoff.gives_up_on(error):
                    self.fatal_error = error
                    return
                self._recover_from(error)

    def _watch(self, version: str) -> None:
        query: dict[str, str | int] = {"watch": "true", "allowWatchBookmarks": "true"}
        query |= {"resourceVersion": version, "timeoutSeconds": WATCH_SECONDS}
        with self._api.get(self._kind, Reader(self._ledger.release), **query) as batches:
            started = time.monotonic()
            if not self.in_sync.is_set():
                self._outage = None
            elif outage := self.current_outage():
                self._outage = outage._replace(over_at=started + SETTLING_SECONDS)
            self.in_sync.set()
            for batch in batches:
                if position := self._ledger.apply([batch], collect=True):
                    self._version = position.version
                    self._backoff.failures = 0
        lasted = time.monotonic() - started
        if self._version == version and not self._stopping.is_set():
            if lasted < SETTLING_SECONDS:
                raise NetworkError("the server ended the watch at once")
            self._backoff.failures = 0
            if lasted > WATCH_SECONDS / 2:
                self._check_version(version)

    def _check_version(self, version: str) -> None:
        """After etcd is restored from a backup, a watch from a later version is merely silent."""
        latest = read_page(self._api, self._kind, Ledger(self._ledger.release), limit=1).version
        if latest.isdecimal() and version.isdecimal() and int(latest) < int(version):
            self._version = None
            raise NetworkError("the server has gone back to an earlier version")

    def _recover_from(self, error: Exception) -> None:
        silence = timedelta(seconds=error.silent_for if isinstance(error, NetworkError) else 0)
        ongoing = self.current_outage()
        reason = str(error) if isinstance(error, IngestError) else type(error).__name__
        self._outage = _Outage(ongoing.since if ongoing else datetime.now(UTC) - silence, reason)

        code = error.code if isinstance(error, ApiError) else None
        # An event that cannot be read would be sent again on every resumption.
        unreadable = type(error) is IngestError and self._backoff.failures > 0
        if code in (410, 504) or unreadable:
            self._version = None
        self._stopping.wait(self._backoff.after(error))
        if code == 401:
            with suppress(IngestError):
                self._api.renew_credentials()
