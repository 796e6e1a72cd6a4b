"""kubeqty report"""

from __future__ import annotations

import os
import shutil
import signal
import sys
from collections.abc import Iterator
from typing import Any

import click

from kubeqty._cli import _csv, _options, _report_text
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._terminal import complain, show, show_json
from kubeqty._cli._views import NO_LABEL, View, Wish, view_of
from kubeqty.cluster import Watcher


@click.command()
@_options.files
@click.option(
    "--by",
    metavar="namespace|workload|label:KEY",
    help="Total pods, or nodes by one of their labels.",
)
@click.option("-l", "--selector", metavar="SELECTOR", help="Only the nodes with these labels.")
@click.option("--sort", metavar="RESOURCE", help="The fullest first.")
@_options.usage
@click.option("--watch", is_flag=True, help="Follow the live cluster until Ctrl-C.")
@_options.output("csv")
@_options.cluster
def report(
    files: tuple[str, ...],
    by: str | None,
    selector: str | None,
    sort: str | None,
    usage: bool,
    watch: bool,
    output: str,
    **source: Any,
) -> None:
    """Show what is requested and free on each node.

    FILEs hold nodes and pods as JSON, YAML or protobuf, gzipped or not. With none, read the live
    cluster.

    \b
    kubectl get nodes,pods -A -o json | kubeqty report -
    """
    wish = Wish(by, selector, sort, usage)
    if by not in (None, "namespace", "workload") and not wish.label:
        raise click.BadParameter("expected workload, namespace or label:KEY", param_hint="--by")
    if watch and files:
        raise click.UsageError("--watch follows a live cluster, and takes no FILE")
    if watch:
        import asyncio  # It would slow every other command's start.

        with Watcher(**source, usage=usage) as watcher:
            asyncio.run(_follow(watcher, wish, output))
        return
    state = read_cluster(files, source, usage=usage)
    view = view_of(state, wish)
    if by and list(view.rows) == [NO_LABEL]:
        hint = "a key includes its prefix, as in example.com/pool"
        if state.pods.totals(by).keys() - {""}:
            hint = f"pods have it, so try `kubeqty pods -l {wish.label}=VALUE`"
        complain(f"no node has the {by}; {hint}")
    if selector is not None and not view.report["nodes"]:
        complain(f"no node matches {selector}")
    if usage and not any(row["usage"] for row in view.rows.values()):
        complain("there is no sample of usage")
    _show(view, output)


def _show(view: View, output: str, indent: int | None = 2) -> None:
    if output == "json":
        show_json(view.report, indent)
    elif output == "csv":
        _csv.show(_csv_rows(view))
    else:
        show(_report_text.lines(view))


def _csv_rows(view: View) -> Iterator[list[object]]:
    """One for each row and resource."""
    yield [view.subject, "resource", "unit", *view.columns, *["usage"] * view.has_usage]
    for name, row in view.rows.items():
        for resource in sorted({resource for column in view.columns for resource in row[column]}):
            amounts = [row[column].get(resource, 0) for column in view.columns]
            amounts += [(row["usage"] or {}).get(resource)] if view.has_usage else []
            yield [name, resource, view.report["units"].get(resource, "count"), *amounts]


async def _follow(watcher: Watcher, wish: Wish, output: str) -> None:
    from asyncio import get_running_loop

    is_screen = output == "table" and (sys.stdout.isatty() or "LINES" in os.environ)
    shown, said = None, list[str]()
    async for state in watcher.changes():
        view, health = view_of(state, wish), watcher.health
        news = [f"stale since {health.since:%H:%M:%S} UTC: {health.reason}"] if health.since else []
        news += view.report["warnings"]
        if is_screen and (view != shown or news != said):
            _draw(view, news)
            if sys.stdout.isatty() and hasattr(signal, "SIGWINCH"):
                get_running_loop().add_signal_handler(signal.SIGWINCH, _draw, view, news)
        elif not is_screen:
            if view != shown:
                _show(view, output, indent=None)
            for line in (news or ["in sync again"]) if news != said else ():
                complain(line)
        shown, said = view, news


def _draw(view: View, news: list[str]) -> None:
    click.clear()
    # Each piece of news may take a few lines.
    show(_report_text.lines(view, shutil.get_terminal_size().lines - 1 - 3 * len(news)))
    for line in news:
        complain(line)
