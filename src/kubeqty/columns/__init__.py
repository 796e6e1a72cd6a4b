"""Many quantities at once, into an int64 column for Arrow, Polars and NumPy."""

from kubeqty._extras import require_extra as _require_extra

_require_extra("arrow", "nanoarrow")

from kubeqty.columns._column import Int64Column
from kubeqty.columns._parse import parse_bytes_column, parse_millis_column

__all__ = ["Int64Column", "parse_bytes_column", "parse_millis_column"]
