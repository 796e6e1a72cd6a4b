# cython: binding=False, embedsignature=True, embedsignature.format=clinic, cdivision=True
"""The compiled parse functions. They are builtins, which CPython calls by its shortest path."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_SET_ITEM
from libc.stdint cimport uint32_t

from decimal import Decimal

from kubeqty._parsing import _dropin, _exact

include "_scan.pxi"
include "_objects.pxi"
include "_words.pxi"
include "_decimals.pxi"

__all__ = [
    "parse_bytes", "parse_millis", "parse_quantity", "plain_millis", "plain_nanos", "scan_quantity"
]

# The cheapest ways to make a Decimal. Despite its name, from_float takes an int, exactly.
cdef object decimal_from_int = Decimal.from_float
cdef object scale_decimal = _dropin.CONTEXT.multiply
cdef tuple TENTHS = tuple([Decimal(f"1e-{places}") for places in range(MAX_DIGITS + 10)])

cdef Rules WHOLE_BYTES = rules_for(0, "", "exact")
cdef Rules WHOLE_MILLIS = rules_for(-3, "", "exact")
cdef Factors BYTE_FACTORS, MILLI_FACTORS
fill_factors(&BYTE_FACTORS, &WHOLE_BYTES)
fill_factors(&MILLI_FACTORS, &WHOLE_MILLIS)
cdef int MIN_SCALE = _units.MIN_SCALE
cdef int MAX_SCALE = _units.MAX_SCALE
cdef dict UNITS = _units.SUFFIXES
cdef tuple ROUNDINGS = _exact.ROUNDINGS, OVERFLOWS = _exact.OVERFLOWS
cdef object NO_UNIT = "", NO_ROUNDING = "exact", NO_OVERFLOW = "raise", UP = "up"
cdef type Scanned = _exact.Scanned


def plain_nanos(text):
    """The value in nano-units of usual text that needs no rounding, sign or cap; else None."""
    cdef Number number
    if type(text) is str and read_object(text, &number) and number.form != SCIENTIFIC:
        return nanos_or_none(&number)
    return None


def plain_millis(text):
    """The value in thousandths of usual text, if that is whole and an int64; else None."""
    cdef Number number
    cdef int64_t result
    if read_string(text, &MILLI_FACTORS, &result):
        return result
    if type(text) is str and read_object(text, &number) and number.form != SCIENTIFIC:
        if apply_rules(&number, &WHOLE_MILLIS, &result):
            return result
    return None


cdef object to_decimal(text):
    cdef Number number
    cdef int64_t coefficient
    if not read_object(text, &number) or number.negative or number.form == SCIENTIFIC:
        return _dropin.parse_leniently(text)

    # The client multiplies by the suffix, so a large suffix grows the coefficient and leaves the
    # written decimal places, and a small one adds places.
    cdef int suffix_exponent = 0
    if number.form == SUFFIXED and not number.shift:
        suffix_exponent = SUFFIXES[
            PyUnicode_1BYTE_DATA(text)[PyUnicode_GET_LENGTH(text) - 1]
        ].exponent
    cdef int scale = number.exponent - max(suffix_exponent, 0)
    if to_int64(&number, scale, False, &coefficient) != EXACT:
        return _dropin.parse_leniently(text)
    if scale == 0:
        return decimal_from_int(coefficient)
    return scale_decimal(coefficient, TENTHS[-scale])


def parse_quantity(quantity):
    """Return the amount as a Decimal, as `kubernetes.utils.parse_quantity` does."""
    if is_ascii_text(quantity):
        return cached_decimal(quantity)
    return _dropin.parse_leniently(quantity)


cdef object parse_with_options(value, int scale, unit, rounding, overflow):
    cdef Number number
    cdef Rules rules
    cdef int64_t result
    if unit is NO_UNIT and rounding is UP and overflow is NO_OVERFLOW:
        rules = Rules(scale, WHOLE_BYTES.unit, True, True)
    elif type(unit) is str and unit in UNITS and rounding in ROUNDINGS and overflow in OVERFLOWS:
        rules = rules_for(scale, unit, rounding)
    else:
        return _exact.to_int64(value, scale, unit, rounding, overflow)
    if read_object(value, &number) and apply_rules(&number, &rules, &result):
        return result
    return _exact.to_int64(value, scale, unit, rounding, overflow)


def parse_bytes(value, *, unit="", rounding="exact", overflow="raise"):
    """Return the amount in whole bytes, from 0 to 2**63 - 1. A bare number is in `unit`."""
    cdef int64_t result
    if unit is NO_UNIT and (rounding is NO_ROUNDING or rounding is UP) and overflow is NO_OVERFLOW:
        if read_string(value, &BYTE_FACTORS, &result):
            return result
    return parse_with_options(value, 0, unit, rounding, overflow)


def parse_millis(value, *, rounding="exact", overflow="raise"):
    """Return the amount in thousandths, from 0 to 2**63 - 1."""
    cdef int64_t result
    if (rounding is NO_ROUNDING or rounding is UP) and overflow is NO_OVERFLOW:
        if read_string(value, &MILLI_FACTORS, &result):
            return result
    return parse_with_options(value, -3, NO_UNIT, rounding, overflow)


def scan_quantity(value, *, scale=0):
    """Return value / 10**scale, rounded away from zero and clamped to int64, with flags."""
    cdef Number number
    cdef int64_t result
    cdef Status status
    cdef int overflowed = 0
    cdef int64_t power = INT64_MAX
    if type(scale) is int:
        power = PyLong_AsLongLongAndOverflow(scale, &overflowed)
    if MIN_SCALE <= power <= MAX_SCALE and not overflowed and read_object(value, &number):
        status = to_int64(&number, <int>power, True, &result)
        if status != UNDECIDED:
            return scanned(result, status == EXACT, status == SATURATED)
    return _exact.scan(value, scale)


cdef object scanned(value, exact, saturated):
    """Filled in place, since a named tuple's own constructor is Python."""
    made = new_record(<PyTypeObject*>Scanned, 3)
    for field in (value, exact, saturated):
        Py_INCREF(field)
    PyTuple_SET_ITEM(made, 0, value)
    PyTuple_SET_ITEM(made, 1, exact)
    PyTuple_SET_ITEM(made, 2, saturated)
    return made
