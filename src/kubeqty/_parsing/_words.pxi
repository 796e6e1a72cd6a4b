# The commonest text, digits and a suffix, read eight bytes at a time.
#
# In a column of mixed lengths, a loop over characters spends most of its time on the one branch
# that ends it. This has none on the suffix, and on the length only whether one word holds it.

from libc.string cimport memcpy

cdef extern from "Python.h":
    const bint PY_LITTLE_ENDIAN

cdef enum:
    WORD_DIGITS = 16
    LOOK_BACK = WORD_DIGITS + 2  # How many bytes before a text's end must be safe to read.

cdef struct Factor:
    uint64_t multiplier
    uint64_t below  # Digits from here on overflow, and 0 means that the ending is not for us.

cdef struct Factors:
    Factor by_ending[2 * BINARY]

cdef uint64_t LAST_BYTES[9]  # The mask that keeps a word's last n bytes.


cdef void fill_masks() noexcept:
    cdef int n
    for n in range(1, 9):
        LAST_BYTES[n] = UINT64_MAX << (64 - 8 * n)


fill_masks()


cdef void fill_factors(Factors* factors, const Rules* rules) noexcept nogil:
    """Ask the scanner what 1 is worth under each ending, so that its rules stand once."""
    cdef Rules whole = rules[0]
    cdef uint8_t text[3]
    cdef Number number
    cdef int64_t multiplier
    cdef int ending
    cdef bint bare
    whole.may_round = False
    text[0], text[2] = c"1", c"i"
    for ending in range(2 * BINARY):
        bare = c"0" <= ending <= c"9"
        text[1] = ending % BINARY
        factors.by_ending[ending] = Factor(0, 0)
        if (
            PY_LITTLE_ENDIAN
            and read_text(text, 1 if bare else 2 + ending // BINARY, &number)
            and number.form == (BARE if bare else SUFFIXED)
            and number.digits == 1
            and apply_rules(&number, &whole, &multiplier)
        ):
            factors.by_ending[ending].multiplier = multiplier
            factors.by_ending[ending].below = <uint64_t>(INT64_MAX // multiplier) + 1


cdef inline uint64_t word_at(const uint8_t* at) noexcept nogil:
    """Each byte as a digit's value, the first lowest."""
    cdef uint64_t word = 0
    memcpy(&word, at, 8)
    return word ^ 0x3030303030303030ULL


cdef inline uint64_t eight_digits(uint64_t word) noexcept nogil:
    # Join neighbours into pairs, fours and then the eight. No step carries into the next lane.
    word = (word * (10 * 2**8 + 1) >> 8) & 0x00FF00FF00FF00FFULL
    word = (word * (100 * 2**16 + 1) >> 16) & 0x0000FFFF0000FFFFULL
    return word * ((10000ULL << 32) + 1) >> 32


cdef inline uint64_t not_digits(uint64_t word) noexcept nogil:
    """The top bit of a byte above 9 is set. A carry can only come from such a byte."""
    return (word | word + 0x7676767676767676ULL) & 0x8080808080808080ULL


cdef inline bint read_words(
    const uint8_t* end, Py_ssize_t length, const Factors* factors, int64_t* value
) noexcept nogil:
    """False leaves the text to read_text. The LOOK_BACK bytes before `end` must be readable."""
    cdef uint8_t last = (end - 1)[0]
    cdef Py_ssize_t binary = last == c"i"
    cdef Factor factor = factors.by_ending[(end - 1 - binary)[0] + BINARY * binary]
    # Worked out rather than looked up, so that the digits' load need not wait for the table's.
    cdef Py_ssize_t suffix_length = binary + (last > c"9")
    cdef Py_ssize_t count = length - suffix_length
    cdef uint64_t low, high, digits
    end -= suffix_length
    if <size_t>(count - 1) < 8:
        low = word_at(end - 8) & LAST_BYTES[count]
        if not_digits(low):
            return count > 1 and read_with_point(low, factor, value)
        digits = eight_digits(low)
    elif 8 < count <= WORD_DIGITS:
        low, high = word_at(end - 8), word_at(end - 16) & LAST_BYTES[count - 8]
        if not_digits(low) | not_digits(high):
            return False
        digits = eight_digits(high) * 100000000 + eight_digits(low)
    else:
        return False
    value[0] = digits * factor.multiplier  # Meaningless, and dropped, if it wraps.
    return digits < factor.below


cdef inline bint read_with_point(uint64_t word, Factor factor, int64_t* value) noexcept nogil:
    cdef uint64_t point = not_digits(word) >> 7  # 1 in the point's byte
    if point & (point - 1) or word & point * 0xFF != point * (c"." ^ c"0"):
        return False
    cdef uint64_t before = word & (point - 1)
    cdef uint64_t digits = eight_digits((word & ~(point * 0xFF)) - before + (before << 8))
    # This moves a ladder up by the point's place, and leaves the count of later bytes on top.
    cdef uint64_t divisor = POWER_OF_TEN[point * 0x0706050403020100ULL >> 56]
    value[0] = digits * factor.multiplier // divisor
    return digits < factor.below and digits * factor.multiplier % divisor == 0


cdef inline bint read_string(value, const Factors* factors, int64_t* result) noexcept:
    """A compact string's characters follow its header, which is longer than LOOK_BACK."""
    if not is_ascii_text(value):
        return False
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(value)
    return read_words(PyUnicode_1BYTE_DATA(value) + length, length, factors, result)
