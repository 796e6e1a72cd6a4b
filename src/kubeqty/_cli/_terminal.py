"""Writing for people. Text from users' files is made safe to show."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import BinaryIO

import click

from kubeqty import Quantity, Resources

YES, NO, FAILURE, DOUBT, INTERRUPTED = 0, 1, 2, 3, 130
NO_HEADERS = "kubeqty.no_headers"
HEADLINE = ("cpu", "memory", "pods")


def printable(text: str) -> str:
    """Escape what a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def complain(message: str) -> None:
    print(f"kubeqty: {printable(message)}", file=sys.stderr)


def show(lines: Iterable[str]) -> None:
    """The lines may be styled, and must already be printable."""
    text = "\n".join(lines)
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    if text:
        print(text if has_colour else click.unstyle(text), flush=True)


def standard_input() -> BinaryIO:
    if not sys.stdin:
        raise ValueError("standard input is closed")
    return sys.stdin.buffer


def has_headers() -> bool:
    context = click.get_current_context(silent=True)
    return not (context and context.meta.get(NO_HEADERS))


def has_a_screen() -> bool:
    """A pipe has no width, and so nothing is cut for it."""
    return sys.stdout.isatty() or "COLUMNS" in os.environ


def screen_width() -> int:
    return max(shutil.get_terminal_size().columns, 80)


def is_tall(rows: int) -> bool:
    """Whether a reader would miss some of so many rows. A script gets them in the usual order."""
    return has_headers() and rows > shutil.get_terminal_size().lines


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        screen_width(),
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_on_hyphens=False,
        break_long_words=False,
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


@lru_cache(maxsize=2**15)  # A report may try each of 5,000 nodes' figures in several layouts.
def amount(resource: str, count: int) -> str:
    """From scheduler units."""
    return for_people(Resources.from_scheduler_units({resource: count})[resource])


def for_people(quantity: Quantity) -> str:
    """Only bytes come in the binary format. Cores and counts get no large suffix."""
    is_plain = quantity.format != "BinarySI" and abs(quantity) >= 1
    return f"{quantity:f}" if is_plain else quantity.humanize()


def amounts(counts: Mapping[str, int]) -> str:
    written = [f"{name}={amount(name, count)}" for name, count in counts.items() if count]
    return " ".join(written) or "no requests"


def headline_first(resource: str) -> tuple[bool, bool, str]:
    """An order in which devices come before disk and huge pages."""
    return resource not in HEADLINE, "/" not in resource, resource
