cimport cython

from kubeqty.cluster._schema._records cimport Outline


@cython.final
cdef class _Counter:
    cdef object _release
    cdef bint _limits
    cdef list _idle

    @cython.locals(walkers=tuple)
    cpdef count(self, pod)
    cpdef _count_settled(self, name, uid, Outline standing, Outline resources, fault=*)
