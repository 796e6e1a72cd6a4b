# A cache from bytes to objects that makes no Python object to look one up.

cimport cython

cdef enum:
    FIRST_SLOTS = 64
    LONGEST_KEY = 4096

cdef struct Key:  # Several Spans, joined so that no two sequences of them look alike.
    Py_ssize_t size
    uint8_t data[LONGEST_KEY + 1]


cdef inline void extend(Key* key, uint8_t label, Span part) noexcept nogil:
    cdef Py_ssize_t size = size_of(part)
    if key.size + 3 + size > LONGEST_KEY:
        key.size = LONGEST_KEY + 1  # No Memo keeps or finds a key of this size.
        return
    key.data[key.size] = label
    key.data[key.size + 1] = size & 0xFF
    key.data[key.size + 2] = size >> 8
    if size:
        memcpy(&key.data[key.size + 3], part.at, size)
    key.size += 3 + size


cdef inline Span joined(const Key* key) noexcept nogil:
    return Span(&key.data[0], &key.data[0] + key.size)


cdef inline uint64_t hashed(Span key) noexcept nogil:
    cdef uint64_t ODD = 0x9E3779B97F4A7C15ULL
    cdef uint64_t total = size_of(key)
    cdef uint64_t word = 0
    while size_of(key) >= 8:
        memcpy(&word, key.at, 8)
        total = (total ^ word) * ODD
        total ^= total >> 32
        key.at += 8
    while key.at != key.end:
        total = (total << 8 | total >> 56) ^ key.at[0]
        key.at += 1
    return (total * ODD) >> 40


@cython.final
cdef class Memo:
    """A key has one slot, and takes it from any other: size and lookup time are both bounded."""

    cdef list slots  # key, value, key, value, ...
    cdef Py_ssize_t stored, most_slots

    def __cinit__(self, Py_ssize_t most_slots):  # A power of two
        self.most_slots = most_slots
        self.slots = [None] * (2 * FIRST_SLOTS)

    cdef inline Py_ssize_t slot(self, Span key) noexcept:
        return 2 * <Py_ssize_t>hashed(key) & (len(self.slots) - 1)

    cdef inline object get(self, Span key):
        if not 0 < size_of(key) <= LONGEST_KEY:
            return None
        cdef Py_ssize_t slot = self.slot(key)
        held = self.slots[slot]
        return self.slots[slot + 1] if held is not None and equals(key, <bytes>held) else None

    cdef object put(self, Span key, value):
        if not 0 < size_of(key) <= LONGEST_KEY:
            return value
        self.stored += 1
        if 4 * self.stored > len(self.slots) and len(self.slots) < 2 * self.most_slots:
            self.slots = [None] * min(16 * len(self.slots), 2 * self.most_slots)
        cdef Py_ssize_t slot = self.slot(key)
        self.slots[slot] = (<const char*>key.at)[:size_of(key)]
        self.slots[slot + 1] = value
        return value
