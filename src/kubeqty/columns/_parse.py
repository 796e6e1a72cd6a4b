"""From each kind of container to a column."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from kubeqty._parsing._exact import check_choice, check_options
from kubeqty.columns._chunk import import_chunks
from kubeqty.columns._column import Int64Column
from kubeqty.columns._rows import Options, Rows

if TYPE_CHECKING:
    from kubeqty._parsing._exact import Overflow, Rounding

_BATCH_ROWS = 4096  # Few enough that a batch is still in the processor's cache when it is scanned.


def parse_bytes_column(
    values: object,
    *,
    unit: str = "",
    rounding: Rounding = "exact",
    overflow: Overflow = "raise",
    errors: Literal["raise", "null"] = "raise",
) -> Int64Column:
    """parse_bytes for each row of an iterable, a NumPy array or an Arrow column."""
    return _parse(values, Options(0, unit, rounding, overflow, errors))


def parse_millis_column(
    values: object,
    *,
    rounding: Rounding = "exact",
    overflow: Overflow = "raise",
    errors: Literal["raise", "null"] = "raise",
) -> Int64Column:
    """parse_millis for each row of an iterable, a NumPy array or an Arrow column."""
    return _parse(values, Options(-3, "", rounding, overflow, errors))


def _parse(values: Any, options: Options) -> Int64Column:
    check_options(options.unit, options.rounding, options.overflow)
    check_choice("errors", options.errors, ("raise", "null"))
    if getattr(values, "ndim", 1) != 1:
        kind = type(values).__name__
        raise TypeError(f"expected one column, not a {kind} of shape {values.shape}")
    if hasattr(values, "isna") and not _pandas_exports_arrow(values):
        missing = values.isna().tolist()
        values = [None if absent else value for value, absent in zip(values, missing, strict=True)]

    rows = Rows(options)
    if hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__"):
        chunks = import_chunks(values)
        rows.reserve(sum(chunk.length for chunk in chunks))
        for chunk in chunks:
            rows.add_chunk(chunk)
    else:
        for batch in _batches(values):
            rows.reserve(len(batch))
            rows.add_objects(batch)
    return rows.finish()


def _pandas_exports_arrow(values: Any) -> bool:
    """It needs pyarrow for that, and one type in the column."""
    mixed = getattr(values.dtype, "categories", values).dtype == object
    return hasattr(values, "__arrow_c_stream__") and not mixed and find_spec("pyarrow") is not None


def _batches(values: Any) -> Iterable[list[object]]:
    if isinstance(values, str | bytes | bytearray | Mapping):
        raise TypeError(f"expected a column of quantities, not one {type(values).__name__}")
    if type(values) is list:
        return _slices(values)
    if not hasattr(values, "__array_interface__"):
        iterator = iter(values)
        return iter(lambda: list(islice(iterator, _BATCH_ROWS)), [])
    if values.dtype.kind not in "OUTSiuf":
        raise TypeError(f"a column of quantities holds text or numbers, not NumPy {values.dtype}")
    if values.dtype.kind == "S":
        return (list(map(_decoded, part.tolist())) for part in _slices(values))
    return (part.tolist() for part in _slices(values))


def _slices(values: Any) -> Iterable[Any]:
    return (values[start : start + _BATCH_ROWS] for start in range(0, len(values), _BATCH_ROWS))


def _decoded(text: bytes | None) -> str | None:
    return None if text is None else text.decode(errors="replace")
