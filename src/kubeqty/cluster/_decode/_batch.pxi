# A batch: the sections of several objects, so that the GIL is let go once for all of them.

cdef enum:
    BATCH_ITEMS = 128

cdef struct Part:  # One item's copy of one section
    Py_ssize_t end  # In the section's buffer
    bint is_as_before  # It is known to be the same as the last item's.

cdef struct Item:
    const Tree* tree
    bint is_guessed
    Span event
    Part* parts

cdef struct Sighting:  # What a walk has learnt of its object's kind.
    const Tree* tree
    bint has_kind, has_telltale
    Span api_version
    const Tree** trees

cdef struct Batch:
    RepeatCache cache
    Item items[BATCH_ITEMS]
    Py_ssize_t count
    Sighting sighting
    int section_count  # The most that any kind has
    Buffer* outs  # One for each section
    uint64_t* hashes  # Of the sections that the memo will be asked for
    const Tree** trees  # Of the kinds met so far, and then NULL. The first is for no kind.

cdef Py_ssize_t LARGEST = MAX_OBJECT_SIZE
cdef Span USUAL_EVENTS[4]
for _place, _name in enumerate(["ADDED", "MODIFIED", "DELETED", "BOOKMARK"]):
    USUAL_EVENTS[_place] = lasting_text(_name)


cdef Batch* new_batch(dict kinds, Arena owner) except NULL:
    cdef Batch* batch = <Batch*>lasting(sizeof(Batch), owner)
    cdef Py_ssize_t n
    batch.trees = <const Tree**>lasting((len(kinds) + 1) * sizeof(Tree*), owner)
    batch.section_count = max([len(section_classes(kind)) for kind in kinds])
    cdef Py_ssize_t part_count = BATCH_ITEMS * batch.section_count
    cdef Part* parts = <Part*>lasting(part_count * sizeof(Part), owner)
    for n in range(BATCH_ITEMS):
        batch.items[n].parts = parts + n * batch.section_count
    batch.hashes = <uint64_t*>lasting(part_count * sizeof(uint64_t), owner)
    batch.outs = <Buffer*>lasting(batch.section_count * sizeof(Buffer), owner)
    return batch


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
    batch.sighting = Sighting(tree, False, False, Span(NULL, NULL), batch.trees)
    if not batch.count:
        undo_item(batch)
    return &batch.sighting


cdef inline Py_ssize_t start_of(const Batch* batch, Py_ssize_t item, int section) noexcept nogil:
    return batch.items[item - 1].parts[section].end if item else 0


cdef inline void undo_item(Batch* batch) noexcept nogil:
    cdef int section
    for section in range(batch.section_count):
        batch.outs[section].size = start_of(batch, batch.count, section)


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
    item.tree, item.event = sighting.tree, Span(NULL, NULL)
    for section in range(batch.section_count):
        item.parts[section] = Part(batch.outs[section].size, False)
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
    """Whether the message that was written from `start` on is one that its list keeps.

    A map of chosen keys is kept if it has any.
    """
    cdef Span rest = Span(out.data + start, out.data + out.size), content
    if not step.text_count or step.form != MESSAGE:
        return not step.text_count or rest.at != rest.end
    while rest.at != rest.end:
        if next_entry(&rest, &content) == 0:
            return is_among(content, step)
    return False


cdef inline Span flat_in(const Batch* batch, Py_ssize_t item, int section) noexcept nogil:
    cdef const uint8_t* data = batch.outs[section].data
    return Span(data + start_of(batch, item, section), data + start_of(batch, item + 1, section))


cdef int check_utf8(const Batch* batch) except -1:
    """JSON that is not UTF-8 was saved wrongly, so it is refused."""
    cdef int section
    cdef Span written
    for section in range(batch.section_count):
        written.at = batch.outs[section].data
        written.end = written.at + start_of(batch, batch.count, section)
        if not is_ascii(written):
            PyUnicode_DecodeUTF8(<const char*>written.at, size_of(written), NULL)
    return 0
