"""Consistent, paged lists, and the snapshot that is made of two."""

from __future__ import annotations

import os
import time
from contextlib import closing

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._live._api import Api
from kubeqty.cluster._live._retry import Backoff
from kubeqty.cluster._model._changes import Page
from kubeqty.cluster._state import ClusterState
from kubeqty.cluster._store._ledger import Ledger

KINDS = ("Node", "Pod")
PAGE_SIZE = 2500


def snapshot(
    api_client: object = None,
    *,
    kubeconfig: str | os.PathLike[str] | None = None,
    context: str | None = None,
) -> ClusterState:
    """List a live cluster's nodes and unfinished pods. A failure raises IngestError."""
    state = ClusterState()
    with closing(Api(api_client, kubeconfig, context)) as api:
        for kind in KINDS:
            backoff = Backoff()
            while True:
                try:
                    relist(api, kind, state._ledger)
                    break
                except IngestError as error:
                    if backoff.gives_up_on(error):
                        raise
                    time.sleep(backoff.after(error))
    return state


def relist(api: Api, kind: str, ledger: Ledger) -> str:
    """Replace all of one kind in the ledger, and return the version to watch from.

    After a failure the caller starts again: pages of two different lists would not add up.
    """
    listed = Ledger(ledger.release)
    position = read_page(api, kind, listed, limit=PAGE_SIZE)
    followed = set()
    while position.next_page:
        if position.next_page in followed:
            raise IngestError(f"the pages of the {kind}List go round in a circle")
        followed.add(position.next_page)
        position = read_page(api, kind, listed, limit=PAGE_SIZE, **{"continue": position.next_page})
    ledger.replace(kind, listed)
    return position.version


def read_page(api: Api, kind: str, ledger: Ledger, **query: str | int) -> Page:
    with api.get(kind, Reader(ledger.release), **query) as batches:
        # One tenant's unreadable pod must not hide the rest of the cluster.
        position = ledger.apply(batches, True)
        if position is None:
            raise IngestError("the answer is not a list")
    return position
