"""A view that slides over a stream, so that memory does not grow with the stream's length."""

import os
from collections.abc import Callable
from typing import BinaryIO

from kubeqty.cluster._errors import IngestError

CHUNK_SIZE = 96 * 1024  # Fits the processor's cache, and malloc reuses blocks below 128 KiB.
FILE_CHUNK_SIZE = 256 * 1024
MAX_OBJECT_SIZE = 16 * 1024 * 1024  # etcd stores 1.5 MiB at most; indentation multiplies that.


class Window:
    """`data[at:]` has been read and not yet used."""

    def __init__(self, read: Callable[[int], bytes], data: bytes = b"") -> None:
        self._read = read
        self._start = 0
        self.data = data
        self.at = 0

    @property
    def position(self) -> int:
        """How much of the stream has been used."""
        return self._start + self.at

    @property
    def unused(self) -> int:
        return len(self.data) - self.at

    def fill(self) -> bool:
        """Read once, enough to double what is unused. False at the end of the stream."""
        more = self._read(max(CHUNK_SIZE, self.unused))
        if more:
            self._start += self.at
            self.data = self.data[self.at :] + more
            self.at = 0
        return bool(more)

    def need(self, size: int) -> bool:
        """Read until `size` bytes are unused. False if the stream ends first."""
        while self.unused < size:
            if not self.fill():
                return False
        return True

    def read(self, size: int = CHUNK_SIZE) -> bytes:
        """Serve as a file, for a decoder that takes over from here."""
        self.need(1)
        taken = self.data[self.at : self.at + size]
        self.at += len(taken)
        return taken

    def readinto(self, buffer: memoryview) -> int:
        taken = self.read(len(buffer))
        buffer[: len(taken)] = taken
        return len(taken)


class SeekingWindow(Window):
    """Reads the unused bytes again, which costs less than joining them to the new ones."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file.read)
        self._file = file

    def fill(self) -> bool:
        unused = self.unused
        self._file.seek(-unused, os.SEEK_CUR)
        self._start += self.at
        self.data = self._read(unused + max(FILE_CHUNK_SIZE, unused))
        self.at = 0
        return len(self.data) > unused


def too_large(what: str = "an object") -> IngestError:
    return IngestError(f"{what} is larger than the limit of {MAX_OBJECT_SIZE >> 20} MiB")


def cut_off(window: Window) -> IngestError:
    return IngestError(f"is cut off after {window.position + window.unused:,} bytes")
