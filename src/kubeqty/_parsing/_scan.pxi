# The scanner: pointer and length in, int64 and status out. It allocates nothing and needs no GIL.
# Each module that scans includes this file, so that the C compiler can inline it.

from libc.stdint cimport INT64_MAX, UINT64_MAX, int8_t, int64_t, uint8_t, uint64_t

from kubeqty._parsing import _units

cdef enum Status:
    EXACT
    ROUNDED
    SATURATED
    UNDECIDED  # No quantity, or more than 64 bits can work out: for the exact path to judge.

cdef enum:
    MAX_DIGITS = 19  # 10**19 is the last power of ten in a uint64.
    LONGEST_TEXT = 32
    BINARY = 256  # Added to a letter's index in SUFFIXES when an "i" follows it.

cdef enum Form:
    BARE
    SUFFIXED
    SCIENTIFIC

cdef struct Number:  # digits * 10**exponent * 2**shift
    uint64_t digits
    int exponent
    int shift
    bint negative
    Form form

cdef struct Suffix:
    int8_t exponent
    uint8_t shift
    uint8_t known

cdef struct Rules:  # The options of parse_bytes and parse_millis.
    int scale
    Suffix unit
    bint may_round
    bint round_up

cdef Suffix SUFFIXES[2 * BINARY]
cdef uint64_t POWER_OF_TEN[MAX_DIGITS + 1]
cdef uint64_t LARGEST_TIMES_POWER[MAX_DIGITS + 1]  # The most that 10**n multiplies within 64 bits.
cdef int MAX_EXPONENT = _units.MAX_EXPONENT


cdef Suffix suffix_named(name) except *:
    exponent, shift = _units.SUFFIXES[name]
    return Suffix(exponent, shift, True)


cdef int fill_tables() except -1:
    cdef int n
    for name in _units.SUFFIXES:
        if name:
            SUFFIXES[ord(name[0]) + BINARY * name.endswith("i")] = suffix_named(name)
    for n in range(MAX_DIGITS + 1):
        POWER_OF_TEN[n] = POWER_OF_TEN[n - 1] * 10 if n else 1
        LARGEST_TIMES_POWER[n] = UINT64_MAX // POWER_OF_TEN[n]
    return 0


fill_tables()


cdef inline const uint8_t* read_digits(
    const uint8_t* at, const uint8_t* end, uint64_t* digits
) noexcept nogil:
    # This wraps after MAX_DIGITS. The caller counts the digits, and then drops the result.
    cdef uint64_t total = digits[0]
    while at < end and <uint8_t>(at[0] - c"0") < 10:
        total = total * 10 + (at[0] - c"0")
        at += 1
    digits[0] = total
    return at


cdef inline bint read_exponent(
    const uint8_t* at, const uint8_t* end, Number* number
) noexcept nogil:
    # The caller leaves at least two characters.
    cdef uint64_t power = 0
    cdef bint negative = at[1] == c"-"
    if at[0] != c"e" and at[0] != c"E":
        return False
    at += 2 if negative or at[1] == c"+" else 1
    if not 0 < end - at <= MAX_DIGITS or read_digits(at, end, &power) != end:
        return False
    if power > <uint64_t>MAX_EXPONENT:
        return False
    number.exponent += -<int>power if negative else <int>power
    number.form = SCIENTIFIC
    return True


cdef inline bint read_text(const uint8_t* at, Py_ssize_t length, Number* number) noexcept nogil:
    """Split text into a Number. False leaves the text to the exact path."""
    if not 0 < length <= LONGEST_TEXT:
        return False
    cdef const uint8_t* end = at + length
    number[0] = Number(0, 0, 0, at[0] == c"-", BARE)
    if number.negative or at[0] == c"+":
        at += 1

    cdef const uint8_t* start = at
    at = read_digits(at, end, &number.digits)
    cdef Py_ssize_t digit_count = at - start
    if at < end and at[0] == c".":
        start = at + 1
        at = read_digits(start, end, &number.digits)
        digit_count += at - start
        number.exponent = <int>(start - at)
    if not 0 < digit_count <= MAX_DIGITS:
        return False
    if at == end:
        return True

    cdef bint binary = (end - 1)[0] == c"i"
    if end - at > 1 + binary:
        return read_exponent(at, end, number)
    cdef Suffix suffix = SUFFIXES[at[0] + BINARY * binary]
    number.exponent += suffix.exponent
    number.shift = suffix.shift
    number.form = SUFFIXED
    return suffix.known


cdef inline Status to_int64(
    const Number* number, int scale, bint round_up, int64_t* value
) noexcept nogil:
    """Work out number / 10**scale. Rounding up is away from zero."""
    cdef int exponent = number.exponent - scale
    cdef int shift = number.shift
    cdef uint64_t limit = <uint64_t>INT64_MAX + number.negative
    cdef uint64_t magnitude = number.digits
    cdef uint64_t remainder = 0
    cdef uint64_t carried = 0
    cdef bint too_large = False

    if exponent > MAX_DIGITS:
        too_large = magnitude != 0
    elif exponent >= 0:
        too_large = magnitude > LARGEST_TIMES_POWER[exponent]
        magnitude *= POWER_OF_TEN[exponent]
    elif exponent < -MAX_DIGITS or POWER_OF_TEN[-exponent] > UINT64_MAX >> shift:
        return UNDECIDED
    else:
        # The remainder is below the divisor, which has just been shown to survive the shift.
        remainder = (magnitude % POWER_OF_TEN[-exponent]) << shift
        magnitude //= POWER_OF_TEN[-exponent]
        carried = remainder // POWER_OF_TEN[-exponent]
        remainder %= POWER_OF_TEN[-exponent]

    too_large |= magnitude > limit >> shift
    # No wrap unless too_large: the first term is at most 2**63, and carried is below 2**60.
    magnitude = (magnitude << shift) + carried + (round_up and remainder != 0)
    if too_large or magnitude > limit:
        value[0] = -INT64_MAX - 1 if number.negative else INT64_MAX
        return SATURATED
    # Negated in two steps, because 2**63 itself is no int64.
    value[0] = -<int64_t>(magnitude - 1) - 1 if number.negative and magnitude else magnitude
    return ROUNDED if remainder else EXACT


cdef inline bint apply_rules(Number* number, const Rules* rules, int64_t* value) noexcept nogil:
    """The result of parse_bytes or parse_millis. False for all that they may refuse or clamp."""
    if number.negative:
        return False
    if number.form == BARE:
        number.exponent += rules.unit.exponent
        number.shift = rules.unit.shift
    cdef Status status = to_int64(number, rules.scale, rules.round_up, value)
    return status == EXACT or (status == ROUNDED and rules.may_round)
