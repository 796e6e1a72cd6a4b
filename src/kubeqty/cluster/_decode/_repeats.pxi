# The repeat cache: a short cut through like objects, for both walkers of bytes.
#
# The pods of one workload come in a row, and their lists and maps differ only in what is skipped,
# such as times and ids. So each such step remembers the bytes that it last read, the holes in them
# that it skipped, and what it wrote. If the next bytes differ only in those holes, it writes the
# same again, and looks at none of their keys.

cdef enum:
    MOST_HOLES = 4096

cdef struct Repeat:
    const Step* step
    Span read
    const Span* holes
    const Span* holes_end
    Py_ssize_t start, size  # Of what it wrote, in its section's buffer.

cdef struct RepeatCache:
    Repeat of_step[REPEATS]
    Span holes[MOST_HOLES + 1]
    Span* next_hole


cdef inline void forget_repeats(RepeatCache* cache) noexcept nogil:
    memset(cache.of_step, 0, sizeof(cache.of_step))
    cache.next_hole = cache.holes


cdef inline void note_hole(
    RepeatCache* cache, const uint8_t* at, const uint8_t* end
) noexcept nogil:
    """One that finds no room is lost, which only makes its repeat harder to match."""
    cache.next_hole[0] = Span(at, end)
    cache.next_hole += cache.next_hole != &cache.holes[MOST_HOLES]


cdef inline Repeat begin_repeat(
    const RepeatCache* cache, const Step* step, const uint8_t* at, const Buffer* out
) noexcept nogil:
    return Repeat(step, Span(at, at), cache.next_hole, NULL, out.size, 0)


cdef inline void keep_repeat(
    RepeatCache* cache, Repeat repeat, const uint8_t* end, const Buffer* out
) noexcept nogil:
    if repeat.step.repeat:
        repeat.read.end, repeat.holes_end = end, cache.next_hole
        repeat.size = out.size - repeat.start
        cache.of_step[repeat.step.repeat] = repeat


cdef inline bint next_difference(
    Repeat* repeat, const uint8_t** at, const uint8_t* end
) noexcept nogil:
    """Move `at` to the start of the next hole in which it differs, and `repeat.read` to its end.

    False if there is none. Then `at` is past the repeat, or NULL if they differ elsewhere.
    """
    cdef Py_ssize_t most = min(size_of(repeat.read), end - at[0])
    cdef Py_ssize_t alike = common_prefix(repeat.read.at, at[0], most)
    if alike == size_of(repeat.read):
        at[0] += alike
        return False
    while repeat.holes != repeat.holes_end and repeat.holes.end <= repeat.read.at + alike:
        repeat.holes += 1
    if repeat.holes == repeat.holes_end or repeat.holes.at > repeat.read.at + alike:
        at[0] = NULL
        return False
    at[0] += repeat.holes.at - repeat.read.at
    repeat.read.at = repeat.holes.end
    return True


cdef inline Outcome write_repeat(const Repeat* repeat, Buffer* out) noexcept nogil:
    if out.size + repeat.size > out.capacity and not grow(out, repeat.size):
        return NO_MEMORY
    memcpy(out.data + out.size, out.data + repeat.start, repeat.size)
    out.size += repeat.size
    return DONE
