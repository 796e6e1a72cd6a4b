cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Lazy:
    cdef object __weakref__, _unfold, _record
    cdef readonly object data
    cdef public object derived

    cpdef value_once(self)
    cpdef value(self)


@cython.locals(lazy=Lazy)
cpdef Lazy lazy_of(record)


@cython.final
cdef class Footprint:
    cdef public int64_t pods, cpu, memory, disk, cpu_limit, memory_limit
    cdef public int64_t assumed_cpu, assumed_memory, claimants
    cdef readonly dict other_requests, other_limits

    @cython.locals(fits_a_lane=bint)
    cpdef set_request(self, str name, amount)

    @cython.locals(fits_a_lane=bint)
    cpdef set_limit(self, str name, amount)
    cpdef add(self, Footprint other, int sign)

    @cython.locals(twin=Footprint)
    cpdef Footprint copy(self)
    cpdef request(self, str name)
    cpdef limit(self, str name)
    cpdef set names_beyond(self, dict offered)
    cpdef dict requests(self)
    cpdef dict limits(self)


cdef dict _added(dict total, dict amounts, int sign)
cdef dict _joined(dict lanes, dict others)


@cython.final
cdef class Pod:
    cdef readonly str key, uid, node, namespace
    cdef readonly int64_t priority
    cdef readonly object status
    cdef readonly Footprint footprint
    cdef public object problem
    cdef public Lazy binding
    cdef readonly Lazy resources, labels, constraints, anti_affinity

    @cython.locals(pod=Pod)
    cpdef Pod sibling(
        self, str name, str uid, Lazy binding, Lazy labels, Lazy constraints,
        Lazy anti_affinity,
    )


@cython.locals(pod=Pod)
cpdef Pod new_pod(
    str name, str uid, str node, status, Footprint footprint,
    Lazy resources, Lazy labels, Lazy constraints, Lazy anti_affinity,
)


@cython.final
cdef class Node:
    cdef readonly str key, uid
    cdef readonly object problem
    cdef readonly dict capacity, allocatable
    cdef Lazy _created, _labels
    cdef readonly tuple taints
    cdef readonly bint schedulable, ready
