"""Consistent, paged lists, and the snapshot that is made of them."""

from __future__ import annotations

import os
import time
from contextlib import closing

from kubeqty._public import public
from kubeqty.cluster._errors import ApiError, IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._live._api import Api, TlsError
from kubeqty.cluster._live._retry import Backoff
from kubeqty.cluster._rules._releases import DEFAULT, Release, release_named
from kubeqty.cluster._schema._changes import Page
from kubeqty.cluster._schema._kinds import KINDS, Kind
from kubeqty.cluster._state import ClusterState
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._store import Store

PAGE_SIZE = 2500


@public
def snapshot(
    api_client: object = None,
    *,
    kubeconfig: str | os.PathLike[str] | None = None,
    context: str | None = None,
    policies: bool = False,
    usage: bool = False,
    kubernetes: str | None = None,
) -> ClusterState:
    """List a live cluster's nodes and unfinished pods. A failure raises `IngestError`.

    `policies` also reads what admission applies, and `usage` the metrics API. If either is
    forbidden or absent, the report's `warnings` say so. `kubernetes` is the release whose rules
    apply; by default the server is asked.
    """
    release = None if kubernetes is None else release_named(kubernetes)
    with closing(Api(api_client, kubeconfig, context)) as api:
        store = connected_store(api, release)
        reader = Reader(store.release)
        for kind in kinds_read(policies, usage):
            backoff = Backoff()
            while True:
                try:
                    relist(api, kind, store, reader)
                    break
                except IngestError as error:
                    if can_do_without(kind, error):
                        do_without(kind, error, store)
                        break
                    if backoff.gives_up_on(error):
                        raise
                    time.sleep(backoff.after(error))
    return ClusterState._of(store.frozen())


def kinds_read(policies: bool, usage: bool) -> tuple[Kind, ...]:
    options = {"", *(["admission"] if policies else []), *(["usage"] if usage else [])}
    return tuple(kind for kind in KINDS.values() if kind.option in options)


def connected_store(api: Api, release: Release | None) -> CurrentStore:
    """An empty one. With no release given, it has the server's."""
    api.connect()
    try:
        store = Store(release or release_named(api.version()))
    except TlsError:
        raise
    except ValueError as error:
        store = Store(release_named(DEFAULT))
        warning = f"the server's version is not known, so the rules of {DEFAULT} apply: {error}"
        store.notices = {"version": warning}
    store.default_namespace = api.default_namespace() or store.default_namespace
    return CurrentStore(store)


def can_do_without(kind: Kind, error: Exception) -> bool:
    """A metrics server that is down answers in many ways."""
    is_refused = isinstance(error, ApiError) and error.code in (403, 404, 405)
    return kind.option == "usage" or (bool(kind.option) and is_refused)


def do_without(kind: Kind, error: Exception, store: CurrentStore) -> None:
    if kind.name in store.frozen().filed:
        store.replace(kind.name, Store(store.release))
    loss = "its usage is not known" if kind.option == "usage" else "it is not applied"
    store.notify(kind.name, f"no {kind.name} could be read, so {loss}: {error}")


def relist(api: Api, kind: Kind, store: CurrentStore, reader: Reader) -> str:
    """Replace all of one kind in the store, and return the version to watch from.

    After a failure the caller starts again: pages of two different lists would not add up.
    """
    listed = CurrentStore(Store(store.release))
    page = read_page(api, kind, listed, reader, limit=PAGE_SIZE)
    followed = set()
    while page.next_page:
        if page.next_page in followed:
            raise IngestError(f"the pages of the {kind.name}List go round in a circle")
        followed.add(page.next_page)
        page = read_page(api, kind, listed, reader, limit=PAGE_SIZE, **{"continue": page.next_page})
    store.replace(kind.name, listed.frozen())
    return page.version


def read_page(
    api: Api, kind: Kind, store: CurrentStore, reader: Reader, **query: str | int
) -> Page:
    with api.get(kind, reader, **query) as batches:
        # One tenant's unreadable pod must not hide the rest of the cluster.
        page = store.apply(batches, True)
        if not isinstance(page, Page):
            raise IngestError("the answer is not a list")
    return page
