"""A short way for the commonest pod: one that only the nodes themselves and their room refuse."""

from collections.abc import Hashable
from typing import NamedTuple

from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._alike import shape_of
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._kernel import EVERY, Mask, Need, Term
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._score import score_terms
from kubeqty.cluster._scheduling._simulation import Simulation, Tracker
from kubeqty.cluster._schema._records import Pod


class Plain(NamedTuple):
    """What the kernel needs to place such a pod. Its columns are the simulation's own."""

    needs: list[Need]
    terms: list[Term]
    nodes: Mask


class PlainPods(Tracker):
    """Remembers which of the store's bound pods are plain, for the others that are like them."""

    def __init__(self, simulation: Simulation) -> None:
        super().__init__(simulation)
        self._known: dict[Hashable, Plain | None] = {}
        self._distinct: dict[Hashable, Plain] = {}  # Few are, which spares the garbage collector.

    def of(self, pod: Pod) -> Plain | None:
        if uses_claims(pod) or pod.footprint.has_host_ports:
            return None
        key = shape_of(pod)
        if key not in self._known:
            self._known[key] = self._judged(pod)
        return self._known[key]

    def bind(self, pod: Pod, node: int, count: int) -> None:
        if pod.anti_affinity.data and self.simulation.store.pods.get(pod.key) is not pod:
            self._known = {}  # It may repel them.

    def _judged(self, pod: Pod) -> Plain | None:
        question = Question(self.simulation, pod)
        placer = placer_for(question, EVERY)
        if not placer.is_plain() or question.doubts:
            return None
        needs, terms = placer.fitting.needs, score_terms(question)
        plain = Plain(needs, terms, placer.filters[0].passing(self.simulation.table.every))
        amounts = [(id(column), amount) for column, amount, *_ in (*needs, *terms)]
        return self._distinct.setdefault((placer.filters[0], *amounts), plain)
