"""A column while it is filled: by the loop where it can, and by the scalar rules elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kubeqty._backend import NATIVE
from kubeqty._errors import QuantityError, in_field
from kubeqty._parsing import _exact
from kubeqty._parsing._units import INT64_MAX
from kubeqty.columns._chunk import Chunk
from kubeqty.columns._column import Int64Column

if NATIVE:
    from kubeqty.columns import _native as _loop
else:
    from kubeqty.columns import _pure as _loop  # type: ignore[no-redef]

_MEMO_ENTRIES = 65_536
_UNDECIDED = -1  # No result is negative.


class Options(NamedTuple):
    scale: int
    unit: str
    rounding: str
    overflow: str
    errors: str


class Rows:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.data = bytearray()
        self.validity = bytearray()
        self.null_count = 0
        self._filled = 0
        self._errors: dict[int, str] = {}
        self._saturated: list[int] = []
        self._judged: dict[str, int | str] = {}
        self._dictionaries: dict[tuple[int, ...], Rows] = {}

    def reserve(self, count: int) -> None:
        rows = self._filled + count
        _loop.resize(self.data, 8 * rows)
        self.validity += b"\xff" * ((rows + 7) // 8 - len(self.validity))

    def add_objects(self, values: list[object]) -> None:
        self._settle(_loop.scan_objects(values, self, self._filled), values.__getitem__)
        self._filled += len(values)

    def add_chunk(self, chunk: Chunk) -> None:
        entries = None if chunk.dictionary is None else self._entries(chunk.dictionary)
        self._settle(_loop.scan_chunk(chunk, entries, self, self._filled), chunk.value)
        self._filled += chunk.length

    def finish(self) -> Int64Column:
        return Int64Column(self.data, self.validity, self.null_count, self._errors, self._saturated)

    def _entries(self, dictionary: Chunk) -> Rows:
        """A dictionary's results. A bad entry stays undecided until a row uses it."""
        if dictionary.identity not in self._dictionaries:
            entries = self._dictionaries[dictionary.identity] = Rows(self.options)
            entries.reserve(dictionary.length)
            with memoryview(entries.data).cast("q") as results:
                for row in _loop.scan_chunk(dictionary, None, entries, 0):
                    results[row] = _UNDECIDED
        return self._dictionaries[dictionary.identity]

    def _settle(self, undecided: Iterable[int], value_at: Callable[[int], object]) -> None:
        with memoryview(self.data).cast("q") as results:
            for index in undecided:
                row, value = self._filled + index, value_at(index)
                result = None if _is_missing(value) else self._judge(value, row)
                if isinstance(result, int):
                    results[row] = min(result, INT64_MAX)
                    if result > INT64_MAX:
                        self._saturated.append(row)
                else:
                    results[row] = 0
                    self.validity[row >> 3] &= ~(1 << (row & 7))
                    self.null_count += 1
                    if result:
                        self._errors[row] = result

    def _judge(self, value: object, row: int) -> int | str:
        """The count, which is past int64 if it is to saturate, or the reason that there is none."""
        if type(value) is str and value in self._judged:
            return self._judged[value]
        scale, unit, rounding, overflow, errors = self.options
        result: int | str
        try:
            result = _exact.to_count(value, scale, unit, rounding)
            if result > INT64_MAX and overflow == "raise":
                raise _exact.overflow_error(value, scale)
        except (QuantityError, TypeError) as error:
            if errors == "raise" or not isinstance(error, QuantityError):
                located = in_field(f"row {row}", value, error)
                located.row = row
                raise located from None
            result = error.reason
        if type(value) is str and len(self._judged) < _MEMO_ENTRIES:
            self._judged[value] = result
        return result


def _is_missing(value: object) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # Those are pandas'.
