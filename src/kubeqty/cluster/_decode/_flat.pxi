# The flat copy: what every native walker writes, and how it is unfolded into a record.
#
# A flat copy is a run of entries: a slot, a size in four bytes, and that many bytes. Those are
# text, or for a message or a map more entries. Numbers are text too, and a size has seven bits to
# a byte. So a flat copy is ASCII unless one of its strings is not.

cdef enum:
    HEADER = 5
    SHORT = 48  # Text up to this size is copied in one move,
    SLACK = 64  # for which a buffer has this much room past its capacity.
    RECENT_MAPS = 8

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
    out.data[out.size] = slot
    out.size += HEADER
    return out.size


cdef inline void close_entry(Buffer* out, Py_ssize_t start) noexcept nogil:
    cdef uint32_t size = out.size - start
    if size > 0x7F:
        size = size & 0x7F | size << 1 & 0x7F00 | size << 2 & 0x7F0000 | size << 3 & 0x7F000000
    memcpy(out.data + start - 4, &size, 4)


cdef inline Outcome put(Buffer* out, uint8_t slot, Span text, const uint8_t* limit) noexcept nogil:
    """Bytes up to `limit` may be read."""
    cdef Py_ssize_t used = out.size
    if size_of(text) > SHORT or limit - text.at < SHORT or used > out.capacity:
        return put_long(out, slot, text)
    cdef uint8_t* at = out.data + used
    cdef uint32_t size = size_of(text)
    out.size = used + HEADER + size
    at[0] = slot
    memcpy(at + 1, &size, 4)
    memcpy(at + HEADER, text.at, SHORT)
    return DONE


cdef Outcome put_long(Buffer* out, uint8_t slot, Span text) noexcept nogil:
    cdef Py_ssize_t start = open_entry(out, slot, size_of(text))
    if not start:
        return NO_MEMORY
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
    cdef uint32_t size = 0
    memcpy(&size, rest.at + 1, 4)
    size = size & 0x7F | size >> 1 & 0x3F80 | size >> 2 & 0x1FC000 | size >> 3 & 0xFE00000
    content[0] = Span(rest.at + HEADER, rest.at + HEADER + size)
    rest.at = content.end
    return slot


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


cdef inline Span first_field(Span flat) noexcept:
    """The content of slot 0, which is empty if there is none."""
    cdef Span content, found = Span(flat.at, flat.at)
    while flat.at != flat.end:
        if next_entry(&flat, &content) == 0:
            found = content
    return found


cdef inline bytes without_entry(Span flat, Span content):
    cdef Py_ssize_t before = max(content.at - HEADER - flat.at, 0), after = flat.end - content.end
    cdef bytes rest = PyBytes_FromStringAndSize(NULL, before + after)
    memcpy(PyBytes_AS_STRING(rest), flat.at, before)
    memcpy(PyBytes_AS_STRING(rest) + before, content.end, after)
    return rest


cdef tuple USUAL_TEXTS = ("cpu", "memory", "ephemeral-storage", "pods", "PodScheduled")
cdef Span USUAL_SPANS[32]  # By size, in which they all differ.
cdef PyObject* USUAL_OBJECTS[32]
for _text in USUAL_TEXTS:
    USUAL_SPANS[len(_text)], USUAL_OBJECTS[len(_text)] = lasting_text(_text), <PyObject*>_text


cdef inline str text_of(Span span):
    """The commonest texts are made once, which also makes them quick to compare and to hash."""
    if 0 < size_of(span) < 32 and same(span, USUAL_SPANS[size_of(span)]):
        return <str>USUAL_OBJECTS[size_of(span)]
    return decoded(span)


cdef struct Recent:  # Maps of amounts in this section, since a status mostly repeats its spec.
    Py_ssize_t count
    Span content[RECENT_MAPS]
    PyObject* amounts[RECENT_MAPS]

cdef dict layouts = {}


cdef Layout layout_of(message):
    if message not in layouts:
        layouts[message] = Layout(message)
    return layouts[message]


@cython.final
cdef class Layout:
    """Called with a flat copy, it returns the record."""

    cdef type message
    cdef tuple rows, defaults, inner
    cdef uint8_t forms[MOST_SLOTS]
    cdef uint8_t repeated[MOST_SLOTS]

    def __cinit__(self, message):
        self.message, self.rows = message, ROWS[message]
        if len(self.rows) > MOST_SLOTS:
            raise ValueError(f"{message.__name__} has more rows than fit")
        self.defaults = tuple([row.default for row in self.rows])
        self.inner = tuple([row.message and layout_of(row.message) for row in self.rows])
        for slot, row in enumerate(self.rows):
            self.forms[slot], self.repeated[slot] = row.form, row.repeated

    def __call__(self, bytes flat not None):
        return self.record_of(span_of(flat, 0, len(flat)))

    cdef object record_of(self, Span flat):
        cdef Recent recent
        cdef Py_ssize_t n
        recent.count = 0
        try:
            return self.unfold(flat, &recent)
        finally:
            for n in range(recent.count):
                Py_XDECREF(recent.amounts[n])

    cdef object unfold(self, Span rest, Recent* recent):
        cdef Py_ssize_t slot, count = len(self.defaults)
        cdef Span content
        cdef PyObject* earlier
        cdef uint64_t whole = 0  # A bit for each slot whose entries have all been taken
        record = PyType_GenericAlloc(<PyTypeObject*>self.message, count)
        PyObject_GC_UnTrack(<PyObject*>record)  # No record is part of a cycle.
        while rest.at != rest.end:
            slot = rest.at[0]
            earlier = PyTuple_GET_ITEM(record, slot)
            if whole & 1ULL << slot:
                next_entry(&rest, &content)
                continue
            if self.repeated[slot]:
                value = self.unfold_list(slot, &rest, recent)
                whole |= 1ULL << slot
            elif earlier and LABELS <= self.forms[slot] <= AMOUNTS:
                value = self.unfold_parts(slot, dict(<object>earlier), rest, recent)
                whole |= 1ULL << slot
            else:
                next_entry(&rest, &content)
                value = self.unfold_field(slot, content, recent)
            if self.forms[slot] == PAIRS:
                value = tuple(sorted(value.items()))
            set_item(record, slot, value)
            Py_XDECREF(earlier)
        for slot in range(count):
            if not PyTuple_GET_ITEM(record, slot):
                set_item(record, slot, <object>PyTuple_GET_ITEM(self.defaults, slot))
        return record

    cdef inline object unfold_field(self, Py_ssize_t slot, Span content, Recent* recent):
        try:
            return self.unfold_value(slot, content, recent)
        except BadField as bad:
            raise bad.within(self.rows[slot].where) from None

    cdef dict unfold_parts(self, Py_ssize_t slot, dict merged, Span rest, Recent* recent):
        """Protobuf may give a map in parts, with other fields between them."""
        cdef Span content
        while rest.at != rest.end:
            if next_entry(&rest, &content) == slot:
                merged.update(self.unfold_field(slot, content, recent))
        return merged

    cdef tuple unfold_list(self, Py_ssize_t slot, Span* rest, Recent* recent):
        """Takes all of the slot's entries at once, as protobuf may put others between them."""
        cdef Span ahead = rest[0], content
        cdef Py_ssize_t count = 0
        while rest.at != rest.end and rest.at[0] == slot:
            next_entry(rest, &content)
        cdef const uint8_t* start = ahead.at
        while ahead.at != ahead.end:
            count += next_entry(&ahead, &content) == slot
        cdef tuple items = PyTuple_New(count)
        ahead.at, count = start, 0
        while count < len(items):
            if next_entry(&ahead, &content) == slot:
                try:
                    set_item(items, count, self.unfold_value(slot, content, recent))
                except BadField as bad:
                    raise bad.within(f"{self.rows[slot].where}[{count}]") from None
                count += 1
        return items

    cdef inline object unfold_value(self, Py_ssize_t slot, Span content, Recent* recent):
        cdef uint8_t form = self.forms[slot]
        if form <= SCALAR or form == INT_OR_STRING:
            return text_of(content)
        if form == MESSAGE:
            return (<Layout>self.inner[slot]).unfold(content, recent)
        if form == AMOUNTS:
            return amounts_of(content, recent)
        if form == LABELS or form == PAIRS:
            return labels_of(content)
        if form == INTEGER:
            return integer_of(content)
        if form == QUANTITY:
            return nanos_of("", decoded(content))
        if form == TIME:
            return seconds_of(decoded(content))
        return form != FLAG or content.at[0] == c"1"


cdef inline void set_item(record, Py_ssize_t slot, value) noexcept:
    """Only for a tuple that nothing else has seen yet."""
    Py_INCREF(value)
    PyTuple_SET_ITEM(record, slot, value)


cdef int64_t integer_of(Span digits) noexcept nogil:
    cdef bint negative = digits.at[0] == c"-"
    cdef uint64_t total = 0
    read_digits(digits.at + negative, digits.end, &total)
    return <int64_t>(0 - total if negative else total)


cdef dict labels_of(Span rest):
    cdef Span key, value
    cdef dict labels = {}
    while rest.at != rest.end:
        next_entry(&rest, &key)
        next_entry(&rest, &value)
        labels[decoded(key)] = decoded(value)
    return labels


cdef dict amounts_of(Span content, Recent* recent):
    cdef Py_ssize_t n
    for n in range(recent.count):
        if same(content, recent.content[n]):
            return <dict>recent.amounts[n]
    cdef Span rest = content, name, text
    cdef Number number
    cdef dict amounts = {}
    while rest.at != rest.end:
        next_entry(&rest, &name)
        next_entry(&rest, &text)
        nanos = nanos_or_none(&number) if read_text(text.at, size_of(text), &number) else None
        if nanos is None:
            return {key: nanos_of(key, value) for key, value in labels_of(content).items()}
        amounts[text_of(name)] = nanos
    if recent.count < RECENT_MAPS:
        Py_INCREF(amounts)
        recent.content[recent.count] = content
        recent.amounts[recent.count] = <PyObject*>amounts
        recent.count += 1
    return amounts
