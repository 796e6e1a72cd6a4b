cimport cython

from kubeqty.cluster._schema._records cimport Node, Outline, Pod, Footprint


@cython.final
cdef class Builder:
    cdef object _release
    cdef Pod _last

    @cython.locals(pod=Pod, last=Pod, footprint=Footprint, phase=str)
    cpdef pod(
        self, str name, str uid, Outline binding, Outline standing,
        Outline resources, Outline labels, Outline constraints, Outline anti_affinity,
        fault=*,
    )
    cdef Footprint _footprint(self, Outline resources, node)
    cdef Outline _with_defaults(self, Outline resources)


cdef _check(str name, fault)
