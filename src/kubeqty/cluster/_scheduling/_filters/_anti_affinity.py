"""Required anti-affinity: the pod's own against residents, and theirs against the pod."""

from __future__ import annotations

from collections.abc import Iterable

from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Question, Refusal
from kubeqty.cluster._schema._pods import PodTerm


class _BarredDomains(Filter):
    """A node with no value for a key is in no domain of it, and so is never barred by it."""

    def __init__(self, question: Question, refusal: Refusal) -> None:
        self._scratch = question.scratch
        self._refusal = refusal
        self._keys: dict[str, tuple[list[str | None], set[str | None], Refusal]] = {}
        self._by_nominees: dict[int, Refusal] = {}

    def __bool__(self) -> bool:
        return bool(self._keys or self._by_nominees)

    def refusal(self, node: int) -> Refusal | None:
        for domains, barred, refusal in self._keys.values():
            if domains[node] in barred:
                return refusal
        return self._by_nominees.get(node)

    def _bar(self, key: str, nodes: Iterable[int]) -> None:
        if key not in self._keys:
            self._keys[key] = self._scratch.labels(key), set(), self._refusal._replace(subject=key)
        domains, barred, _ = self._keys[key]
        barred.update([domains[node] for node in nodes])
        barred.discard(None)

    def _bar_alone(self, key: str, node: int) -> None:
        """A nominee counts only when its own node is judged."""
        if self._scratch.labels(key)[node] is not None:
            self._by_nominees[node] = self._refusal._replace(subject=key)


class PodAntiAffinity(_BarredDomains):
    def __init__(self, question: Question) -> None:
        wording = "a pod that its anti-affinity avoids shares its {}"
        super().__init__(question, Refusal("pod_anti_affinity", wording))
        pod = question.pod
        terms: tuple[PodTerm, ...] = (
            () if question.skips_scheduler else pod.anti_affinity.value().terms
        )
        self._own_keys = []  # Those by which replicas avoid each other
        for term in terms:
            is_in = question.namespaces_of(term, pod.namespace)
            self._bar(
                term.topology_key, self._scratch.residents(is_in, [term.selector], leaving=True)
            )
            for node, nominees in question.nominees.items():
                if any(question.is_matched(term, pod.namespace, each) for each in nominees):
                    self._bar_alone(term.topology_key, node)
            if question.is_matched(term, pod.namespace, pod):
                self._own_keys.append(self._keys[term.topology_key])
        for domains, _, _ in self._own_keys:
            unlabelled = domains.count(None)
            self.couples_nodes |= len(set(domains)) - bool(unlabelled) < len(domains) - unlabelled

    def room(self, node: int) -> int:
        if self.refusal(node) is not None:
            return 0
        for domains, _, _ in self._own_keys:
            if domains[node] is not None:
                return 1
        return NO_LIMIT

    def add(self, node: int, count: int) -> None:
        for domains, barred, _ in self._own_keys:
            if domains[node] is not None:
                barred.add(domains[node])


class ExistingAntiAffinity(_BarredDomains):
    def __init__(self, question: Question) -> None:
        wording = "the anti-affinity of a pod that shares its {} keeps the pod away"
        super().__init__(question, Refusal("existing_anti_affinity", wording))
        pod = question.pod
        if question.skips_scheduler:
            return
        for term, namespace, nodes in self._scratch.repelling(question.labels):
            if question.namespaces_of(term, namespace)(pod.namespace):
                self._bar(term.topology_key, nodes)
        # With nothing else to check, the scheduler skips its whole filter, and so the nominees too.
        has_terms = question.constraints.pod_affinity or pod.anti_affinity.value().terms
        if has_terms or any(barred for _, barred, _ in self._keys.values()):
            for node, nominees in question.nominees.items():
                for each in nominees:
                    for term in each.anti_affinity.value().terms:
                        if question.is_matched(term, each.namespace, pod):
                            self._bar_alone(term.topology_key, node)
