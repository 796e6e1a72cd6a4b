# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The API server's protobuf: bodies of any length, and the frames of a watch."""

from libc.string cimport memset

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._readers._window import MAX_OBJECT_SIZE, cut_off, too_large
from kubeqty.cluster._records import Position

include "../../_scanner/_scan.pxi"
include "../../_scanner/_objects.pxi"
include "_wire.pxi"
include "_fields.pxi"
include "_memo.pxi"
include "_messages.pxi"

__all__ = ["read_bodies", "read_watch"]

cdef bytes MAGIC = b"k8s\0"
cdef uint64_t LARGEST = MAX_OBJECT_SIZE
cdef enum:
    LONGEST_HEADER = 20
    FRAME_HEADER = 4


def read_bodies(window):
    """Lists and single objects, one after another."""
    cdef MessageReader reader = MessageReader()
    try:
        while window.need(1):
            yield from read_body(reader, window)
    except (Corrupt, UnicodeDecodeError) as error:
        raise corrupt_input(error, "") from None


def read_body(MessageReader reader, window):
    cdef Field field
    cdef bytes body
    cdef str kind = ""
    cdef bint complete = False
    if take_exactly(window, len(MAGIC)) != MAGIC:
        raise Corrupt("a body does not start with k8s")
    # As a tag, the magic's first byte has a wire type that is not in use.
    while window.need(1) and window.data[window.at] != MAGIC[0]:
        take_header(window, &field)
        if field.number == UNKNOWN_RAW:
            if field.wire_type != DELIMITED or not kind:
                raise Corrupt("a body does not give its kind and then its content")
            complete = True
            if kind == "List":
                raise IngestError("a List of mixed kinds is read only from JSON or YAML")
            if kind.endswith("List"):
                yield from read_list(reader, window, kind.removesuffix("List"), field.value)
                continue
        body = take_exactly(window, body_size(&field))
        if field.number == UNKNOWN_TYPE_META:
            kind = decoded(child(span_of(body, 0, len(body)), TYPE_META_KIND))
        elif field.number == UNKNOWN_RAW:
            yield [reader.record(kind, span_of(body, 0, len(body)))]
        elif field.number == UNKNOWN_CONTENT_ENCODING and body:
            raise Corrupt("a body has a content encoding")
    if not complete:
        raise cut_off(window)


def read_list(MessageReader reader, window, str kind, size):
    cdef list changes
    end = window.position + size
    while (remaining := end - window.position) > 0:
        changes = []
        start = window.at
        stop = start + min(remaining, window.unused)
        window.at += read_list_fields(reader, kind, window.data, start, stop, changes)
        yield changes
        if window.position < end:
            if stop - start == remaining:
                raise Corrupt("an item runs past the end of its list")
            if not window.fill():
                raise cut_off(window)


cdef Py_ssize_t read_list_fields(
    MessageReader reader, str kind, bytes data, Py_ssize_t start, Py_ssize_t stop, list changes
) except -1:
    """Read the fields that are whole, and return their size."""
    cdef Span whole = span_of(data, start, stop), rest = whole, ahead = whole, body
    cdef Field field
    while read_header(&ahead, &field):
        if body_size(&field) > LARGEST:
            raise too_large()
        if body_size(&field) > <uint64_t>size_of(ahead):
            break
        next_field(&rest, &field)
        ahead = rest
        if field.number == LIST_ITEMS:
            take(&field, &body)
            changes.append(reader.record(kind, body))
        elif field.number == LIST_METADATA:
            take(&field, &body)
            version = decoded(child(body, LIST_META_VERSION))
            changes.append(Position(version, decoded(child(body, LIST_META_CONTINUE)), kind))
    return rest.at - whole.at


cdef int take_header(window, Field* field) except -1:
    window.need(LONGEST_HEADER)
    cdef bytes data = window.data
    cdef Span whole = span_of(data, window.at, len(data)), rest = whole
    if not read_header(&rest, field):
        raise cut_off(window)
    window.at += rest.at - whole.at
    return 0


cdef bytes take_exactly(window, uint64_t size):
    if size > LARGEST:
        raise too_large()
    if not window.need(size):
        raise cut_off(window)
    return window.read(size) if size else b""


def read_watch(window):
    """Each batch comes before the next read, which on a live watch may wait for minutes."""
    cdef MessageReader reader = MessageReader()
    cdef list changes
    while True:
        changes = []
        try:
            window.at += read_frames(reader, window.data, window.at, changes)
        except (Corrupt, UnicodeDecodeError) as error:
            raise corrupt_input(error, "") from None
        yield changes
        if not window.fill():
            break
    if window.unused:
        raise cut_off(window)


cdef Py_ssize_t read_frames(
    MessageReader reader, bytes data, Py_ssize_t start, list changes
) except -1:
    """Read the frames that are whole, and return their size."""
    cdef Span whole = span_of(data, start, len(data)), rest = whole
    cdef uint64_t size
    while size_of(rest) >= FRAME_HEADER:
        size = <uint64_t>rest.at[0] << 24 | rest.at[1] << 16 | rest.at[2] << 8 | rest.at[3]
        if size > LARGEST:
            raise too_large()
        if FRAME_HEADER + size > <uint64_t>size_of(rest):
            break
        rest.at += FRAME_HEADER + size
        read_event(reader, Span(rest.at - size, rest.at), changes)
    return rest.at - whole.at


cdef int read_event(MessageReader reader, Span event, list changes) except -1:
    cdef Span body = child(child(event, EVENT_OBJECT), RAW_EXTENSION_RAW)
    if size_of(body) < len(MAGIC) or not equals(Span(body.at, body.at + len(MAGIC)), MAGIC):
        raise Corrupt("an event's object does not start with k8s")
    body.at += len(MAGIC)
    kind = reader.string(child(body, UNKNOWN_TYPE_META), TYPE_META_KIND)
    if not kind:
        raise Corrupt("an event's object has no kind")
    change = reader.record(kind, child(body, UNKNOWN_RAW))
    version = decoded(reader.outline.version)
    _assemble.add_event(changes, reader.string(event, EVENT_TYPE), change, version)
    return 0
