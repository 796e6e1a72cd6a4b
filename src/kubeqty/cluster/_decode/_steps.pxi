# The steps of _trees.py as C structs, which the walkers follow without the GIL.

cdef enum:  # Form, of _rows.py
    TEXT
    SCALAR
    QUANTITY
    INTEGER
    FLAG
    TIME
    INT_OR_STRING
    PRESENT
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
    MOST_SLOTS = 64  # Of a record, and of steps in a level, so that a word can say which were seen.
    KEY_SLOTS = 256
    REPEATS = 128
    HIGHEST_NUMBER = 63

cdef struct Span:
    const uint8_t* at
    const uint8_t* end

cdef struct Step:
    uint16_t section
    uint8_t form, action, slot, repeated, is_map, is_telltale, number, wire_type
    uint8_t repeat  # Its place in the repeat cache, or 0 if what it writes may be taken back.
    uint64_t bit  # Its own among the steps of its level.
    const Level* inner
    const Level* unnamed
    const Step* also
    # The keys that a map keeps, or the values of their first field that keep a list's items.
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

cdef Level NO_STEPS
cdef object repeat_numbers = itertools.count()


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


@cython.final
cdef class Arena:
    """Zeroed memory that lasts as long as this does."""

    cdef void** last  # Each block starts with the address of the one before.

    def __dealloc__(self):
        cdef void** block
        while self.last:
            block, self.last = self.last, <void**>self.last[0]
            PyMem_Free(block)


cdef Arena forever = Arena()


cdef void* lasting(size_t size, Arena owner) except NULL:
    cdef void** block = <void**>PyMem_Calloc(1, size + 2 * sizeof(void*))
    if not block:
        raise MemoryError
    block[0], owner.last = owner.last, block
    return block + 2


cdef Span lasting_text(str text, Arena owner=forever) except *:
    cdef bytes encoded = text.encode()
    cdef uint8_t* at = <uint8_t*>lasting(len(encoded) + 1, owner)
    memcpy(at, <const char*>encoded, len(encoded))
    return Span(at, at + len(encoded))


cdef inline Span span_of(bytes data, Py_ssize_t start, Py_ssize_t end) noexcept:
    # Only bytes are ever walked: nothing can change or free them while a reference is held.
    cdef const uint8_t* first = data
    end = min(max(end, 0), len(data))
    return Span(first + min(max(start, 0), end), first + end)


cdef const Level* level_of(dict planned, bint may_drop, Arena owner) except NULL:
    cdef list steps = list(dict.fromkeys(planned.values()))
    if len(steps) > MOST_SLOTS or any(type(key) is int and key > HIGHEST_NUMBER for key in planned):
        raise ValueError("the table has more rows in a message, or higher numbers, than fit")
    cdef Level* level = <Level*>lasting(sizeof(Level), owner)
    cdef Step* made = <Step*>lasting(len(steps) * sizeof(Step), owner)
    cdef Key* keys = <Key*>lasting(len(planned) * sizeof(Key), owner)
    cdef Py_ssize_t n
    cdef uint8_t place
    for n, step in enumerate(steps):
        fill_step(&made[n], step, n, may_drop, owner)
    level.keys = keys
    for n in range(1, 16):
        if n not in planned:
            level.passes[n << 3 | VARINT], level.passes[n << 3 | DELIMITED] = 0x80, 0xFF
    for n, (key, step) in enumerate(planned.items()):
        keys[n].step = &made[<Py_ssize_t>steps.index(step)]
        if type(key) is int:
            level.by_number[<int>key] = keys[n].step
            continue
        keys[n].text = lasting_text(key, owner)
        place = key_hash(keys[n].text)
        while level.by_hash[place]:
            place += 1
        level.by_hash[place] = n + 1
    return level


cdef int fill_step(Step* made, step, Py_ssize_t place, bint may_drop, Arena owner) except -1:
    row = step.row
    cdef tuple texts = () if row is None or step.unnamed else row.only
    cdef Span* spans = <Span*>lasting(len(texts) * sizeof(Span), owner)
    cdef Py_ssize_t n
    for n in range(len(texts)):
        spans[n] = lasting_text(texts[n], owner)
    made.form, made.section, made.slot = step.form, step.section, step.slot
    if row is not None:
        made.repeated, made.is_map = row.repeated, row.is_map
        made.number = row.numbers[len(row.numbers) - 1]
    made.is_telltale = step.is_telltale
    made.wire_type = VARINT if INTEGER <= made.form <= TIME else DELIMITED
    # Protobuf's short way drops empty text, which an optional row must tell from none.
    if made.form == THROUGH or (made.form <= SCALAR and row.default == ""):
        made.action = GO_THROUGH if made.form == THROUGH else COPY_TEXT
    if LABELS <= made.form <= MESSAGE and not may_drop:
        made.repeat = 1 + next(repeat_numbers) % (REPEATS - 1)
    made.bit = 1ULL << place
    made.texts, made.text_count = spans, len(texts)
    if step.inner:
        made.inner = level_of(step.inner, may_drop or made.text_count or step.unnamed, owner)
    if step.unnamed:
        made.unnamed = level_of(step.unnamed, True, owner)
    if step.also is not None:
        made.also = <Step*>lasting(sizeof(Step), owner)
        fill_step(<Step*>made.also, step.also, place, may_drop, owner)
    return 0


@cython.final
cdef class KindSteps:
    """One kind's steps, and how to unfold each of its sections."""

    cdef Tree tree
    cdef tuple layouts
    cdef Arena memory  # What the structs point into

    def __cinit__(self, kind, annotations):
        self.layouts = tuple([layout_of(section) for section in section_classes(kind)])
        self.memory = Arena()
        self.tree.kind = lasting_text(kind.name, self.memory)
        self.tree.api_version = lasting_text(kind.api_version, self.memory)
        self.tree.named = level_of(steps_by_key(kind, annotations), False, self.memory)
        self.tree.numbered = level_of(steps_by_number(kind, annotations), False, self.memory)
        self.tree.section_count = len(self.layouts)
