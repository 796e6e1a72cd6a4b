cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Lazy:
    cdef object __weakref__, _unfold, _value, _derive, _derived
    cdef readonly object data

    cpdef value_once(self)
    cpdef value(self)
    cpdef derived(self, derive, short_way=*)


@cython.locals(lazy=Lazy)
cpdef Lazy lazy_of(record)


@cython.final
cdef class Footprint:
    cdef public int64_t pods, cpu, memory, disk, cpu_limit, memory_limit
    cdef public int64_t assumed_cpu, assumed_memory, claimants
    cdef public bint has_host_ports
    cdef readonly dict other_requests, other_limits

    @cython.locals(fits_a_lane=bint)
    cpdef set_request(self, str name, amount)

    @cython.locals(fits_a_lane=bint)
    cpdef set_limit(self, str name, amount)
    cpdef add(self, Footprint other, int sign)

    @cython.locals(twin=Footprint)
    cpdef Footprint copy(self)
    cpdef request(self, str name)
    cpdef taken(self, str name, bint is_scored)
    cpdef limit(self, str name)
    cpdef set names_beyond(self, dict offered)
    cpdef dict requests(self)
    cpdef dict limits(self)


cdef dict _added(dict total, dict amounts, int sign)
cdef dict _joined(dict lanes, dict others)


@cython.final
cdef class Pod:
    cdef readonly str key, namespace
    cdef public str node
    cdef readonly int64_t priority
    cdef readonly object status
    cdef public Footprint footprint
    cdef public object problem
    cdef object _own, _unfold_own
    cdef public Lazy binding, resources, labels, constraints, anti_affinity, claims

    cpdef own(self)
    cpdef set_status(self, status)
    cpdef set_own(self, str name, own, unfold_own)

    @cython.locals(pod=Pod)
    cpdef Pod copy(self)


@cython.locals(pod=Pod)
cpdef Pod pod_of(sections, Footprint footprint)


@cython.final
cdef class Node:
    cdef readonly str key
    cdef readonly Lazy own, _labels
    cdef readonly object problem
    cdef readonly dict capacity, allocatable, conditions
    cdef readonly tuple taints
    cdef readonly bint schedulable, ready, terminating, is_virtual
