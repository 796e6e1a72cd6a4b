"""Writing for programs: JSON, YAML, and CSV whose text a spreadsheet takes as text."""

import csv
import io
import json
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import yaml

from kubeqty._cli._terminal import has_headers, printable

FORMS = ("json", "yaml")


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """It also quotes text that only Go's YAML would take for a number or a bool."""


_Dumper.add_implicit_resolver("!", re.compile(r"[-+.0-9][-+.0-9eEoO_]*$|[yYnN]$"), None)


def text_of(value: object, form: str, *, is_one_of_many: bool = False) -> str:
    text = json.dumps(value, indent=None if is_one_of_many else 2, default=_time_text)
    if form == "json":
        return text
    start = is_one_of_many
    dumped = yaml.dump(json.loads(text), Dumper=_Dumper, sort_keys=False, explicit_start=start)
    return dumped.removesuffix("\n")


def csv_of(rows: Iterable[Iterable[object]]) -> str:
    """The first row has the headings."""
    out = io.StringIO()
    cells = [list(map(_inert, row)) for row in rows]
    csv.writer(out, lineterminator="\n").writerows(cells if has_headers() else cells[1:])
    return out.getvalue().removesuffix("\n")


def flattened(entry: dict[str, Any], keys: Iterable[str]) -> dict[str, object]:
    """For CSV, a mapping becomes a cell for each key, such as `addresses.InternalIP`."""
    cells: dict[str, object] = {}
    for key in filter(entry.__contains__, keys):
        if isinstance(entry[key], dict):
            cells |= {f"{key}.{name}": value for name, value in sorted(entry[key].items())}
        else:
            cells[key] = entry[key]
    return cells


def _time_text(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def _inert(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if not isinstance(cell, str):
        return _time_text(cell) if isinstance(cell, datetime) else cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
