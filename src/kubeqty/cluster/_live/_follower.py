"""One thread for each kind, which lists it and then watches it."""

import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from math import inf
from typing import Any, NamedTuple

from kubeqty.cluster._errors import ApiError, IngestError
from kubeqty.cluster._ingest import Batches
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._live._api import Api, NetworkError
from kubeqty.cluster._live._listing import (
    can_do_without,
    do_without,
    is_not_found,
    read_page,
    relist,
)
from kubeqty.cluster._live._retry import Backoff
from kubeqty.cluster._schema._changes import Position
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._store import Store

# An idle watch sends nothing. The server ends each one after this long, which is sooner than a
# read times out, so that silence past it means a dead connection.
WATCH_SECONDS = 20
# An event, or the end of a watch, that comes this late shows that the watcher is falling behind.
LATE_SECONDS = 10
MOST_BEHIND_SECONDS = 44
# A watch that is too old is first answered with 200. One that lasts this long has been accepted.
SETTLING_SECONDS = 0.5
POLL_SECONDS = 30  # For usage, and for a policy that is refused
# A server that restarts refuses everything for a moment, and so may a gateway in front of it.
PASSING_REFUSAL_SECONDS = 60
LONGEST_RETRY_OF_REFUSAL = 2

_BEHIND = "events arrive more slowly than they happen"


class Outage(NamedTuple):
    since: datetime
    reason: str
    over_at: float = inf  # On the monotonic clock, like all times here that are floats


class Follower(threading.Thread):
    def __init__(
        self, api: Api, kind: Kind[Any], store: CurrentStore, stop: threading.Event, watches: bool
    ) -> None:
        super().__init__(name=f"kubeqty {kind.name} watch", daemon=True)
        self._api, self._kind, self._store, self._stopping = api, kind, store, stop
        self._watches = watches
        self._served = kind  # In the API version that was listed
        self._is_watched = False
        # A cluster has no object of a kind that its server has not had from the start.
        self._may_exist = kind.family == "usage"
        self._refused_at: float | None = None
        self._reader = Reader(store.reading.release, store.reading.annotations)
        self._version: str | None = None
        self._backoff = Backoff()
        self._outage: Outage | None = None
        self._due: tuple[float, datetime] | None = None  # When it turns stale, and since when
        self._milestone = "", inf  # A version of the server's, and when it had reached that
        self.in_sync = threading.Event()
        self.fatal_error: Exception | None = None

    def current_outage(self) -> Outage | None:
        outage, due, now = self._outage, self._due, time.monotonic()
        if outage and now < outage.over_at:
            return outage
        return Outage(due[1], _BEHIND) if due and now > due[0] else None

    def run(self) -> None:
        while not self._stopping.is_set() and (self._watches or not self.in_sync.is_set()):
            try:
                self._follow()
            except Exception as error:  # Whatever it is, `health` must come to say so.
                if can_do_without(self._kind, error):
                    self._meet_refusal(error)
                elif self.in_sync.is_set() or not self._backoff.gives_up_on(error):
                    self._refused_at = None
                    self._recover_from(error)
                else:
                    self.fatal_error = error
                    return

    def _follow(self) -> None:
        asked_at = time.monotonic()
        if self._version is None:
            self._served, self._version = relist(self._api, self._kind, self._store, self._reader)
            self._may_exist = True
            self._milestone = "", inf
        if self._watches and self._kind.family != "usage":  # That API has no watch.
            self._watch(self._version, asked_at)
        else:
            self._store.notify(self._kind.name, "")
            self._wait_to_list_again()

    def _watch(self, version: str, asked_at: float) -> None:
        query: dict[str, str | int] = {"watch": "true", "allowWatchBookmarks": "true"}
        query |= {"resourceVersion": version, "timeoutSeconds": WATCH_SECONDS}
        with self._api.get(self._served, self._reader, **query) as batches:
            started = time.monotonic()
            self._is_watched, self._refused_at = True, None
            deadline = started + WATCH_SECONDS + LATE_SECONDS
            if not self.in_sync.is_set():
                self._outage = None
            elif outage := self.current_outage():
                self._outage = outage._replace(over_at=started + SETTLING_SECONDS)
            # A list that was slow to come was already old when it did.
            self._due = min(deadline, asked_at + MOST_BEHIND_SECONDS), datetime.now(timezone.utc)
            self._store.notify(self._kind.name, "")
            self.in_sync.set()
            self._apply(batches, deadline)
        lasted = time.monotonic() - started
        self._due = deadline + lasted, datetime.now(timezone.utc)
        if self._stopping.is_set():
            return
        if self._version == version and lasted < SETTLING_SECONDS:
            raise NetworkError("the server ended the watch at once")
        self._backoff.failures = 0
        if lasted > WATCH_SECONDS / 2:
            self._note_milestone(is_idle=self._version == version)

    def _apply(self, batches: Batches, deadline: float) -> None:
        try:
            for batch in batches:
                position = self._store.apply([batch], True)
                if position is None:
                    continue
                self._version, self._backoff.failures = position.version, 0
                milestone, reached_at = self._milestone
                now = time.monotonic()
                is_late = now > reached_at + LATE_SECONDS and _is_before(self._version, milestone)
                has_late_events = is_late and any(type(each) is not Position for each in batch)
                if now > deadline or has_late_events:
                    self._version = None
                    raise NetworkError(_BEHIND)
        except ApiError as error:  # An ERROR event. Only one of them leaves the version usable.
            if error.code != 429:
                self._version = None
            raise

    def _note_milestone(self, *, is_idle: bool) -> None:
        scratch = CurrentStore(Store(self._store.reading))
        latest = read_page(self._api, self._served, scratch, self._reader, limit=1)
        self._milestone = latest.version, time.monotonic()
        # After etcd is restored from a backup, a watch from a later version is merely silent.
        if is_idle and _is_before(latest.version, self._version or ""):
            self._version = None
            raise NetworkError("the server has gone back to an earlier version")

    def _meet_refusal(self, error: Exception) -> None:
        """For a kind that was watched, it is an outage at first, and a doubt only if it lasts."""
        now, name = time.monotonic(), self._kind.name
        self._refused_at = self._refused_at or now
        if self._is_watched and now < self._refused_at + PASSING_REFUSAL_SECONDS:
            self._recover_from(error, LONGEST_RETRY_OF_REFUSAL)
            return

        if self._version is None or self._is_watched:
            if not self.in_sync.is_set() and not is_not_found(error):
                self._may_exist = True
            is_unserved = is_not_found(error) and not self._may_exist
            do_without(self._kind, error, self._store, is_unserved=is_unserved)
        else:  # The role lets it list, and not watch.
            warning = f"each {name} is read only every {POLL_SECONDS} seconds: {error}"
            self._store.notify(name, warning)
        self._is_watched = False
        self._wait_to_list_again()

    def _wait_to_list_again(self) -> None:
        self._version = self._outage = self._due = None
        self.in_sync.set()
        self._stopping.wait(POLL_SECONDS if self._watches else 0)

    def _recover_from(self, error: Exception, longest_wait: float = inf) -> None:
        silence = timedelta(seconds=error.silent_for if isinstance(error, NetworkError) else 0)
        ongoing = self.current_outage()
        reason = str(error) if isinstance(error, IngestError) else type(error).__name__
        since = ongoing.since if ongoing else datetime.now(timezone.utc) - silence
        self._outage = Outage(since, reason)
        self._due = None

        code = error.code if isinstance(error, ApiError) else None
        # An event that cannot be read would be sent again on every resumption.
        unreadable = type(error) is IngestError and self._backoff.failures > 0
        if code in (404, 410, 504) or unreadable:
            self._version = None
        self._stopping.wait(min(self._backoff.after(error), longest_wait))
        if code == 401:
            with suppress(IngestError):
                self._api.renew_credentials()


def _is_before(version: str, other: str) -> bool:
    return version.isdecimal() and other.isdecimal() and int(version) < int(other)
