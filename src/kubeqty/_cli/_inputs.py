"""From arguments to clusters and workloads."""

from __future__ import annotations

import itertools
import os
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from difflib import get_close_matches
from typing import Any, BinaryIO

import click

from kubeqty import cluster
from kubeqty._cli._options import seconds_in
from kubeqty._cli._terminal import HEADLINE, complain, counted, standard_input
from kubeqty.cluster import ClusterState, IngestError

LONG_READ = 8 * 1024 * 1024
SUSPICIOUSLY_FEW_BYTES = 10**6


def source_of(name: str) -> BinaryIO | str:
    return standard_input() if name == "-" else name


def check_one_reads_standard_input(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("two inputs cannot both be standard input")


def live_options(source: Mapping[str, Any]) -> dict[str, Any]:
    return {**source, "request_timeout": seconds_in(source["request_timeout"])}


def read_cluster(files: Sequence[str], source: Mapping[str, Any], **reading: Any) -> ClusterState:
    """`reading` has more arguments of `snapshot`."""
    if not files:
        state = cluster.snapshot(**live_options(source), **reading)
    elif source["kubeconfig"] or source["context"]:
        raise click.UsageError("--kubeconfig and --context are for a live cluster, not for files")
    else:
        annotations = reading.get("annotations", ())
        state = ClusterState(**release_of(source["kubernetes"]), annotations=annotations)
        for name in files:
            _ingest(state, name)
    if (states := click.get_current_context().obj) is not None:
        states.append(state)
    if state.skipped:
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(state.skipped.items()))
        if not state.nodes and not state.pods:
            raise IngestError(f"holds no nodes or pods, but {kinds}", ", ".join(files))
        complain(f"skipped {kinds}")
    for warning in state.warnings:
        complain(warning)
    return state


def release_of(written: str | None) -> dict[str, str]:
    return {} if written is None else {"kubernetes": written}


def _ingest(state: ClusterState, name: str) -> None:
    if os.path.isdir(name):
        _ingest_folder(state, name)
        return
    if not sys.stderr.isatty() or not (name == "-" or os.path.isfile(name)):
        state.ingest(source_of(name))
        return
    with ExitStack() as opened:
        file = standard_input() if name == "-" else opened.enter_context(open(name, "rb"))
        state.ingest(_Metered(file, opened))


def _ingest_folder(state: ClusterState, name: str) -> None:
    """A bad file is a doubt, so that a support bundle opens. A bad object is still an error."""
    state.ingest(name, errors="collect")
    for problem in state.report()["problems"]:
        if not os.path.isfile(problem["object"]):
            raise IngestError(problem["message"], name, problem["object"], problem["field"])


class _Metered:
    """A file that shows a progress bar once its read proves long."""

    def __init__(self, file: BinaryIO, opened: ExitStack) -> None:
        self.name = str(file.name)
        self._file, self._opened = file, opened
        self._unshown = 0
        self._bar: Any = None

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._unshown += len(data)
        if self._unshown > LONG_READ and not self._bar:
            length = os.fstat(self._file.fileno()).st_size or None  # A pipe has none.
            bar = click.progressbar(itertools.count(), length, "Reading", file=sys.stderr)
            self._bar = self._opened.enter_context(bar)
        if self._bar:
            self._bar.update(self._unshown)
            self._unshown = 0
        return data


def workloads_in(names: Sequence[str]) -> list[cluster.Workload]:
    others: Counter[str] = Counter()
    sources = map(source_of, names)
    found = cluster.read_workloads(*sources, on_skip=lambda kind: others.update([kind]))
    kinds = ", ".join(sorted(others))
    if names and not found:
        only = f", only {kinds}" if kinds else ""
        raise IngestError(f"holds no pod or workload{only}", ", ".join(names))
    if others:
        complain(f"skipped {kinds}")
    for each in found:
        mention_few_bytes(each.name, cluster.pod_requests(each).to_scheduler_units())
    return found


def mention_few_bytes(subject: str, requests: dict[str, int]) -> None:
    if 0 < (count := requests.get("memory", 0)) < SUSPICIOUSLY_FEW_BYTES:
        complain(f"{subject} asks for {counted(count, 'byte')} of memory; did you mean Mi?")


def mention_unknown_resources(state: ClusterState, requests: Iterable[Iterable[str]]) -> None:
    """A misspelled name would read as a shortage. A name with a domain may be a missing device."""
    unusual = {name for each in requests for name in each if "/" not in name} - {*HEADLINE}
    offered = state.report()["totals"]["allocatable"] if unusual else {}
    for name in sorted(unusual - offered.keys()):
        meant = [each for each in offered if each.endswith(f"/{name}")]
        if meant := meant or get_close_matches(name, offered, 1, 0.8):
            complain(f"no node has {name}; did you mean {' or '.join(meant)}?")
