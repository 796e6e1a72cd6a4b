"""Required anti-affinity: the pod's own against residents, and theirs against the pod."""

from collections.abc import Hashable, Iterator

from kubeqty.cluster._rules._affinity import anti_affinity_of
from kubeqty.cluster._rules._selectors import Label, keys_read_by, labels_and_none, telling_labels
from kubeqty.cluster._scheduling._filter import (
    HOSTNAME,
    NO_LIMIT,
    PLENTY,
    ByTopology,
    Coupling,
    Filter,
    Limiting,
    Rationed,
    Share,
)
from kubeqty.cluster._scheduling._filters._domain_counts import DomainCounts, Residents, Selection
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, without
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order
from kubeqty.cluster._scheduling._simulation import Counts, Simulation, Tracker
from kubeqty.cluster._schema._pods import AntiAffinity, PodTerm
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._selection import with_anti_affinity

Place = tuple[str, Label]  # A namespace, or "" for several, and a label that a term requires
Repeller = tuple[str, PodTerm]  # A term, with the namespace of the pods that have it


def anti_affinity(question: Question) -> list[Filter]:
    own: list[Filter] = [PodAntiAffinity(question, term) for term in anti_affinity_of(question.pod)]
    repellers = question.simulation.tracker(Repellers).near(question.pod)
    if not (own or repellers or question.constraints.pod_affinity):
        return []
    return [*own, ExistingAntiAffinity(question, repellers)]


class PodAntiAffinity(ByTopology, Limiting, Rationed):
    """One term of the pod's own."""

    def __init__(self, question: Question, term: PodTerm) -> None:
        self._question, self._term = question, term
        self.topology_keys = (term.topology_key,)
        selection = Selection(question.namespaces_of(term), term.selector, term.topology_key)
        self._counts = question.simulation.tracker(Residents).counts(selection)
        self._avoids_its_like = question.is_matched(term, question.pod.namespace, question.pod)

    def refusals(self, among: Mask) -> Refusals:
        words = f"a pod that its anti-affinity avoids shares its {self._term.topology_key}"
        refusal = Refusal(Reason.POD_ANTI_AFFINITY, words, is_mendable=True)
        return in_order(among, [(refusal, self._counts.held)])

    def passing(self, among: Mask) -> Mask:
        return without(among, self._counts.held)

    def count(self, pod: Pod, node: int, count: int) -> None:
        if self._question.is_matched(self._term, self._question.pod.namespace, pod):
            self._counts.count(node, count)

    def coupling(self) -> Coupling:
        spans_nodes = self._avoids_its_like and not self._counts.domains.is_per_node
        return Coupling.ALWAYS if spans_nodes else Coupling.NEVER

    def room(self, node: int) -> int:
        is_alone = self._avoids_its_like and self._counts.domains.values[node] is not None
        return 1 if is_alone else NO_LIMIT

    def rooms(self, most: Counts) -> Counts:
        if not self._avoids_its_like:
            return most
        unlabelled = without(self._question.simulation.table.every, self._counts.domains.labelled)
        unlimited = most.keys() & kernel.nodes_in(unlabelled)
        return dict.fromkeys(most, 1) | {node: most[node] for node in unlimited}

    def shares(self, node: int) -> dict[Hashable, Share]:
        """It takes all of what each pod that it avoids needs a little of."""
        is_rationed = self._avoids_its_like and self._term.topology_key == HOSTNAME
        name = self._question.pod.namespace, self._term
        return {name: Share(PLENTY, PLENTY)} if is_rationed else {}


class ExistingAntiAffinity(ByTopology, Rationed):
    """Other pods' terms. The pod's own replicas repel it only as its own terms do."""

    def __init__(self, question: Question, near: dict[Repeller, DomainCounts]) -> None:
        self._question = question
        self._counts = {
            (namespace, term): counts.copy()
            for (namespace, term), counts in near.items()
            if question.is_matched(term, namespace, question.pod)
        }
        self.topology_keys = tuple({term.topology_key for _, term in self._counts})
        # With nothing else to check, the scheduler skips its whole filter, and so nominees too.
        has_terms = question.constraints.pod_affinity or question.pod.anti_affinity.data
        self._is_skipped = not (has_terms or any(counts.held for counts in self._counts.values()))

    def refusals(self, among: Mask) -> Refusals:
        held: dict[str, Mask] = {}
        for (_, term), counts in self._counts.items():
            held[term.topology_key] = held.get(term.topology_key, 0) | counts.held
        words = "the anti-affinity of a pod that shares its {} keeps the pod away"
        reason = Reason.EXISTING_ANTI_AFFINITY
        refusals = [(Refusal(reason, words.format(key), True), held[key]) for key in sorted(held)]
        return in_order(among, refusals)

    def passing(self, among: Mask) -> Mask:
        for counts in self._counts.values():
            among = without(among, counts.held)
        return among

    def count(self, pod: Pod, node: int, count: int) -> None:
        question = self._question
        if pod is question.pod or self._is_skipped:
            return
        for term in dict.fromkeys(anti_affinity_of(pod)):
            repeller = pod.namespace, term
            is_new = repeller not in self._counts
            if is_new and question.is_matched(term, pod.namespace, question.pod):
                domains = question.simulation.table.domains(term.topology_key)
                self._counts[repeller] = DomainCounts(domains)
            if repeller in self._counts:
                self._counts[repeller].count(node, count)

    def coupling(self) -> Coupling:
        return Coupling.NEVER

    def shares(self, node: int) -> dict[Hashable, Share]:
        by_host = [(name, term) for name, term in self._counts if term.topology_key == HOSTNAME]
        return dict.fromkeys(by_host, Share(1, PLENTY))


class Repellers(Tracker):
    """Counts the pods that have each term, for the places that have been asked about."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._by_place: dict[Place, dict[Repeller, DomainCounts]] = {}

    def near(self, pod: Pod) -> dict[Repeller, DomainCounts]:
        """They include every term that matches the pod. The counts must not be changed."""
        found: dict[Repeller, DomainCounts] = {}
        for place in self.simulation.groups_among(_BY_PLACE, _places_near(pod)):
            if place not in self._by_place:
                self._by_place[place] = self._counted(place)
            found |= self._by_place[place]
        return found

    def bind(self, pod: Pod, node: int, count: int) -> None:
        if not pod.anti_affinity.data:
            return
        for place, term in _terms_by_place(pod):
            if (repellers := self._by_place.get(place)) is not None:
                if (pod.namespace, term) not in repellers:
                    domains = self.simulation.table.domains(term.topology_key)
                    repellers[pod.namespace, term] = DomainCounts(domains)
                repellers[pod.namespace, term].count(node, count)

    def _counted(self, place: Place) -> dict[Repeller, DomainCounts]:
        simulation = self.simulation
        holders: dict[Repeller, list[Pod]] = {}
        for pod in simulation.pods_in(_BY_PLACE, place):
            for own_place, term in _terms_by_place(pod):
                if own_place == place:
                    holders.setdefault((pod.namespace, term), []).append(pod)
        domains, nodes_of = simulation.table.domains, simulation.nodes_of
        return {
            (namespace, term): DomainCounts(domains(term.topology_key), nodes_of(pods))
            for (namespace, term), pods in holders.items()
        }


def keys_repelled_by(simulation: Simulation) -> set[str]:
    """The label keys that any pod's anti-affinity reads."""
    return simulation.groups_of(_BY_KEY_READ)


def _places_near(pod: Pod) -> Iterator[Place]:
    for label in labels_and_none(pod):
        yield pod.namespace, label
        yield "", label


def _terms_by_place(pod: Pod) -> set[tuple[Place, PodTerm]]:
    terms = anti_affinity_of(pod)
    return {
        (("" if looks_further else pod.namespace, label), terms[index])
        for index, looks_further, label in pod.anti_affinity.derived(_labels_of_terms)
    }


def _places(pod: Pod) -> list[Place]:
    labels = pod.anti_affinity.derived(_labels_of_terms)
    return [("" if looks_further else pod.namespace, label) for _, looks_further, label in labels]


def _labels_of_terms(section: AntiAffinity) -> list[tuple[int, bool, Label]]:
    """Each with the index of its term, and whether that looks beyond its pod's namespace."""
    return [
        (index, bool(term.namespaces) or term.namespace_selector is not None, label)
        for index, term in enumerate(section.terms)
        if term.selector is not None
        for label in telling_labels(term.selector)
    ]


def _keys_read(pod: Pod) -> list[str]:
    return [key for term in pod.anti_affinity.value().terms for key in keys_read_by(term)]


_BY_PLACE = PodGroups(_places, with_anti_affinity)
_BY_KEY_READ = PodGroups(_keys_read, with_anti_affinity)
