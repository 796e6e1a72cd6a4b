cimport cython
from libc.stdint cimport int64_t

from kubeqty.packing._problem cimport Machine, Need, Shape


@cython.locals(shape=Shape, need=Need, machine=Machine)
cpdef set_first_prices(list shapes, list machines)


@cython.locals(shape=Shape, machine=Machine, worth=double)
cpdef correct_prices(list shapes, list purchases)


@cython.locals(shape=Shape, worth=double)
cpdef double worth_of(dict pattern) except -1


@cython.locals(shape=Shape)
cdef list _with_pods_left(list shapes)


@cython.final
cdef class Round:
    cdef list _machines, _bought, _by_price
    cdef dict _allowed, _needed, _largest_group
    cdef object _cost, _shortcut
    cdef int64_t _wanted, _pods_left
    cdef Py_ssize_t _most_weighed, _shapes_left, _shapes_queued

    @cython.locals(offers=list, taken=dict, shape=Shape)
    cpdef run(self)

    @cython.locals(machine=Machine)
    cdef _push_offer(self, list offers, index)

    @cython.locals(group=list, taken=dict, pattern=dict, shape=Shape)
    cdef tuple _offer(self, Machine machine)

    @cython.locals(machine=Machine, shape=Shape, need=Need)
    cdef _buy(self, list group, dict taken, times)

    @cython.locals(machine=Machine)
    cdef _note_shortcut(self)
    cdef bint _is_within(self, dict capacity, nodes) except -1
