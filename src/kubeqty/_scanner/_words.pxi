# The commonest text, digits and a suffix, read eight bytes at a time. Include after _scan.pxi.
#
# In a column of mixed lengths, a loop over characters spends most of its time on the one branch
# that ends it. This has no branch that depends on the length or the suffix.

cdef enum:
    WORD_DIGITS = 16
    LOOK_BACK = WORD_DIGITS + 2  # How many bytes before a text's end must be safe to read.

cdef struct Factor:
    uint64_t multiplier
    uint64_t below  # Digits from here on overflow, and 0 means that the ending is not for us.
    Py_ssize_t suffix_length

cdef struct Factors:
    Factor by_ending[2 * BINARY]

cdef uint64_t LAST_BYTES[9]  # The mask that keeps the last n bytes of a word.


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
        factors.by_ending[ending] = Factor(0, 0, 0 if bare else 1 + ending // BINARY)
        if (
            read_text(text, 1 + factors.by_ending[ending].suffix_length, &number)
            and number.form == (BARE if bare else SUFFIXED)
            and number.digits == 1
            and apply_rules(&number, &whole, &multiplier)
        ):
            factors.by_ending[ending].multiplier = multiplier
            factors.by_ending[ending].below = <uint64_t>(INT64_MAX // multiplier) + 1


cdef inline uint64_t word_at(const uint8_t* at) noexcept nogil:
    # Compilers make this one load, and it means the same in either byte order.
    return (
        <uint64_t>at[0] | <uint64_t>at[1] << 8 | <uint64_t>at[2] << 16 | <uint64_t>at[3] << 24
        | <uint64_t>at[4] << 32 | <uint64_t>at[5] << 40 | <uint64_t>at[6] << 48
        | <uint64_t>at[7] << 56
    )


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
    cdef Py_ssize_t binary = (end - 1)[0] == c"i"
    cdef const Factor* factor = &factors.by_ending[(end - 1 - binary)[0] + BINARY * binary]
    cdef Py_ssize_t count = length - factor.suffix_length
    if <size_t>(count - 1) >= WORD_DIGITS:
        return False
    end -= factor.suffix_length
    cdef Py_ssize_t low_count = min(count, 8)
    cdef uint64_t low = (word_at(end - 8) ^ 0x3030303030303030ULL) & LAST_BYTES[low_count]
    cdef uint64_t high = (word_at(end - 16) ^ 0x3030303030303030ULL) & LAST_BYTES[count - low_count]
    cdef uint64_t digits = eight_digits(high) * 100000000 + eight_digits(low)
    if not_digits(low) | not_digits(high) or digits >= factor.below:
        return False
    value[0] = digits * factor.multiplier
    return True
