"""CSV whose text a spreadsheet takes as text."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable

from kubeqty._cli._terminal import printable


def show(rows: Iterable[Iterable[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    sys.stdout.flush()


def _inert(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
