"""The followers of all kinds together. A snapshot and a watcher both start this way."""

import threading
import time
from collections.abc import Iterable
from math import inf

from kubeqty._parsing._exact import check_choice
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._live._api import Api, TlsError
from kubeqty.cluster._live._follower import Follower, Outage
from kubeqty.cluster._rules._releases import DEFAULT, release_named
from kubeqty.cluster._schema._kinds import KINDS, POLICIES
from kubeqty.cluster._schema._records import DEFAULT_NAMESPACE
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._reading import Reading, annotation_keys
from kubeqty.cluster._store._store import Store

STOP_SECONDS = 0.4


class Followers:
    def __init__(
        self,
        api: Api,
        policies: bool | Iterable[str],
        usage: bool,
        kubernetes: str | None,
        annotations: Iterable[str],
    ) -> None:
        self._api, self._annotations = api, annotation_keys(annotations)
        self._release = None if kubernetes is None else release_named(kubernetes)
        options = {"", *_families(policies), *(["usage"] if usage else [])}
        self._kinds = [kind for kind in KINDS.values() if kind.family in options]
        if api.scope:
            self._kinds = [kind for kind in self._kinds if kind.plural == "pods"]
        self._threads: list[Follower] = []
        self.stopping = threading.Event()

    def synced(self, *, watch: bool) -> CurrentStore:
        """List every kind at once, and wait for all. Without `watch`, the threads then end."""
        timeout = self._api.timeout or inf
        deadline, store = time.monotonic() + timeout, self._empty_store()
        kinds = [kind for kind in self._kinds if kind.since <= store.reading.release.minor]
        self._threads = [Follower(self._api, kind, store, self.stopping, watch) for kind in kinds]
        for follower in self._threads:
            follower.start()
        while waiting := [each for each in self._threads if not each.in_sync.is_set()]:
            for follower in waiting:
                if follower.fatal_error or self.stopping.is_set():
                    raise follower.fatal_error or RuntimeError("the Watcher was stopped")
            if time.monotonic() > deadline:
                raise IngestError(f"the cluster was not read within {timeout:g} seconds")
            waiting[0].in_sync.wait(0.05)
        return store

    def outages(self) -> list[Outage]:
        return [outage for each in self._threads if (outage := each.current_outage())]

    def close(self) -> None:
        self.stopping.set()
        self._api.close()
        # A thread that is still connecting cannot be woken. It ends when that times out.
        deadline = time.monotonic() + STOP_SECONDS
        for follower in self._threads:
            if follower.is_alive():
                follower.join(max(deadline - time.monotonic(), 0))

    def _empty_store(self) -> CurrentStore:
        """With no release given, it has the server's."""
        self._api.connect()
        notices = {}
        try:
            release = self._release or release_named(self._api.version())
        except TlsError:
            raise
        except ValueError as error:
            release = release_named(DEFAULT)
            warning = f"the server's version is not known, so the rules of {DEFAULT} apply: {error}"
            notices["version"] = warning
        namespace = self._api.default_namespace() or DEFAULT_NAMESPACE
        store = Store(Reading(release, self._annotations, namespace, True, bool(self._api.scope)))
        store.notices = notices
        return CurrentStore(store)


def _families(policies: bool | Iterable[str]) -> Iterable[str]:
    every = tuple(dict.fromkeys(kind.family for kind in POLICIES.values()))
    if not isinstance(policies, Iterable):
        return every if policies else ()
    chosen = [policies] if isinstance(policies, str) else list(policies)
    for each in chosen:
        check_choice("policies", each, every)
    return chosen
