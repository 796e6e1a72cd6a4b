"""Draws the README's two pictures: the last benchmark run, and the example cluster's report."""

import itertools
import math
import os
from html import escape
from unittest import mock

from rich.console import Console
from rich.text import Text

from benchmarks.table import last_run, rounded
from kubeqty._cli import _report_text
from kubeqty._cli._views import Wish, view_of
from kubeqty.cluster import ClusterState
from tests.support import ROOT

COLOURS = {1: "#f47067", 2: "#57ab5a", 3: "#daaa3f"}  # By ANSI number
PLAIN, GREY, DIM = "#d1d7e0", "#9198a1", "#3d444d"
CELL, LINE = 8, 18


def svg(width, height, shapes):
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="13" fill="{PLAIN}">\n'
        f'<rect width="100%" height="100%" rx="6" fill="#151b23"/>\n{"".join(shapes)}</svg>\n'
    )


def words(x, y, text, colour=PLAIN):
    return f'<text x="{x}" y="{y}" fill="{colour}">{escape(text)}</text>\n'


def bar(x, y, width, colour):
    return f'<rect x="{x}" y="{y - 11}" width="{width}" height="12" fill="{colour}"/>\n'


def chart(figures):
    """A win grows to the right of 1x, and a loss to the left."""
    shapes = [words(16, 26, "Times as fast as the peer, on the native backend (logarithmic)")]
    rows = sorted((row for row in figures if row.is_charted), key=lambda row: -row.ratio)
    for index, row in enumerate(rows):
        y, work, peer = 60 + 40 * index, row.work.replace("`", ""), row.peer.replace("`", "")
        width = round(250 * math.log(row.ratio) / math.log(rows[0].ratio)) or 1
        shapes += [words(16, y, work), words(16, y + 16, f"vs {peer[0].lower()}{peer[1:]}", GREY)]
        shapes += [bar(400 + min(width, 0), y + 6, abs(width), COLOURS[2 if width > 0 else 1])]
        shapes += [words(408 + max(width, 0), y + 6, f"{rounded(row.ratio)}x")]
    return svg(712, 56 + 40 * len(rows), shapes)


def report():
    state = ClusterState.load(*sorted((ROOT / "examples" / "cluster").glob("*.json")))
    with mock.patch.dict(os.environ, COLUMNS="160"):
        lines = _report_text.lines(view_of(state, Wish(None, None, None, False)))
    node_lines = lines[: lines.index("")]
    shapes, console = [], Console()
    for row, line in enumerate(map(Text.from_ansi, node_lines)):
        y = 26 + LINE * row
        for kind, run in itertools.groupby(
            enumerate(line.plain), lambda cell: cell[1] in "█░ " and cell[1]
        ):
            columns, characters = zip(*run, strict=True)
            style, x = line.get_style_at_offset(console, columns[0]), 16 + CELL * columns[0]
            colour = COLOURS[style.color.number] if style.color else DIM if style.dim else PLAIN
            if not kind:
                shapes.append(words(x, y, "".join(characters), colour))
            elif kind != " ":
                shapes.append(bar(x, y, CELL * len(columns), colour))
    width = max(len(Text.from_ansi(line)) for line in node_lines)
    return svg(32 + CELL * width, 26 + LINE * len(node_lines), shapes)


if __name__ == "__main__":
    (ROOT / "docs" / "speed.svg").write_text(chart(last_run()), encoding="utf-8")
    (ROOT / "docs" / "report.svg").write_text(report(), encoding="utf-8")
