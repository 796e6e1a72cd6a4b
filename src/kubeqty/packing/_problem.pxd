cimport cython
from libc.stdint cimport int64_t

cdef Py_ssize_t _WORK_OF_A_STEP
cdef double _SMALLEST


@cython.final
cdef class Stock:
    cdef readonly object largest, free, device_size
    cdef object devices
    cdef double share, inverse

    cpdef set(self, free)


cpdef double share_of(amount, largest) except -1


@cython.final
cdef class Need:
    cdef readonly Stock stock
    cdef readonly object amount
    cdef readonly double share


@cython.final
cdef class Shape:
    cdef readonly list needs
    cdef public int64_t count, left
    cdef public double price

    @cython.locals(need=Need, size=double, part=double)
    cpdef double appeal(self) except -2

    @cython.locals(need=Need)
    cpdef room(self)


@cython.final
cdef class Machine:
    cdef readonly dict capacity
    cdef readonly object cost, group
    cdef readonly object limit
    cdef public double weight
    cdef public list takes, queue
    cdef public Py_ssize_t turn
    cdef public int64_t work

    @cython.locals(stock=Stock)
    cpdef empty(self)

    @cython.locals(shapes=list, pattern=dict, are_all=bint)
    cpdef dict fill(self, Py_ssize_t most_weighed)

    @cython.locals(queue=list, found=list, shape=Shape)
    cdef list _next_shapes(self, Py_ssize_t most)

    @cython.locals(
        best=Shape, shape=Shape, need=Need, fitting=Py_ssize_t, highest=double, appeal=double
    )
    cdef _fill_from(self, list shapes, dict pattern)
