"""Consistent, paged lists."""

from dataclasses import replace
from typing import Any

from kubeqty.cluster._errors import ApiError, IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._live._api import Api
from kubeqty.cluster._schema._changes import Page
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._store._current import CurrentStore
from kubeqty.cluster._store._store import FORBIDDEN, Store

PAGE_SIZE = 2500


def can_do_without(kind: Kind[Any], error: Exception) -> bool:
    """A metrics server that is down answers in many ways."""
    is_refused = isinstance(error, ApiError) and error.code in (403, 404, 405)
    return kind.family == "usage" or (bool(kind.family) and is_refused)


def do_without(
    kind: Kind[Any], error: Exception, store: CurrentStore, *, is_unserved: bool
) -> None:
    """Drop the kind's objects, and say why there are none."""
    held = store.frozen()
    if kind.name in held.objects or is_unserved != (kind.name in held.unserved):
        store.replace(kind.name, Store(store.reading), is_unserved)
    if kind.family == "usage":
        warning = f"no {kind.name} could be read, so its usage is not known: {error}"
    elif is_not_found(error):
        warning = (
            f"no {kind.name} can be read now, so an answer that needs one is in doubt: {error}"
        )
    else:
        warning = FORBIDDEN
    store.notify(kind.name, "" if is_unserved else warning)


def is_not_found(error: Exception) -> bool:
    return isinstance(error, ApiError) and error.code in (404, 405)


def relist(api: Api, kind: Kind[Any], store: CurrentStore, reader: Reader) -> tuple[Kind[Any], str]:
    """Replace all of one kind in the store, in the first of its API versions that is served.

    Returns the kind with that API version alone, and the resourceVersion to watch from.
    """
    *preferred, last = [replace(kind, versions=(each,)) for each in kind.versions]
    for served in preferred:
        try:
            return served, _relist(api, served, store, reader)
        except ApiError as error:
            if not is_not_found(error):
                raise
    return last, _relist(api, last, store, reader)


def _relist(api: Api, kind: Kind[Any], store: CurrentStore, reader: Reader) -> str:
    """After a failure the caller starts again: pages of two different lists would not add up."""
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
    api: Api, kind: Kind[Any], store: CurrentStore, reader: Reader, **query: str | int
) -> Page:
    with api.get(kind, reader, **query) as batches:
        # One tenant's unreadable pod must not hide the rest of the cluster.
        page = store.apply(batches, True)
        if not isinstance(page, Page):
            raise IngestError("the answer is not a list")
    return page
