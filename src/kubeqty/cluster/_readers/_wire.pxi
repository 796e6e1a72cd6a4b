# Protobuf's wire format. Every read is checked against the end of its Span.

from libc.string cimport memcmp, memcpy

cdef enum:
    VARINT = 0
    FIXED64 = 1
    DELIMITED = 2
    FIXED32 = 5

cdef struct Span:
    const uint8_t* at
    const uint8_t* end

cdef struct Field:
    uint64_t number
    int wire_type
    uint64_t value  # Of a varint; for the other types, the size of the body.
    Span body

cdef Span ABSENT = Span(NULL, NULL)


class Corrupt(Exception):
    pass


cdef int corrupt(str cause) except -1:
    """A raise written in place would make the functions below too large to inline."""
    raise Corrupt(cause)


cdef inline Span span_of(bytes data, Py_ssize_t start, Py_ssize_t end) noexcept:
    # Only bytes are ever walked: nothing can change or free them while a reference is held.
    cdef const uint8_t* first = data
    end = min(max(end, 0), len(data))
    return Span(first + min(max(start, 0), end), first + end)


cdef inline Py_ssize_t size_of(Span span) noexcept nogil:
    return span.end - span.at


cdef inline bint equals(Span span, bytes text) noexcept:
    return size_of(span) == len(text) and memcmp(span.at, <const char*>text, len(text)) == 0


cdef inline str decoded(Span span):
    return (<const char*>span.at)[:size_of(span)].decode("utf-8") if span.at != span.end else ""


cdef inline int read_varint(Span* rest, uint64_t* value) except -1:
    """False if the Span ends first."""
    cdef uint64_t total = 0
    cdef int shift = 0
    cdef uint8_t byte
    while rest.at != rest.end:
        byte = rest.at[0]
        rest.at += 1
        total |= <uint64_t>(byte & 0x7F) << shift
        if byte < 0x80:
            value[0] = total
            return True
        shift += 7
        if shift > 63:
            return corrupt("a number is longer than ten bytes")
    return False


cdef inline int read_header(Span* rest, Field* field) except -1:
    """Read a field up to its body. False if the Span ends first."""
    cdef uint64_t tag = 0
    field[0] = Field(0, 0, 0, ABSENT)
    if not read_varint(rest, &tag):
        return False
    field.number = tag >> 3
    field.wire_type = tag & 7
    if field.number == 0:
        return corrupt("a field has the number 0")
    if field.wire_type == DELIMITED or field.wire_type == VARINT:
        return read_varint(rest, &field.value)
    if field.wire_type != FIXED64 and field.wire_type != FIXED32:
        return corrupt("a field has an unknown wire type")
    field.value = 8 if field.wire_type == FIXED64 else 4
    return True


cdef inline uint64_t body_size(const Field* field) noexcept nogil:
    return 0 if field.wire_type == VARINT else field.value


cdef inline int next_field(Span* rest, Field* field) except -1:
    """False at the end of the message."""
    if rest.at == rest.end:
        return False
    if not read_header(rest, field) or body_size(field) > <uint64_t>size_of(rest[0]):
        return corrupt("a field runs past the end of its message")
    field.body = Span(rest.at, rest.at + body_size(field))
    rest.at = field.body.end
    return True


cdef inline int next_of(Span* rest, uint64_t wanted, Field* field) except -1:
    """The next field whose number is a bit() of `wanted`. False when there is no more."""
    cdef const uint8_t* at
    cdef Py_ssize_t tag, size
    while True:
        # Most fields have a header of two bytes, and the walk's time goes into passing them.
        at = rest.at
        while rest.end - at >= 2:
            tag, size = at[0], at[1]
            if tag & 0x87 != DELIMITED or tag < 8 or size > min(0x7F, rest.end - at - 2):
                break
            at += 2 + size
            if wanted & bit(tag >> 3):
                field[0] = Field(tag >> 3, DELIMITED, size, Span(at - size, at))
                rest.at = at
                return True
        rest.at = at
        if not next_field(rest, field):
            return False
        if wanted & bit(field.number):
            return True


cdef inline uint64_t bit(uint64_t number) noexcept nogil:
    return 1ULL << number if number < 64 else 0


cdef inline int take(const Field* field, Span* body) except -1:
    """The body of a field that must be a string or a message."""
    body[0] = field.body
    if field.wire_type != DELIMITED:
        return corrupt("a string or a message has another wire type")
    return True


cdef inline int next_numbered(Span* rest, uint64_t number, Span* body) except -1:
    """The next value of a repeated field. False when there is no more."""
    cdef Field field
    return take(&field, body) if next_of(rest, bit(number), &field) else False


cdef inline Span child(Span message, uint64_t number) except *:
    """A string or a message, ABSENT if it is not there."""
    cdef Span body = ABSENT
    while next_numbered(&message, number, &body):
        pass
    return body


cdef bint same_fields(Span one, uint64_t number, Span other, uint64_t other_number) except -1:
    """Whether two repeated fields hold the same values."""
    cdef Span left = ABSENT, right = ABSENT
    while next_numbered(&one, number, &left):
        if not next_numbered(&other, other_number, &right) or size_of(left) != size_of(right):
            return False
        if memcmp(left.at, right.at, size_of(left)):
            return False
    return not next_numbered(&other, other_number, &right)


cdef uint64_t integer(Span message, uint64_t number) except? 0:
    cdef Field field
    cdef uint64_t value = 0
    while next_field(&message, &field):
        if field.number == number:
            if field.wire_type != VARINT:
                raise Corrupt("a number has another wire type")
            value = field.value
    return value
