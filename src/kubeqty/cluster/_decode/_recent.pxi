# The recent parts: small messages and maps of amounts that were lately unfolded, by their bytes.
#
# Sections that differ still have most parts in common, such as a sidecar, a condition, or a status
# that repeats its spec. No record is ever changed, so all of them can share such a part.

cdef enum:
    RECENT_PARTS = 256
    LARGEST_PART = 168

cdef struct RecentPart:
    PyObject* layout  # That of a message, or None for amounts. Layouts are never freed.
    PyObject* value
    Py_ssize_t size
    uint8_t content[LARGEST_PART]


@cython.final
cdef class RecentParts:
    """Each part has one place, which the next part with a like hash takes over."""

    cdef RecentPart parts[RECENT_PARTS]

    cdef object unfolded(self, Layout layout, Span content):
        if size_of(content) > LARGEST_PART:
            return unfold_part(layout, content)
        cdef RecentPart* part = &self.parts[hashed(content, <size_t><void*>layout) % RECENT_PARTS]
        cdef PyObject* replaced
        with cython.critical_section(self):
            if part.layout == <PyObject*>layout:
                if same(content, Span(&part.content[0], &part.content[0] + part.size)):
                    return <object>part.value
        value = unfold_part(layout, content)
        Py_INCREF(value)
        with cython.critical_section(self):
            replaced = part.value
            part.layout, part.value = <PyObject*>layout, <PyObject*>value
            part.size = size_of(content)
            memcpy(part.content, content.at, part.size)
        Py_XDECREF(replaced)
        return value


cdef RecentParts recent_parts = RecentParts()


cdef inline object unfold_part(Layout layout, Span content):
    return amounts_of(content) if layout is None else layout.unfold(content)
