cimport cython

from kubeqty.cluster._schema._records cimport Node, Pod, Footprint
from kubeqty.cluster._store._store cimport Store


@cython.locals(free=dict, requested=dict, limits=dict)
cpdef tuple amounts_of(dict offered, Footprint footprint)
cpdef list taints_of(Node node)
cpdef bint is_available(Store store, Node node) except -1
cdef dict _node_entry(Store store, Node node)


@cython.locals(taken=Footprint, node=Node)
cdef dict _totals(Store store, dict entries)


@cython.locals(pod=Pod)
cdef list _pending_entries(pods)
