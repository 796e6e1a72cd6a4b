# The memo: one Lazy for each distinct run of bytes, found without making a Python object.

cdef packed struct Place:  # A cluster has several for each pod.
    uint32_t hash
    PyObject* lazy

# So that nobody can choose labels that collide.
cdef uint64_t SEED = int.from_bytes(os.urandom(8), "little")
cdef uint64_t ODD = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t mixed(uint64_t total, uint64_t word) noexcept nogil:
    total = (total ^ word) * ODD
    return total ^ total >> 32


cdef inline uint64_t hashed(Span data, uint64_t salt) noexcept nogil:
    """Two chains, which the processor works on side by side."""
    cdef uint64_t first = SEED ^ salt, second = SEED + size_of(data)
    if size_of(data) < 8:
        while data.at != data.end:
            first, data.at = mixed(first, data.at[0]), data.at + 1
        return mixed(first, second)
    while size_of(data) > 16:
        first, second = mixed(first, word_at(data.at)), mixed(second, word_at(data.at + 8))
        data.at += 16
    if size_of(data) > 8:
        first = mixed(first, word_at(data.at))
    # The last word may overlap the one before, so that nothing past the end is read.
    return mixed(first, mixed(mixed(second, word_at(data.end - 8)), 0))


cdef inline bint holds(Lazy lazy, Layout layout, Span data) noexcept:
    cdef const uint8_t* at = <const uint8_t*>PyBytes_AS_STRING(lazy.data)
    return lazy._unfold is layout and same(data, Span(at, at + PyBytes_GET_SIZE(lazy.data)))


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
            Py_XDECREF(self.places[n].lazy)
        PyMem_Free(self.places)

    cdef Lazy section(self, Layout layout, Span data):
        cdef uint32_t hash = hashed(data, <size_t><PyObject*>layout)
        if self.count >= self.sweep_at:
            self.sweep()
        cdef Py_ssize_t n = hash & (self.size - 1)
        cdef Lazy lazy
        while self.places[n].lazy:
            if self.places[n].hash == hash and holds(<Lazy>self.places[n].lazy, layout, data):
                return <Lazy>self.places[n].lazy
            n = (n + 1) & (self.size - 1)
        lazy = new_lazy(layout, PyBytes_FromStringAndSize(<char*>data.at, size_of(data)))
        Py_INCREF(lazy)
        self.places[n] = Place(hash, <PyObject*>lazy)
        self.count += 1
        return lazy

    cdef void fetch(self, const uint64_t* hashes, Py_ssize_t count) noexcept:
        """A lookup waits for memory three times in turn. This starts many of each wait at once."""
        cdef Py_ssize_t n, last = self.size - 1
        cdef PyObject* lazy
        if not self.size:
            return
        for n in range(count):
            prefetch(&self.places[hashes[n] & last])
        for n in range(count):
            prefetch(self.places[hashes[n] & last].lazy)
        for n in range(count):
            lazy = self.places[hashes[n] & last].lazy
            if lazy:
                prefetch(<PyObject*>(<Lazy>lazy).data)
                prefetch(<PyObject*>(<Lazy>lazy)._derived)

    cdef int sweep(self) except -1:
        cdef Py_ssize_t n, place, size = 16
        for n in range(self.size):
            if n + 16 < self.size:
                prefetch(self.places[n + 16].lazy)
            if self.places[n].lazy and Py_REFCNT(self.places[n].lazy) == 1:
                Py_XDECREF(self.places[n].lazy)
                self.places[n].lazy, self.count = NULL, self.count - 1
        while size < 2 * max(2 * self.count + 8, self.keep):
            size *= 2
        cdef Place* places = <Place*>PyMem_Calloc(size, sizeof(Place))
        if not places:
            raise MemoryError
        for n in range(self.size):
            if self.places[n].lazy:
                place = self.places[n].hash & (size - 1)
                while places[place].lazy:
                    place = (place + 1) & (size - 1)
                places[place] = self.places[n]
        PyMem_Free(self.places)
        self.places, self.size, self.sweep_at = places, size, size // 2
        return 0


cdef inline Lazy new_lazy(Layout layout, data):
    cdef Lazy lazy = Lazy.__new__(Lazy)
    lazy._unfold, lazy.data = layout, data
    return lazy
