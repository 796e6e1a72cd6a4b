cimport cython
from libc.stdint cimport int64_t

cdef extern from *:
    """
    /* Python cannot change a compiled class. Pickles hold its name, and `match` reads the flag. */
    #define publish(cls, name, is_mapping) (((PyTypeObject *)(cls))->tp_name = (name), \\
        ((PyTypeObject *)(cls))->tp_flags |= (is_mapping) ? Py_TPFLAGS_MAPPING : 0)
    """
    void _publish "publish" (cls, const char* name, bint is_mapping)

ctypedef fused Integer:
    int64_t
    object

cdef int64_t _WORD_LIMIT, _CAP
cdef int _HIGHEST_EXPONENT
cdef str _BINARY, _DECIMAL, _EXPONENT
cdef tuple _BINARY_SUFFIXES, _DECIMAL_SUFFIXES
cdef object _scan_millis, _BLANK
cdef object _NANOS_PER_MILLI, _LARGE_NANOS, _LARGEST_UNITS, _ALWAYS_PRINTABLE


cdef class Quantity:
    cdef int64_t _millis
    cdef object _large
    cdef str _format
    cdef bint _saturated, _is_long

    @cython.locals(other=Quantity)
    cdef _read(self, value)
    cdef _hold(self, nanos)

    cdef _nanos(self)
    cdef _check_printable(self, source)
    cdef int _sign(self) except? -2
    cdef bint _is_fractional(self) except -1

    @cython.locals(right=Quantity)
    cdef int _compare(self, other) except? -2

    @cython.locals(millis=int64_t, total=Quantity)
    cdef Quantity _plus(self, Quantity other, int sign)
    cdef Quantity _times(self, numerator, denominator)
    cdef _times_in(self, Quantity capacity)
    cdef _rounded_up(self, bint in_millis)


@cython.locals(quantity=Quantity)
cpdef Quantity of_millis(int64_t millis, str format)


@cython.locals(quantity=Quantity)
cpdef Quantity from_nanos(nanos, str format=*)
cdef _fill(Quantity quantity, nanos, str format, bint saturated)
cdef bint _ends_with_i(str text) except -1
cdef bint _is_operand(value) noexcept
cdef bint _is_exact(value) except -1
cdef Quantity _operand(value)
cdef int _sign_of(number) except? -2
cdef _product(Quantity quantity, factor)


@cython.locals(power=int, highest=int)
cdef str _canonical(Integer figure, int exponent, str format)
