"""A report as CSV, with one line for each row and resource."""

from __future__ import annotations

import csv
import io

from kubeqty._cli._terminal import printable
from kubeqty._cli._views import COLUMNS, View


def render(view: View) -> str:
    columns = ("requested", "limits") if view.subject == "namespace" else COLUMNS
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([_inert(view.subject), "resource", "unit", *columns])
    for name, row in view.rows.items():
        for resource in sorted({resource for column in columns for resource in row[column]}):
            amounts = [row[column].get(resource, 0) for column in columns]
            writer.writerow(
                [_inert(name), _inert(resource), view.report["units"][resource], *amounts]
            )
    return text.getvalue().removesuffix("\n")


def _inert(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
