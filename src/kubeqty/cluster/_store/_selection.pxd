cimport cython

from kubeqty.cluster._schema._records cimport Lazy, Pod, Footprint


@cython.locals(pod=Pod)
cpdef list readable(list pods)


@cython.locals(pod=Pod)
cpdef list in_namespace(list pods, str namespace)


@cython.locals(pod=Pod)
cpdef list with_node(list pods, bint has_one)


@cython.locals(pod=Pod)
cpdef list with_anti_affinity(list pods)


@cython.locals(pod=Pod)
cpdef list with_claims(list pods)


@cython.locals(pod=Pod, lowest=cython.longlong)
cpdef lowest_priority(list pods)


@cython.locals(pod=Pod, members=dict)
cpdef dict by_namespace(list pods)


@cython.locals(pod=Pod)
cpdef dict by_label(list pods, key)


@cython.locals(pod=Pod, last=Lazy, verdict=bint)
cpdef list with_labels(list pods, selector)


@cython.locals(pod=Pod)
cpdef list keys_of(list pods)


@cython.locals(pod=Pod, total=Footprint)
cpdef Footprint total_of(list pods)


@cython.locals(pod=Pod)
cpdef dict totals_by_node(list pods)


@cython.locals(pod=Pod, last=Pod, total=Footprint, known=dict, of_namespace=dict)
cpdef dict totals_by_labels(list pods, key_of)


@cython.locals(total=Footprint)
cdef Footprint _total_of(dict totals, key)
