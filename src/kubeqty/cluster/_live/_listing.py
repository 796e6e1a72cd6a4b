"""Consistent, paged lists."""

from __future__ import annotations

from kubeqty.cluster._errors import ApiError, IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._live._api import Api
from kubeqty.cluster._schema._changes import Page
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._store import FORBIDDEN, Store

PAGE_SIZE = 2500


def can_do_without(kind: Kind, error: Exception) -> bool:
    """A metrics server that is down answers in many ways."""
    is_refused = isinstance(error, ApiError) and error.code in (403, 404, 405)
    return kind.family == "usage" or (bool(kind.family) and is_refused)


def do_without(kind: Kind, error: Exception, store: CurrentStore) -> None:
    """A cluster has no object of a kind that its server does not serve."""
    is_unserved = kind.family != "usage" and isinstance(error, ApiError) and error.code != 403
    held = store.frozen().filed.get(kind.name)
    if held != ({} if is_unserved else None):
        store.replace(kind.name, Store(store.reading), is_unserved)
    if kind.family == "usage":
        store.notify(kind.name, f"no {kind.name} could be read, so its usage is not known: {error}")
    else:
        store.notify(kind.name, "" if is_unserved else FORBIDDEN)


def relist(api: Api, kind: Kind, store: CurrentStore, reader: Reader) -> str:
    """Replace all of one kind in the store, and return the version to watch from.

    After a failure the caller starts again: pages of two different lists would not add up.
    """
    listed = CurrentStore(Store(store.reading))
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
