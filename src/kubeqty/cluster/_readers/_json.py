"""JSON of any length, cut into pieces that msgspec decodes.

Finding where each item ends would cost as much as decoding it. So the reader guesses where the
last whole item in its window ends, and decodes all up to there in one call. A wrong guess leaves a
bracket or a string open and cannot decode; the reader then takes that window an item at a time.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._readers._decoded import to_object
from kubeqty.cluster._readers._documents import DocumentReader, ListReader
from kubeqty.cluster._readers._objects import PLAIN_JSON
from kubeqty.cluster._readers._schema import Object
from kubeqty.cluster._readers._window import CHUNK_SIZE, MAX_OBJECT_SIZE, Window, cut_off, too_large
from kubeqty.cluster._records import Change

_ONE = msgspec.json.Decoder(Object[msgspec.Raw])
_MANY = msgspec.json.Decoder(list[Object[msgspec.Raw]])
_SKIP = msgspec.json.Decoder(msgspec.Raw)

_SPACE = re.compile(rb"[ \t\r\n]*")
_ITEM_START = re.compile(rb',\s*\{(?:\s*"(?:apiVersion|kind)": ?"[\w./]*",)*\s*"\w+"')
_FAULT = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")


def starts(window: Window) -> bool:
    """Whether the text is JSON. Nothing is used up, since indentation matters if it is YAML."""
    while not (text := window.data.lstrip()) and window.unused <= MAX_OBJECT_SIZE and window.fill():
        pass
    return text[:1] in (b"{", b"[")


def read(window: Window) -> Iterator[list[Change]]:
    return _JsonReader(window).documents()


def read_plain(window: Window) -> list[Any]:
    try:
        return PLAIN_JSON.decode_lines(window.data)
    except msgspec.DecodeError as error:
        fault = _FAULT.match(str(error))
        raise (
            _malformed(window, fault[1], int(fault[2])) if fault else IngestError(str(error))
        ) from None


class _JsonReader:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._reader = DocumentReader()
        self._no_guess_before = 0

    def documents(self) -> Iterator[list[Change]]:
        while first := self._peek():
            if first == b"[":
                yield from self._items(ListReader(self._reader, "List"))
            elif documents := self._guess(_ONE.decode_lines, self._last_document_end()):
                yield self._reader.read(documents, True)
            else:
                yield from self._document()

    def _last_document_end(self) -> int:
        data = self._window.data
        return len(data) if data.endswith((b"}\n", b"}\r\n")) else data.rfind(b"\n{") + 1

    def _document(self) -> Iterator[list[Change]]:
        """One document, a member at a time, since `items` may be of any length."""
        members: dict[bytes, bytes] = {}
        size = 0
        items = None
        for _ in self._entries(b"{", b"}"):
            if self._peek() != b'"':
                raise _malformed(self._window, "expected a key")
            key = self._value()
            self._expect(b":")
            if key == b'"items"' and self._peek() == b"[":
                items = ListReader(self._reader, _joined(members)[0].kind)
                yield from self._items(items)
            else:
                members[key] = self._value()
                size += len(key) + len(members[key])
                if size > MAX_OBJECT_SIZE:
                    raise too_large()
        document, from_json = _joined(members)
        yield items.close(document) if items else self._reader.read([document], from_json)

    def _items(self, items: ListReader) -> Iterator[list[Change]]:
        window = self._window
        item_start = b""
        for _ in self._entries(b"[", b"]"):
            if window.unused < CHUNK_SIZE // 4:
                window.fill()
            if item_start and (
                run := self._guess(_decode_run, window.data.rfind(item_start, window.at))
            ):
                yield items.read(run, True)
            else:
                item, from_json = _decode(self._value())
                yield items.read([item], from_json)
                match = _ITEM_START.match(window.data, window.at) if self._peek() else None
                item_start = match[0] if match else b""

    def _guess(self, decode: Callable[[memoryview], list[Any]], end: int) -> list[Object[Any]]:
        """Decode up to `end` in the window, if that is where a value ends."""
        window = self._window
        if end <= window.at or window.position < self._no_guess_before:
            return []
        try:
            objects = decode(memoryview(window.data)[window.at : end])
        except msgspec.DecodeError:
            self._no_guess_before = window.position + end - window.at
            return []
        window.at = end
        return objects

    def _entries(self, opener: bytes, closer: bytes) -> Iterator[None]:
        """Stop at each entry of an object or an array, for the caller to use it up."""
        self._expect(opener)
        if self._peek() != closer:
            yield
            while self._peek() != closer:
                self._expect(b",")
                if self._peek() == closer:
                    raise _malformed(self._window, "trailing comma")
                yield
        self._expect(closer)

    def _value(self) -> bytes:
        self._peek()
        window = self._window
        while (size := self._value_size()) is None:
            if window.unused > MAX_OBJECT_SIZE:
                raise too_large()
            if not window.fill():
                raise cut_off(window)
        if size > MAX_OBJECT_SIZE:
            raise too_large()
        return window.read(size).rstrip()

    def _value_size(self) -> int | None:
        """None if the value may go on past the window. Within a document, something follows it."""
        window = self._window
        try:
            _SKIP.decode(memoryview(window.data)[window.at :])
        except msgspec.DecodeError as error:
            # msgspec has no call that stops after one value, but it says where it stopped.
            if fault := _FAULT.match(str(error)):
                cause, offset = fault[1], int(fault[2])
                if cause == "trailing characters":
                    return offset - 1
                if offset < window.unused:
                    raise _malformed(window, cause, offset) from None
        return None

    def _peek(self) -> bytes:
        """The next byte that is not white space, or b"" at the end."""
        window = self._window
        while window.need(1):
            window.at = _SPACE.match(window.data, window.at).end()  # type: ignore[union-attr]
            if window.unused:
                return window.data[window.at : window.at + 1]
        return b""

    def _expect(self, token: bytes) -> None:
        if self._peek() != token:
            raise _malformed(self._window, f"expected {token.decode()!r}")
        self._window.at += 1


def _malformed(window: Window, cause: str, offset: int = 0) -> IngestError:
    if not window.unused:
        return cut_off(window)
    at = window.at + offset
    near = window.data[max(at - 20, 0) : at + 20].decode(errors="replace")
    return IngestError(f"malformed JSON at byte {window.position + offset}: {cause}, in {near!r}")


def _decode_run(items: memoryview) -> list[Object[Any]]:
    return _MANY.decode(b"".join((b"[", items, b"]")))


def _joined(members: dict[bytes, bytes]) -> tuple[Object[Any], bool]:
    return _decode(b"{%b}" % b",".join(b"%b:%b" % member for member in members.items()))


def _decode(text: bytes) -> tuple[Object[Any], bool]:
    """Return the object, and whether its blocks are raw JSON."""
    try:
        return _ONE.decode(text), True
    except msgspec.DecodeError:
        try:
            return to_object(PLAIN_JSON.decode(text)), False
        except msgspec.DecodeError as error:
            raise IngestError(str(error)) from None
