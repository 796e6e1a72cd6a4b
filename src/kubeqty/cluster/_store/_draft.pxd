cimport cython

from kubeqty.cluster._model._records cimport Pod


@cython.final
cdef class PodsByKey:
    cdef list _listed
    cdef str _last_key
    cdef dict _index

    cpdef list values(self)
    cpdef dict index(self)
    cpdef Pod get(self, str key)
    cpdef put(self, Pod pod)
    cpdef remove(self, str key)
    cdef dict _to_change(self)


@cython.locals(pod=Pod)
cpdef dict keyed(list pods)


@cython.final
cdef class Draft:
    cdef bint _collect
    cdef readonly PodsByKey pods
    cdef readonly dict others, deleted, skipped
    cdef readonly set unfiled_problems
    cdef readonly list pages
    cdef readonly object position

    cpdef add(self, list batch)
    cdef _add_pod(self, Pod pod)
    cdef _delete(self, str kind, str key, str uid)
