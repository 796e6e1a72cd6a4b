"""JSON of any length. The walker reads what is usual, and Python's decoder the rest, one at a time.

So every error about JSON, or about a field's type, is raised in one place for both backends.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from kubeqty._yaml import Unquoted
from kubeqty.cluster._decode._window import CHUNK_SIZE, MAX_OBJECT_SIZE, Window, cut_off, too_large
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest._documents import ListReader, Reader
from kubeqty.cluster._schema._changes import Change

_SPACE = re.compile(rb"[ \t\r\n]*")
_FLOW_YAML = re.compile(rb"[\s\[{]*(?:#|'|[A-Za-z_]\w*\s*:\s)")
# What is left of a number, a word or an escape that the end of the text has cut.
_UNFINISHED = re.compile(r"[\w.+\\-]*\Z")
_LOG_START = re.compile(rb"==== START logs for ([^\r\n]{1,1000}) ====")


def _refuse_constant(word: str) -> None:
    raise IngestError(f"malformed JSON: {word} is no JSON value")


def _integer(text: str) -> int | Unquoted:
    return int(text) if len(text) < 100 else Unquoted(text)


# Numbers with a point stay text, since a float would lose digits.
_DECODER = json.JSONDecoder(
    parse_float=Unquoted, parse_int=_integer, parse_constant=_refuse_constant
)


def starts(window: Window) -> bool:
    """Whether the text is JSON. Nothing is used up, since indentation matters if it is YAML."""
    while _SPACE.fullmatch(window.data) and window.unused <= MAX_OBJECT_SIZE and window.fill():
        pass
    start = _SPACE.match(window.data).end()  # type: ignore[union-attr]
    window.need(start + 256)
    return window.data[start : start + 1] in (b"{", b"[") and not _FLOW_YAML.match(window.data)


def read_plain(window: Window) -> list[Any]:
    text = _Text(window)
    return [text.value() for _ in iter(text.peek, b"")]


def read(window: Window, reader: Reader) -> Iterator[list[Change]]:
    """Each batch comes before the next read, which on a live watch may wait for minutes."""
    text = _Text(window)
    while first := text.peek():
        if first == b"[":
            items = ListReader(reader, "List")
            yield from _items(text, items)
        elif first == b"=":
            text.skip_log()
        else:
            changes: list[Change] = []
            start = window.at
            window.at, is_cut = reader.walker.read_json(
                window.data, start, listed=False, kind=None, found=changes, guessed=changes
            )
            if window.at > start:
                yield changes
            elif not (is_cut and text.fill()):
                yield from _document(text, reader)


def _document(text: _Text, reader: Reader) -> Iterator[list[Change]]:
    """One document, a member at a time, since `items` may be of any length."""
    members: dict[str, Any] = {}
    size = 0
    items = None
    for _ in text.entries(b"{", b"}"):
        start = text.window.position
        if text.peek() != b'"':
            raise text.malformed("expected a key")
        key = text.value()
        text.expect(b":")
        if key == "items" and text.peek() == b"[":
            items = items or ListReader(reader, members.get("kind"), members.get("apiVersion"))
            yield from _items(text, items)
        else:
            members[key] = text.value()
            size += text.window.position - start
            if size > MAX_OBJECT_SIZE:
                raise too_large()
    yield items.close(members) if items else reader.document(members)


def _items(text: _Text, items: ListReader) -> Iterator[list[Change]]:
    window = text.window
    for _ in text.entries(b"[", b"]"):
        while True:
            changes: list[Change] = []
            text.peek()
            start = window.at
            window.at, is_cut = items.read_json(window.data, start, changes)
            if window.at > start or not (is_cut and text.fill()):
                break
        yield changes if window.at > start else items.read([text.value()])


class _Text:
    """JSON's punctuation and whole values, from a window."""

    def __init__(self, window: Window) -> None:
        self.window = window
        # Some of the window as one character a byte, so that the decoder's offsets are the bytes'.
        self._characters = ""
        self._start = 0

    def fill(self) -> bool:
        return self.window.unused <= MAX_OBJECT_SIZE and self.window.fill()

    def peek(self) -> bytes:
        """The next byte that is not white space, or b"" at the end."""
        window = self.window
        byte = window.data[window.at : window.at + 1]
        if byte > b" ":
            return byte
        while window.need(1):
            window.at = _SPACE.match(window.data, window.at).end()  # type: ignore[union-attr]
            if window.unused:
                return window.data[window.at : window.at + 1]
        return b""

    def expect(self, token: bytes) -> None:
        if self.peek() != token:
            raise self.malformed(f"expected {token.decode()!r}")
        self.window.at += 1

    def entries(self, opener: bytes, closer: bytes) -> Iterator[None]:
        """Stop at each entry of an object or an array, for the caller to use it up."""
        self.expect(opener)
        if self.peek() != closer:
            yield
            while self.peek() != closer:
                self.expect(b",")
                if self.peek() == closer:
                    raise self.malformed("trailing comma")
                yield
        self.expect(closer)

    def value(self) -> Any:
        self.peek()
        while True:
            characters, start = self._characters, self.window.position - self._start
            try:
                value, end = _DECODER.raw_decode(characters, start)
                is_number = characters[start] in "-0123456789"
                if not (is_number and _UNFINISHED.match(characters, end) and self._see_more()):
                    break
            except json.JSONDecodeError as error:
                is_open_string = error.msg.startswith("Unterminated string")
                if not (is_open_string or _UNFINISHED.match(characters, error.pos)):
                    cause = error.msg.removesuffix(" at").lower()
                    raise self.malformed(cause, error.pos - start) from None
                if not self._see_more():
                    raise cut_off(self.window) from None
        if end - start > MAX_OBJECT_SIZE:
            raise too_large()
        written = self.window.read(end - start)
        if written.isascii():
            return value
        # Bytes that are not UTF-8 are an error only in a field that is read.
        return _DECODER.decode(written.decode(errors="surrogateescape"))

    def skip_log(self) -> None:
        """`kubectl cluster-info dump` puts containers' logs between its lists."""
        window = self.window
        window.need(1024)
        opening = _LOG_START.match(window.data, window.at)
        if not opening:
            raise self.malformed("expected '{'")
        mark = b"==== END logs for %b ====" % opening[1]
        while (found := window.data.find(mark, window.at)) < 0:
            window.at = max(window.at, len(window.data) - len(mark))
            if not window.fill():
                raise cut_off(window)
        window.at = found + len(mark)

    def malformed(self, cause: str, offset: int = 0) -> IngestError:
        window = self.window
        if not window.unused:
            return cut_off(window)
        at = window.at + offset
        near = window.data[max(at - 20, 0) : at + 20].decode(errors="replace")
        position = window.position + offset
        return IngestError(f"malformed JSON at byte {position}: {cause}, in {near!r}")

    def _see_more(self) -> bool:
        window = self.window
        seen = max(self._start + len(self._characters) - window.position, 0)
        if seen > MAX_OBJECT_SIZE:
            raise too_large()
        if seen == window.unused and not window.fill():
            return False
        size = max(2 * seen, CHUNK_SIZE // 4, 1)
        self._characters = window.data[window.at : window.at + size].decode("latin-1")
        self._start = window.position
        return True
