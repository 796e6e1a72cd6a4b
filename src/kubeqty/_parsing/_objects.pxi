# The scanner's edge with Python objects. Include it after _scan.pxi.

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyTypeObject

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    const uint8_t* PyUnicode_1BYTE_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)

cdef extern from *:
    """
    /* A named tuple to be filled in. It is part of no cycle, so the collector need not see it. */
    static inline PyObject *new_record(PyTypeObject *kind, Py_ssize_t count) {
        PyObject *record = PyType_GenericAlloc(kind, count);
        if (!record) return NULL;
        PyObject_GC_UnTrack(record);
    #if PY_VERSION_HEX >= 0x030E0000
        ((PyTupleObject *)record)->ob_hash = -1; /* A tuple keeps its hash, and 0 would be one. */
    #endif
        return record;
    }
    """
    object new_record(PyTypeObject* kind, Py_ssize_t count)

cdef object NANOS_PER_MILLI = _units.NANOS_PER_UNIT // 1000


cdef inline bint is_ascii_text(value) noexcept:
    return type(value) is str and PyUnicode_IS_COMPACT_ASCII(value)


cdef inline bint read_object(value, Number* number) noexcept:
    cdef int overflowed
    cdef int64_t integer
    if is_ascii_text(value):
        return read_text(PyUnicode_1BYTE_DATA(value), PyUnicode_GET_LENGTH(value), number)
    if type(value) is not int:
        return False
    integer = PyLong_AsLongLongAndOverflow(value, &overflowed)  # -1 if it overflowed
    number[0] = Number(integer, 0, 0, False, BARE)
    return integer >= 0


cdef inline Rules rules_for(int scale, unit, rounding) except *:
    return Rules(scale, suffix_named(unit), rounding != "exact", rounding == "up")


cdef inline object nanos_or_none(const Number* number):
    cdef int64_t value
    if number.negative:
        return None
    if to_int64(number, -9, False, &value) == EXACT:
        return value
    if to_int64(number, -3, False, &value) == EXACT:
        return NANOS_PER_MILLI * value
    return None
