cimport cython

from kubeqty.cluster._schema._records cimport Pod


@cython.final
cdef class PodIndex:
    cdef object _pods_by_node
    cdef dict _by_namespace, _by_label, _others

    @cython.locals(pod=Pod)
    cpdef dict by(self, places, among=*)

    @cython.locals(index=dict, labels=dict)
    cpdef count(self, Pod pod, int sign)

    @cython.locals(pod=Pod, before=set)
    cpdef follow(self, store)

    @cython.locals(pod=Pod, found=dict)
    cdef dict _by_value(self, namespace, key)


@cython.locals(pods=set)
cdef _count(dict index, key, Pod pod, int sign)
cdef _count_nested(dict index, outer, inner, Pod pod, int sign)
