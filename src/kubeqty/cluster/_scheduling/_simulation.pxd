cimport cython

from kubeqty.cluster._schema._records cimport Pod


@cython.final
cdef class Simulation:
    cdef readonly object store, table, selectors
    cdef public object nodes, draining
    cdef readonly dict cache, trackers
    cdef readonly list touched
    cdef dict _store_rows, _columns, _taken, _places, _changes, _found, _objects
    cdef object _lowest_added, _new_pods
    cdef list _log

    @cython.locals(pod=Pod, pods=dict)
    cpdef dict pods_on(self, node)

    @cython.locals(pod=Pod, found=dict, moved=dict, rows=dict)
    cpdef dict nodes_of(self, pods)
    cpdef introduce(self, Pod pod)

    @cython.locals(columns=dict, changes=dict)
    cdef _count(self, Pod pod, node, count)


cdef _add(dict counts, key, count)
