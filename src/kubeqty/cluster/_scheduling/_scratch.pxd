cimport cython

from kubeqty.cluster._schema._records cimport Node, Pod, Footprint
from kubeqty.cluster._store._store cimport Store

cpdef taken_by(Footprint footprint, resource)
cpdef _offer(Node node, resource)


@cython.locals(node=Node)
cpdef dict _tainted(list nodes, Py_ssize_t start, Py_ssize_t stop)


@cython.locals(node=Node)
cpdef list _used(Store store, list nodes)


@cython.locals(node=Py_ssize_t)
cpdef list _free(list offered, list used, resource)
cdef _take(list free, amount, dict counts)
cdef bint _match_all(list selectors, labels) except -1


@cython.locals(pod=Pod)
cdef _count(dict counts, dict indexes, list pods, bint leaving)
