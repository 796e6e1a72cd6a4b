"""Each filter counts once for the pod, answers for each node, and is told of replicas."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._scheduling._scratch import Scratch
from kubeqty.cluster._schema._pods import Constraints, PodTerm
from kubeqty.cluster._schema._records import Pod

NO_LIMIT = 2**62


class Refusal(NamedTuple):
    """Why a node does not take the pod. It stays data until `text` is asked for."""

    code: str
    wording: str
    subject: Any = None

    def codes(self) -> list[str]:
        return [self.code]

    def text(self) -> str:
        return self.wording.format(self.subject)


@dataclass
class Question:
    """One pod, asked about on one scratch copy."""

    scratch: Scratch
    pod: Pod
    nominees: dict[int, list[Pod]]
    is_daemon: bool = False
    skips_scheduler: bool = False  # It names its node, so that only the kubelet checks it.
    unchecked: dict[str, None] = field(default_factory=dict)  # For `unchecked`, in order

    def __post_init__(self) -> None:
        self.constraints: Constraints = self.pod.constraints.value()
        self.labels: dict[str, str] = self.pod.labels.value().labels

    def namespaces_of(self, term: PodTerm, own: str) -> Callable[[str], bool]:
        """Which namespaces a term looks in. `own` is that of the term's own pod."""
        selector = term.namespace_selector
        if selector is None:
            return set(term.namespaces or [own]).__contains__

        def is_in(namespace: str) -> bool:
            if namespace in term.namespaces or not any(selector):
                return True
            held = self.scratch.store.content("Namespace", namespace)
            if held is None:
                self.unchecked["namespaceSelector"] = None
            # The API server gives every namespace this label.
            labels = {"kubernetes.io/metadata.name": namespace} | (held.labels if held else {})
            return matches(selector, labels)

        return is_in

    def is_matched(self, term: PodTerm, own: str, other: Pod) -> bool:
        """Whether a term of a pod in the namespace `own` matches the other pod."""
        labels = other.labels.value().labels
        return matches(term.selector, labels) and self.namespaces_of(term, own)(other.namespace)


class Filter:
    """A filter that cannot refuse this pod is false, and is then left out."""

    couples_nodes = False  # Whether a replica on one node can take room from another.

    def refusal(self, node: int) -> Refusal | None:
        raise NotImplementedError

    def room(self, node: int) -> int:
        """How many more replicas the node takes, if none is added elsewhere."""
        return NO_LIMIT if self.refusal(node) is None else 0

    def add(self, node: int, count: int) -> None:
        pass


class Fixed(Filter):
    """A filter that refuses few nodes, and knows them from the start."""

    def __init__(self, refusals: dict[int, Refusal]) -> None:
        self._refusals = refusals
        self.refusal = refusals.get  # type: ignore[assignment, method-assign]

    def __bool__(self) -> bool:
        return bool(self._refusals)

    def room(self, node: int) -> int:
        return 0 if node in self._refusals else NO_LIMIT
