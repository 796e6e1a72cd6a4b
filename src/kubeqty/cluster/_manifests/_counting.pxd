cimport cython

from kubeqty.cluster._schema._records cimport Lazy


@cython.final
cdef class _Counter:
    cdef object _release
    cdef bint _limits
    cdef list _idle

    cpdef count(self, pod)
    cpdef _count_stored(self, name, own, unfold_own, Lazy status, Lazy resources, fault=*)
