"""The buffers of Arrow arrays, imported through nanoarrow."""

import struct
from decimal import Decimal
from importlib import import_module
from typing import Any

TEXT_TYPES = ("string", "large_string", "string_view")
# The struct code of each type's values; for a string, of its offsets.
_CODES = {
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
    "half_float": "e",
    "float": "f",
    "double": "d",
    "string": "i",
    "large_string": "q",
    "string_view": "i4sii",
    "decimal128": "16s",
}
_LONGEST_INLINE = 12


def nanoarrow() -> Any:
    """Imported when first needed, since on a free-threaded Python it turns the GIL back on."""
    return import_module("nanoarrow")


class Chunk:
    """One array. For a dictionary array, `type` and `values` are those of its indices."""

    def __init__(self, array: Any) -> None:
        self._array = array  # Owns the buffers.
        self.length: int = array.length
        self.offset: int = array.offset
        self.dictionary = None if array.dictionary is None else Chunk(array.dictionary)
        self.type = "null"
        if array.schema.format != "n":
            view = array.view()
            self.type = view.storage_type
            buffers = [memoryview(buffer if buffer.size_bytes else b"") for buffer in view.buffers]
            self.validity, self.values, *self.data = (buffer.cast("B") for buffer in buffers)
            self.layout = struct.Struct(f"={_CODES[self.type]}")
            if self.type == "string_view":
                self.data.pop()  # The sizes of the others.

    @property
    def identity(self) -> tuple[int, ...]:
        """Equal for arrays that are the same memory, for as long as both live."""
        return self.length, self.offset, *self._array.buffers

    def value(self, row: int) -> Any:
        """One row as a Python object."""
        at = self.offset + row
        if self.type == "null" or (self.validity and not self.validity[at >> 3] >> (at & 7) & 1):
            return None
        fields = self.layout.unpack_from(self.values, at * self.layout.size)
        if self.dictionary is not None:
            if not 0 <= fields[0] < self.dictionary.length:
                raise corrupt(row)
            return self.dictionary.value(fields[0])
        if self.type in TEXT_TYPES:
            return str(self._text(at, fields), "utf-8", "replace")
        if self.type == "decimal128":
            digits = int.from_bytes(fields[0], "little", signed=True)
            return Decimal(f"{digits}e{-nanoarrow().Schema(self._array.schema).scale}")
        return fields[0]

    def _text(self, at: int, fields: tuple[Any, ...]) -> memoryview:
        if self.type != "string_view":
            buffer, start = self.data[0], fields[0]
            end = self.layout.unpack_from(self.values, (at + 1) * self.layout.size)[0]
        elif fields[0] <= _LONGEST_INLINE:
            buffer, start = self.values, at * self.layout.size + 4
            end = start + fields[0]
        elif 0 <= fields[2] < len(self.data):
            buffer, start, end = self.data[fields[2]], fields[3], fields[3] + fields[0]
        else:
            raise corrupt(at - self.offset)
        if not 0 <= start <= end <= len(buffer):
            raise corrupt(at - self.offset)
        return buffer[start:end]


def corrupt(row: int) -> ValueError:
    return ValueError(f"corrupt Arrow array: row {row} of a chunk points outside its buffers")


def import_chunks(values: object) -> list[Chunk]:
    # nanoarrow 0.9 crashes when it copies a string_view array, as it does to slice one, to iterate
    # over one or to make a stream of one. So arrays are only ever moved, and read by Chunk.value.
    if hasattr(values, "__arrow_c_array__"):
        array = nanoarrow().c_array(values)
        _check_type(array.schema)
        return [Chunk(array)]
    stream = nanoarrow().c_array_stream(values)
    _check_type(stream.get_schema())
    return [Chunk(array) for array in stream]


def _check_type(schema: Any) -> None:
    values = schema.dictionary or schema
    try:
        name = nanoarrow().Schema(values).type.name.lower()
    except (
        RuntimeError,
        ValueError,
    ):  # A library's own type, or one that nanoarrow has no name for
        is_decimal = values.format.startswith("d:")
        name = f"decimal{values.format.rpartition(',')[2]}" if is_decimal else values.format
    if name not in _CODES and name != "null":
        hint = "; pass one column, not a table" if name == "struct" else ""
        hint = "; cast it to decimal128" if name.startswith("decimal") else hint
        raise TypeError(f"a column of quantities holds text or numbers, not Arrow {name}{hint}")
