"""Showing a live cluster again whenever it changes."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from kubeqty import cluster
from kubeqty._cli._inputs import live_options
from kubeqty._cli._terminal import complain, show

# Gives the lines for a state. With a height, it may make them fit that.
Render = Callable[[cluster.ClusterState, int | None], list[str]]


def follow(
    files: Sequence[str], source: Mapping[str, Any], output: str, render: Render, **reading: Any
) -> None:
    import asyncio  # It would slow every other command's start.

    if files:
        raise click.UsageError("--watch follows a live cluster, and takes no FILE")
    is_screen = output == "table" and (sys.stdout.isatty() or "LINES" in os.environ)
    with cluster.Watcher(**live_options(source), **reading) as watcher:
        asyncio.run(_follow(watcher, render, is_screen))


async def _follow(watcher: cluster.Watcher, render: Render, is_screen: bool) -> None:
    from asyncio import get_running_loop

    shown, said = None, list[str]()
    async for state in watcher.changes():
        health = watcher.health
        news = [f"stale since {health.since:%H:%M:%S} UTC: {health.reason}"] if health.since else []
        news += state.warnings
        lines = _on_screen(state, render, news) if is_screen else render(state, None)
        if is_screen and (lines != shown or news != said):
            _draw(lines, news)
            if sys.stdout.isatty() and hasattr(signal, "SIGWINCH"):
                get_running_loop().add_signal_handler(signal.SIGWINCH, _redraw, state, render, news)
        elif not is_screen:
            if lines != shown:
                show(lines)
            for line in (news or ["in sync again"]) if news != said else ():
                complain(line)
        shown, said = lines, news


def _on_screen(state: cluster.ClusterState, render: Render, news: list[str]) -> list[str]:
    # Each piece of news may take a few lines.
    height = max(shutil.get_terminal_size().lines - 1 - 3 * len(news), 1)
    lines = render(state, height)
    if len(lines) > height:
        lines[height - 1 :] = [f"and {len(lines) - height + 1:,} more lines"]
    return lines


def _redraw(state: cluster.ClusterState, render: Render, news: list[str]) -> None:
    _draw(_on_screen(state, render, news), news)


def _draw(lines: list[str], news: list[str]) -> None:
    click.clear()
    show(lines)
    for line in news:
        complain(line)
