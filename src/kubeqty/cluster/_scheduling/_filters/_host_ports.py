"""No two pods of a node may hold the same host port."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

from kubeqty.cluster._rules._accounting import is_sidecar
from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal
from kubeqty.cluster._schema._records import Pod


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str  # Empty for every address

    def __str__(self) -> str:
        return f"{self.number}/{self.protocol}"


def ports_of(pod: Pod) -> tuple[HostPort, ...]:
    resources = pod.resources.value_once()
    on_host_network = pod.constraints.value().host_network
    return tuple(
        HostPort(number, port.protocol or "TCP", "" if port.host_ip == "0.0.0.0" else port.host_ip)
        for container in chain(resources.containers, filter(is_sidecar, resources.init_containers))
        for port in container.ports
        if (number := port.host_port or (port.container_port if on_host_network else 0)) > 0
    )


class HostPorts(Filter):
    def __init__(self, question: Question) -> None:
        self._scratch = question.scratch
        self._wanted = ports_of(question.pod)
        self._refusals: dict[int, Refusal | None] = {}
        self._by_shape: dict[object, Refusal | None] = {}
        if self._wanted:
            for pod, counts in question.scratch.added:
                if clash := self._clash(pod):
                    self._refusals |= dict.fromkeys(counts, clash)
            for node, nominees in question.nominees.items():
                for clash in filter(None, map(self._clash, nominees)):
                    self._refusals[node] = clash

    def __bool__(self) -> bool:
        return bool(self._wanted)

    def refusal(self, node: int) -> Refusal | None:
        if node not in self._refusals:
            clashes = map(self._clash, self._scratch.pods_on(node))
            self._refusals[node] = next(filter(None, clashes), None)
        return self._refusals[node]

    def room(self, node: int) -> int:
        return self.refusal(node) is None

    def add(self, node: int, count: int) -> None:
        self._refusals[node] = _taken(self._wanted[0])

    def _clash(self, pod: Pod) -> Refusal | None:
        shape = pod.resources, pod.constraints
        if shape not in self._by_shape:
            held = self._scratch.kept(shape, _addresses_held, pod)
            clashes = [port for port in self._wanted if _clashes(port, held)] if held else []
            self._by_shape[shape] = _taken(clashes[0]) if clashes else None
        return self._by_shape[shape]


def _addresses_held(pod: Pod) -> dict[tuple[int, str], set[str]]:
    held: dict[tuple[int, str], set[str]] = {}
    for port in ports_of(pod):
        held.setdefault(port[:2], set()).add(port.address)
    return held


def _clashes(port: HostPort, held: dict[tuple[int, str], set[str]]) -> bool:
    addresses = held.get(port[:2], ())
    return port.address in addresses or "" in addresses or bool(addresses and not port.address)


def _taken(port: HostPort) -> Refusal:
    return Refusal("host_port", "host port {} is taken", port)
