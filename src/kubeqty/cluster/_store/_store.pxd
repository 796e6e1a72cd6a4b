cimport cython
from libc.stdint cimport int64_t

from kubeqty.cluster._schema._records cimport Node, Lazy, Pod, Footprint
from kubeqty.cluster._store._transaction cimport Transaction, PodsByKey


@cython.final
cdef class NodePods:
    cdef object owner
    cdef list _listed
    cdef dict _by_key
    cdef readonly Footprint footprint
    cdef readonly int64_t bad_pods

    cpdef list pods(self)

    @cython.locals(twin=NodePods)
    cdef NodePods copy(self, owner)
    cdef count(self, Pod pod, int sign)


cdef Py_ssize_t _PODS_BETWEEN_SIGNALS


@cython.final
cdef class Store:
    cdef readonly object reading, release
    cdef public object pages, placements, partial, unserved, stray_problems
    cdef public dict skipped, notices
    cdef readonly dict nodes, pods_by_node, namespaces, bad_pods, objects
    cdef readonly dict derived, last_derived
    cdef readonly PodsByKey pods
    cdef readonly bint had_bad_objects
    cdef object _token
    cdef dict _own_namespaces
    cdef set _own_kinds

    cpdef NodePods pods_on(self, node)
    cpdef bint is_uncertain(self, Node node) except -1

    @cython.locals(twin=Store)
    cpdef Store copy(self)

    @cython.locals(twin=Store)
    cpdef Store recounted(self)

    @cython.locals(twin=Store)
    cpdef Store with_kind(self, kind, Store listed, bint is_unserved)

    @cython.locals(pods=list, pod=Pod, number=Py_ssize_t)
    cpdef commit(self, Transaction transaction)

    @cython.locals(twin=Store)
    cdef Store _without_pods(self)

    @cython.locals(pod=Pod, number=Py_ssize_t)
    cdef _put_pods(self, list pods)

    @cython.locals(node_pods=NodePods, total=Footprint)
    cdef _count(self, Pod pod, int sign)


@cython.locals(names=list, kept=Py_ssize_t)
cpdef list changed_keys(dict before, dict after)


cdef _index(dict pods, Pod pod, int sign)
