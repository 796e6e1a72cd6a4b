"""Columns for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import click

from kubeqty._cli._terminal import has_headers, printable

GAP = "  "


class Column(NamedTuple):
    heading: str
    cells: list[str]
    is_text: bool = False  # Figures stand to the right.

    @property
    def width(self) -> int:
        return max(map(_width, {self.heading, *self.cells}))


def text_column(heading: str, texts: Iterable[str]) -> Column:
    return Column(printable(heading), list(map(printable, texts)), True)


def narrowed(column: Column, width: int) -> Column:
    """Long names lose the part that they share with the names that start like them."""
    families: dict[str, list[str]] = {}
    for cell in dict.fromkeys(column.cells):
        if len(cell) > width:
            families.setdefault(cell[:3], []).append(cell)
    short: dict[str, str] = {}
    for names in families.values():
        short |= zip(names, _cut_alike(names, width - 1), strict=True)
    return column._replace(cells=[short.get(cell, cell) for cell in column.cells])


def _cut_alike(names: list[str], kept: int) -> list[str]:
    """At the place that leaves most of them apart, and then that loses the least variety."""

    def cut(head: int) -> list[str]:
        return [f"{name[:head]}…{name[len(name) - kept + head :]}" for name in names]

    def merit(head: int) -> tuple[int, int]:
        lost = {name[head : len(name) - kept + head] for name in names}
        return len(set(cut(head))), -len(lost)

    return cut(max([kept // 2, kept, kept * 3 // 4, kept // 4, 0], key=merit))


def width_of(columns: Sequence[Column]) -> int:
    return sum(each.width + len(GAP) for each in columns) - len(GAP)


def lines_of(columns: Sequence[Column], first_width: int | None = None) -> list[str]:
    """A first cell wider than `first_width` is never cut: it takes a line of its own."""
    widths = [each.width for each in columns]
    if first_width is not None and has_headers():
        firsts = map(len, [columns[0].heading, *columns[0].cells])
        widths[0] = max([each for each in firsts if each <= first_width], default=0)
    padded = list(map(_padded, columns, widths))
    lines = []
    for first, *others in zip(*padded, strict=True):
        if len(first) > widths[0]:
            lines.append(first)
            first = " " * widths[0]
        lines.append(GAP.join([first, *others]).rstrip())
    return [click.style(lines[0], bold=True), *lines[1:]] if has_headers() else lines[1:]


def _padded(column: Column, width: int) -> list[str]:
    cells, padded = [column.heading, *column.cells], {}
    for cell in set(cells):
        padding = " " * (width - _width(cell))
        padded[cell] = cell + padding if column.is_text else padding + cell
    return [padded[cell] for cell in cells]


def headings_of(resources: Iterable[str]) -> dict[str, str]:
    """As GPU for nvidia.com/gpu and DRA GPU for dra/gpu.nvidia.com, unless two are the same."""
    short = {
        name: f"dra {name[4:].partition('.')[0]}"
        if name.startswith("dra/")
        else name.rpartition("/")[2]
        for name in resources
    }
    short = {name: heading.replace("ephemeral-storage", "disk") for name, heading in short.items()}
    taken = list(short.values())
    return {
        name: printable(heading.upper() if taken.count(heading) == 1 else name)
        for name, heading in short.items()
    }


def _width(cell: str) -> int:
    return len(click.unstyle(cell) if "\x1b" in cell else cell)
