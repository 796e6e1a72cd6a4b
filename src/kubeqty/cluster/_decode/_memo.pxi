# The memo: one Outline for each distinct run of bytes, found without making a Python object.

cdef struct Place:
    uint64_t hash
    PyObject* outline

cdef uint64_t SEED = int.from_bytes(os.urandom(8))  # So that nobody can choose labels that collide.
cdef uint64_t ODD = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t mixed(uint64_t total, uint64_t word) noexcept nogil:
    total = (total ^ word) * ODD
    return total ^ total >> 32


cdef inline uint64_t last_word(Span data) noexcept nogil:
    """One to seven bytes. The read goes on into the Buffer's slack."""
    return word_at(data.at) << (64 - 8 * size_of(data))


cdef inline uint64_t hashed(Span data, uint64_t salt) noexcept nogil:
    """Two chains, which the processor works on side by side."""
    cdef uint64_t first = SEED ^ salt, second = SEED + size_of(data)
    while size_of(data) >= 16:
        first, second = mixed(first, word_at(data.at)), mixed(second, word_at(data.at + 8))
        data.at += 16
    if size_of(data) >= 8:
        first = mixed(first, word_at(data.at))
        data.at += 8
    if size_of(data):
        second = mixed(second, last_word(data))
    return mixed(first, mixed(second, 0))


cdef inline bint holds(Outline outline, Layout layout, Span data) noexcept:
    cdef const uint8_t* at = <const uint8_t*>PyBytes_AS_STRING(outline.data)
    return outline._unfold is layout and same(data, Span(at, at + PyBytes_GET_SIZE(outline.data)))


cdef inline bint is_held(Place place) noexcept:
    return place.outline != NULL and Py_REFCNT(place.outline) > 1


@cython.final
cdef class Memo:
    """Each time it has doubled, it drops what nothing else holds. So churn leaves no trace."""

    cdef Place* places
    cdef Py_ssize_t size, count, sweep_at, keep

    def __cinit__(self, Py_ssize_t keep):
        self.keep = keep

    def __dealloc__(self):
        cdef Py_ssize_t n
        for n in range(self.size):
            Py_XDECREF(self.places[n].outline)
        PyMem_Free(self.places)

    cdef Outline outline(self, Layout layout, Span data):
        cdef uint64_t hash = hashed(data, <size_t><PyObject*>layout)
        if self.count >= self.sweep_at:
            self.sweep()
        cdef Py_ssize_t n = hash & (self.size - 1)
        cdef Outline outline
        while self.places[n].outline:
            if self.places[n].hash == hash and holds(<Outline>self.places[n].outline, layout, data):
                return <Outline>self.places[n].outline
            n = (n + 1) & (self.size - 1)
        outline = new_outline(layout, PyBytes_FromStringAndSize(<char*>data.at, size_of(data)))
        Py_INCREF(outline)
        self.places[n] = Place(hash, <PyObject*>outline)
        self.count += 1
        return outline

    cdef void fetch(self, const uint64_t* hashes, Py_ssize_t count) noexcept:
        """A lookup waits for memory three times in turn. This starts many of each wait at once."""
        cdef Py_ssize_t n, last = self.size - 1
        cdef PyObject* outline
        if not self.size:
            return
        for n in range(count):
            prefetch(&self.places[hashes[n] & last])
        for n in range(count):
            prefetch(self.places[hashes[n] & last].outline)
        for n in range(count):
            outline = self.places[hashes[n] & last].outline
            if outline:
                prefetch(<PyObject*>(<Outline>outline).data)
                prefetch(<PyObject*>(<Outline>outline).derived)

    cdef int sweep(self) except -1:
        cdef Py_ssize_t n, place, held = 0, size = 16
        for n in range(self.size):
            held += is_held(self.places[n])
        cdef Py_ssize_t sweep_at = max(2 * held + 8, self.keep)
        while size < 2 * sweep_at:
            size *= 2
        cdef Place* places = <Place*>PyMem_Calloc(size, sizeof(Place))
        if not places:
            raise MemoryError
        self.count = 0
        for n in range(self.size):
            # The count is tested again, since another thread may have taken a reference meanwhile.
            if self.count < held and is_held(self.places[n]):
                place = self.places[n].hash & (size - 1)
                while places[place].outline:
                    place = (place + 1) & (size - 1)
                places[place] = self.places[n]
                self.count += 1
            else:
                Py_XDECREF(self.places[n].outline)
        PyMem_Free(self.places)
        self.places, self.size, self.sweep_at = places, size, sweep_at
        return 0


cdef inline Outline new_outline(Layout layout, data):
    cdef Outline outline = Outline.__new__(Outline)
    outline._unfold, outline.data = layout, data
    return outline
