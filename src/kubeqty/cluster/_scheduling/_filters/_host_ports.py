"""No two pods of a node may hold the same host port."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from kubeqty.cluster._rules._accounting import ports_in
from kubeqty.cluster._scheduling._filters._filter import (
    Filter,
    Refusal,
    Refusals,
    Share,
    in_order,
)
from kubeqty.cluster._scheduling._nodes._index import PodIndex
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._schema._records import Pod


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str  # Empty for every address

    def clashes(self, other: HostPort) -> bool:
        is_apart = self.address and other.address and self.address != other.address
        return self[:2] == other[:2] and not is_apart


def ports_of(pod: Pod) -> list[HostPort]:
    on_host_network = pod.constraints.value().host_network
    if not (on_host_network or pod.footprint.has_host_ports):
        return []
    return [
        HostPort(number, port.protocol or "TCP", "" if port.host_ip == "0.0.0.0" else port.host_ip)
        for port in ports_in(pod.resources.value())
        if (number := port.host_port or (port.container_port if on_host_network else 0)) > 0
    ]


def host_ports(question: Question) -> list[Filter]:
    wanted = ports_of(question.pod)
    return [HostPorts(question.simulation, wanted)] if wanted else []


class HostPorts(Filter):
    def __init__(self, simulation: Simulation, wanted: list[HostPort]) -> None:
        self._holders = {
            port: simulation.nodes_of(set(simulation.find(_holding, port))) for port in wanted
        }
        self._taken = {port: kernel.mask_of(nodes) for port, nodes in self._holders.items()}

    def refusals(self, among: Mask) -> Refusals:
        refusals = [
            (Refusal("host_port", f"host port {port.number}/{port.protocol} is taken", True), nodes)
            for port, nodes in self._taken.items()
        ]
        return in_order(among, refusals)

    def room(self, node: int) -> int:
        return 1

    def rooms(self, most: Counts) -> Counts:
        return dict.fromkeys(most, 1)

    def count(self, pod: Pod, node: int, sign: int) -> None:
        held = ports_of(pod)
        for port, holders in self._holders.items() if held else ():
            if any(map(port.clashes, held)):
                before = holders.get(node, 0)
                holders[node] = before + sign
                if not before or not holders[node]:
                    self._taken[port] ^= 1 << node

    def shares(self, node: int) -> dict[Hashable, Share]:
        return {port[:2]: Share(1, 1) for port in self._holders}


def _places(pod: Pod) -> list[tuple[Any, HostPort]]:
    return [(port[:2], port) for port in ports_of(pod)]


def _holding(index: PodIndex, wanted: HostPort) -> list[Pod]:
    held = index.by(_places).get(wanted[:2], {})
    return [pod for port, pods in held.items() if wanted.clashes(port) for pod in pods]
