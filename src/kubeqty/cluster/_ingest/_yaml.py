"""YAML documents, with the items of a list built one at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from kubeqty._errors import quote
from kubeqty._yaml import YamlBuilder, describe
from kubeqty.cluster._decode._window import CHUNK_SIZE, MAX_OBJECT_SIZE, Window, too_large
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import ListReader, Reader
from kubeqty.cluster._schema._changes import Change


def read(window: Window, reader: Reader) -> Iterator[list[Change]]:
    with _errors_translated(window.data):
        empty = True
        for batch in _YamlReader(window, reader).documents():
            empty = False
            yield batch
    if empty:
        raise IngestError("is empty")


def read_plain(window: Window) -> list[Any]:
    builder = YamlBuilder(window)
    with _errors_translated(window.data):
        return [builder.build(start) for start in builder.documents()]


@contextmanager
def _errors_translated(start: bytes) -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        cause = describe(error, start[:CHUNK_SIZE].decode(errors="replace"))
        raise IngestError(f"cannot be read as JSON or YAML: {cause}") from None


class _YamlReader:
    def __init__(self, window: Window, reader: Reader) -> None:
        self._window = window
        self._object_start = 0
        self._builder = YamlBuilder(self)
        self._reader = reader

    def read(self, size: int = CHUNK_SIZE) -> bytes:
        """The parser reads through this, so that it cannot swallow an endless object."""
        if self._window.position - self._object_start > MAX_OBJECT_SIZE:
            raise too_large()
        return self._window.read(size)

    def documents(self) -> Iterator[list[Change]]:
        for start in self._builder.documents():
            self._object_start = self._window.position
            if isinstance(start, yaml.MappingStartEvent):
                yield from self._mapping()
            elif isinstance(start, yaml.SequenceStartEvent):
                yield from self._items(ListReader(self._reader, "List"))
            elif (text := self._builder.build(start)) is not None:
                raise IngestError(f"holds no Kubernetes JSON, YAML or protobuf, but {quote(text)}")

    def _mapping(self) -> Iterator[list[Change]]:
        members: dict[str, Any] = {}
        items = None
        for key, start in self._builder.members(members):
            if key == "items" and isinstance(start, yaml.SequenceStartEvent) and not start.anchor:
                items = ListReader(self._reader, members.get("kind"), members.get("apiVersion"))
                yield from self._items(items)
            else:
                members[key] = self._builder.build(start)
        if items is None:
            yield self._reader.read([members])
        elif "apiVersion" in members and not str(members.get("kind")).endswith("List"):
            # YAML has no closing bracket, but kubectl writes the kind last.
            raise IngestError("the list does not end with its kind, so it is cut off", field="kind")
        else:
            yield items.close(members)

    def _items(self, items: ListReader) -> Iterator[list[Change]]:
        for start in self._builder.children():
            self._object_start = self._window.position
            yield items.read([self._builder.build(start)])
