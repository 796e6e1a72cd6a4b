"""The parse functions of the chosen backend."""

from kubeqty._backend import NATIVE

if NATIVE:
    from kubeqty._parsing._native import (
        parse_bytes,
        parse_millis,
        parse_quantity,
        plain_millis,
        plain_nanos,
        scan_quantity,
    )
else:
    from kubeqty._parsing._pure import (
        parse_bytes,
        parse_millis,
        parse_quantity,
        plain_millis,
        plain_nanos,
        scan_quantity,
    )

__all__ = [
    "parse_bytes",
    "parse_millis",
    "parse_quantity",
    "plain_millis",
    "plain_nanos",
    "scan_quantity",
]
