cimport cython

from kubeqty.cluster._schema._records cimport Node, Pod, Footprint
from kubeqty.cluster._store._ledger cimport Ledger


@cython.locals(free=dict, requested=dict, limits=dict)
cpdef tuple amounts_of(dict offered, Footprint footprint)
cpdef list taints_of(Node node)
cpdef bint is_available(Ledger ledger, Node node) except -1
cdef dict _node_entry(Ledger ledger, Node node)


@cython.locals(taken=Footprint, node=Node)
cdef dict _totals(Ledger ledger, dict entries)


@cython.locals(pod=Pod)
cdef list _pending_entries(pods)
