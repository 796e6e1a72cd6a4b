"""A pod that names its node goes nowhere else, and a DaemonSet has one pod a node."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal

_HAS_ITS_POD = Refusal("node_name", "has the DaemonSet's pod")


class NodeName(Filter):
    def __init__(self, question: Question) -> None:
        self._name = question.pod.node
        self._node = question.scratch.indexes.get(self._name)
        self._refusal = Refusal("node_name", "the pod's nodeName is {}", self._name)

    def __bool__(self) -> bool:
        return bool(self._name)

    def refusal(self, node: int) -> Refusal | None:
        return None if node == self._node else self._refusal


class OncePerNode(Filter):
    def __init__(self, question: Question) -> None:
        self._is_daemon = question.is_daemon
        self._taken: set[int] = set()

    def __bool__(self) -> bool:
        return self._is_daemon

    def refusal(self, node: int) -> Refusal | None:
        return _HAS_ITS_POD if node in self._taken else None

    def room(self, node: int) -> int:
        return node not in self._taken

    def add(self, node: int, count: int) -> None:
        self._taken.add(node)
