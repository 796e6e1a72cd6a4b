# Echoes: a short cut through like objects, for both walkers of bytes.
#
# The pods of one workload come in a row, and their lists and maps differ only in what is skipped,
# such as times and ids. So each such step remembers the bytes that it last read, the holes in them
# that it skipped, and what it wrote. If the next bytes differ only in those holes, it writes the
# same again, and looks at none of their keys.

cdef enum:
    MOST_HOLES = 4096

cdef struct Echo:
    const Step* step
    Span read
    const Span* holes
    const Span* holes_end
    Py_ssize_t start, size  # Of what it wrote, in its facet's buffer.

cdef struct Echoes:
    Echo of_step[ECHOES]
    Span holes[MOST_HOLES + 1]
    Span* next_hole


cdef inline void forget_echoes(Echoes* echoes) noexcept nogil:
    memset(echoes.of_step, 0, sizeof(echoes.of_step))
    echoes.next_hole = echoes.holes


cdef inline void note_hole(Echoes* echoes, const uint8_t* at, const uint8_t* end) noexcept nogil:
    """One that finds no room is lost, which only makes its echo harder to match."""
    echoes.next_hole[0] = Span(at, end)
    echoes.next_hole += echoes.next_hole != &echoes.holes[MOST_HOLES]


cdef inline Echo begin_echo(
    const Echoes* echoes, const Step* step, const uint8_t* at, const Buffer* out
) noexcept nogil:
    return Echo(step, Span(at, at), echoes.next_hole, NULL, out.size, 0)


cdef inline void keep_echo(
    Echoes* echoes, Echo echo, const uint8_t* end, const Buffer* out
) noexcept nogil:
    if echo.step.echo:
        echo.read.end, echo.holes_end, echo.size = end, echoes.next_hole, out.size - echo.start
        echoes.of_step[echo.step.echo] = echo


cdef inline bint next_difference(Echo* echo, const uint8_t** at, const uint8_t* end) noexcept nogil:
    """Move `at` to the start of the next hole in which it differs, and `echo.read` to its end.

    False if there is none. Then `at` is past the echo, or NULL if they differ elsewhere.
    """
    cdef Py_ssize_t alike = common_prefix(echo.read.at, at[0], min(size_of(echo.read), end - at[0]))
    if alike == size_of(echo.read):
        at[0] += alike
        return False
    while echo.holes != echo.holes_end and echo.holes.end <= echo.read.at + alike:
        echo.holes += 1
    if echo.holes == echo.holes_end or echo.holes.at > echo.read.at + alike:
        at[0] = NULL
        return False
    at[0] += echo.holes.at - echo.read.at
    echo.read.at = echo.holes.end
    return True


cdef inline Outcome write_echo(const Echo* echo, Buffer* out) noexcept nogil:
    if out.size + echo.size > out.capacity and not grow(out, echo.size):
        return NO_MEMORY
    memcpy(out.data + out.size, out.data + echo.start, echo.size)
    out.size += echo.size
    return DONE
