from collections.abc import Iterable

from kubeqty.columns._chunk import Chunk
from kubeqty.columns._rows import Rows

__all__ = ["resize", "scan_chunk", "scan_objects"]

def resize(data: bytearray, size: int) -> None: ...
def scan_objects(values: list[object], rows: Rows, start: int) -> Iterable[int]: ...
def scan_chunk(chunk: Chunk, entries: Rows | None, rows: Rows, start: int) -> Iterable[int]: ...
