"""How many pods each domain of one label holds. The counts last from one move to the next."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from kubeqty.cluster._rules._selectors import matches, telling_labels
from kubeqty.cluster._scheduling._nodes._kernel import EVERY, Mask, has, kernel, only, without
from kubeqty.cluster._scheduling._nodes._table import Domains
from kubeqty.cluster._scheduling._simulation import Counts, Simulation, Tracker, add_count
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._records import Pod


class DomainCounts:
    """Some pods by their domain. A node with no value for the label is in no domain."""

    def __init__(self, domains: Domains, pods: Counts | None = None) -> None:
        self.domains = domains
        self.by_domain: dict[str, int] = {}  # None of these three has a count of zero.
        self.nodes_by_count: dict[int, Mask] = {}
        self.domains_by_count: dict[int, int] = {}
        self.held: Mask = 0  # The nodes whose domain holds any
        by_domain = Counter[str | None]()
        for node, count in (pods or {}).items():
            by_domain[domains.values[node]] += count
        for domain, count in by_domain.items():
            self._add(domain, count)

    def copy(self) -> DomainCounts:
        twin = DomainCounts.__new__(DomainCounts)
        twin.domains, twin.held, twin.by_domain = self.domains, self.held, self.by_domain.copy()
        twin.nodes_by_count = self.nodes_by_count.copy()
        twin.domains_by_count = self.domains_by_count.copy()
        return twin

    def count(self, node: int, count: int) -> None:
        self._add(self.domains.values[node], count)

    def _add(self, domain: str | None, count: int) -> None:
        if domain is None:
            return
        before, nodes = self.by_domain.get(domain, 0), self.domains.mask(domain)
        add_count(self.by_domain, domain, count)
        for level, sign in (before, -1), (before + count, 1):
            if not level:
                self.held ^= nodes
                continue
            add_count(self.domains_by_count, level, sign)
            self.nodes_by_count[level] = self.nodes_by_count.get(level, 0) ^ nodes
            if level not in self.domains_by_count:
                del self.nodes_by_count[level]


class Selection(NamedTuple):
    """Which pods are counted, and by which label of their nodes."""

    namespaces: frozenset[str]
    selector: Selector | None
    topology_key: str
    among: Mask = EVERY
    skips_terminating: bool = False


class _Tally:
    """The pods of one selection, by domain and by node."""

    def __init__(self, simulation: Simulation, selection: Selection, selector: Selector) -> None:
        self._selection = selection
        pods = [pod for name in selection.namespaces for pod in simulation.selected(name, selector)]
        if selection.skips_terminating:
            pods = [pod for pod in pods if not pod.status.terminating]
        by_node = simulation.nodes_of(pods)
        self.occupied = kernel.mask_of(by_node) & selection.among
        self.by_node = {node: by_node[node] for node in kernel.nodes_in(self.occupied)}
        self.counts = DomainCounts(simulation.table.domains(selection.topology_key), self.by_node)

    def count(self, pod: Pod, node: int, count: int) -> None:
        _, selector, _, among, skips_terminating = self._selection
        if skips_terminating and pod.status.terminating:
            return
        if has(among, node) and matches(selector, pod.labels.value().labels):
            self.counts.count(node, count)
            add_count(self.by_node, node, count)
            is_occupied = node in self.by_node
            self.occupied = without(self.occupied, only(node)) | (only(node) if is_occupied else 0)


class Residents(Tracker):
    """Counts the pods of each selection that a spread or an affinity has asked about."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._tallies: dict[Selection, _Tally] = {}
        self._by_label: dict[str, dict[str, dict[str | None, list[_Tally]]]] = {}  # Namespace first

    def counts(self, selection: Selection, among: Mask = EVERY) -> DomainCounts:
        """The caller's own copy. `among` leaves out more nodes, for this call alone."""
        if selection.selector is None:
            return DomainCounts(self.simulation.table.domains(selection.topology_key))
        tally = self._tallies.get(selection)
        if tally is None:
            tally = _Tally(self.simulation, selection, selection.selector)
            self._tallies[selection] = tally
            for namespace in selection.namespaces:
                for label in telling_labels(selection.selector):
                    key, value = label or ("", None)
                    by_value = self._by_label.setdefault(namespace, {}).setdefault(key, {})
                    by_value.setdefault(value, []).append(tally)

        counts = tally.counts.copy()
        if left_out := without(tally.occupied, among):
            for node in kernel.nodes_in(left_out):
                counts.count(node, -tally.by_node[node])
        return counts

    def bind(self, pod: Pod, node: int, count: int) -> None:
        if by_key := self._by_label.get(pod.namespace):
            labels = pod.labels.value().labels
            for key, by_value in by_key.items():
                for tally in by_value.get(labels.get(key), ()):
                    tally.count(pod, node, count)
