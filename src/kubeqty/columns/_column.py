"""The result: one buffer of int64, and one of validity bits."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from kubeqty._public import public
from kubeqty.columns._chunk import nanoarrow


@public
class Int64Column:
    """Immutable. `pyarrow.array`, `polars.Series` and `numpy.asarray` take it without a copy."""

    def __init__(
        self,
        data: bytes | bytearray,
        validity: bytes | bytearray,
        null_count: int,
        errors: dict[int, str],
        saturated: list[int],
    ) -> None:
        self._data = memoryview(data).toreadonly()
        self._validity = memoryview(validity).toreadonly()
        self._null_count = null_count
        self._errors = errors
        self._saturated = saturated

    @property
    def errors(self) -> dict[int, str]:
        """The reason for each row that errors="null" made null."""
        return self._errors

    @property
    def saturated(self) -> list[int]:
        """The rows that overflow="saturate" held to 2**63 - 1."""
        return self._saturated

    def to_list(self) -> list[int | None]:
        """The rows as Python ints, with None for a null."""
        values: list[int | None] = list(self._data.cast("q"))
        if not self._null_count:
            return values
        bits = self._validity
        return [
            value if bits[row >> 3] >> (row & 7) & 1 else None for row, value in enumerate(values)
        ]

    def __iter__(self) -> Iterator[int | None]:
        return iter(self.to_list())

    def __len__(self) -> int:
        return len(self._data) // 8

    def __repr__(self) -> str:
        return f"<Int64Column of {len(self):,} rows, {self._null_count:,} null>"

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        buffers = [self._validity if self._null_count else None, self._data]
        arrow = nanoarrow()
        exported = arrow.c_array_from_buffers(arrow.int64(), len(self), buffers, self._null_count)
        capsules: tuple[object, object] = exported.__arrow_c_array__()
        return capsules

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        if self._null_count:
            raise ValueError(
                f"a NumPy int64 array cannot hold nulls, and this column has {self._null_count:,}: "
                "use pyarrow.array(), polars.Series() or to_list()"
            )
        values = import_module("numpy").frombuffer(self._data, "int64")
        if dtype is None and not copy:
            return values
        return values.astype(dtype or "int64", copy=bool(copy))

    def __reduce__(self) -> tuple[object, ...]:
        rest = bytes(self._validity), self._null_count, self._errors, self._saturated
        return type(self)._restore, (sys.byteorder, bytes(self._data), *rest)

    @classmethod
    def _restore(cls, byteorder: str, data: bytes, *rest: Any) -> Int64Column:
        # Stored pickles call this by name, with these arguments.
        if byteorder != sys.byteorder:
            values = array("q", data)
            values.byteswap()
            data = values.tobytes()
        return cls(data, *rest)
