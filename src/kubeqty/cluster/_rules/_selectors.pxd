cimport cython

cpdef bint matches(selector, dict labels) except -1


@cython.locals(values=tuple)
cpdef bint holds(expression, value) except -1
