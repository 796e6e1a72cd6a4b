cimport cython

from kubeqty.cluster._model._records cimport Pod


@cython.final
cdef class Draft:
    cdef bint _collect
    cdef readonly dict pods, others, deleted, skipped
    cdef readonly set unfiled_problems
    cdef readonly list pages
    cdef readonly object position

    cpdef add(self, list batch)
    cdef _add_pod(self, Pod pod)

    @cython.locals(drafted=dict)
    cdef _delete(self, str kind, str key, str uid)
