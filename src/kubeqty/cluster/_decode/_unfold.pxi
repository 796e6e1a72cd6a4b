# From a flat copy to its record.

cdef tuple USUAL_TEXTS = ("cpu", "memory", "ephemeral-storage", "pods", "hugepages-2Mi")
cdef Span USUAL_SPANS[32]  # By size, in which they all differ.
cdef PyObject* USUAL_OBJECTS[32]
for _text in USUAL_TEXTS:
    USUAL_SPANS[len(_text)], USUAL_OBJECTS[len(_text)] = lasting_text(_text), <PyObject*>_text


cdef inline str text_of(Span span):
    """The commonest texts are made once, which also makes them quick to compare and to hash."""
    if 0 < size_of(span) < 32 and same(span, USUAL_SPANS[size_of(span)]):
        return <str>USUAL_OBJECTS[size_of(span)]
    return decoded(span)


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
        return self.unfold(span_of(flat, 0, len(flat)))

    cdef object unfold(self, Span rest):
        cdef Py_ssize_t slot, count = len(self.defaults)
        cdef Span content
        cdef PyObject* earlier
        cdef uint64_t whole = 0  # A bit for each slot whose entries have all been taken
        record = new_record(<PyTypeObject*>self.message, count)
        while rest.at != rest.end:
            slot = next_slot(rest)
            earlier = PyTuple_GET_ITEM(record, slot)
            if whole & 1ULL << slot:
                next_entry(&rest, &content)
                continue
            if self.repeated[slot]:
                value = self.unfold_list(slot, &rest)
                whole |= 1ULL << slot
            elif earlier and LABELS <= self.forms[slot] <= AMOUNTS:
                value = self.unfold_parts(slot, dict(<object>earlier), rest)
                whole |= 1ULL << slot
            else:
                next_entry(&rest, &content)
                value = self.unfold_field(slot, content)
            if self.forms[slot] == PAIRS:
                value = tuple(sorted(value.items()))
            set_item(record, slot, value)
            Py_XDECREF(earlier)
        for slot in range(count):
            if not PyTuple_GET_ITEM(record, slot):
                set_item(record, slot, <object>PyTuple_GET_ITEM(self.defaults, slot))
        return record

    cdef inline object unfold_field(self, Py_ssize_t slot, Span content):
        try:
            return self.unfold_value(slot, content)
        except BadField as bad:
            raise bad.within(self.rows[slot].where) from None

    cdef dict unfold_parts(self, Py_ssize_t slot, dict merged, Span rest):
        """Protobuf may give a map in parts, with other fields between them."""
        cdef Span content
        while rest.at != rest.end:
            if next_entry(&rest, &content) == slot:
                merged.update(self.unfold_field(slot, content))
        return merged

    cdef tuple unfold_list(self, Py_ssize_t slot, Span* rest):
        """Takes all of the slot's entries at once, as protobuf may put others between them."""
        cdef Span ahead = rest[0], content
        cdef Py_ssize_t count = 0
        while rest.at != rest.end and next_slot(rest[0]) == slot:
            next_entry(rest, &content)
        cdef const uint8_t* start = ahead.at
        while ahead.at != ahead.end:
            count += next_entry(&ahead, &content) == slot
        cdef tuple items = PyTuple_New(count)
        ahead.at, count = start, 0
        while count < len(items):
            if next_entry(&ahead, &content) == slot:
                try:
                    set_item(items, count, self.unfold_value(slot, content))
                except BadField as bad:
                    raise bad.within(f"{self.rows[slot].where}[{count}]") from None
                count += 1
        return items

    cdef inline object unfold_value(self, Py_ssize_t slot, Span content):
        cdef uint8_t form = self.forms[slot]
        if form <= SCALAR or form == INT_OR_STRING:
            return text_of(content)
        if form == MESSAGE or form == AMOUNTS:
            return recent_parts.unfolded(<Layout>self.inner[slot], content)
        if form == LABELS or form == PAIRS:
            return labels_of(content)
        if form == INTEGER:
            return integer_of(content)
        if form == QUANTITY:
            return usual_nanos(content) or nanos_of("", decoded(content))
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


cdef dict amounts_of(Span content):
    cdef Span rest = content, name, text
    cdef dict amounts = {}
    while rest.at != rest.end:
        next_entry(&rest, &name)
        next_entry(&rest, &text)
        nanos = usual_nanos(text)
        if nanos is None:
            return {key: nanos_of(key, value) for key, value in labels_of(content).items()}
        amounts[text_of(name)] = nanos
    return amounts


cdef inline object usual_nanos(Span text):
    cdef Number number
    return nanos_or_none(&number) if read_text(text.at, size_of(text), &number) else None
