"""Required pod affinity: each term's domain must hold a pod that matches all the terms."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._filter import Filter, Question, Refusal
from kubeqty.cluster._schema._pods import PodTerm
from kubeqty.cluster._schema._records import Pod

_REFUSAL = Refusal("pod_affinity", "no pod that its affinity asks for shares its {}")


class PodAffinity(Filter):
    """A node is judged with its nominees and then without, so they never satisfy a term."""

    def __init__(self, question: Question, *, with_nominees: bool) -> None:
        pod, scratch = question.pod, question.scratch
        terms: tuple[PodTerm, ...] = (
            () if question.skips_scheduler else question.constraints.pod_affinity
        )
        self._applies = bool(terms) and (with_nominees or bool(question.nominees))
        if not self._applies:
            return

        def matches_all(other: Pod) -> bool:
            return all(question.is_matched(term, pod.namespace, other) for term in terms)

        tests = [question.namespaces_of(term, pod.namespace) for term in terms]
        residents = scratch.residents(
            lambda namespace: all(is_in(namespace) for is_in in tests),
            [term.selector for term in terms],
            leaving=True,
        )
        # For each key: every node's domain, and the domains that hold a match.
        self._keys = {}
        for key in dict.fromkeys(term.topology_key for term in terms):
            domains = scratch.labels(key)
            self._keys[key] = domains, {domains[node] for node in residents} - {None}
        # The first of a group that wants to be together needs no pod to join.
        self.couples_nodes = matches_all(pod) and not any(held for _, held in self._keys.values())
        nominees = question.nominees if with_nominees else {}
        self._joined = {node for node, pods in nominees.items() if any(map(matches_all, pods))}

    def __bool__(self) -> bool:
        return self._applies

    def refusal(self, node: int) -> Refusal | None:
        needs_company = not self.couples_nodes and node not in self._joined
        for key, (domains, held) in self._keys.items():
            if domains[node] is None or (needs_company and domains[node] not in held):
                return _REFUSAL._replace(subject=key)
        return None

    def add(self, node: int, count: int) -> None:
        if self.couples_nodes:
            self.couples_nodes = False
            for domains, held in self._keys.values():
                held.add(domains[node])
