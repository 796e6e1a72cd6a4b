"""The table of figures. As a program, it prints the last run's and writes it into the manual."""

import json
import re
from itertools import groupby
from typing import NamedTuple

from tests.support import ROOT

RESULTS = ROOT / "build" / "benchmarks"
HEADER = "| Work | kubeqty | Beside | Its figure | Ratio |"


class Row(NamedTuple):
    section: str
    work: str
    ours: str
    peer: str
    theirs: str
    ratio: float | None
    is_charted: bool


def rounded(number):
    return f"{float(f'{number:.2g}'):,g}" if number < 10 else f"{float(f'{number:.3g}'):,.0f}"


def duration(seconds):
    units = {"s": 1, "ms": 1e-3, "µs": 1e-6}
    unit = next((unit for unit, size in units.items() if seconds >= size), "ns")
    return f"{rounded(seconds / units.get(unit, 1e-9))} {unit}"


def table(rows):
    lines = [HEADER, "|---|---|---|---|---|"]
    for section in dict.fromkeys(row.section for row in rows):
        lines.append(f"| **{section}** | | | | |")
        for _, alike in groupby([row for row in rows if row.section == section], lambda r: r.work):
            for number, row in enumerate(alike):
                own = ("", "") if number else (row.work, row.ours)
                ratio = f"{rounded(row.ratio)}x" if row.ratio else ""
                lines.append(f"| {' | '.join([*own, row.peer, row.theirs, ratio])} |")
    return "\n".join(lines)


def last_run():
    paths = RESULTS / "native.json", RESULTS / "python.json"
    return [Row(*row) for path in paths for row in json.loads(path.read_bytes())]


if __name__ == "__main__":
    page, figures = ROOT / "docs" / "performance.md", table(last_run())
    before, after = re.split(rf"{re.escape(HEADER)}(?:\n\|.*)+", page.read_text("utf-8"))
    page.write_text(before + figures + after, "utf-8")
    print(figures)
