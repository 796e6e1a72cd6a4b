# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The kernel that searches the node table. _pure.py says what each function gives.

It reads columns that are arrays of int64. Their amounts are within WORD_LIMIT, so that no product
with 100 overflows. A call with any other column or amount goes to _pure.py.
"""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from array import array

from kubeqty.cluster._scheduling._nodes import _pure

__all__ = ["below", "best", "by_score", "mask_of", "nearest", "nodes_in", "room", "rooms", "score"]

cdef extern from "../../_decode/_vectors.h" nogil:
    int first_bit(uint64_t bits)

cdef enum:
    MOST_NEEDS = 16

cdef object ARRAY = array, FROM_BYTES = int.from_bytes, WORD_LIMIT = _pure.WORD_LIMIT

cdef struct Needs:
    Py_ssize_t count
    const int64_t* free[MOST_NEEDS]
    const int64_t* allocatable[2]
    int64_t amount[MOST_NEEDS]

cdef struct Cursor:  # Over the nodes of a mask
    const uint8_t* bits
    Py_ssize_t size, first
    uint64_t word  # What is left of the 64 from `first` on


cdef const int64_t* words_of(column, Py_ssize_t size) except? NULL:
    """No thread changes the size of a column that another can see, so its memory stays put."""
    cdef Py_buffer view
    if type(column) is not ARRAY:
        return NULL
    PyObject_GetBuffer(column, &view, PyBUF_SIMPLE)
    cdef bint is_whole = view.itemsize == 8 and view.len >= 8 * size
    cdef const int64_t* words = <const int64_t*>view.buf
    PyBuffer_Release(&view)
    return words if is_whole else NULL


cdef bint read_needs(Needs* out, given, Py_ssize_t size, int64_t least) except -1:
    """Needs, or the score's terms. False if they are for _pure.py."""
    cdef tuple each
    out.count = 0
    for each in given:
        if out.count == (MOST_NEEDS if len(each) == 2 else 2):
            return False
        out.free[out.count] = words_of(each[0], size)
        if out.free[out.count] == NULL or not least <= each[1] <= WORD_LIMIT:
            return False
        if len(each) == 3:
            out.allocatable[out.count] = words_of(each[2], size)
            if out.allocatable[out.count] == NULL:
                return False
        out.amount[out.count] = each[1]
        out.count += 1
    return out.count > 0


cdef inline bytes bits_of(mask):
    return mask.to_bytes((mask.bit_length() + 63) // 64 * 8, "little")


cdef inline Cursor cursor_over(bytes bits):
    return Cursor(bits=bits, size=8 * len(bits), first=-64, word=0)


cdef inline Py_ssize_t next_node(Cursor* cursor) noexcept nogil:
    """After the last, it is -1."""
    cdef Py_ssize_t n
    while not cursor.word:
        cursor.first += 64
        if cursor.first >= cursor.size:
            return -1
        for n in range(8):
            cursor.word |= <uint64_t>cursor.bits[cursor.first // 8 + n] << 8 * n
    cdef Py_ssize_t node = cursor.first + first_bit(cursor.word)
    cursor.word &= cursor.word - 1
    return node


cdef inline bytes no_bits(Py_ssize_t size):
    """Two bytes or more, since a single one would be shared."""
    cdef bytes bits = PyBytes_FromStringAndSize(NULL, size // 8 + 2)
    memset(PyBytes_AS_STRING(bits), 0, size // 8 + 2)
    return bits


cdef inline void mark(bytes bits, Py_ssize_t node, bint is_set) noexcept:
    (<uint8_t*>PyBytes_AS_STRING(bits))[node >> 3] |= is_set << (node & 7)


def nodes_in(mask):
    cdef Py_ssize_t node
    cdef bytes bits = bits_of(mask)
    cdef Cursor nodes = cursor_over(bits)
    cdef list found = []
    while (node := next_node(&nodes)) >= 0:
        found.append(node)
    return found


def mask_of(nodes):
    cdef list listed = list(nodes)
    cdef Py_ssize_t node, size = 0
    for node in listed:
        if node < 0:
            raise ValueError("a node's number is negative")
        size = max(size, node)
    cdef bytes bits = no_bits(size)
    for node in listed:
        mark(bits, node, True)
    return FROM_BYTES(bits, "little")


def below(column, amount, among):
    cdef Py_ssize_t first, n, size = among.bit_length()
    cdef const int64_t* words = words_of(column, size)
    if words == NULL or not -WORD_LIMIT <= amount <= WORD_LIMIT:
        return _pure.below(column, amount, among)
    cdef int64_t least = amount
    cdef bytes found = no_bits(size)
    cdef uint8_t* bits = <uint8_t*>PyBytes_AS_STRING(found)
    cdef unsigned byte
    for first in range(0, size - 7, 8):
        byte = 0
        for n in range(8):
            byte |= (words[first + n] < least) << n
        bits[first >> 3] = byte
    for n in range(size - size % 8, size):
        mark(found, n, words[n] < least)
    return FROM_BYTES(found, "little") & among


cdef inline bint takes(const Needs* needs, Py_ssize_t node) noexcept nogil:
    cdef Py_ssize_t n
    for n in range(needs.count):
        if needs.free[n][node] < needs.amount[n]:
            return False
    return True


cdef inline int64_t room_on(const Needs* needs, Py_ssize_t node) noexcept nogil:
    cdef int64_t least = needs.free[0][node] // needs.amount[0]
    cdef Py_ssize_t n
    for n in range(1, needs.count):
        least = min(least, needs.free[n][node] // needs.amount[n])
    return least


def rooms(needs, among):
    cdef Py_ssize_t node, size = among.bit_length()
    cdef Needs asked
    if not read_needs(&asked, needs, size, 1):
        return _pure.rooms(needs, among)
    cdef bytes bits = bits_of(among)
    cdef Cursor nodes = cursor_over(bits)
    cdef dict found = {}
    while (node := next_node(&nodes)) >= 0:
        if takes(&asked, node):
            found[node] = room_on(&asked, node)
    return found


def room(needs, among):
    cdef Py_ssize_t node, size = among.bit_length()
    cdef Needs asked
    if not read_needs(&asked, needs, size, 1):
        return _pure.room(needs, among)
    cdef bytes bits = bits_of(among)
    cdef Cursor nodes = cursor_over(bits)
    cdef int64_t total = 0, most = WORD_LIMIT
    while (node := next_node(&nodes)) >= 0:
        if takes(&asked, node):
            total += room_on(&asked, node)
            if total > most:
                return _pure.room(needs, among)
    return total


cdef inline int64_t score_of(const Needs* terms, Py_ssize_t node, int64_t replicas) noexcept nogil:
    cdef int64_t total = 0, count = 0, left
    cdef Py_ssize_t n
    for n in range(terms.count):
        if terms.allocatable[n][node] > 0:
            left = terms.free[n][node] - replicas * terms.amount[n]
            total += max(left, 0) * 100 // terms.allocatable[n][node]
            count += 1
    return total // 2 if count == 2 else total


def score(terms, Py_ssize_t node, replicas):
    cdef Needs scored
    if node < 0 or not 0 <= replicas < 128 or not read_needs(&scored, terms, node + 1, 0):
        return _pure.score(terms, node, replicas)
    return score_of(&scored, node, replicas)


def by_score(terms, among):
    cdef Py_ssize_t node, size = among.bit_length()
    cdef Needs scored
    if not read_needs(&scored, terms, size, 0):
        return _pure.by_score(terms, among)
    cdef bytes bits = bits_of(among)
    cdef Cursor nodes = cursor_over(bits)
    cdef dict found = {}
    while (node := next_node(&nodes)) >= 0:
        each = score_of(&scored, node, 1)
        if each not in found:
            found[each] = no_bits(size)
        mark(found[each], node, True)
    return {each: FROM_BYTES(found[each], "little") for each in found}


cdef inline bint may_reach(const Needs* terms, Py_ssize_t node, double goal) noexcept nogil:
    """Whether the two shares that stay free may add up to the goal. This needs no division."""
    cdef double cpu = max(terms.free[0][node] - terms.amount[0], 0)
    cdef double memory = max(terms.free[1][node] - terms.amount[1], 0)
    cdef double all_cpu = max(terms.allocatable[0][node], 0)
    cdef double all_memory = max(terms.allocatable[1][node], 0)
    return cpu * all_memory + memory * all_cpu >= goal * all_cpu * all_memory


def best(needs, terms, among):
    cdef Py_ssize_t node, found = -1, size = among.bit_length()
    cdef Needs asked, scored
    if not (read_needs(&asked, needs, size, 1) and read_needs(&scored, terms, size, 0)):
        return _pure.best(needs, terms, among)
    if scored.count != 2:
        return _pure.best(needs, terms, among)
    cdef bytes bits = bits_of(among)
    cdef Cursor nodes = cursor_over(bits)
    cdef int64_t highest = -1, each
    cdef double goal = -1
    while (node := next_node(&nodes)) >= 0:
        if may_reach(&scored, node, goal) and takes(&asked, node):
            each = score_of(&scored, node, 1)
            if each > highest:
                found, highest = node, each
                goal = (highest + 1) / 50.0 - 1e-9  # A little low, so that floats decide nothing
    return found


def nearest(needs, among):
    cdef Py_ssize_t node, n, found = -1, size = among.bit_length()
    cdef Needs asked
    if not read_needs(&asked, needs, size, 1):
        return _pure.nearest(needs, among)
    cdef bytes bits = bits_of(among)
    cdef Cursor nodes = cursor_over(bits)
    cdef double lack, least = 0
    while (node := next_node(&nodes)) >= 0:
        lack = 0
        for n in range(asked.count):
            if asked.free[n][node] < asked.amount[n]:
                lack += <double>(asked.amount[n] - asked.free[n][node]) / asked.amount[n]
        if found < 0 or lack < least:
            found, least = node, lack
    return found
