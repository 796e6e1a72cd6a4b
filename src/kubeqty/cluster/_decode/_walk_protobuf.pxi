# The protobuf walker. Every read is checked against the end of its Span.

cdef enum:  # A map is repeated entries, and a quantity is a message that holds its text.
    ENTRY_KEY = 1
    ENTRY_VALUE = 2
    QUANTITY_TEXT = 1
    INT_OR_STRING_NUMBER = 2
    INT_OR_STRING_TEXT = 3

cdef struct Wire:
    const uint8_t* limit  # Of the bytes that may be read.
    const uint8_t* fetched  # How far past this object the bytes have been asked for.
    RepeatCache* cache

cdef struct Field:
    uint64_t number
    int wire_type
    uint64_t value  # Of a varint; for the other types, the size of the body.
    Span body


cdef inline Outcome read_varint(Span* rest, uint64_t* value) noexcept nogil:
    cdef uint64_t total = 0
    cdef int shift = 0
    cdef uint8_t byte
    while rest.at != rest.end:
        byte = rest.at[0]
        rest.at += 1
        total |= <uint64_t>(byte & 0x7F) << shift
        if byte < 0x80:
            value[0] = total
            return DONE
        shift += 7
        if shift > 63:
            return CORRUPT
    return CUT_OFF


cdef inline Outcome read_header(Span* rest, Field* field) noexcept nogil:
    """Read a field up to its body."""
    cdef uint64_t tag = 0
    cdef Outcome outcome = read_varint(rest, &tag)
    field.number, field.wire_type, field.value = tag >> 3, tag & 7, 0
    if outcome != DONE:
        return outcome
    if field.number and (field.wire_type == DELIMITED or field.wire_type == VARINT):
        return read_varint(rest, &field.value)
    field.value = 8 if field.wire_type == FIXED64 else 4
    if field.number and (field.wire_type == FIXED64 or field.wire_type == FIXED32):
        return DONE
    return CORRUPT


cdef inline uint64_t body_size(const Field* field) noexcept nogil:
    return 0 if field.wire_type == VARINT else field.value


cdef bint next_field(Span* rest, Field* field) noexcept nogil:
    """False if the field is corrupt, or runs past the end of its message."""
    if read_header(rest, field) != DONE or body_size(field) > <uint64_t>size_of(rest[0]):
        return False
    field.body = Span(rest.at, rest.at + body_size(field))
    rest.at = field.body.end
    return True


cdef inline bint take_short(Span* rest, uint8_t number, Span* body) noexcept nogil:
    """Pass the next field if it is a short string or message of this number."""
    cdef const uint8_t* at = rest.at
    cdef Py_ssize_t left = rest.end - at - 2
    if left < 0 or at[0] != number << 3 | DELIMITED or at[1] > min(0x7F, left):
        return False
    rest.at = at + 2 + at[1]
    body[0] = Span(at + 2, rest.at)
    return True


cdef inline bint find_child(Span message, uint64_t number, Span* body) noexcept nogil:
    """A string or a message, which is empty if it is not there. False if `message` is corrupt."""
    cdef Field field
    body[0] = Span(message.at, message.at)
    while message.at != message.end:
        if not next_field(&message, &field):
            return False
        if field.number == number:
            if field.wire_type != DELIMITED:
                return False
            body[0] = field.body
    return True


cdef uint64_t integer_in(Span message, uint64_t number) noexcept nogil:
    cdef Field field
    cdef uint64_t value = 0
    while message.at != message.end and next_field(&message, &field):
        if field.number == number and field.wire_type == VARINT:
            value = field.value
    return value


cdef inline void fetch_ahead(Wire* wire) noexcept nogil:
    """Load a little of the next object, since the processor cannot foresee the walk's jumps.

    Asking for all of it at once would stall the walk.
    """
    prefetch(wire.fetched)
    prefetch(wire.fetched + 64)
    wire.fetched += 128


cdef Outcome walk_fields(
    Span message, const Level* level, Buffer* outs, const Step* chooser, Wire* wire
) noexcept nogil:
    """`chooser` is the step of the message's list, if that keeps only some items.

    A bytes object ends with a NUL, so one byte past any message may be read.
    """
    cdef const uint8_t* at = message.at
    cdef const uint8_t* end = message.end
    cdef const Step* step
    cdef size_t tag, value
    cdef Span body
    cdef Field field
    cdef Outcome outcome
    cdef bint kept = chooser == NULL
    while at < end:
        fetch_ahead(wire)
        # The walk's time goes into passing fields. Nearly all have a header of two or three bytes.
        tag, value = at[0], at[1]
        if (tag | value) < 0x80:
            if level.passes[tag]:
                value &= level.passes[tag]
                at += 2 + value
                if value > 3:
                    note_hole(wire.cache, at - value, at)
                continue
            body.at = at + 2
        elif end - at > 2 and at[2] < 0x80 and (tag & value) < 0x80:
            if tag < 0x80:
                value += (at[2] << 7) - 0x80
            else:
                tag, value = tag + (value << 7) - 0x80, at[2]
            body.at = at + 3
        else:
            tag = 0
        if tag < 8 or tag & 7 & ~DELIMITED:
            message.at = at
            if not next_field(&message, &field):
                return CORRUPT
            tag, value, body = field.number << 3 | field.wire_type, field.value, field.body
        elif body.at > end or (tag & DELIMITED and value > <size_t>(end - body.at)):
            return CORRUPT
        else:
            body.end = body.at + (value if tag & DELIMITED else 0)
        step = level.by_number[tag >> 3] if tag >> 3 <= HIGHEST_NUMBER else NULL
        if step == NULL:
            at = body.end
            note_hole(wire.cache, body.at, at)
            continue
        if tag & 7 != step.wire_type:
            return CORRUPT
        if step.action == COPY_TEXT:
            if not kept and step.slot == 0:
                kept = is_among(body, chooser)
                if not kept:
                    note_hole(wire.cache, body.end, end)
                    return DROPPED
            # An unset string is written empty.
            outcome = put(outs + step.section, step.slot, body, wire.limit) if value else DONE
        elif step.action == GO_THROUGH:
            outcome = walk_fields(body, step.inner, outs, NULL, wire)
        elif step.form >= LABELS:
            outcome = copy_runs(at, &body, end, step, outs, wire)
        else:
            outcome = copy_other(body, value, step, outs + step.section)
            if step.form == PRESENT:
                note_hole(wire.cache, body.at, body.end)
        if outcome != DONE:
            return outcome
        at = body.end
    return CORRUPT if at != end else DONE if kept else DROPPED


cdef inline Outcome copy_runs(
    const uint8_t* start, Span* body, const uint8_t* end, const Step* step, Buffer* outs, Wire* wire
) noexcept nogil:
    """Once for each row that reads the field."""
    cdef Span first = body[0]
    cdef Outcome outcome = copy_run(start, body, end, step, outs + step.section, wire)
    while step.also and outcome == DONE:
        step, body[0] = step.also, first
        outcome = copy_run(start, body, end, step, outs + step.section, wire)
    return outcome


cdef Outcome copy_run(
    const uint8_t* start, Span* body, const uint8_t* end, const Step* step, Buffer* out, Wire* wire
) noexcept nogil:
    """The messages or a map's entries that lie in a row from `start`. `body` moves to the last."""
    cdef Repeat repeat = wire.cache.of_step[step.repeat]
    cdef const uint8_t* after = start if repeat.step == step else NULL
    if size_of(repeat.read) > end - start:
        after = NULL
    while after and next_difference(&repeat, &after, end):
        after += size_of(repeat.holes[0])  # A field's size is in no hole, and so is the same.
    if after and (after == end or after[0] != start[0]):
        body.end = after
        return write_repeat(&repeat, out)
    repeat = begin_repeat(wire.cache, step, start, out)
    cdef Py_ssize_t content = 0
    cdef Span rest, entry = body[0]
    cdef Field field
    cdef Outcome outcome
    while True:
        if step.form == MESSAGE or not content:
            content = open_entry(out, step.slot, 0)
            if not content:
                return NO_MEMORY
        if step.unnamed:
            outcome = copy_if_filled(entry, out, step, wire)
        elif step.form == MESSAGE:
            outcome = walk_fields(entry, step.inner, out, step if step.text_count else NULL, wire)
        else:
            outcome = copy_entry(entry, out, step, wire)
        if end_entry(out, content, outcome) != DONE:
            return outcome
        rest = Span(entry.end, end)
        if rest.at == end or rest.at[0] != start[0]:
            break
        if start[0] >= 0x80 or not take_short(&rest, start[0] >> 3, &entry):
            if not next_field(&rest, &field):
                return CORRUPT
            if field.number != step.number:
                break
            entry = field.body
    if step.form != MESSAGE and out.size == content:  # It has none of the chosen keys.
        out.size -= HEADER
    body[0] = entry
    keep_repeat(wire.cache, repeat, entry.end, out)
    return DONE


cdef Outcome copy_if_filled(Span item, Buffer* out, const Step* step, Wire* wire) noexcept nogil:
    """The name of an item that is dropped stays a hole."""
    cdef Span* holes = wire.cache.next_hole
    cdef Py_ssize_t start = out.size
    cdef Outcome outcome = walk_fields(item, step.unnamed, out, NULL, wire)
    if outcome != DONE or out.size == start:
        return DROPPED if outcome == DONE else outcome
    out.size, wire.cache.next_hole = start, holes
    return walk_fields(item, step.inner, out, NULL, wire)


cdef inline Outcome copy_entry(
    Span entry, Buffer* out, const Step* step, Wire* wire
) noexcept nogil:
    cdef Span rest = entry, key, value, text
    cdef bint is_quantity = step.form == AMOUNTS
    if step.text_count:
        if not (find_child(entry, ENTRY_KEY, &key) and find_child(entry, ENTRY_VALUE, &value)):
            return CORRUPT
        if not is_among(key, step):
            note_hole(wire.cache, value.at, value.end)
            return DONE
    if not (
        take_short(&rest, ENTRY_KEY, &key)
        and take_short(&rest, ENTRY_VALUE, &value)
        and rest.at == rest.end
    ):
        return copy_unusual_entry(entry, out, is_quantity)
    if is_quantity:
        if not take_short(&value, QUANTITY_TEXT, &text) or value.at != value.end:
            return copy_unusual_entry(entry, out, is_quantity)
        value = text
    return put(out, 0, value, wire.limit) if put(out, 0, key, wire.limit) == DONE else NO_MEMORY


cdef Outcome copy_unusual_entry(Span entry, Buffer* out, bint is_quantity) noexcept nogil:
    cdef Span key, value
    if not find_child(entry, ENTRY_KEY, &key) or not find_child(entry, ENTRY_VALUE, &value):
        return CORRUPT
    if is_quantity and not find_child(value, QUANTITY_TEXT, &value):
        return CORRUPT
    return put_long(out, 0, value) if put_long(out, 0, key) == DONE else NO_MEMORY


cdef Outcome copy_other(Span body, uint64_t value, const Step* step, Buffer* out) noexcept nogil:
    if step.form <= QUANTITY:
        return put_long(out, step.slot, body)
    if step.form == INT_OR_STRING:
        return copy_int_or_string(body, step.slot, out)
    if step.form == INTEGER or step.form == TIME:
        return put_integer(out, step.slot, <int64_t>value)
    return put_integer(out, step.slot, step.form != FLAG or value != 0)


cdef Outcome copy_int_or_string(Span message, uint8_t slot, Buffer* out) noexcept nogil:
    cdef Span text
    if not find_child(message, INT_OR_STRING_TEXT, &text):
        return CORRUPT
    if size_of(text):
        return put_long(out, slot, text)
    return put_integer(out, slot, <int64_t>integer_in(message, INT_OR_STRING_NUMBER))


cdef inline Outcome walk_protobuf_object(
    Span message, Batch* batch, const Tree* tree, const uint8_t* limit
) noexcept nogil:
    cdef Wire wire = Wire(limit, message.end, &batch.cache)
    begin_item(batch, tree)
    return end_item(batch, walk_fields(message, tree.numbered, batch.outs, NULL, &wire), tree)
