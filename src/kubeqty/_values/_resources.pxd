cimport cython
from libc.stdint cimport int64_t

from kubeqty._values._quantity cimport Quantity, _publish, of_millis

cdef dict _NOTHING
cdef object _SMALL_COUNT


cdef class _Amounts:
    cdef dict _amounts


@cython.locals(resources=_Amounts)
cpdef holding(dict amounts)


@cython.locals(resources=_Amounts)
cpdef dict read_amounts(mapping)


@cython.locals(amounts=dict, amount=Quantity)
cpdef dict read_demand(demand)
cdef bint _is_mapping(value) except -1
cdef _check_mapping(value)


@cython.locals(total=dict, held=Quantity, amount=Quantity)
cdef _sum(dict left, dict right, int sign)


@cython.locals(quantity=Quantity)
cdef _product(dict amounts, factor)


@cython.locals(amount=Quantity)
cdef dict _to_scheduler_units(dict amounts)


@cython.locals(word=int64_t)
cpdef from_counts(dict counts)
cpdef bint is_bytes(name) except -1
cdef _format_of(name)
