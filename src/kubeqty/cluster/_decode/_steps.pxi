# The steps of _trees.py as C structs, which the walkers follow without the GIL.

cdef enum:  # Form, of _rows.py
    TEXT
    SCALAR
    INTEGER
    FLAG
    TIME
    PRESENT
    ENTRY
    LABELS
    PAIRS
    AMOUNTS
    MESSAGE
    THROUGH
    KIND
    API_VERSION
    STOP

cdef enum:  # The commonest steps, which a walker tells apart first.
    OTHER
    COPY_TEXT
    GO_THROUGH

cdef enum:  # Protobuf's wire types
    VARINT = 0
    FIXED64 = 1
    DELIMITED = 2
    FIXED32 = 5

cdef enum:
    MOST_SECTIONS = 10
    MOST_SLOTS = 64  # Of a record, and of steps in a level, so that a word can say which were seen.
    KEY_SLOTS = 256
    REPEATS = 128
    HIGHEST_NUMBER = 63

cdef struct Span:
    const uint8_t* at
    const uint8_t* end

cdef struct Step:
    uint8_t form, action, section, slot, repeated, is_telltale, number, wire_type
    uint8_t repeat  # Its place in the repeat cache, or 0 if what it writes may be taken back.
    uint64_t bit  # Its own among the steps of its level.
    const Level* inner
    # For an ENTRY its key. For a list, the values of its items' first field that keep an item.
    const Span* texts
    Py_ssize_t text_count

cdef struct Key:
    Span text
    const Step* step

cdef struct Level:
    uint8_t by_hash[KEY_SLOTS]  # Places in `keys`, from 1.
    const Key* keys
    const Step* by_number[HIGHEST_NUMBER + 1]
    uint8_t passes[0x80]  # By a tag of one byte: 0 if its field is wanted, or else a mask
    # that turns the next byte into the size of the field's body.

cdef struct Tree:  # One kind's
    Span kind, api_version
    const Level* named
    const Level* numbered
    int section_count

cdef object repeat_numbers = itertools.count()
cdef list forever = []  # What the structs point into.


cdef inline Py_ssize_t size_of(Span span) noexcept nogil:
    return span.end - span.at


cdef inline bint same(Span one, Span other) noexcept nogil:
    cdef Py_ssize_t size = size_of(one)
    if size != size_of(other):
        return False
    if size > 16 or size < 4:
        return not size or (one.at[0] == other.at[0] and not memcmp(one.at, other.at, size))
    # Two comparisons of a fixed size, which overlap, and for which compilers call nothing.
    if size < 8:
        return not memcmp(one.at, other.at, 4) and not memcmp(one.end - 4, other.end - 4, 4)
    return not memcmp(one.at, other.at, 8) and not memcmp(one.end - 8, other.end - 8, 8)


cdef inline bint is_among(Span text, const Step* step) noexcept nogil:
    cdef Py_ssize_t n
    for n in range(step.text_count):
        if same(text, step.texts[n]):
            return True
    return False


cdef inline uint8_t key_hash(Span key) noexcept nogil:
    return size_of(key) * 37 + key.at[0] * 11 + (key.end - 1)[0]


cdef inline const Step* step_named(const Level* level, Span key) noexcept nogil:
    if key.at == key.end:
        return NULL
    cdef uint8_t place = key_hash(key)
    while level.by_hash[place]:
        if same(key, level.keys[level.by_hash[place] - 1].text):
            return level.keys[level.by_hash[place] - 1].step
        place += 1
    return NULL


cdef void* lasting(size_t size) except NULL:
    cdef bytearray memory = bytearray(size + 1)
    forever.append(memory)
    return <char*>memory


cdef Span lasting_text(str text) except *:
    cdef bytes encoded = text.encode()
    forever.append(encoded)
    return span_of(encoded, 0, len(encoded))


cdef inline Span span_of(bytes data, Py_ssize_t start, Py_ssize_t end) noexcept:
    # Only bytes are ever walked: nothing can change or free them while a reference is held.
    cdef const uint8_t* first = data
    end = min(max(end, 0), len(data))
    return Span(first + min(max(start, 0), end), first + end)


cdef const Level* level_of(dict planned, bint may_drop) except NULL:
    cdef list steps = list(dict.fromkeys(planned.values()))
    if len(steps) > MOST_SLOTS or any(type(key) is int and key > HIGHEST_NUMBER for key in planned):
        raise ValueError("the table has more rows in a message, or higher numbers, than fit")
    cdef Level* level = <Level*>lasting(sizeof(Level))
    cdef Step* made = <Step*>lasting(len(steps) * sizeof(Step))
    cdef Key* keys = <Key*>lasting(len(planned) * sizeof(Key))
    cdef Py_ssize_t n
    cdef uint8_t place
    for n, step in enumerate(steps):
        fill_step(&made[n], step, n, may_drop)
    level.keys = keys
    for n in range(1, 16):
        if n not in planned:
            level.passes[n << 3 | VARINT], level.passes[n << 3 | DELIMITED] = 0x80, 0xFF
    for n, (key, step) in enumerate(planned.items()):
        keys[n].step = &made[<Py_ssize_t>steps.index(step)]
        if type(key) is int:
            level.by_number[<int>key] = keys[n].step
            made[<Py_ssize_t>steps.index(step)].number = key
            continue
        keys[n].text = lasting_text(key)
        place = key_hash(keys[n].text)
        while level.by_hash[place]:
            place += 1
        level.by_hash[place] = n + 1
    return level


cdef int fill_step(Step* made, step, Py_ssize_t place, bint may_drop) except -1:
    row = step.row
    cdef tuple texts = () if row is None else row.path[len(row.path) - 1:]
    if step.form != ENTRY:
        texts = row.only if row is not None else ()
    cdef Span* spans = <Span*>lasting(len(texts) * sizeof(Span))
    cdef Py_ssize_t n
    for n in range(len(texts)):
        spans[n] = lasting_text(texts[n])
    made.form, made.section, made.slot = step.form, step.section, step.slot
    made.repeated = row is not None and row.repeated
    made.is_telltale = step.is_telltale
    made.wire_type = VARINT if INTEGER <= made.form <= TIME else DELIMITED
    if made.form == THROUGH or (made.form <= SCALAR and not made.repeated):
        made.action = GO_THROUGH if made.form == THROUGH else COPY_TEXT
    if LABELS <= made.form <= MESSAGE and not may_drop:
        made.repeat = 1 + next(repeat_numbers) % (REPEATS - 1)
    made.bit = 1ULL << place
    made.texts, made.text_count = spans, len(texts)
    if step.inner:
        made.inner = level_of(step.inner, may_drop or made.text_count)
    return 0


@cython.final
cdef class KindSteps:
    """One kind's steps, and how to unfold each of its sections."""

    cdef Tree tree
    cdef tuple layouts

    def __cinit__(self, kind):
        self.layouts = tuple([layout_of(section) for section in section_classes(kind)])
        if len(self.layouts) > MOST_SECTIONS:
            raise ValueError(f"{kind.name} has more sections than fit")
        self.tree.kind = lasting_text(kind.name)
        self.tree.api_version = lasting_text(kind.api_version)
        self.tree.named = level_of(steps_by_key(kind), False)
        self.tree.numbered = level_of(steps_by_number(kind), False)
        self.tree.section_count = len(self.layouts)
