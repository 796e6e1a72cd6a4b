# The scanner's edge with Python objects. Include it after _scan.pxi.

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyTypeObject

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    const uint8_t* PyUnicode_1BYTE_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t count)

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
    if number.negative or number.form == SCIENTIFIC:
        return None
    if to_int64(number, -9, False, &value) == EXACT:
        return value
    if to_int64(number, -3, False, &value) == EXACT:
        return NANOS_PER_MILLI * value
    return None
