"""From arguments to clusters, workloads and values."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from kubeqty._cli._terminal import complain, counted
from kubeqty._errors import FEW_BYTES, quote
from kubeqty._values._resources import Resources, read_demand
from kubeqty.cluster import ClusterState, IngestError, read_workloads, snapshot
from kubeqty.cluster._ingest import named_in_errors

if TYPE_CHECKING:
    from rich.progress import Progress

LONG_READ = 8 * 1024 * 1024


class Workload(NamedTuple):
    name: str
    replicas: int | None  # None is one on each node.
    document: Any


def lines() -> Iterator[tuple[str, str]]:
    """Each line of standard input that is not blank, with a label for errors."""
    text = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", errors="replace")
    return ((f"line {n}: ", line.strip()) for n, line in enumerate(text, 1) if line.strip())


def cluster(files: Sequence[str], **live: Any) -> ClusterState:
    if not files:
        return snapshot(**live)
    if any(live.values()):
        raise click.UsageError("--kubeconfig and --context are for a live cluster, not for files")
    state = ClusterState()
    for name in files:
        with ExitStack() as opened, named_in_errors("<stdin>" if name == "-" else name):
            file = sys.stdin.buffer if name == "-" else opened.enter_context(open(name, "rb"))
            watched = sys.stderr.isatty()
            state.ingest(opened.enter_context(closing(_Metered(file))) if watched else file)
    _say_what_is_missing(state, files)
    return state


def _say_what_is_missing(state: ClusterState, files: Sequence[str]) -> None:
    if state.skipped:
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(state.skipped.items()))
        if not state.nodes and not state._ledger.pods:
            raise IngestError(f"holds no nodes or pods, but {kinds}", ", ".join(files))
        complain(f"skipped {kinds}")
    for warning in state.report()["warnings"]:
        complain(warning)


class _Metered:
    """A file that shows a progress bar once its read proves long."""

    def __init__(self, file: BinaryIO) -> None:
        self.name = str(file.name)
        self._file = file
        self._done = 0
        self._bar: Progress | None = None

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._done += len(data)
        if self._done > LONG_READ:
            self._bar = self._bar or self._start_bar()
            self._bar.update(self._bar.task_ids[0], completed=self._done)
        return data

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _start_bar(self) -> Progress:
        from rich.console import Console
        from rich.progress import BarColumn, DownloadColumn, Progress

        bar = Progress(
            "Reading", BarColumn(), DownloadColumn(), console=Console(stderr=True), transient=True
        )
        bar.add_task("", total=os.fstat(self._file.fileno()).st_size or None, completed=self._done)
        bar.start()
        return bar


def demand(amounts: Sequence[str]) -> Workload:
    written: dict[str, str] = {}
    for amount in amounts:
        name, equals, value = amount.partition("=")
        if not name or not equals:
            hint = "a manifest goes after -f, and each state file after its own --state"
            raise ValueError(f"{quote(amount)} is not NAME=AMOUNT; {hint}")
        if name in written:
            raise ValueError(f"{quote(name)} is given twice")
        written[name] = value
    resources = Resources(read_demand(written))
    _mention_few_bytes("the demand", resources.to_scheduler_units())
    return Workload(" ".join(amounts), 1, resources)


def _mention_few_bytes(subject: str, requests: dict[str, int]) -> None:
    if 0 < (count := requests.get("memory", 0)) < FEW_BYTES:
        complain(f"{subject} asks for {counted(count, 'byte')} of memory; did you mean Mi?")


def workloads(name: str) -> list[Workload]:
    others: list[str] = []
    found = read_workloads(sys.stdin.buffer if name == "-" else name, on_skip=others.append)
    kinds = ", ".join(sorted(set(others)))
    if not found:
        raise IngestError(f"holds no pod or workload, only {kinds}", name)
    if others:
        complain(f"skipped {kinds}")
    return [Workload(each.name, each.replicas, each) for each in found]
