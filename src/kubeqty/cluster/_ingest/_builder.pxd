cimport cython

from kubeqty.cluster._schema._records cimport Node, Lazy, Pod, Footprint


@cython.final
cdef class Builder:
    cdef object _release
    cdef Pod _last

    @cython.locals(pod=Pod, last=Pod, footprint=Footprint, phase=str)
    cpdef pod(
        self, str name, str uid, Lazy binding, Lazy status,
        Lazy resources, Lazy labels, Lazy constraints, Lazy anti_affinity,
        fault=*,
    )
    cdef Footprint _footprint(self, Lazy resources, node)
    cdef Lazy _with_defaults(self, Lazy resources)


cdef _check(str name, fault)
