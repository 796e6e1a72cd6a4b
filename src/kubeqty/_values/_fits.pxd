cimport cython

from kubeqty._values._quantity cimport Quantity

cdef Quantity _NONE
cdef object _NO_SHORTFALLS


@cython.locals(wanted=dict, available=dict, need=Quantity, have=Quantity)
cdef _fit(demand, capacity, devices)
