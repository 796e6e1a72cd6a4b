cimport cython

from kubeqty.cluster._schema._records cimport Pod


@cython.locals(pod=Pod)
cdef list _pending_entries(pods)
