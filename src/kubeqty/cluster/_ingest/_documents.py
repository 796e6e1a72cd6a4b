"""Telling lists, watch events, failures and single objects apart, once they are decoded."""

from collections.abc import Mapping, Sequence
from typing import Any

from kubeqty._backend import NATIVE
from kubeqty.cluster._decode._values import (
    as_integer,
    as_scalar,
    dig,
    expected,
    kind_of_model,
    members,
)
from kubeqty.cluster._errors import BadField, IngestError, api_error
from kubeqty.cluster._ingest._builder import Builder
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._changes import (
    ApiObject,
    Change,
    Page,
    Skipped,
    add_event,
    unread_version,
)
from kubeqty.cluster._schema._kinds import KINDS, Kind
from kubeqty.cluster._schema._records import DEFAULT_NAMESPACE, Node, Pod, Problem

if NATIVE:
    from kubeqty.cluster._decode._native import Walker
else:
    from kubeqty.cluster._decode._pure import Walker  # type: ignore[assignment]

__all__ = ["ListReader", "Reader", "Walker", "kind_of"]

_LIST_KINDS = {"List", *(f"{name}List" for name in KINDS)}
_BY_LOWER_CASE = {name.lower(): kind for name, kind in KINDS.items()}
_TELLTALES = [(kind.name, path.split(".")) for kind in KINDS.values() for path in kind.telltales]


class Reader:
    """Reads for one state, so that its objects share records. One thread at a time may use it."""

    def __init__(self, release: Release, annotations: tuple[str, ...] = ()) -> None:
        self.walker = Walker(Builder(release).by_kind(), 0, annotations)

    def read(self, documents: Sequence[object]) -> list[Change]:
        changes: list[Change] = []
        at = 0
        while (at := self.walker.read_objects(documents, at, None, changes)) < len(documents):
            changes += self.document(documents[at])
            at += 1
        return changes

    def document(self, value: object) -> list[Change]:
        document = members(value)
        if document is None:
            return [Problem("", "", f"is no Kubernetes object: {expected('object', value).cause}")]
        if _is_event(document):
            return self._event(document["type"] or "ADDED", document["object"])
        items, kind = dig(document, "items"), _written_kind(document)
        if isinstance(items, list | tuple) or kind in _LIST_KINDS:
            listed = ListReader(self, kind or kind_of_model(value), dig(document, "apiVersion"))
            is_list = isinstance(items, list | tuple)
            return (listed.read(items) if is_list else []) + listed.close(document)
        return [self.record(value, kind or kind_of(value))[0]]

    def record(self, value: object, kind_name: str) -> tuple[Change, str]:
        """Return one object's change, and its resourceVersion."""
        if kind_name == "Status":
            raise _failure(value)
        kind = _BY_LOWER_CASE.get(kind_name.strip().lower())  # To skip a "pod" is to miscount.
        if kind is None:
            version = dig(value, "metadata", "resourceVersion")
            change = Skipped(kind_name) if kind_name else _unknown_kind(value)
            return change, version if isinstance(version, str) else ""
        api_version = dig(value, "apiVersion")
        group = api_version.rpartition("/")[0] if isinstance(api_version, str) else ""
        if group and group != kind.group:  # Longhorn has a Node, for one.
            return Skipped(f"{kind.name}.{group}"), ""
        if unread := unread_version(kind, str(api_version or ""), _key_of(value, kind)):
            return unread, ""
        return self.walker.read_object(value, kind)

    def _event(self, event_type: Any, value: object) -> list[Change]:
        if event_type == "ERROR":
            raise _failure(value)
        changes: list[Change] = []
        add_event(changes, event_type, *self.record(value, kind_of(value)))
        return changes


class ListReader:
    """The items of one list. They need not have a kind, and the list's may come after them."""

    def __init__(self, reader: Reader, list_kind: object, api_version: object = None) -> None:
        self._reader = reader
        self._kind_comes_later = not list_kind or not isinstance(list_kind, str)
        self._item_kind = "" if self._kind_comes_later else str(list_kind).removesuffix("List")
        kind = KINDS.get(self._item_kind)
        self._has_other_version = bool(kind and unread_version(kind, str(api_version or "")))
        self._guessed: list[Change] = []  # These two wait until the list's kind is known.
        self._unguessed: list[object] = []
        self._size = 0

    def read(self, items: Sequence[object]) -> list[Change]:
        changes: list[Change] = []
        walker, kind = self._reader.walker, KINDS.get(self._item_kind)
        in_bulk = kind or not (self._kind_comes_later or self._item_kind)
        at = 0
        while at < len(items) and not self._has_other_version:
            at = walker.read_objects(items, at, kind, changes) if in_bulk else at
            if at < len(items):
                changes += self._item(items[at])
                at += 1
        self._size += len(items)
        return changes

    def read_json(self, data: bytes, at: int, changes: list[Change]) -> tuple[int, bool]:
        """As Walker.read_json. `changes` must be empty on entry."""
        kind = KINDS.get(self._item_kind)
        if self._has_other_version or (self._item_kind and not kind):
            return at, False
        guessed = self._guessed if self._kind_comes_later else changes
        before = len(self._guessed)
        stopped = self._reader.walker.read_json(data, at, True, kind, changes, guessed)
        self._size += len(changes) + len(self._guessed) - before
        return stopped

    def close(self, header: Mapping[str, Any]) -> list[Change]:
        """Finish, now that the list's other members are known."""
        kind = _written_kind(header).removesuffix("List") or self._item_kind
        changes = [each if _agrees(each, kind) else Skipped(kind) for each in self._guessed]
        changes += [self._reader.record(item, kind)[0] for item in self._unguessed]
        api_version = str(dig(header, "apiVersion") or "")
        if kind in KINDS and (unread := unread_version(KINDS[kind], api_version)):
            changes = [unread]
        items, metadata = dig(header, "items"), dig(header, "metadata")
        field = "items"
        try:
            if items is not None and not isinstance(items, list | tuple):
                raise expected("array", items)
            field = "metadata"
            if metadata is not None and members(metadata) is None:
                raise expected("object", metadata)
            version = as_scalar(dig(metadata, "resourceVersion"))
            next_page = as_scalar(dig(metadata, "continue"))
            remaining = as_integer(dig(metadata, "remainingItemCount") or 0)
        except BadField as bad:
            raise IngestError(str(bad.cause), "", _written_kind(header), field) from None
        return [*changes, Page(version, next_page, kind, self._size, remaining)]

    def _item(self, value: object) -> list[Change]:
        item = members(value)
        if item is None or _written_kind(item) or _is_event(item) or dig(item, "items") is not None:
            return self._reader.document(value)
        kind = self._item_kind or kind_of(value)
        if not self._kind_comes_later:
            return [self._reader.record(value, kind)[0]]
        if kind:
            self._guessed.append(self._reader.record(value, kind)[0])
        else:
            self._unguessed.append(value)
        return []


def kind_of(value: object) -> str:
    """An item that was taken out of its list has none, but has fields that no other kind has."""
    if written := _written_kind(members(value) or {}):
        return written
    for kind, path in _TELLTALES:
        if dig(value, *path) is not None:
            return kind
    return kind_of_model(value)


def _key_of(value: object, kind: Kind[Any]) -> str:
    name, namespace = dig(value, "metadata", "name"), dig(value, "metadata", "namespace")
    return f"{namespace or DEFAULT_NAMESPACE}/{name}" if kind.is_namespaced else str(name)


def _written_kind(document: Mapping[str, Any]) -> str:
    kind = dig(document, "kind")
    return str(kind) if isinstance(kind, str) else ""


def _is_event(document: Mapping[str, Any]) -> bool:
    """kopf gives the objects of its first listing as events whose type is None."""
    if document.get("object") is None or "type" not in document:
        return False
    return bool(document["type"]) or not document.get("kind")


def _agrees(change: Change, kind: str) -> bool:
    return not kind or not isinstance(change, Pod | Node | ApiObject) or change.kind == kind


def _unknown_kind(value: object) -> Problem:
    name = dig(value, "metadata", "name")
    message = "is missing, and the object looks like no pod, node or list"
    return Problem(name if isinstance(name, str) else "", "kind", message)


def _failure(status: object) -> IngestError:
    return api_error(dig(status, "code"), dig(status, "reason"), dig(status, "message"))
