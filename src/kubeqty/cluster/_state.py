"""ClusterState: the readers, the ledger, the report and fit, joined."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from kubeqty._exact import check_choice
from kubeqty._values._resources import Resources, from_scheduler_units
from kubeqty.cluster._candidate import read_candidate
from kubeqty.cluster._fit import ClusterFit, fit_cluster
from kubeqty.cluster._ingest import named_in_errors, read_source
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._report import build_report, node_amounts, taints_of
from kubeqty.cluster._rules._releases import DEFAULT, release_named
from kubeqty.cluster._store._ledger import Ledger


@dataclass(frozen=True)
class NodeState:
    """One node, at the moment it was looked up."""

    allocatable: Resources
    requested: Resources
    limits: Resources
    free: Resources
    labels: dict[str, str]
    taints: list[dict[str, str]]
    schedulable: bool
    ready: bool
    uncertain: bool


class ClusterState:
    """The nodes and pods that were ingested, and their totals. Safe to share between threads."""

    def __init__(self) -> None:
        self._ledger = Ledger(release_named(DEFAULT))
        self._reader = Reader(self._ledger.release)
        self._writer = threading.Lock()

    @classmethod
    def load(cls, *sources: object, errors: Literal["raise", "collect"] = "raise") -> Self:
        """A new state that has ingested each source in turn."""
        state = cls()
        for source in sources:
            state.ingest(source, errors=errors)
        return state

    def ingest(self, source: object, *, errors: Literal["raise", "collect"] = "raise") -> None:
        """Add and replace objects from a path, bytes, a binary file or decoded objects.

        On IngestError the state is as it was. With errors="collect" a bad object goes to the
        report's `problems` instead, and its node is marked uncertain.
        """
        check_choice("errors", errors, ("raise", "collect"))
        with named_in_errors(source), self._writer:
            self._ledger.apply(read_source(source, self._reader), errors == "collect")

    @property
    def nodes(self) -> Mapping[str, NodeState]:
        """The nodes by name."""
        return _Nodes(self._ledger)

    @property
    def skipped(self) -> dict[str, int]:
        """How many objects of each other kind the sources held."""
        with self._ledger.lock:
            return dict(self._ledger.skipped)

    def report(self) -> dict[str, Any]:
        """Plain JSON data, with every amount an integer in scheduler units."""
        with self._ledger.lock:
            return build_report(self._ledger)

    def fit(self, demand: object) -> ClusterFit:
        """Where a mapping of quantities, a pod or a workload's pod fits, and how many times."""
        candidate = read_candidate(demand)
        with self._ledger.lock:
            return fit_cluster(self._ledger, candidate)


class _Nodes(Mapping[str, NodeState]):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def __getitem__(self, name: str) -> NodeState:
        with self._ledger.lock:
            node = self._ledger.nodes[name]
            amounts = map(from_scheduler_units, node_amounts(self._ledger, node))
            flags = node.schedulable, node.ready, self._ledger.is_uncertain(node)
        return NodeState(*amounts, dict(node.labels), taints_of(node), *flags)

    def __iter__(self) -> Iterator[str]:
        with self._ledger.lock:
            return iter(sorted(self._ledger.nodes))

    def __len__(self) -> int:
        return len(self._ledger.nodes)

    def __repr__(self) -> str:
        return f"<{len(self)} nodes>"
