"""From any source to batches of records: sources, then a walker, then the builder.

_json splits a stream into objects, and the walker reads the usual ones in bulk. Python decodes any
other, and _documents.Reader hands it to the walker as a dict. Every way ends in _builder.Builder.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kubeqty._backend import NATIVE
from kubeqty.cluster._decode._window import MAX_OBJECT_SIZE, Window, too_large
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._ingest import _folders, _json, _yaml
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._ingest._source import (
    READ_ERRORS,
    as_utf8,
    is_collection,
    is_encoded,
    is_text,
    open_window,
)
from kubeqty.cluster._schema._changes import Change, UnreadFile

Batches = Iterator[list[Change]]

_PROTOBUF_BODY = b"k8s\0"
_PROTOBUF_WATCH = re.compile(rb".{4}\n[\5-\10](ADDED|MODIFIED|DELETED|BOOKMARK|ERROR)", re.DOTALL)


def read_source(source: object, reader: Reader, collect: bool = False) -> Batches:
    """Each batch is a list of records, deletions and ends of pages, for a transaction to take."""
    if _folders.is_folder(source):
        yield from _read_folder(Path(source), reader, collect)  # type: ignore[arg-type]
    elif is_encoded(source):
        with open_window(source) as window:
            yield from _read_encoded(window, reader)
    elif isinstance(source, list | tuple):
        yield reader.read(source)
    elif is_collection(source):
        # One at a time, since a generator may reuse its object, or have more than memory holds.
        yield from (reader.read([each]) for each in source)
    else:
        yield reader.read([source])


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


def _read_folder(folder: Path, reader: Reader, collect: bool) -> Batches:
    read_file = _read_whole_or_nothing if collect else _read_file_of_folder
    is_empty = True
    for file in _folders.files_under(folder):
        is_other = True
        if _folders.is_read(file):
            for batch in read_file(file, reader):
                is_empty = is_other = False
                yield batch
        if is_other:
            yield [_folders.OTHER_FILE]
    if is_empty:
        raise IngestError("holds no Kubernetes object in JSON, YAML or protobuf")


def _read_whole_or_nothing(file: Path, reader: Reader) -> Batches:
    try:
        batches = list(_read_file_of_folder(file, reader))
    except IngestError as error:
        batches = [[UnreadFile(name_of(file), error.field, error.message)]]
    yield from batches


def _read_file_of_folder(file: Path, reader: Reader) -> Batches:
    """It gives nothing for a file that holds no Kubernetes object."""
    with named_in_errors(file), open_window(file) as window:
        _folders.check_not_empty(file, window)
        doubtful: list[Change] | None = []
        for batch in _read_encoded(window, reader) if _folders.may_hold_objects(window) else ():
            if doubtful is None:
                yield batch
            elif all(map(_folders.is_no_object, batch)):
                doubtful += batch
            else:
                yield doubtful + batch
                doubtful = None


def _read_encoded(window: Window, reader: Reader) -> Batches:
    window.need(16)
    if window.data.startswith(_PROTOBUF_BODY):
        return read_protobuf(window, reader, watch=False)
    if _PROTOBUF_WATCH.match(window.data):
        return read_protobuf(window, reader, watch=True)
    window = as_utf8(window)
    return _json.read(window, reader) if _json.starts(window) else _yaml.read(window, reader)


def name_of(source: object) -> str:
    if isinstance(source, str | os.PathLike) and not is_text(source):
        return os.fsdecode(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else f"<{type(source).__name__}>"
