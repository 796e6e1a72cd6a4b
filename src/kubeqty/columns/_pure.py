"""The pure-Python twin of _native.pyx. It leaves every row to the scalar rules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubeqty.columns._chunk import Chunk
    from kubeqty.columns._rows import Rows


def resize(data: bytearray, size: int) -> None:
    data += bytes(size - len(data))


def scan_objects(values: list[object], rows: Rows, start: int) -> Iterable[int]:
    return range(len(values))


def scan_chunk(chunk: Chunk, entries: Rows | None, rows: Rows, start: int) -> Iterable[int]:
    return range(chunk.length)
