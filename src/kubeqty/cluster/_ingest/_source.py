"""From a path, bytes or a file to a window on its uncompressed bytes."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeGuard

from kubeqty.cluster._decode._values import is_model
from kubeqty.cluster._decode._window import SeekingWindow, Window
from kubeqty.cluster._errors import IngestError

MAX_UNPACKED_SIZE = 16 * 1024**3
MAX_EXPANSION = 500  # Real lists expand 10 to 100 times, and a run of one byte 1,000 times.
EXPANSION_ALLOWANCE = 16 * 1024**2

READ_ERRORS = (OSError, EOFError, zlib.error)

_GZIP_MAGIC = b"\x1f\x8b"


def is_encoded(source: object) -> bool:
    if isinstance(source, io.TextIOBase):
        raise TypeError("a source file must be opened in binary mode")
    if source is None or isinstance(source, int | float):
        raise TypeError(f"a source is a path, bytes, a binary file or a mapping, not {source!r}")
    encoded = str, os.PathLike, bytes, bytearray, memoryview
    return isinstance(source, encoded) or callable(getattr(source, "read", None))


def is_collection(source: object) -> TypeGuard[Iterable[object]]:
    """Of objects. A mapping and some clients' objects can be iterated over too."""
    if isinstance(source, AsyncIterable) and not isinstance(source, Iterable):
        raise TypeError("an async iterable cannot be read here; give [each async for each in it]")
    is_one = isinstance(source, Mapping) or is_model(source) or hasattr(source, "to_dict")
    return isinstance(source, Iterable) and not (is_one or is_encoded(source))


def is_text(source: object) -> bool:
    """Whether a str is a document itself, and so no path."""
    looks_so = isinstance(source, str) and (
        "\n" in source or source.lstrip().startswith(("{", "["))
    )
    return looks_so and not os.path.exists(str(source))


@contextmanager
def open_window(source: Any) -> Iterator[Window]:
    if is_text(source):
        raise IngestError("a str is taken for a path; to give JSON or YAML text, encode() it")
    with ExitStack() as opened:
        if isinstance(source, str | os.PathLike):
            file = opened.enter_context(open(source, "rb"))
            window = SeekingWindow(file) if os.path.isfile(source) else Window(file.read)
        elif type(source) is bytes:
            window = Window(lambda _: b"", source)
        elif isinstance(source, bytes | bytearray | memoryview):
            window = SeekingWindow(io.BytesIO(source))
        else:
            window = Window(_in_full(source.read))
        window.need(len(_GZIP_MAGIC))
        yield unpacked(window) if window.data.startswith(_GZIP_MAGIC) else window


def unpacked(packed: Window, gzip_file: Any = gzip.GzipFile) -> Window:
    file = gzip_file(fileobj=packed, mode="rb")
    total = 0

    def read(size: int) -> bytes:
        nonlocal total
        data: bytes = file.read(size)
        total += len(data)
        if total > MAX_UNPACKED_SIZE:
            raise IngestError(f"decompresses past the limit of {MAX_UNPACKED_SIZE >> 30} GiB")
        if total > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed.position:
            raise IngestError(f"decompresses past the limit of {MAX_EXPANSION} times its size")
        return data

    return Window(read)


def as_utf8(window: Window) -> Window:
    window.need(4)
    encoding = json.detect_encoding(window.data[:4])
    if encoding == "utf-8":
        return window
    pieces = codecs.iterdecode(iter(window.read, b""), encoding)
    return Window(_in_full(lambda _: next(pieces, "").encode()))


def _in_full(read: Callable[[int], bytes]) -> Callable[[int], bytes]:
    """A pipe gives a little at a time, and each short read has a long object scanned again."""

    def read_in_full(size: int) -> bytes:
        pieces = []
        while size > 0 and (piece := read(size)):
            pieces.append(bytes(piece))  # The file may lend a buffer that it reuses.
            size -= len(piece)
        return b"".join(pieces)

    return read_in_full
