cimport cython

from kubeqty.cluster._schema._records cimport Footprint, Node
from kubeqty.cluster._store._store cimport Store

cdef type _Units
cdef dict _USUAL


@cython.final
cdef class NodeRow:
    cdef readonly Footprint taken
    cdef readonly dict allocatable, requested, limits, free
    cdef readonly object usage
    cdef readonly tuple taints
    cdef readonly list devices
    cdef readonly bint schedulable, ready, uncertain, virtual, is_available

    @cython.locals(entry=dict, each=dict)
    cpdef dict entry(self)


@cython.locals(free=dict, requested=dict, limits=dict)
cpdef tuple amounts_of(dict offered, Footprint footprint)
cpdef bint is_available(Store store, Node node) except -1


cdef _units(dict amounts)


@cython.locals(row=NodeRow, entries=dict)
cdef dict _entries(dict rows)
cdef _count(NodeRow row, int sign, Footprint taken, dict available)


@cython.locals(node=Node, amounts=dict, total=dict)
cdef dict _offered(Store store)
