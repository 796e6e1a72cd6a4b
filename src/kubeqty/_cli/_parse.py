"""kubeqty parse"""

import io
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import click

from kubeqty import Quantity, QuantityError, parse_bytes, parse_millis
from kubeqty._cli._terminal import FAILURE, YES, complain, standard_input

LONGEST_LINE = 65_536

_CONVERSIONS: dict[str, Callable[..., object]] = {
    "bytes": parse_bytes,
    "millis": parse_millis,
    "canonical": lambda text, rounding: Quantity(text),
    "human": lambda text, rounding: Quantity(text).humanize(),
}


@click.command(context_settings={"ignore_unknown_options": True})  # So that -1 is a value.
@click.argument("values", metavar="[VALUE]...", nargs=-1)
@click.option(
    "--as", "form", type=click.Choice(list(_CONVERSIONS)), default="bytes", show_default=True
)
@click.option(
    "--rounding",
    type=click.Choice(["exact", "up", "down"]),
    default="exact",
    show_default=True,
    help="For a fraction of a byte or of a milli-unit.",
)
def parse(values: tuple[str, ...], form: str, rounding: Any) -> int:
    """Convert quantities such as 8Gi or 250m.

    With no VALUE, read one a line from standard input. If any is bad, print none.
    """
    labelled = [("", value) for value in values] if values not in ((), ("-",)) else _lines()
    results, status = [], YES
    for label, value in labelled:
        try:
            results.append(f"{_CONVERSIONS[form](value, rounding=rounding)}\n")
        except QuantityError as error:
            hint = "the option is --rounding up or down"
            if form == "bytes" and value[-1:] in "m0123456789":
                hint = f"{hint}; for CPU, use --as millis"
            aside = f" ({hint})" if error.reason == "fractional" else ""
            complain(f"{label}{error}{aside}")
            status = FAILURE
    if status == YES:
        sys.stdout.writelines(results)
    return status


def _lines() -> Iterator[tuple[str, str]]:
    """Each line of standard input that is not blank, with a label for errors."""
    text = io.TextIOWrapper(standard_input(), "utf-8-sig", errors="replace")
    for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            raise ValueError(
                f"line {number} is longer than the limit of {LONGEST_LINE:,} characters"
            )
        if line.strip():
            yield f"line {number}: ", line.strip()
