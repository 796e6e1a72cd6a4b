# A batch: the sections of several objects, so that the GIL is let go once for all of them.

cdef enum:
    BATCH_ITEMS = 128
    MOST_KINDS = 16

cdef struct Item:
    const Tree* tree
    bint is_guessed
    unsigned repeats  # A bit for each section that is known to be the same as the last item's.
    Span event
    Py_ssize_t ends[MOST_SECTIONS]  # In each section's buffer.

cdef struct Sighting:  # What a walk has learnt of its object's kind.
    const Tree* tree
    bint has_kind, has_telltale
    Span api_version
    const Tree** trees

cdef struct Batch:
    RepeatCache cache
    Buffer outs[MOST_SECTIONS]
    Item items[BATCH_ITEMS]
    uint64_t hashes[BATCH_ITEMS * MOST_SECTIONS]  # Of the sections that the memo will be asked for
    Py_ssize_t count
    Sighting sighting
    const Tree* trees[MOST_KINDS + 1]  # The first is that of an object with no kind.

cdef Py_ssize_t LARGEST = MAX_OBJECT_SIZE
cdef Span USUAL_EVENTS[4]
for _place, _name in enumerate(["ADDED", "MODIFIED", "DELETED", "BOOKMARK"]):
    USUAL_EVENTS[_place] = lasting_text(_name)


cdef inline bint is_usual_event(Span event) noexcept nogil:
    cdef int n
    for n in range(4):
        if same(event, USUAL_EVENTS[n]):
            return True
    return False


cdef inline const Tree* tree_named(const Tree** trees, Span kind) noexcept nogil:
    while trees[0] and not same(kind, trees[0].kind):
        trees += 1
    return trees[0]


cdef inline void begin_bytes(Batch* batch) noexcept nogil:
    batch.count = 0
    forget_repeats(&batch.cache)


cdef inline Sighting* begin_item(Batch* batch, const Tree* expected) noexcept nogil:
    cdef const Tree* tree = expected if expected else batch.trees[0]
    batch.sighting = Sighting(tree, False, False, Span(NULL, NULL), &batch.trees[0])
    if not batch.count:
        undo_item(batch)
    return &batch.sighting


cdef inline void undo_item(Batch* batch) noexcept nogil:
    cdef int section
    for section in range(MOST_SECTIONS):
        batch.outs[section].size = batch.items[batch.count - 1].ends[section] if batch.count else 0


cdef inline Outcome sight(Sighting* sighting, const Step* step, Span name) noexcept nogil:
    """Take note of an object's `kind` or `apiVersion`."""
    if step.form == API_VERSION:
        sighting.api_version = name
        return DONE
    sighting.has_kind = True
    if same(name, sighting.tree.kind):
        return DONE
    cdef const Tree* tree = tree_named(sighting.trees, name)
    if tree == NULL:
        return UNUSUAL
    sighting.tree = tree
    return OTHER_KIND


cdef inline Outcome end_item(Batch* batch, Outcome outcome, const Tree* expected) noexcept nogil:
    cdef const Sighting* sighting = &batch.sighting
    cdef Item* item = &batch.items[batch.count]
    cdef int section
    if outcome != DONE:
        return UNUSUAL if outcome == OTHER_KIND else outcome
    item.is_guessed = not sighting.has_kind and expected == NULL
    if item.is_guessed and not sighting.has_telltale:
        return UNUSUAL
    if sighting.api_version.at and not same(sighting.api_version, sighting.tree.api_version):
        return UNUSUAL
    item.tree, item.repeats, item.event = sighting.tree, 0, Span(NULL, NULL)
    for section in range(MOST_SECTIONS):
        item.ends[section] = batch.outs[section].size
    batch.count += 1
    return DONE


cdef inline Outcome end_entry(Buffer* out, Py_ssize_t start, Outcome outcome) noexcept nogil:
    """Close the entry of a message or a map, or take it back if its list does not keep it."""
    if outcome == DROPPED:
        out.size = start - HEADER
        return DONE
    close_entry(out, start)
    return outcome


cdef inline bint is_kept(const Buffer* out, Py_ssize_t start, const Step* step) noexcept nogil:
    """Whether the message that was written from `start` on is one that its list keeps."""
    cdef Span rest = Span(out.data + start, out.data + out.size), content
    if not step.text_count:
        return True
    while rest.at != rest.end:
        if next_entry(&rest, &content) == 0:
            return is_among(content, step)
    return False


cdef inline Span flat_in(const Batch* batch, Py_ssize_t item, int section) noexcept nogil:
    cdef const uint8_t* data = batch.outs[section].data
    cdef Py_ssize_t start = batch.items[item - 1].ends[section] if item else 0
    return Span(data + start, data + batch.items[item].ends[section])


cdef int check_utf8(const Batch* batch) except -1:
    """JSON that is not UTF-8 was saved wrongly, so it is refused."""
    cdef int section
    cdef Span written
    for section in range(MOST_SECTIONS if batch.count else 0):
        written.at = batch.outs[section].data
        written.end = written.at + batch.items[batch.count - 1].ends[section]
        if not is_ascii(written):
            PyUnicode_DecodeUTF8(<const char*>written.at, size_of(written), NULL)
    return 0
