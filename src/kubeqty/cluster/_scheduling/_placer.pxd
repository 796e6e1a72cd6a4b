cpdef room_by(list filters, node)
