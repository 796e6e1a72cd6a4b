cimport cython


@cython.final
cdef class SharedDict:
    cdef dict _base, _changes
    cdef Py_ssize_t _size

    cpdef get(self, key)

    @cython.locals(merged=dict)
    cpdef dict entries(self)

    @cython.locals(twin=SharedDict)
    cpdef SharedDict copy(self)
    cpdef put(self, key, value)
