"""How many pods each domain of one label holds."""

from __future__ import annotations

from collections.abc import Iterable

from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._nodes._table import Domains
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod


class DomainCounts:
    """A node with no value for the label is in no domain."""

    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        self.held: Mask = 0  # The nodes whose domain holds any
        self._counts: dict[str, int] = {}

    def count(self, node: int, sign: int) -> None:
        domain = self.domains.values[node]
        if domain is not None:
            before = self._counts.get(domain, 0)
            self._counts[domain] = before + sign
            if (before > 0) != (before + sign > 0):
                self.held ^= self.domains.mask(domain)

    def count_where_they_are(self, simulation: Simulation, pods: Iterable[Pod]) -> None:
        counts, values, nodes = self._counts, self.domains.values, simulation.nodes_of(pods)
        for node, count in nodes.items():
            if (domain := values[node]) is not None:
                counts[domain] = counts.get(domain, 0) + count
        self.held |= self.domains.around(nodes)
