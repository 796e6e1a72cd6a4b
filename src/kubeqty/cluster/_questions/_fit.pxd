cdef _nearest(placer, list refusals)
