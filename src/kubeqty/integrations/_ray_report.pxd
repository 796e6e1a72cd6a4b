cimport cython
from libc.stdint cimport int64_t

cdef dict _CAMEL_CASE
cdef tuple _COLUMNS
cdef object _STEPS, _float_steps
cdef Py_ssize_t _GROUP_ID_DIGITS


@cython.locals(total=dict, available=dict, reserved=dict, reserved_idle=dict)
cdef tuple _node_columns(node)
cdef tuple _split(message, str field)
cdef _add(dict total, dict amounts)


cpdef _add_counted(dict shapes, entry)
cdef bint _may_be_grouped(name) except -1


@cython.locals(character=Py_UCS4)
cdef bint _is_count(str text) except -1


@cython.locals(shape=list)
cpdef _add_request(dict shapes, count, request)


@cython.locals(shape=tuple, at=Py_ssize_t)
cdef list _by_shape(dict shapes)
cdef list _constraints(request)


@cython.locals(amount=double, whole=int64_t)
cdef _steps(value, str field, name)
cpdef dict _numbers(dict steps)
cdef _number(steps)
cdef list _sorted_names(steps)


@cython.locals(members=dict)
cdef _get(message, str field)
cdef list _each(message, str field)
cdef _map(message, str field)
