cimport cython

from kubeqty.cluster._schema._records cimport Footprint, Lazy, Node, Pod


@cython.final
cdef class Builder:
    cdef object _release, _footprint_of
    cdef Pod _last

    @cython.locals(pod=Pod, last=Pod, is_like_last=bint)
    cpdef pod(
        self, str name, own, unfold_own, Lazy binding, Lazy status, Lazy resources, Lazy labels,
        Lazy constraints, Lazy anti_affinity, Lazy claims, fault=*,
    )

    @cython.locals(footprint=Footprint, phase=str)
    cdef _count(self, Pod pod, str name, Lazy resources, fault)
    cdef Lazy _with_defaults(self, Lazy resources)


cdef _check(str name, fault)
