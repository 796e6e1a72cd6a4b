cimport cython

from kubeqty.cluster._schema._records cimport Lazy


@cython.final
cdef class _Counter:
    cdef object _release
    cdef bint _limits
    cdef list _idle

    @cython.locals(walkers=tuple)
    cpdef count(self, pod)
    cpdef _count_settled(self, name, own, unfold_own, Lazy status, Lazy resources, fault=*)


cdef _derived(Lazy resources, total_of)
