# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The column loop. Each scan fills in the rows that it can, and returns those that it cannot.

Buffers are held through memoryviews, so none is freed during a scan. Another thread may still write
to one, so an offset is read once, checked and only then used.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_Resize
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int16_t, int32_t, uint16_t, uint32_t

include "../_parsing/_scan.pxi"
include "../_parsing/_objects.pxi"
include "../_parsing/_words.pxi"

__all__ = ["resize", "scan_chunk", "scan_objects"]

cdef enum:
    UNDECIDED_ROW = -1  # No result is negative.
    VIEW_SIZE = 16
    LONGEST_INLINE = 12

cdef struct Buffer:
    const uint8_t* at
    Py_ssize_t size

cdef struct Input:
    Py_ssize_t length
    Py_ssize_t offset
    const uint8_t* validity
    const uint8_t* values
    Buffer* data
    Py_ssize_t data_count

cdef struct Output:
    int64_t* results  # From this scan's first row.
    uint8_t* validity  # From the column's first row.
    Py_ssize_t start
    Py_ssize_t nulls
    Py_ssize_t undecided
    Rules rules
    Factors factors

ctypedef fused Offset:
    int32_t
    int64_t


def resize(bytearray data not None, Py_ssize_t size):
    """Grow without the cost of zeroing: every row is written before it is read."""
    PyByteArray_Resize(data, size)


@cython.final
cdef class Scan:
    """One scan's output, and the buffers that it keeps alive."""

    cdef Output out
    cdef Input source
    cdef list held

    def __cinit__(self, rows, Py_ssize_t start, Py_ssize_t length):
        self.held = []
        if start < 0 or length < 0:
            raise ValueError("a scan cannot start or end before the first row")
        self.source.length = length
        self.out.start = start
        self.out.results = <int64_t*>self.hold(rows.data, start + length, 8).at + start
        self.out.validity = <uint8_t*>self.hold(rows.validity, (start + length + 7) // 8, 1).at
        self.out.rules = rules_for(rows.options.scale, rows.options.unit, rows.options.rounding)

    def __dealloc__(self):
        PyMem_Free(self.source.data)

    cdef Buffer hold(self, buffer, Py_ssize_t count, Py_ssize_t item_size) except *:
        cdef const uint8_t[::1] view = buffer
        if count < 0 or view.shape[0] // item_size < count:
            raise ValueError("corrupt Arrow array: a buffer is too short for its rows")
        self.held.append(view)
        cdef Buffer held
        held.at = &view[0]  # Only an address, so it may be that of an empty buffer.
        held.size = view.shape[0]
        return held

    cdef int attach(self, chunk) except -1:
        cdef Py_ssize_t index
        cdef Py_ssize_t end = chunk.offset + self.source.length
        self.source.offset = chunk.offset
        if chunk.validity:
            self.source.validity = self.hold(chunk.validity, (end + 7) // 8, 1).at
        fences = chunk.type in ("string", "large_string")  # One more offset than rows.
        self.source.values = self.hold(chunk.values, end + fences, chunk.layout.size).at
        self.source.data = <Buffer*>PyMem_Calloc(len(chunk.data) + 1, sizeof(Buffer))
        if not self.source.data:
            raise MemoryError
        self.source.data_count = len(chunk.data)
        for index in range(self.source.data_count):
            self.source.data[index] = self.hold(chunk.data[index], 0, 1)
        return 0

    cdef list finish(self, rows):
        cdef Py_ssize_t row
        rows.null_count += self.out.nulls
        if not self.out.undecided:
            return []
        return [row for row in range(self.source.length) if self.out.results[row] < 0]


def scan_objects(list values not None, rows, Py_ssize_t start):
    """`values` must be the caller's own list, which no other thread can change."""
    cdef Scan scan = Scan(rows, start, len(values))
    cdef Output* out = &scan.out
    cdef Number number
    cdef Py_ssize_t row
    fill_factors(&out.factors, &out.rules)
    for row in range(scan.source.length):
        value = values[row]
        if read_string(value, &out.factors, &out.results[row]):
            continue
        if value is None:
            put_null(out, row)
        elif type(value) is float:
            put_number(out, row, read_float(value, &number), &number)
        else:
            put_number(out, row, read_object(value, &number), &number)
    return scan.finish(rows)


def scan_chunk(chunk, entries, rows, Py_ssize_t start):
    cdef str kind = chunk.type
    if kind in ("half_float", "decimal128") or not chunk.length:
        return range(chunk.length)
    cdef Scan scan = Scan(rows, start, chunk.length)
    cdef Input* source = &scan.source
    cdef Output* out = &scan.out
    cdef Py_ssize_t row
    if kind == "null":
        for row in range(source.length):
            put_null(out, row)
        return scan.finish(rows)

    scan.attach(chunk)
    cdef int width = chunk.layout.size
    cdef bint is_signed = kind.startswith("int")
    cdef Buffer results
    cdef const uint8_t* validity
    if entries is not None:
        results = scan.hold(entries.data, 0, 8)
        validity = scan.hold(entries.validity, (results.size // 8 + 7) // 8, 1).at
        with nogil:
            look_up(source, width, is_signed, results, validity, out)
    elif kind == "string":
        with nogil:
            scan_strings(source, <const int32_t*>NULL, out)
    elif kind == "large_string":
        with nogil:
            scan_strings(source, <const int64_t*>NULL, out)
    elif kind == "string_view":
        with nogil:
            scan_views(source, out)
    elif kind in ("float", "double"):
        with nogil:
            scan_floats(source, width, out)
    else:
        with nogil:
            scan_integers(source, width, is_signed, out)
    return scan.finish(rows)


cdef void scan_strings(const Input* source, const Offset* _, Output* out) noexcept nogil:
    cdef const uint8_t* offsets = source.values + source.offset * sizeof(Offset)
    cdef Input local = source[0]  # A copy that the compiler knows no result can overwrite.
    cdef Buffer data = source.data[0]
    cdef Offset start = 0, end = 0
    cdef Py_ssize_t row
    fill_factors(&out.factors, &out.rules)
    memcpy(&end, offsets, sizeof(Offset))
    for row in range(local.length):
        start = end
        memcpy(&end, offsets + (row + 1) * sizeof(Offset), sizeof(Offset))
        if is_null(&local, row):
            put_null(out, row)
        else:
            put_text(out, row, data, start, end)


cdef void scan_views(const Input* source, Output* out) noexcept nogil:
    cdef Input local = source[0]
    cdef Buffer inlined = Buffer(local.values, (local.offset + local.length) * VIEW_SIZE)
    cdef int32_t view[4]  # The length, and then the text, or its prefix, buffer and offset.
    cdef Py_ssize_t row, at
    fill_factors(&out.factors, &out.rules)
    for row in range(local.length):
        at = (local.offset + row) * VIEW_SIZE
        memcpy(view, local.values + at, VIEW_SIZE)
        if is_null(&local, row):
            put_null(out, row)
        elif view[0] <= LONGEST_INLINE:
            put_text(out, row, inlined, at + 4, at + 4 + view[0])
        elif 0 <= view[2] < local.data_count:
            put_text(out, row, local.data[view[2]], view[3], <int64_t>view[3] + view[0])
        else:
            put_undecided(out, row)


cdef void scan_integers(const Input* source, int width, bint is_signed, Output* out) noexcept nogil:
    cdef Number number
    cdef int64_t value
    cdef Py_ssize_t row
    for row in range(source.length):
        if is_null(source, row):
            put_null(out, row)
        else:
            value = integer_at(source, row, width, is_signed)
            number = Number(value, 0, 0, False, BARE)
            put_number(out, row, value >= 0, &number)


cdef void scan_floats(const Input* source, int width, Output* out) noexcept nogil:
    cdef Number number
    cdef float narrow = 0
    cdef double wide = 0
    cdef Py_ssize_t row
    for row in range(source.length):
        if is_null(source, row):
            put_null(out, row)
            continue
        if width == sizeof(float):
            memcpy(&narrow, source.values + (source.offset + row) * width, sizeof(float))
            wide = narrow
        else:
            memcpy(&wide, source.values + (source.offset + row) * width, sizeof(double))
        put_number(out, row, read_float(wide, &number), &number)


cdef void look_up(
    const Input* source, int width, bint is_signed, Buffer results, const uint8_t* validity,
    Output* out,
) noexcept nogil:
    cdef int64_t entry
    cdef Py_ssize_t row
    for row in range(source.length):
        entry = integer_at(source, row, width, is_signed)
        if is_null(source, row):
            put_null(out, row)
        elif not 0 <= entry < results.size // 8:
            put_undecided(out, row)
        elif not bit(validity, entry):
            put_null(out, row)
        else:
            out.results[row] = (<const int64_t*>results.at)[entry]
            out.undecided += out.results[row] < 0


cdef inline int64_t integer_at(
    const Input* source, Py_ssize_t row, int width, bint is_signed
) noexcept nogil:
    """A uint64 past int64 comes out negative, and is then left undecided."""
    cdef const uint8_t* at = source.values + (source.offset + row) * width
    cdef int16_t two = 0
    cdef int32_t four = 0
    cdef int64_t eight = 0
    if width == 1:
        return <int64_t><int8_t>at[0] if is_signed else <int64_t>at[0]
    if width == 2:
        memcpy(&two, at, 2)
        return <int64_t>two if is_signed else <int64_t><uint16_t>two
    if width == 4:
        memcpy(&four, at, 4)
        return <int64_t>four if is_signed else <int64_t><uint32_t>four
    memcpy(&eight, at, 8)
    return eight


cdef inline bint read_float(double value, Number* number) noexcept nogil:
    """Take a whole float, or one whose shortest text has up to three decimal places."""
    if not 0 <= value < 9e18:
        return False
    number[0] = Number(<uint64_t>value, 0, 0, False, BARE)
    if <double>number.digits == value:
        return True
    # No two decimals of 15 digits share a float, so one that gives this float is its shortest text.
    if value >= 1e11:
        return False
    number[0] = Number(<uint64_t>(value * 1000 + 0.5), -3, 0, False, BARE)
    return <double>(<double>number.digits / 1000) == value


cdef inline bint bit(const uint8_t* bits, Py_ssize_t index) noexcept nogil:
    return bits[index >> 3] >> (index & 7) & 1


cdef inline bint is_null(const Input* source, Py_ssize_t row) noexcept nogil:
    return source.validity != NULL and not bit(source.validity, source.offset + row)


cdef inline void put_text(
    Output* out, Py_ssize_t row, Buffer data, int64_t start, int64_t end
) noexcept nogil:
    if not 0 <= start < end <= data.size:
        put_undecided(out, row)
    elif end < LOOK_BACK or not read_words(
        data.at + end, end - start, &out.factors, &out.results[row]
    ):
        put_unusual_text(out, row, data.at + start, end - start)


cdef void put_unusual_text(
    Output* out, Py_ssize_t row, const uint8_t* text, Py_ssize_t length
) noexcept nogil:
    cdef Number number
    put_number(out, row, read_text(text, length, &number), &number)


cdef inline void put_number(Output* out, Py_ssize_t row, bint read, Number* number) noexcept nogil:
    if not (read and apply_rules(number, &out.rules, &out.results[row])):
        put_undecided(out, row)


cdef inline void put_undecided(Output* out, Py_ssize_t row) noexcept nogil:
    out.results[row] = UNDECIDED_ROW
    out.undecided += 1


cdef inline void put_null(Output* out, Py_ssize_t row) noexcept nogil:
    out.results[row] = 0
    out.validity[(out.start + row) >> 3] &= ~(1 << ((out.start + row) & 7))
    out.nulls += 1
