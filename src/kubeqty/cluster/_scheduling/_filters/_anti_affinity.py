"""Required anti-affinity: the pod's own against residents, and theirs against the pod."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from kubeqty.cluster._rules._affinity import anti_affinity_of
from kubeqty.cluster._rules._selectors import (
    keys_of,
    required_values,
)
from kubeqty.cluster._scheduling._filters._domain_counts import DomainCounts
from kubeqty.cluster._scheduling._filters._filter import (
    HOSTNAME,
    NO_LIMIT,
    PLENTY,
    Filter,
    Refusal,
    Refusals,
    Share,
    in_order,
)
from kubeqty.cluster._scheduling._nodes._index import PodIndex
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Counts, Simulation
from kubeqty.cluster._schema._pods import AntiAffinity, Labels, PodTerm
from kubeqty.cluster._schema._records import Lazy, Pod
from kubeqty.cluster._store._selection import with_anti_affinity


def anti_affinity(question: Question) -> list[Filter]:
    if question.skips_scheduler:
        return []
    own: list[Filter] = [PodAntiAffinity(question, each) for each in anti_affinity_of(question.pod)]
    repellers = question.simulation.find(_repellers, question.pod.namespace, question.pod.labels)
    if not (own or repellers or question.constraints.pod_affinity):
        return []
    existing = ExistingAntiAffinity(question, repellers)
    return [*own, existing]


class PodAntiAffinity(Filter):
    """One term."""

    def __init__(self, question: Question, term: PodTerm) -> None:
        self._question, self._term = question, term
        self.topology_keys = (term.topology_key,)
        self._counts = DomainCounts(question.simulation.table.domains(term.topology_key))
        self._counts.count_where_they_are(question.simulation, question.matching(term))
        self._avoids_its_like = question.is_matched(term, question.pod.namespace, question.pod)
        self.couples_nodes = self._avoids_its_like and not self._counts.domains.is_per_node

    def refusals(self, among: Mask) -> Refusals:
        words = f"a pod that its anti-affinity avoids shares its {self._term.topology_key}"
        return in_order(among, [(Refusal("pod_anti_affinity", words, True), self._counts.held)])

    def passing(self, among: Mask) -> Mask:
        return among ^ among & self._counts.held

    def room(self, node: int) -> int:
        is_alone = self._avoids_its_like and self._counts.domains.values[node] is not None
        return 1 if is_alone else NO_LIMIT

    def rooms(self, most: Counts) -> Counts:
        if not self._avoids_its_like:
            return most
        values = self._counts.domains.values
        return {node: room if values[node] is None else 1 for node, room in most.items()}

    def count(self, pod: Pod, node: int, sign: int) -> None:
        if self._question.is_matched(self._term, self._question.pod.namespace, pod):
            self._counts.count(node, sign)

    def shares(self, node: int) -> dict[Hashable, Share]:
        """It takes all of what each pod that it avoids needs a little of."""
        is_rationed = self._avoids_its_like and self._term.topology_key == HOSTNAME
        name = self._question.pod.namespace, self._term
        return {name: Share(PLENTY, PLENTY)} if is_rationed else {}


class ExistingAntiAffinity(Filter):
    """The pod's own replicas repel it only as its own terms do, and so are not counted here."""

    def __init__(self, question: Question, repellers: list[Pod]) -> None:
        self._question = question
        self._counts: dict[str, DomainCounts] = {}
        self._repelling: dict[Hashable, list[PodTerm]] = {}
        self._shares: dict[Hashable, Share] = {}
        groups: dict[Hashable, list[Pod]] = {}
        for pod in set(repellers):
            groups.setdefault((pod.anti_affinity, pod.labels, pod.namespace), []).append(pod)
        for pods in groups.values():
            for term in self._terms_of(pod := pods[0]):
                self._counts_of(term).count_where_they_are(question.simulation, pods)
                if term.topology_key == HOSTNAME:
                    self._shares[pod.namespace, term] = Share(1, PLENTY)
        self.topology_keys = tuple(self._counts)
        # With nothing else to check, the scheduler skips its whole filter, and so nominees too.
        has_terms = question.constraints.pod_affinity or question.pod.anti_affinity.data
        self._is_skipped = not (has_terms or any(each.held for each in self._counts.values()))

    def refusals(self, among: Mask) -> Refusals:
        words = "the anti-affinity of a pod that shares its {} keeps the pod away"
        refusals = [
            (Refusal("existing_anti_affinity", words.format(key), True), self._counts[key].held)
            for key in sorted(self._counts)
        ]
        return in_order(among, refusals)

    def passing(self, among: Mask) -> Mask:
        for counts in self._counts.values():
            among ^= among & counts.held
        return among

    def count(self, pod: Pod, node: int, sign: int) -> None:
        if pod.anti_affinity.data and pod is not self._question.pod and not self._is_skipped:
            for term in self._terms_of(pod):
                self._counts_of(term).count(node, sign)

    def shares(self, node: int) -> dict[Hashable, Share]:
        return self._shares

    def _terms_of(self, pod: Pod) -> list[PodTerm]:
        """Those that repel the asked pod."""
        alike, question = (pod.anti_affinity, pod.labels, pod.namespace), self._question
        if alike not in self._repelling:
            terms = anti_affinity_of(pod)
            self._repelling[alike] = [
                each for each in terms if question.is_matched(each, pod.namespace, question.pod)
            ]
        return self._repelling[alike]

    def _counts_of(self, term: PodTerm) -> DomainCounts:
        key = term.topology_key
        if key not in self._counts:
            self._counts[key] = DomainCounts(self._question.simulation.table.domains(key))
        return self._counts[key]


def keys_repelled_by(simulation: Simulation) -> set[str]:
    """The label keys that any pod's anti-affinity reads."""
    return set(simulation.find(_keys_read))


def _places(pod: Pod) -> list[tuple[Any, Any]]:
    """A term stands under the keys that it reads, and then under the values that it requires."""
    places = pod.anti_affinity.derived(_places_of_terms) if pod.anti_affinity.data else ()
    return [(keys, ("" if is_wide else pod.namespace, *values)) for keys, is_wide, values in places]


def _places_of_terms(anti_affinity: AntiAffinity) -> list[tuple[Any, bool, tuple[str, ...]]]:
    places = []
    for term in anti_affinity.terms:
        if term.selector is not None:
            fixed = {
                key: values[0] for key, values in required_values(term.selector) if len(values) == 1
            }
            looks_further = bool(term.namespaces) or term.namespace_selector is not None
            keys = tuple(fixed), (*keys_of(term.selector), *term.match_keys, *term.mismatch_keys)
            places.append((keys, looks_further, tuple(fixed.values())))
    return places


def _repellers(index: PodIndex, namespace: str, section: Lazy[Labels]) -> list[Pod]:
    """They include every pod with a term that matches these labels."""
    found, labels = list[Pod](), section.value().labels
    for (keys, _), by_values in index.by(_places, with_anti_affinity).items():
        values = [labels.get(key) for key in keys]
        found += by_values.get((namespace, *values), ())
        found += by_values.get(("", *values), ())
    return found


def _keys_read(index: PodIndex) -> list[str]:
    return [key for _, read in index.by(_places, with_anti_affinity) for key in read]
