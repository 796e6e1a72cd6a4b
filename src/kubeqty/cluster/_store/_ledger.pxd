cimport cython
from libc.stdint cimport int64_t

from kubeqty.cluster._model._records cimport Node, Outline, Pod, Footprint
from kubeqty.cluster._store._draft cimport Draft, PodsByKey


@cython.final
cdef class Tenancy:
    cdef object owner
    cdef list _listed
    cdef dict _by_key
    cdef readonly Footprint footprint
    cdef readonly int64_t bad_pods, lowest_priority

    cpdef list pods(self)

    @cython.locals(twin=Tenancy)
    cdef Tenancy copy(self, owner)
    cdef count(self, Pod pod, int sign)


@cython.final
cdef class Ledger:
    cdef readonly object release, pages
    cdef public object lock
    cdef public object version, placements
    cdef readonly dict nodes, tenancies, namespaces, repellers, bad_pods, filed, skipped, notices
    cdef readonly dict cache, node_cache
    cdef readonly set unfiled_problems
    cdef PodsByKey _pods
    cdef object _token
    cdef set _shared_kinds

    @cython.locals(pods=PodsByKey)
    cdef PodsByKey _by_key(self)
    cpdef Tenancy tenancy(self, node)
    cpdef bint is_uncertain(self, Node node) except -1
    cpdef list uncertain_nodes(self)

    @cython.locals(twin=Ledger)
    cpdef Ledger copy(self)

    @cython.locals(twin=Ledger)
    cpdef Ledger samples(self)
    cpdef replace(self, kind, Ledger listed)

    @cython.locals(pods=PodsByKey, pod=Pod, is_first_load=bint)
    cdef _commit(self, Draft draft)

    @cython.locals(tenancy=Tenancy, total=Footprint)
    cdef _count(self, Pod pod, int sign)

    @cython.locals(nodes=dict)
    cdef _count_repeller(self, Pod pod, int sign)


cdef _index(dict pods, Pod pod, int sign)
