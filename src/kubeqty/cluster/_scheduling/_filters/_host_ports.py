"""No two pods of a node may hold the same host port."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from kubeqty.cluster._rules._accounting import ports_in
from kubeqty.cluster._scheduling._filter import Coupling, Filter, Limiting, Rationed, Share
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, only
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order
from kubeqty.cluster._scheduling._simulation import Counts, Simulation, add_count
from kubeqty.cluster._schema._records import Pod


class HostPort(NamedTuple):
    """A port of a node that a pod holds."""

    number: int
    protocol: str
    address: str  # Empty for every address

    @property
    def socket(self) -> tuple[int, str]:
        return self.number, self.protocol

    def clashes(self, other: HostPort) -> bool:
        is_apart = self.address and other.address and self.address != other.address
        return self.socket == other.socket and not is_apart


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


class HostPorts(Limiting, Rationed):
    """The nodes where a pod holds a port that clashes with one of these."""

    def __init__(self, simulation: Simulation, wanted: list[HostPort]) -> None:
        self._holders = {port: simulation.nodes_of(_holding(simulation, port)) for port in wanted}
        self._taken = {port: kernel.mask_of(nodes) for port, nodes in self._holders.items()}

    def refusals(self, among: Mask) -> Refusals:
        refusals = []
        for port, nodes in self._taken.items():
            words = f"host port {port.number}/{port.protocol} is taken"
            refusals.append((Refusal(Reason.HOST_PORT, words, is_mendable=True), nodes))
        return in_order(among, refusals)

    def count(self, pod: Pod, node: int, count: int) -> None:
        held = ports_of(pod)
        for port, holders in self._holders.items():
            if any(map(port.clashes, held)):
                was_taken = node in holders
                add_count(holders, node, count)
                if was_taken != (node in holders):
                    self._taken[port] ^= only(node)

    def coupling(self) -> Coupling:
        return Coupling.NEVER

    def room(self, node: int) -> int:
        return 1

    def rooms(self, most: Counts) -> Counts:
        return dict.fromkeys(most, 1)

    def shares(self, node: int) -> dict[Hashable, Share]:
        return {port.socket: Share(1, 1) for port in self._holders}


def _holding(simulation: Simulation, wanted: HostPort) -> list[Pod]:
    pods = simulation.pods_in(_BY_SOCKET, wanted.socket)
    if not wanted.address:
        return pods
    return [pod for pod in pods if any(map(wanted.clashes, ports_of(pod)))]


_BY_SOCKET = PodGroups(lambda pod: [port.socket for port in ports_of(pod)])
