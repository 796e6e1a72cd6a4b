"""A folder as a source. A support bundle has other files among those of Kubernetes."""

import codecs
import os
import re
from pathlib import Path

from kubeqty.cluster._decode._window import Window
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._schema._changes import Change, Page, Skipped
from kubeqty.cluster._schema._records import Problem

OTHER_FILE = Skipped("non-Kubernetes file")

_READ = re.compile(r"\.(jsonl?|ndjson|ya?ml|pb|protobuf)(\.gz)?$", re.IGNORECASE)
_LINES = re.compile(r"\.(jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_BLANKS = b" \t\r\n\0" + codecs.BOM_UTF8 + codecs.BOM_UTF16
_SIGNS = re.compile(rb"""\b(apiVersion|kind|metadata|items)["']?\s*:""")
_HEAD = 64 * 1024


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def files_under(folder: Path) -> list[Path]:
    """In a fixed order, without those that are hidden. No link to a folder is followed."""
    found = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda each: each.name):
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                found += files_under(Path(entry))
            elif entry.is_file():
                found.append(Path(entry))
    return found


def is_read(file: Path) -> bool:
    return bool(_READ.search(file.name))


def check_not_empty(file: Path, window: Window) -> None:
    """A command that fails leaves an empty file. Only a log of events may rightly have none."""
    is_blank = not window.need(_HEAD) and not window.data.strip(_BLANKS)
    if is_blank and not _LINES.search(file.name):
        raise IngestError("is empty, as if the command that wrote it had failed")


def may_hold_objects(window: Window) -> bool:
    """If it may, a fault in it is an error, since a list that was cut off must not be missed."""
    window.need(_HEAD)
    head = window.data[:_HEAD]
    return b"k8s\0" in head[:64] or bool(_SIGNS.search(head.replace(b"\0", b"")))


def is_no_object(change: Change) -> bool:
    if isinstance(change, Page):
        return not change.kind
    return isinstance(change, Problem) and change.field in ("", "kind")
