"""The pure-Python twin of _native.pyx. It leaves every row to the scalar rules."""

from collections.abc import Iterable

from kubeqty.columns._chunk import Chunk


def resize(data: bytearray, size: int) -> None:
    data += bytes(size - len(data))


def scan_objects(values: list[object], rows: object, start: int) -> Iterable[int]:
    return range(len(values))


def scan_chunk(chunk: Chunk, entries: object, rows: object, start: int) -> Iterable[int]:
    return range(chunk.length)
