cimport cython

from kubeqty.cluster._schema._records cimport Footprint

cdef dict _NOTHING
cdef object _NANOS_PER_MILLI, _NANOS_PER_UNIT, _BELOW_A_MILLI, _BELOW_A_UNIT

cpdef bint is_sidecar(init_container) except -1


@cython.final
cdef class Accounts:
    cdef object _pod, _release
    cdef dict _statuses
    cdef public dict peaks
    cdef tuple _containers, _init_containers
    cdef bint _compares_totals, _infeasible, assumes_requests

    @cython.locals(total=dict, stated=dict, pod_level=dict)
    cpdef dict total(self, bint limits)
    cpdef tuple views(self, bint limits)
    cpdef dict stated_total(self, view, bint limits)

    @cython.locals(containers=tuple, init_containers=tuple, running=dict, peak=dict)
    cpdef dict containers_total(self, view, bint limits)
    cpdef dict given(self, container, view, bint limits, bint runs_once)
    cpdef dict pod_level(self, bint limits)


@cython.locals(accounts=Accounts, footprint=Footprint, requests=dict)
cpdef Footprint footprint_of(release, pod)
cdef _assume_requests(Footprint footprint, Accounts accounts)
cpdef dict rounded_up(dict amounts)
cdef _rounded_up(str name, nanos)
cdef _add(dict total, dict amounts)
cdef dict _highest(dict first, dict second)
