"""From any source to batches of records: sources, then a walker, then the builder.

_json splits a stream into objects, and the walker reads the usual ones in bulk. Python decodes any
other, and _documents.Reader hands it to the walker as a dict. Every way ends in _builder.Builder.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kubeqty._backend import NATIVE
from kubeqty.cluster._decode._window import MAX_OBJECT_SIZE, Window, too_large
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest import _json, _yaml
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._ingest._source import READ_ERRORS, as_utf8, is_encoded, open_window
from kubeqty.cluster._schema._changes import Change

Batches = Iterator[list[Change]]

_PROTOBUF_BODY = b"k8s\0"
_PROTOBUF_WATCH = re.compile(rb".{4}\n[\5-\10](ADDED|MODIFIED|DELETED|BOOKMARK|ERROR)", re.DOTALL)


def read_source(source: object, reader: Reader) -> Batches:
    if is_encoded(source):
        with open_window(source) as window:
            yield from _read_encoded(window, reader)
    elif isinstance(source, Iterator):
        yield from (reader.read([each]) for each in source)
    else:
        yield reader.read(source if isinstance(source, list | tuple) else [source])


def read_protobuf(window: Window, reader: Reader, *, watch: bool) -> Batches:
    if not NATIVE:
        raise IngestError(
            "protobuf needs kubeqty's native extension, and this is the pure-Python backend: "
            "give JSON instead"
        )
    return reader.walker.read_watch(window) if watch else reader.walker.read_bodies(window)


def read_documents(source: object) -> list[Any]:
    """Every JSON or YAML document of a small file, as plain values."""
    with named_in_errors(source), open_window(source) as window:
        if window.need(4) and window.data.startswith(_PROTOBUF_BODY):
            raise IngestError("is protobuf, and here only JSON and YAML are read")
        window = as_utf8(window)
        if window.need(MAX_OBJECT_SIZE + 1):
            raise too_large("the file")
        return _json.read_plain(window) if _json.starts(window) else _yaml.read_plain(window)


@contextmanager
def named_in_errors(source: object) -> Iterator[None]:
    try:
        yield
    except IngestError as error:
        error.source = error.source or name_of(source)
        raise
    except RecursionError:
        raise IngestError("nested deeper than the recursion limit", name_of(source)) from None
    except UnicodeError as error:
        raise IngestError(f"is not UTF-8, UTF-16 or UTF-32: {error}", name_of(source)) from None
    except READ_ERRORS as error:
        message = getattr(error, "strerror", None) or f"cut off or corrupt: {error}"
        raise IngestError(message, name_of(source)) from error


def _read_encoded(window: Window, reader: Reader) -> Batches:
    window.need(16)
    if window.data.startswith(_PROTOBUF_BODY):
        return read_protobuf(window, reader, watch=False)
    if _PROTOBUF_WATCH.match(window.data):
        return read_protobuf(window, reader, watch=True)
    window = as_utf8(window)
    return _json.read(window, reader) if _json.starts(window) else _yaml.read(window, reader)


def name_of(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else f"<{type(source).__name__}>"
