# The walker of dicts and the client's models. It answers UNUSUAL to any other type.
#
# It goes through an object's own keys, which costs less than looking up each of the table's.

cdef enum:
    KNOWN_KEYS = 1024

cdef struct KnownKey:
    PyObject* key
    const Level* level
    const Step* step

cdef struct Objects:
    KnownKey keys[KNOWN_KEYS]
    int key_count
    Sighting* sighting

cdef Step UNUSUAL_KEY
cdef set model_types = set()


cdef inline Span span_in(text) noexcept:
    cdef const uint8_t* first = PyUnicode_1BYTE_DATA(text)
    return Span(first, first + PyUnicode_GET_LENGTH(text))


cdef inline Outcome put_text(Buffer* out, uint8_t slot, value) noexcept:
    if not is_ascii_text(value) or PyUnicode_GET_LENGTH(value) > LARGEST - out.size:
        return UNUSUAL
    cdef Span text = span_in(value)
    if size_of(text) > SHORT or out.size > out.capacity:
        return put_long(out, slot, text)
    copy_exactly(short_entry(out, slot, size_of(text)), text.at, size_of(text))
    return DONE


cdef inline void copy_exactly(uint8_t* to, const uint8_t* at, Py_ssize_t size) noexcept:
    """Short text takes two moves that overlap, which cost less than a call."""
    if size > 16 or size < 3:
        memcpy(to, at, size)
    elif size >= 8:
        memcpy(to, at, 8)
        memcpy(to + size - 8, at + size - 8, 8)
    else:  # A str ends with a NUL, so it has a byte more than its size.
        memcpy(to, at, 4)
        memcpy(to + size - 3, at + size - 3, 4)


cdef object attributes_of(value):
    if type(value) not in model_types:
        if not is_model(value):
            return None
        model_types.add(type(value))
    return PyObject_GenericGetDict(value, NULL)


cdef inline KnownKey* known_key(Objects* walk, const Level* level, PyObject* key) noexcept:
    """Decoders and models use one str for all uses of a key, so its address finds its step.

    The place is empty if the key is not known.
    """
    cdef size_t n = (<size_t>key + <size_t>level) * ODD >> 40
    while walk.keys[n % KNOWN_KEYS].key:
        if walk.keys[n % KNOWN_KEYS].key == key and walk.keys[n % KNOWN_KEYS].level == level:
            break
        n += 1
    return &walk.keys[n % KNOWN_KEYS]


cdef void forget_keys(Objects* walk) noexcept:
    cdef int n
    for n in range(KNOWN_KEYS if walk.key_count else 0):
        Py_XDECREF(walk.keys[n].key)
        walk.keys[n] = KnownKey(NULL, NULL, NULL)
    walk.key_count = 0


cdef const Step* learn_key(Objects* walk, const Level* level, key) noexcept:
    if not is_ascii_text(key):
        return &UNUSUAL_KEY
    cdef Span name = span_in(key)
    cdef const Step* step = step_named(level, name)
    if walk.key_count == KNOWN_KEYS // 2:
        forget_keys(walk)
    Py_INCREF(key)
    known_key(walk, level, <PyObject*>key)[0] = KnownKey(<PyObject*>key, level, step)
    walk.key_count += 1
    return step


cdef int walk_entries(
    Objects* walk, value, const Level* level, Buffer* outs, const Step* chooser
) except -1:
    """A dict or a model. `chooser` is the step of its list, if that keeps only some items."""
    cdef bint kept = chooser == NULL
    entries = value if type(value) is dict else attributes_of(value)
    if type(entries) is not dict:
        return UNUSUAL
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* found
    cdef KnownKey* known
    cdef const Step* step
    cdef uint64_t seen = 0
    cdef int outcome
    with cython.critical_section(entries):
        while next_item(<PyObject*>entries, &position, &key, &found):
            if found == <PyObject*>None:
                continue
            known = known_key(walk, level, key)
            step = known.step if known.key else learn_key(walk, level, <object>key)
            if step == NULL:
                continue
            if seen & step.bit or step == &UNUSUAL_KEY:
                return UNUSUAL
            seen |= step.bit
            if step.action == COPY_TEXT:
                if not kept and step.slot == 0 and is_ascii_text(<object>found):
                    kept = is_among(span_in(<object>found), chooser)
                    if not kept:
                        return DROPPED
                outcome = put_text(outs + step.section, step.slot, <object>found)
            else:
                item = <object>found  # Held, since a model's class may run code.
                if step.action == GO_THROUGH:
                    outcome = walk_entries(walk, item, step.inner, outs, NULL)
                else:
                    outcome = walk_entry(walk, item, step, outs + step.section)
                    while step.also and outcome == DONE:
                        step = step.also
                        outcome = walk_entry(walk, item, step, outs + step.section)
            if outcome != DONE:
                return outcome
    return DONE if kept else DROPPED


cdef int walk_entry(Objects* walk, value, const Step* step, Buffer* out) except -1:
    cdef Sighting* sighting = walk.sighting
    cdef int outcome
    if step.form > THROUGH:
        if step.form == STOP or not is_ascii_text(value):
            return UNUSUAL
        if step.form == API_VERSION:  # The sighting outlives the str, so it gets a lasting twin.
            return sight(sighting, step, usual_version(sighting, span_in(value)))
        return sight(sighting, step, span_in(value))
    sighting.has_telltale |= step.is_telltale
    if not step.repeated:
        return copy_value(walk, value, step, out)
    if step.is_map or type(value) is not list:  # Maps of messages are too rare to be worth it.
        return UNUSUAL
    for item in <list>value:
        outcome = copy_value(walk, item, step, out)
        if outcome != DONE:
            return outcome
    return DONE


cdef inline Span usual_version(const Sighting* sighting, Span version) noexcept:
    cdef const Tree** trees = sighting.trees
    while trees[0] and not same(version, trees[0].api_version):
        trees += 1
    return trees[0].api_version if trees[0] else MAGIC_SPAN


cdef inline int copy_value(Objects* walk, value, const Step* step, Buffer* out) except -1:
    cdef Py_ssize_t start
    cdef int outcome
    if step.form == MESSAGE or LABELS <= step.form <= AMOUNTS:
        start = open_entry(out, step.slot, 0)
        if not start or start > LARGEST:
            return UNUSUAL if start else NO_MEMORY
        if step.unnamed:
            outcome = walk_entries(walk, value, step.unnamed, out, NULL)
            if outcome != DONE or out.size == start:
                return end_entry(out, start, DROPPED if outcome == DONE else <Outcome>outcome)
            out.size = start
        if step.form == MESSAGE:
            outcome = walk_entries(walk, value, step.inner, out, step if step.text_count else NULL)
        else:
            outcome = copy_map(value, step, out)
        return end_entry(out, start, <Outcome>outcome)
    if step.form == INTEGER:
        return put_int(out, step.slot, value, -INT64_MAX)
    if step.form == FLAG:
        return put_integer(out, step.slot, value is True) if type(value) is bool else UNUSUAL
    if step.form == PRESENT:
        return put_integer(out, step.slot, 1) if is_present(value) else DONE
    if step.form == TIME and type(value) is datetime:
        value = value.isoformat()
    return put_text(out, step.slot, value)


cdef inline Outcome put_int(Buffer* out, uint8_t slot, value, int64_t least) noexcept:
    cdef int overflowed = 0
    if type(value) is not int:
        return UNUSUAL
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflowed)
    return UNUSUAL if overflowed or number < least else put_integer(out, slot, number)


cdef int copy_map(entries, const Step* step, Buffer* out) except -1:
    cdef Py_ssize_t position = 0, start = out.size
    cdef PyObject* key
    cdef PyObject* found
    cdef Outcome outcome = DONE if type(entries) is dict else UNUSUAL
    with cython.critical_section(entries):
        while outcome == DONE and next_item(<PyObject*>entries, &position, &key, &found):
            if step.text_count and is_ascii_text(<object>key):
                if not is_among(span_in(<object>key), step):
                    continue
            outcome = put_text(out, 0, <object>key)
            if outcome == DONE and step.form == AMOUNTS and type(<object>found) is int:
                outcome = put_int(out, 0, <object>found, 0)
            elif outcome == DONE:
                outcome = put_text(out, 0, <object>found)
    return DROPPED if outcome == DONE and step.text_count and out.size == start else outcome


cdef int walk_object(Objects* walk, value, Batch* batch, const Tree* expected) except -1:
    """One object, with the tree of whatever kind it turns out to be."""
    walk.sighting = begin_item(batch, expected)
    cdef int outcome = walk_entries(walk, value, walk.sighting.tree.named, batch.outs, NULL)
    if outcome == OTHER_KIND:
        undo_item(batch)
        outcome = walk_entries(walk, value, walk.sighting.tree.named, batch.outs, NULL)
    return end_item(batch, <Outcome>outcome, expected)
