# The flat copy, which every native walker writes.
#
# A flat copy is a run of entries: a slot, a size, and that many bytes. Those are text, or for a
# message or a map more entries. Numbers are text too, and a size has seven bits to a byte. So a
# flat copy is ASCII unless one of its strings is not.

cdef enum:
    TEXT_HEADER = 2  # The size of short text takes one byte.
    HEADER = 5  # Any other takes four,
    WIDE = MOST_SLOTS  # which this bit of the slot's byte shows.
    SHORT = 48  # Text up to this size is copied in one move,
    SLACK = 64  # for which a buffer has this much room past its capacity.

cdef enum Outcome:
    DONE
    DROPPED  # The item is not of those that its list keeps.
    UNUSUAL  # For the pure walker to read, or to refuse.
    CUT_OFF
    OTHER_KIND
    CORRUPT
    NO_MEMORY

cdef dict REPLACEMENTS = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")

cdef struct Buffer:
    uint8_t* data
    Py_ssize_t size, capacity


cdef bint grow(Buffer* out, Py_ssize_t more) noexcept nogil:
    cdef Py_ssize_t capacity = 2 * (out.size + more) + 1024
    cdef void* data = PyMem_RawRealloc(out.data, capacity + SLACK)
    if data:
        out.data, out.capacity = <uint8_t*>data, capacity
    return data != NULL


cdef inline Py_ssize_t open_entry(Buffer* out, uint8_t slot, Py_ssize_t room) noexcept nogil:
    """Returns where its content starts, or 0 if there is no memory for that and `room` more."""
    if out.size + HEADER + room > out.capacity and not grow(out, HEADER + room):
        return 0
    out.data[out.size] = slot | WIDE
    out.size += HEADER
    return out.size


cdef inline void close_entry(Buffer* out, Py_ssize_t start) noexcept nogil:
    cdef uint32_t size = out.size - start
    if size > 0x7F:
        size = size & 0x7F | size << 1 & 0x7F00 | size << 2 & 0x7F0000 | size << 3 & 0x7F000000
    memcpy(out.data + start - 4, &size, 4)


cdef inline Outcome put(Buffer* out, uint8_t slot, Span text, const uint8_t* limit) noexcept nogil:
    """Bytes up to `limit` may be read."""
    if size_of(text) > SHORT or limit - text.at < SHORT or out.size > out.capacity:
        return put_long(out, slot, text)
    memcpy(short_entry(out, slot, size_of(text)), text.at, SHORT)
    return DONE


cdef inline uint8_t* short_entry(Buffer* out, uint8_t slot, uint8_t size) noexcept nogil:
    """Returns the place for its text. The buffer must have room."""
    cdef uint8_t* at = out.data + out.size
    out.size += TEXT_HEADER + size
    at[0], at[1] = slot, size
    return at + TEXT_HEADER


cdef Outcome put_long(Buffer* out, uint8_t slot, Span text) noexcept nogil:
    cdef Py_ssize_t start = open_entry(out, slot, size_of(text))
    if not start:
        return NO_MEMORY
    if size_of(text) <= 0x7F:
        out.size -= HEADER
        memcpy(short_entry(out, slot, size_of(text)), text.at, size_of(text))
        return DONE
    memcpy(out.data + start, text.at, size_of(text))
    out.size += size_of(text)
    close_entry(out, start)
    return DONE


cdef inline Outcome put_integer(Buffer* out, uint8_t slot, int64_t number) noexcept nogil:
    cdef uint8_t digits[20 + SHORT]
    cdef uint8_t* end = &digits[0] + 20
    cdef uint8_t* at = end
    cdef uint64_t rest = 0 - <uint64_t>number if number < 0 else <uint64_t>number
    while rest or at == end:
        at -= 1
        at[0] = c"0" + rest % 10
        rest //= 10
    if number < 0:
        at -= 1
        at[0] = c"-"
    return put(out, slot, Span(at, end), end + SHORT)


cdef inline uint8_t next_entry(Span* rest, Span* content) noexcept nogil:
    cdef uint8_t slot = rest.at[0]
    cdef uint32_t size = rest.at[1]
    content.at = rest.at + TEXT_HEADER
    if slot & WIDE:
        memcpy(&size, rest.at + 1, 4)
        size = size & 0x7F | size >> 1 & 0x3F80 | size >> 2 & 0x1FC000 | size >> 3 & 0xFE00000
        content.at = rest.at + HEADER
    rest.at = content.end = content.at + size
    return slot & ~WIDE


cdef inline uint8_t next_slot(Span rest) noexcept nogil:
    return rest.at[0] & ~WIDE


cdef inline str decoded(Span span):
    """The server stores text that is cut within a character, and its JSON replaces each byte."""
    if size_of(span) < 2 or not is_ascii(span):
        text = PyUnicode_DecodeUTF8(<const char*>span.at, size_of(span), "surrogateescape")
        return text if text.isprintable() else text.translate(REPLACEMENTS)
    text = PyUnicode_New(size_of(span), 0x7F)
    memcpy(<void*>PyUnicode_1BYTE_DATA(text), span.at, size_of(span))
    return <str>text


cdef inline bint is_ascii(Span data) noexcept nogil:
    cdef uint64_t bits = 0
    cdef Py_ssize_t size = size_of(data), n
    if size < 8:
        for n in range(size):
            bits |= data.at[n]
    else:
        bits = word_at(data.end - 8)
        for n in range(0, size - 8, 8):
            bits |= word_at(data.at + n)
    return not bits & 0x8080808080808080ULL


cdef inline Span first_entry(Span flat) noexcept:
    """That of slot 0, with its header. It is empty if there is none."""
    cdef Span content, found = Span(flat.at, flat.at)
    cdef const uint8_t* start
    while flat.at != flat.end:
        start = flat.at
        if next_entry(&flat, &content) == 0:
            found = Span(start, flat.at)
    return found


cdef inline str text_in(Span entry):
    cdef Span content = entry
    if entry.at != entry.end:
        next_entry(&entry, &content)
    return decoded(content)


cdef inline bytes without_entry(Span flat, Span entry):
    cdef Py_ssize_t before = entry.at - flat.at, after = flat.end - entry.end
    cdef bytes rest = PyBytes_FromStringAndSize(NULL, before + after)
    memcpy(PyBytes_AS_STRING(rest), flat.at, before)
    memcpy(PyBytes_AS_STRING(rest) + before, entry.end, after)
    return rest
