"""Required pod affinity: each term's domain must hold a pod that matches all the terms."""

from __future__ import annotations

from kubeqty.cluster._rules._affinity import affinity_of
from kubeqty.cluster._scheduling._filters._domain_counts import DomainCounts
from kubeqty.cluster._scheduling._filters._filter import (
    Filter,
    Refusal,
    Refusals,
    in_order,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._schema._records import Pod


def pod_affinity(question: Question) -> list[Filter]:
    applies = question.constraints.pod_affinity and not question.skips_scheduler
    return [PodAffinity(question)] if applies else []


class PodAffinity(Filter):
    may_relent = follows_first = True

    def __init__(self, question: Question) -> None:
        self._question, self._terms = question, affinity_of(question.pod)
        self.topology_keys = tuple(dict.fromkeys(term.topology_key for term in self._terms))
        table = question.simulation.table
        self._counts = {key: DomainCounts(table.domains(key)) for key in self.topology_keys}
        company = list(filter(self._is_company, question.matching(self._terms[0])))
        for counts in self._counts.values():
            counts.count_where_they_are(question.simulation, company)
        self._wants_its_like = self._is_company(question.pod)
        self.couples_nodes = self._is_first()

    def refusals(self, among: Mask) -> Refusals:
        refusals = [
            (
                Refusal("pod_affinity", f"no pod that its affinity asks for shares its {key}"),
                ~(counts.domains.labelled if self.couples_nodes else counts.held) & among,
            )
            for key, counts in self._counts.items()
        ]
        return in_order(among, refusals)

    def count(self, pod: Pod, node: int, sign: int) -> None:
        if self._is_company(pod):
            for counts in self._counts.values():
                counts.count(node, sign)
            self.couples_nodes = self._is_first()

    def _is_company(self, pod: Pod) -> bool:
        own = self._question.pod.namespace
        return all(self._question.is_matched(term, own, pod) for term in self._terms)

    def _is_first(self) -> bool:
        """The first of a group that wants to be together needs no pod to join."""
        return self._wants_its_like and not any(each.held for each in self._counts.values())
