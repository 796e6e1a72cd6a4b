# The prefetch: asks for the memory of the next few objects, so that the walk need not wait for it.
#
# A decoded pod is some 130 small objects far apart, each found through the one before. Walked depth
# first, they are waited for one by one. This goes breadth first through several pods at once, and
# so has many loads under way. It changes nothing, and runs no Python code.

cdef enum:
    PREFETCHED_OBJECTS = 12
    MOST_LEADS = 2048

cdef enum Stage:
    AT_OBJECT  # The object itself has been asked for,
    AT_CONTENT  # and now its items too.

cdef struct Lead:
    PyObject* value
    const Level* level  # NULL for a map of texts.
    Stage stage
    bint first_only  # Its list keeps only some items, by their first field.

cdef struct Leads:
    Lead queue[MOST_LEADS]
    Py_ssize_t count


cdef inline void follow(Leads* leads, Lead lead) noexcept:
    leads.queue[leads.count] = lead
    leads.count += leads.count < MOST_LEADS - 1


cdef void prefetch_objects(
    Objects* walk, PyObject** values, Py_ssize_t count, const Level* level
) noexcept:
    if not KNOWS_DICTS:
        return
    cdef Leads leads
    cdef Py_ssize_t n, done = 0
    # A model may make its dict now, and leads hold no reference.
    cdef bint collects = PyGC_Disable()
    leads.count = 0
    for n in range(min(count, PREFETCHED_OBJECTS)):
        prefetch(values[n])
        follow(&leads, Lead(values[n], level, AT_OBJECT, False))
    while done < leads.count:
        if leads.queue[done].stage == AT_OBJECT:
            prefetch_object(&leads, leads.queue[done])
        else:
            prefetch_content(walk, &leads, leads.queue[done])
        done += 1
    if collects:
        PyGC_Enable()


cdef inline void prefetch_object(Leads* leads, Lead lead) noexcept:
    if type(<object>lead.value) is dict:
        fetch_items(lead.value)
        lead.stage = AT_CONTENT
    elif type(<object>lead.value) is list:
        prefetch(PySequence_Fast_ITEMS(<object>lead.value))
        lead.stage = AT_CONTENT
    else:
        lead.value = attributes_or_null(lead.value)
        if not lead.value:
            return
        fetch_object(lead.value)
    follow(leads, lead)


cdef inline void prefetch_content(Objects* walk, Leads* leads, Lead lead) noexcept:
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* found
    cdef const KnownKey* known
    if type(<object>lead.value) is list:
        for position in range(min(PyList_GET_SIZE(<object>lead.value), 16)):
            found = PyList_GET_ITEM(<object>lead.value, position)
            fetch_object(found)
            fetch_dict_address(found)
            follow(leads, Lead(found, lead.level, AT_OBJECT, lead.first_only))
        return
    while position < 64 and next_item(lead.value, &position, &key, &found):
        if lead.level == NULL:
            fetch_object(found)
        elif found != <PyObject*>None:
            known = known_key(walk, lead.level, key)
            if known.step == NULL:
                continue
            if not lead.first_only or known.step.slot == 0:
                fetch_object(found)
            if LABELS <= known.step.form <= THROUGH and not known.step.is_map:
                fetch_dict_address(found)
                follow(leads, Lead(found, known.step.inner, AT_OBJECT, known.step.text_count))
