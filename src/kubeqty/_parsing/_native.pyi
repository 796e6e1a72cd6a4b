from decimal import Decimal

from kubeqty._parsing._exact import Amount, Overflow, Rounding, Scanned

__all__ = [
    "parse_bytes",
    "parse_millis",
    "parse_quantity",
    "plain_millis",
    "plain_nanos",
    "scan_quantity",
]

def plain_millis(text: object) -> int | None: ...
def plain_nanos(text: object) -> int | None: ...
def parse_quantity(quantity: object) -> Decimal: ...
def parse_bytes(
    value: Amount, *, unit: str = "", rounding: Rounding = "exact", overflow: Overflow = "raise"
) -> int: ...
def parse_millis(
    value: Amount, *, rounding: Rounding = "exact", overflow: Overflow = "raise"
) -> int: ...
def scan_quantity(value: Amount, *, scale: int = 0) -> Scanned: ...
