# What the API server wraps protobuf objects in: bodies of any length, and the frames of a watch.

cdef enum:  # Field numbers, by message
    UNKNOWN_TYPE_META = 1
    UNKNOWN_RAW = 2
    UNKNOWN_CONTENT_ENCODING = 3
    TYPE_META_API_VERSION = 1
    TYPE_META_KIND = 2
    EVENT_TYPE = 1
    EVENT_OBJECT = 2
    RAW_EXTENSION_RAW = 1
    STATUS_MESSAGE = 3
    STATUS_REASON = 4
    STATUS_CODE = 6
    LIST_METADATA = 1
    LIST_ITEMS = 2
    LIST_META_VERSION = 2
    LIST_META_CONTINUE = 3
    LIST_META_REMAINING = 4
    OBJECT_METADATA = 1
    OBJECT_META_NAME = 1

cdef enum:
    LONGEST_HEADER = 20
    FRAME_HEADER = 4

cdef bytes MAGIC = b"k8s\0"
cdef Span MAGIC_SPAN = lasting_text("k8s\0")


cdef object corrupt(str cause="a field is malformed, or runs past its message", str where=""):
    return IngestError(f"corrupt protobuf: {cause}", "", where)


cdef Span child(Span message, uint64_t number) except *:
    cdef Span body
    if not find_child(message, number, &body):
        raise corrupt()
    return body


def read_body(Walker walker, window):
    """A list or a single object."""
    cdef Field field
    cdef bytes body
    cdef str kind = "", api_version = ""
    cdef bint complete = False
    if take_exactly(window, len(MAGIC)) != MAGIC:
        raise corrupt("a body does not start with k8s")
    # As a tag, the magic's first byte has a wire type that is not in use.
    while window.need(1) and window.data[window.at] != MAGIC[0]:
        take_header(window, &field)
        if field.number == UNKNOWN_RAW:
            if field.wire_type != DELIMITED or not kind:
                raise corrupt("a body does not give its kind and then its content")
            complete = True
            if kind == "List":
                raise IngestError("a List of mixed kinds is read only from JSON or YAML")
            if kind.endswith("List"):
                kind = kind.removesuffix("List")
                batches = read_list(walker, window, kind, field.value)
                if (unread := as_unread(kind, api_version)) is not None:
                    batches = [[unread], *[[] for _ in read_list(walker, window, "", field.value)]]
                yield from batches
                continue
        body = take_exactly(window, body_size(&field))
        if field.number == UNKNOWN_TYPE_META:
            kind = decoded(child(span_of(body, 0, len(body)), TYPE_META_KIND))
            api_version = decoded(child(span_of(body, 0, len(body)), TYPE_META_API_VERSION))
        elif field.number == UNKNOWN_RAW:
            unread = as_unread(kind, api_version)
            yield [unread or read_alone(walker, kind, span_of(body, 0, len(body)))]
        elif field.number == UNKNOWN_CONTENT_ENCODING and body:
            raise corrupt("a body has a content encoding")
    if not complete:
        raise cut_off(window)


cdef object as_unread(str kind, str api_version):
    return unread_version(KINDS[kind], api_version) if kind in KINDS else None


cdef object read_alone(Walker walker, str kind, Span message):
    """One object, of any kind. This is also where one that is corrupt gets its name."""
    cdef Span name
    if kind == "Status":
        reason, text = child(message, STATUS_REASON), child(message, STATUS_MESSAGE)
        raise api_error(integer_in(message, STATUS_CODE), decoded(reason), decoded(text))
    cdef const Tree* tree = walker.tree_of(KINDS.get(kind))
    if tree == NULL:
        return Skipped(kind)
    begin_bytes(walker.batch)
    if checked(walk_protobuf_object(message, walker.batch, tree, message.end)) == DONE:
        return walker.build(0)
    if find_child(message, OBJECT_METADATA, &name) and find_child(name, OBJECT_META_NAME, &name):
        kind += " " + (<const char*>name.at)[:size_of(name)].decode("utf-8", "replace")
    raise corrupt("a field is malformed, or runs past its message", kind.strip())


def read_list(Walker walker, window, str kind, size):
    cdef list changes, heading = ["", "", 0]
    cdef Py_ssize_t count = 0, used
    end = window.position + size
    while (remaining := end - window.position) > 0:
        changes = []
        start, stop = window.at, window.at + min(remaining, window.unused)
        used = read_list_fields(walker, kind, window.data, start, stop, changes, heading)
        window.at += used
        count += len(changes)
        yield changes
        if not used and stop - start == remaining:
            raise corrupt("an item runs past the end of its list")
        if not used and not window.fill():
            raise cut_off(window)
    yield [Page(heading[0], heading[1], kind, count, heading[2])]


cdef Py_ssize_t read_list_fields(
    Walker walker, str kind, bytes data, Py_ssize_t start, Py_ssize_t stop, list changes,
    list heading,
) except -1:
    """Read a batch of items, or else one other field, and return their size."""
    cdef Span whole = span_of(data, start, stop), rest = whole, ahead = whole
    cdef const Tree* tree = walker.tree_of(KINDS.get(kind))
    cdef Batch* batch = walker.batch
    cdef Field field
    begin_bytes(batch)
    with nogil:
        while tree and batch.count < BATCH_ITEMS and next_field(&ahead, &field):
            if field.number != LIST_ITEMS or field.wire_type != DELIMITED:
                break
            if size_of(field.body) > LARGEST:
                break
            if walk_protobuf_object(field.body, batch, tree, whole.end) != DONE:
                break
            rest = ahead
    if batch.count:
        walker.build_all(changes, changes)
        return rest.at - whole.at

    cdef Outcome outcome = read_header(&rest, &field)
    if outcome == CORRUPT:
        raise corrupt()
    if outcome == DONE and body_size(&field) > <uint64_t>LARGEST:
        raise too_large()
    rest = whole
    if not next_field(&rest, &field):
        return 0
    if field.number <= LIST_ITEMS and field.wire_type != DELIMITED:
        raise corrupt()
    if field.number == LIST_ITEMS:
        changes.append(read_alone(walker, kind, field.body))
    elif field.number == LIST_METADATA:
        heading[0] = decoded(child(field.body, LIST_META_VERSION))
        heading[1] = decoded(child(field.body, LIST_META_CONTINUE))
        heading[2] = integer_in(field.body, LIST_META_REMAINING)
    return rest.at - whole.at


cdef int take_header(window, Field* field) except -1:
    window.need(LONGEST_HEADER)
    cdef bytes data = window.data
    cdef Span whole = span_of(data, window.at, len(data)), rest = whole
    cdef Outcome outcome = read_header(&rest, field)
    if outcome != DONE:
        raise corrupt() if outcome == CORRUPT else cut_off(window)
    window.at += rest.at - whole.at
    return 0


cdef bytes take_exactly(window, uint64_t size):
    if size > <uint64_t>LARGEST:
        raise too_large()
    if not window.need(size):
        raise cut_off(window)
    return window.read(size) if size else b""


cdef struct Frame:
    Span event, api_version, kind, message


cdef Outcome next_frame(Span* rest, Frame* frame) noexcept nogil:
    """UNUSUAL is a frame that is too large."""
    cdef Span body
    if size_of(rest[0]) < FRAME_HEADER:
        return CUT_OFF
    cdef int64_t size = <int64_t>rest.at[0] << 24 | rest.at[1] << 16 | rest.at[2] << 8 | rest.at[3]
    if size > LARGEST or FRAME_HEADER + size > size_of(rest[0]):
        return UNUSUAL if size > LARGEST else CUT_OFF
    rest.at += FRAME_HEADER + size
    body = Span(rest.at - size, rest.at)
    if not (
        find_child(body, EVENT_TYPE, &frame.event)
        and find_child(body, EVENT_OBJECT, &body)
        and find_child(body, RAW_EXTENSION_RAW, &body)
        and size_of(body) >= size_of(MAGIC_SPAN)
        and same(Span(body.at, body.at + size_of(MAGIC_SPAN)), MAGIC_SPAN)
    ):
        return CORRUPT
    body.at += size_of(MAGIC_SPAN)
    if not (
        find_child(body, UNKNOWN_RAW, &frame.message)
        and find_child(body, UNKNOWN_TYPE_META, &body)
        and find_child(body, TYPE_META_API_VERSION, &frame.api_version)
        and find_child(body, TYPE_META_KIND, &frame.kind)
    ):
        return CORRUPT
    return DONE if size_of(frame.kind) else CORRUPT


cdef Py_ssize_t read_frames(Walker walker, bytes data, Py_ssize_t start, list changes) except -1:
    """Read a batch of events, or else one that is unusual, and return their size."""
    cdef Span whole = span_of(data, start, len(data)), rest = whole, ahead = whole
    cdef Batch* batch = walker.batch
    cdef const Tree* tree
    cdef Frame frame
    begin_bytes(batch)
    with nogil:
        while batch.count < BATCH_ITEMS and next_frame(&ahead, &frame) == DONE:
            tree = tree_named(batch.trees, frame.kind)
            if tree == NULL or not same(frame.api_version, tree.api_version):
                break
            if walk_protobuf_object(frame.message, batch, tree, whole.end) != DONE:
                break
            batch.items[batch.count - 1].event = frame.event
            rest = ahead
    if batch.count:
        walker.build_all(changes, changes)
        return rest.at - whole.at

    cdef Outcome outcome = next_frame(&rest, &frame)
    if outcome == CUT_OFF:
        return 0
    if outcome != DONE:
        raise too_large() if outcome == UNUSUAL else corrupt("an event is malformed")
    kind = decoded(frame.kind)
    if walker.meet(KINDS.get(kind)):
        return read_frames(walker, data, start, changes)
    change = as_unread(kind, decoded(frame.api_version)) or read_alone(walker, kind, frame.message)
    add_event(changes, decoded(frame.event), change, "")
    return rest.at - whole.at
