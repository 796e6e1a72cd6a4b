"""A view's rows as an Arrow table."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from kubeqty._errors import in_field
from kubeqty._extras import require_extra
from kubeqty._parsing._messages import overflow_error
from kubeqty._parsing._units import INT64_MAX
from kubeqty.cluster._schema._common import Amounts

_ALWAYS = ("cpu", "memory")


def table(plain: dict[str, tuple[str, list[Any]]], amounts: dict[str, list[Amounts | None]]) -> Any:
    """`plain` has each column's type and values. `amounts` has a mapping a row, for each prefix."""
    require_extra("arrow", "nanoarrow")
    arrow = import_module("nanoarrow")
    columns = dict(plain)
    for prefix, rows in amounts.items():
        for name in sorted({*_ALWAYS}.union(*filter(None, rows))):
            absent = None if prefix == "usage" else 0  # What was not sampled is unknown, not zero.
            values = [row.get(name, absent) if row else absent for row in rows]
            largest = max(filter(None, values), key=abs, default=0)
            if abs(largest) > INT64_MAX:
                raise in_field(f"{prefix}.{name}", largest, overflow_error(largest, "units"))
            columns[f"{prefix}.{name}"] = "int64", values
    children = [arrow.c_array(values, getattr(arrow, kind)()) for kind, values in columns.values()]
    schema = arrow.struct(
        {name: child.schema for name, child in zip(columns, children, strict=True)}, nullable=False
    )
    return arrow.Array(
        arrow.c_array_from_buffers(schema, len(children[0]), [None], children=children)
    )
