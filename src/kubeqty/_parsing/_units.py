"""The suffixes and limits of a quantity. Every scanner builds its tables from these."""

INT64_MAX = 2**63 - 1
NANOS_PER_UNIT = 10**9
BINARY_CAP = INT64_MAX * NANOS_PER_UNIT  # In nano-units. Kubernetes caps only binary input.

MAX_LENGTH = 1024
MAX_EXPONENT = 1000
MIN_SCALE, MAX_SCALE = -9, 18

BINARY_SI = "BinarySI"
DECIMAL_SI = "DecimalSI"
DECIMAL_EXPONENT = "DecimalExponent"

# A suffix multiplies by 10**exponent * 2**shift.
SUFFIXES: dict[str, tuple[int, int]] = {
    "n": (-9, 0),
    "u": (-6, 0),
    "m": (-3, 0),
    "": (0, 0),
    "k": (3, 0),
    "M": (6, 0),
    "G": (9, 0),
    "T": (12, 0),
    "P": (15, 0),
    "E": (18, 0),
    "Ki": (0, 10),
    "Mi": (0, 20),
    "Gi": (0, 30),
    "Ti": (0, 40),
    "Pi": (0, 50),
    "Ei": (0, 60),
}

NANOS_PER_SUFFIX: dict[str, int] = {
    suffix: 10 ** (exponent + 9) << shift for suffix, (exponent, shift) in SUFFIXES.items()
}
