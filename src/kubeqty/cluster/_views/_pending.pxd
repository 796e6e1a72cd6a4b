cimport cython

from kubeqty.cluster._schema._records cimport Pod


@cython.final
cdef class Group:
    cdef str status
    cdef dict requests
    cdef tuple rules, key

    cdef dict entry(self, list pods)


@cython.locals(group=Group, members=dict, keys=list)
cpdef list pending_entries(store)


@cython.locals(pod=Pod, group=Group)
cpdef dict _shapes(dict known, store)
