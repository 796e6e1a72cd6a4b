cimport cython

from kubeqty.cluster._model._records cimport Node, Pod, Usage
from kubeqty.cluster._store._ledger cimport Ledger

cpdef taken_by(Usage usage, resource)
cpdef _offer(Node node, resource)


@cython.locals(node=Node)
cpdef list _free(Ledger ledger, list nodes, resource)
cdef _take(list free, amount, dict counts)
cdef bint _match_all(list selectors, labels) except -1


@cython.locals(pod=Pod)
cdef _count(dict counts, dict places, list pods, bint leaving)
