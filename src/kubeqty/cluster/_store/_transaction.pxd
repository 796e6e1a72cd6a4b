cimport cython

from kubeqty.cluster._schema._records cimport Pod
from kubeqty.cluster._store._shared_dict cimport SharedDict


@cython.final
cdef class PodsByKey:
    cdef list _listed
    cdef str _last_key
    cdef SharedDict _index

    cpdef list values(self)
    cpdef Pod get(self, str key)

    @cython.locals(twin=PodsByKey)
    cpdef PodsByKey copy(self)

    @cython.locals(index=SharedDict)
    cpdef Pod put(self, str key, Pod pod)
    cdef SharedDict _indexed(self)


@cython.locals(pod=Pod)
cpdef dict keyed(list pods)


@cython.final
cdef class Transaction:
    cdef object _stored
    cdef bint _has_samples, _collect
    cdef readonly PodsByKey pods
    cdef readonly dict others, skipped
    cdef readonly set deleted, stray_problems
    cdef readonly list pages
    cdef readonly object position

    cpdef add(self, list batch)
    cdef _add_pod(self, Pod pod)
    cdef _delete(self, str kind, str key, str uid)
    cdef _held(self, str kind, str key)
