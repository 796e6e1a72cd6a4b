# The drop-in's cache of Decimals. A text's hash chooses its one slot, and it is kept only when it
# comes for the second time. So a stream of new texts evicts nothing, and costs almost nothing.

cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    typedef PyMutex Latch;
    #define lock_latch PyMutex_Lock
    #define unlock_latch PyMutex_Unlock
    #else /* Nothing between the two lets go of the GIL. */
    typedef char Latch;
    #define lock_latch(latch) ((void)0)
    #define unlock_latch(latch) ((void)0)
    #endif
    """
    ctypedef struct Latch:
        pass
    void lock_latch(Latch* latch)
    void unlock_latch(Latch* latch)

cdef enum:
    SLOT_BITS = 12
    LONGEST_KEPT = 15  # The key has one more byte, for the length.

cdef struct Key:
    uint64_t low, high

cdef struct Slot:
    Key key
    PyObject* decimal
    uint32_t last_seen  # Part of the hash of the last text that missed
    Latch latch

cdef Slot SLOTS[1 << SLOT_BITS]


cdef inline Key key_of(text, Py_ssize_t length) noexcept:
    """The words end where the text does. Before a short one lies its object's own header."""
    cdef const uint8_t* end = PyUnicode_1BYTE_DATA(text) + length
    if length <= 8:
        return Key(word_at(end - 8) & LAST_BYTES[length], length)
    return Key(word_at(end - 8), word_at(end - 16) & LAST_BYTES[length - 8] | length)


cdef inline object cached_decimal(text):
    """The text is ASCII."""
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(text)
    if length > LONGEST_KEPT or not PY_LITTLE_ENDIAN:
        return to_decimal(text)
    cdef Key key = key_of(text, length)
    cdef uint64_t hash = key.low * 0x9E3779B97F4A7C15ULL + key.high
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15ULL
    cdef Slot* slot = &SLOTS[hash >> (64 - SLOT_BITS)]

    lock_latch(&slot.latch)
    if slot.decimal and slot.key.low == key.low and slot.key.high == key.high:
        decimal = <object>slot.decimal
        unlock_latch(&slot.latch)
        return decimal
    cdef bint is_repeated = slot.last_seen == <uint32_t>hash
    slot.last_seen = <uint32_t>hash
    unlock_latch(&slot.latch)

    decimal = to_decimal(text)
    if is_repeated:
        keep(slot, key, decimal)
    return decimal


cdef void keep(Slot* slot, Key key, decimal) noexcept:
    Py_INCREF(decimal)
    lock_latch(&slot.latch)
    cdef PyObject* evicted = slot.decimal
    slot.key, slot.decimal = key, <PyObject*>decimal
    unlock_latch(&slot.latch)
    Py_XDECREF(evicted)
