"""Telling lists, watch events, failures and single objects apart."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from kubeqty._backend import use_compiled
from kubeqty.cluster._errors import IngestError, api_error
from kubeqty.cluster._readers._assemble import LIST_KINDS, add_event
from kubeqty.cluster._readers._decoded import dig
from kubeqty.cluster._readers._objects import ObjectReader
from kubeqty.cluster._readers._schema import NO_METADATA, Faulty, Object
from kubeqty.cluster._records import Change, Position, Problem, Skipped


class DocumentReader:
    """`from_json` says that the objects hold their blocks as raw JSON."""

    def __init__(self) -> None:
        self._objects = ObjectReader()

    def read(self, documents: Iterable[Object[Any]], from_json: bool = False) -> list[Change]:
        changes: list[Change] = []
        for document in documents:
            if document.object is not None and document.type:
                self._add_event(changes, document.type, document.object, from_json)
            elif document.items is not None or document.kind in LIST_KINDS:
                items = ListReader(self, document.kind)
                changes += items.read(document.items or [], from_json)
                changes += items.close(document)
            else:
                changes.append(self.record(document, document.kind or _guess(document), from_json))
        return changes

    def record(self, item: Object[Any], kind: str, from_json: bool) -> Change:
        version = item.api_version
        if kind in ("Pod", "Node") and version and "/" in version:  # Longhorn has a Node, for one.
            return Skipped(f"{kind}.{version.partition('/')[0]}")
        if kind == "Pod":
            return self._objects.pod(item, from_json)
        if kind == "Node":
            return self._objects.node(item)
        if kind == "Status":
            raise _failure(item)
        if kind.strip().title() in ("Pod", "Node"):  # To skip it would be to miscount.
            return self.record(item, kind.strip().title(), from_json)
        return Skipped(kind) if kind else _unknown_kind(item)

    def _add_event(
        self, changes: list[Change], event_type: str, item: Object[Any], from_json: bool
    ) -> None:
        if event_type == "ERROR":
            raise _failure(item)
        version = (item.metadata or NO_METADATA).resource_version
        change = self.record(item, item.kind or _guess(item), from_json)
        add_event(changes, event_type, change, str(version or ""))


class ListReader:
    """The items of one list. They need not have a kind, and the list's may come after them."""

    def __init__(self, documents: DocumentReader, list_kind: str | None) -> None:
        self._documents = documents
        self._list_kind = list_kind
        self._undecided: list[dict[str, Change]] = []

    def read(self, items: list[Object[Any]], from_json: bool = False) -> list[Change]:
        changes: list[Change] = []
        record = self._documents.record
        item_kind = (self._list_kind or "").removesuffix("List")
        for item in items:
            if item.kind or item.object or item.items is not None:
                changes += self._documents.read([item], from_json)
            elif self._list_kind is not None:
                changes.append(record(item, item_kind or _guess(item), from_json))
            else:
                kinds = [guess] if (guess := _guess(item)) else ["", "Pod", "Node"]
                self._undecided.append({kind: record(item, kind, from_json) for kind in kinds})
        return changes

    def close(self, header: Object[Any]) -> list[Change]:
        """Finish, now that the list's other fields are known."""
        if isinstance(header, Faulty):
            raise IngestError(header.message, "", header.kind or "", header.path)
        kind = (header.kind or "").removesuffix("List")
        changes: list[Change] = [
            readings.get(kind, Skipped(kind)) if kind else next(iter(readings.values()))
            for readings in self._undecided
        ]
        metadata = header.metadata or NO_METADATA
        version = str(metadata.resource_version or "")
        return [*changes, Position(version, metadata.next_page or "", kind)]


def _guess(item: Object[Any]) -> str:
    """The kind of an item that was taken out of its list, by fields that no other kind has."""
    if item.spec and item.spec.containers is not None:
        return "Pod"
    if item.status and (item.status.allocatable is not None or item.status.node_info is not None):
        return "Node"
    return ""


def _unknown_kind(item: Object[Any]) -> Problem:
    name = (item.metadata or NO_METADATA).name or ""
    if isinstance(item, Faulty) and (not item.path or item.path == "kind"):
        return Problem(name, item.path, f"is no Kubernetes object: {item.message}")
    return Problem(name, "kind", "is missing, and the object looks like no pod, node or list")


def _failure(item: Object[Any]) -> IngestError:
    # A Status has text where other objects have a status, so it always arrives as Faulty.
    status = item.plain if isinstance(item, Faulty) else None
    return api_error(dig(status, "code"), dig(status, "reason"), dig(status, "message"))


use_compiled(__name__)
