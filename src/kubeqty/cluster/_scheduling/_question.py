"""One pod, asked about in one simulation."""

from __future__ import annotations

from collections.abc import Iterable

from kubeqty.cluster._rules._selectors import matches, required_values
from kubeqty.cluster._scheduling._nodes._index import PodIndex
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._pods import PodTerm
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._selection import with_labels
from kubeqty.cluster._store._store import PENDING, Store


class Unusable(Exception):
    """A claim of the pod keeps it from every node. The arguments are a code, and words."""


class Question:
    def __init__(
        self,
        simulation: Simulation,
        pod: Pod,
        *,
        stands_for: Pod | None = None,
        node_name: str = "",
        is_new: bool = False,
        is_daemon: bool = False,
        skips_scheduler: bool = False,
    ) -> None:
        """`stands_for` is the store's pending pod, whose nomination does not count against it."""
        self.simulation, self.pod, self.stands_for = simulation, pod, stands_for
        self.node_name, self.is_daemon = node_name, is_daemon
        self.skips_scheduler = skips_scheduler  # Then only the kubelet checks it.
        # A manifest's pod, or the successor of one that runs, gets new claims from its templates.
        self.has_no_claims_yet = is_new or bool(pod.node)
        self.nodes = simulation.nodes  # Those that count as being there
        self.constraints = pod.constraints.value()
        self.labels = pod.labels.value().labels
        self.doubts: dict[str, None] = {}  # What its filters could not evaluate, in order

    def nominees(self) -> dict[int, dict[Pod, int]]:
        """The pending pods that hold room against this one."""
        simulation = self.simulation
        found: dict[int, dict[Pod, int]] = {}
        for each in () if self.skips_scheduler else _nominees(simulation.store):
            node = simulation.table.rows.get(each.status.nominated_node)
            is_waiting = each is not self.stands_for and not simulation.has_moved(each)
            if node is not None and is_waiting and each.priority >= self.pod.priority:
                found.setdefault(node, {})[each] = 1
        return found

    def is_matched(self, term: PodTerm, own: str, other: Pod) -> bool:
        """Whether a term of a pod in the namespace `own` matches the other pod."""
        labels = other.labels.value().labels
        return matches(term.selector, labels) and self._looks_in(term, own, other.namespace)

    def matching(self, term: PodTerm) -> list[Pod]:
        """The pods that one of this pod's terms matches, wherever they are."""
        own = self.pod.namespace
        namespaces: Iterable[str] = set(term.namespaces or [own])
        if term.namespace_selector is not None:
            every = sorted(set(self.simulation.find(_namespaces)))
            namespaces = [each for each in every if self._looks_in(term, own, each)]
        return [pod for each in namespaces for pod in self.selected(each, term.selector)]

    def selected(self, namespace: str, selector: Selector | None) -> list[Pod]:
        return [] if selector is None else self.simulation.find(selected, namespace, selector)

    def _looks_in(self, term: PodTerm, own: str, namespace: str) -> bool:
        selector = term.namespace_selector
        if selector is None:
            return namespace in (term.namespaces or (own,))
        if namespace in term.namespaces or not any(selector):
            return True
        held = self.simulation.content("Namespace", namespace)
        if held is None:
            self.doubts["namespaceSelector"] = None
        # The API server gives every namespace this label.
        labels = {"kubernetes.io/metadata.name": namespace} | (held.labels if held else {})
        return matches(selector, labels)


def selected(index: PodIndex, namespace: str, selector: Selector) -> list[Pod]:
    return with_labels(index.with_labels(namespace, required_values(selector)), selector)


def _namespaces(index: PodIndex) -> list[str]:
    return list(index.by_namespace)


def _nominees(store: Store) -> list[Pod]:
    if "nominees" not in store.cache:
        store.cache["nominees"] = [
            pod
            for pod in store.pods_on(PENDING).pods()
            if pod.status.nominated_node and not pod.status.terminating and pod.problem is None
        ]
    nominees: list[Pod] = store.cache["nominees"]
    return nominees
