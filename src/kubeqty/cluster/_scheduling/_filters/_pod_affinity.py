"""Required pod affinity: each term's domain must hold a pod that matches all the terms."""

from kubeqty.cluster._rules._affinity import affinity_of
from kubeqty.cluster._rules._selectors import all_of
from kubeqty.cluster._scheduling._filter import ByTopology, Coupling, Filter
from kubeqty.cluster._scheduling._filters._domain_counts import Residents, Selection
from kubeqty.cluster._scheduling._nodes._kernel import Mask, without
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order
from kubeqty.cluster._schema._records import Pod


def pod_affinity(question: Question) -> list[Filter]:
    return [PodAffinity(question)] if question.constraints.pod_affinity else []


class PodAffinity(ByTopology):
    """All the pod's terms together."""

    waits_for_others = True

    def __init__(self, question: Question) -> None:
        self._question, self._terms = question, affinity_of(question.pod)
        self.topology_keys = tuple(dict.fromkeys(term.topology_key for term in self._terms))
        namespaces = frozenset.intersection(*map(question.namespaces_of, self._terms))
        selector = all_of([term.selector for term in self._terms])
        residents = question.simulation.tracker(Residents)
        self._counts = {
            key: residents.counts(Selection(namespaces, selector, key))
            for key in self.topology_keys
        }
        self._wants_its_like = self._is_company(question.pod)

    def refusals(self, among: Mask) -> Refusals:
        refusals, is_first = [], self._is_first()
        for key, counts in self._counts.items():
            words = f"no pod that its affinity asks for shares its {key}"
            allowed = counts.domains.labelled if is_first else counts.held
            refusals.append((Refusal(Reason.POD_AFFINITY, words), without(among, allowed)))
        return in_order(among, refusals)

    def count(self, pod: Pod, node: int, count: int) -> None:
        if self._is_company(pod):
            for counts in self._counts.values():
                counts.count(node, count)

    def coupling(self) -> Coupling:
        return Coupling.FIRST_REPLICA if self._is_first() else Coupling.NEVER

    def _is_company(self, pod: Pod) -> bool:
        own = self._question.pod.namespace
        return all(self._question.is_matched(term, own, pod) for term in self._terms)

    def _is_first(self) -> bool:
        """The first of a group that wants to be together needs no pod to join."""
        return self._wants_its_like and not any(counts.held for counts in self._counts.values())
