cimport cython

from kubeqty.cluster._schema._records cimport Pod


@cython.final
cdef class Simulation:
    cdef readonly object store, table, cel
    cdef public object nodes, draining
    cdef readonly set made_pods, made_workloads
    cdef dict _store_rows, _places, _changes, _objects, _columns, _new_groups, _trackers, _cache
    cdef object _lowest_added, __weakref__
    cdef list _log, _new_pods

    cpdef dict places(self, Pod pod)
    cpdef take_in(self, Pod pod)
    cpdef add_pods(self, Pod pod, node, count=*)
    cpdef _count(self, Pod pod, node, count)
    cdef dict _new_pods_by(self, index)


cpdef add_count(dict counts, key, count)
