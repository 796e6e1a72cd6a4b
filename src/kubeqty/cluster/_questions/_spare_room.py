"""Whether some pods all find a node in any order, whatever nodes are chosen.

Then no rehearsal can differ. The proof counts the nodes that the others could close to a pod.
"""

from collections import Counter
from collections.abc import Hashable, Iterable

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import wanted_by
from kubeqty.cluster._rules._affinity import affinity_of, anti_affinity_of
from kubeqty.cluster._rules._devices import device_keys
from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._rules._volumes import claim_keys, uses_claims
from kubeqty.cluster._scheduling._alike import shape_of
from kubeqty.cluster._scheduling._filter import Coupling, Reserving
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._filters._host_ports import ports_of
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._filters._spread import TopologySpread
from kubeqty.cluster._scheduling._nodes._kernel import EVERY, Mask, kernel, without
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._pods import PodTerm
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import SERVED_RESOURCES

MOST_DOMAINS = 16


def has_spare_room(simulation: Simulation, demands: list[Demand], among: Mask) -> bool:
    """Whether their pods all fit, in any order. It is asked before any of them is placed."""
    rivals, proved = _Rivals(simulation, demands), set[Hashable]()
    for demand in demands:
        pod = demand.pod
        shape = shape_of(pod), pod.claims.value().devices, *claim_keys(pod)
        if shape not in proved:
            placer = placer_for(demand.question(simulation), among)
            if not (rivals.is_alone(demand, placer) or rivals.leave_room(demand, placer)):
                return False
            proved.add(shape)
    return True


class _Rivals:
    """All the pods that are to be placed."""

    def __init__(self, simulation: Simulation, demands: list[Demand]) -> None:
        self._table, self._demands = simulation.table, demands
        self._requests = Counter[str]()
        self._sockets, self._claims = Counter[Hashable](), Counter[str]()
        self._with_claims = Counter[Hashable]()  # By what they claim of devices
        self._by_namespace: dict[str, list[tuple[Pod, int]]] = {}
        self._terms: dict[str, list[tuple[PodTerm, Pod, int]]] = {}  # Under "", those that look far
        self._count = 0
        for demand in demands:
            self._add(simulation, demand.pod, wanted_by(simulation, demand))

    def is_alone(self, demand: Demand, placer: Placer) -> bool:
        """One workload fills the nodes alike in any order, unless its rules can trap it."""
        if self._demands != [demand]:
            return False
        coupling = placer.coupling()
        is_settled = all(check.coupling() is Coupling.ALWAYS for check in coupling)
        return self._count == 1 or (len(coupling) < 2 and is_settled)

    def leave_room(self, demand: Demand, placer: Placer) -> bool:
        question, pod = placer.question, demand.pod
        if self._depend_on_each_other(placer):
            return False
        spreads = [check for check in placer.filters if isinstance(check, TopologySpread)]
        placer.filters = [check for check in placer.filters if check not in spreads]
        closed = self._repelling(question)
        closed += sum([self._sockets[port.socket] - 1 for port in ports_of(pod)])
        if demand.is_daemon:  # It needs each of its nodes, and its own pods close no other.
            own = wanted_nodes(question) & placer.among
            by_its_own = len(ports_of(pod)) * own.bit_count()
            is_unrivalled = not (spreads or uses_claims(pod)) and closed <= by_its_own
            return is_unrivalled and own == self._sturdy(placer, placer.verdicts().passing(own))

        # The emptiest domain of a spread always takes a pod, as does a node that has none.
        nodes, domains = placer.roughly_passing(placer.among), [EVERY]
        for spread in spreads:
            if not spread.spans_nodes:
                nodes &= spread.empty_nodes()
                closed += self._matching([pod.namespace], spread.selector) - 1
            elif domains != [EVERY] or not 0 < len(domains := spread.domains()) <= MOST_DOMAINS:
                return False
        return all(self._leave_one_of(placer, nodes & domain, max(closed, 0)) for domain in domains)

    def _add(self, simulation: Simulation, pod: Pod, count: int) -> None:
        self._count += count
        for name, amount in pod.footprint.requests().items():
            self._requests[name] += amount * count
        for port in ports_of(pod):
            self._sockets[port.socket] += count
        served = SERVED_RESOURCES.of(simulation.store).keys()
        if uses_claims(pod) or served & (pod.footprint.other_requests or ()):
            claims, extended = pod.claims.value(), repr(pod.footprint.other_requests)
            shape = pod.namespace, claims.devices, len(claim_keys(pod)), extended
            self._with_claims[shape] += count
            for key in claim_keys(pod) + device_keys(pod):
                self._claims[key] += count
        self._by_namespace.setdefault(pod.namespace, []).append((pod, count))
        for term in anti_affinity_of(pod):
            looks_far = term.namespaces or term.namespace_selector is not None
            scope = "" if looks_far else pod.namespace
            self._terms.setdefault(scope, []).append((term, pod, count))

    def _depend_on_each_other(self, placer: Placer) -> bool:
        """Whether where one of them lands decides where the pod may go."""
        question = placer.question
        terms = affinity_of(question.pod)
        if any(self._matching(question.namespaces_of(term), term.selector) for term in terms):
            return True
        keys = claim_keys(question.pod) + device_keys(question.pod)
        is_sharing = any(self._claims[key] > 1 for key in keys)
        claiming = [check.coupling() for check in placer.filters if isinstance(check, Reserving)]
        return Coupling.ALWAYS in claiming or (is_sharing and Coupling.FIRST_REPLICA in claiming)

    def _matching(self, namespaces: Iterable[str], selector: Selector | None) -> int:
        pods = [pair for name in namespaces for pair in self._by_namespace.get(name, ())]
        return sum([count for pod, count in pods if matches(selector, pod.labels.value().labels)])

    def _repelling(self, question: Question) -> int:
        """The nodes that anti-affinity could close, be it the pod's own or the others'."""
        pod, by_key = question.pod, Counter[str]()
        own = anti_affinity_of(pod)
        for term in own:
            namespaces = {pod.namespace, *question.namespaces_of(term)}
            searched = self._by_namespace if term.namespace_selector else namespaces
            matching = self._matching(searched, term.selector)
            by_key[term.topology_key] += matching - question.is_matched(term, pod.namespace, pod)
        for term, other, count in self._terms.get(pod.namespace, []) + self._terms.get("", []):
            is_counted = term in own and question.is_matched(term, pod.namespace, other)
            if not is_counted and question.is_matched(term, other.namespace, pod):
                by_key[term.topology_key] += count
        return sum([count * self._table.domains(key).largest for key, count in by_key.items()])

    def _leave_one_of(self, placer: Placer, nodes: Mask, closed: int) -> bool:
        """Besides the `closed` nodes, each pod fills one at most. Many small ones fill fewer."""
        nodes = placer.fitting.passing(nodes)
        if self._outlast(placer, nodes, closed + self._count):
            return True
        pod, needs = placer.question.pod, placer.fitting.needs
        reserves = any(isinstance(check, Reserving) for check in placer.filters)
        has_claims = reserves or uses_claims(pod)
        claimants = sum(self._with_claims.values()) if has_claims else 0
        for (free, amount), name in zip(needs, pod.footprint.requests(), strict=True):
            ways = []
            for power in range(nodes.bit_count().bit_length()):
                low = kernel.below(free, amount - (-self._requests[name] >> power), nodes)
                ways.append((low.bit_count() + 2**power - 1, low, 2**power - 1))
            _, low, filled = min(ways, default=(0, 0, 0))
            nodes, closed = without(nodes, low), closed + filled
        if self._outlast(placer, nodes, closed + claimants + 1):
            return True

        if len(self._with_claims) != 1 or not has_claims or placer.verdicts().nominated:
            return False
        others = [check for check in placer.filters if check is not placer.fitting]
        rooms = placer.rooms(others, nodes)
        return sum(sorted(rooms.values(), reverse=True)[closed:]) >= claimants

    def _outlast(self, placer: Placer, nodes: Mask, count: int) -> bool:
        """Whether so many of these nodes pass. Some filters are asked of no more than they must."""
        if nodes.bit_count() < count:
            return False
        if placer.is_sure():
            return True
        some = kernel.mask_of(kernel.nodes_in(nodes)[: 2 * count + 16])
        return placer.verdicts().passing(some).bit_count() >= count

    def _sturdy(self, placer: Placer, nodes: Mask) -> Mask:
        """Those that would take the pod even if all the others came there first."""
        footprint, count = placer.question.pod.footprint, nodes.bit_count()
        for (free, amount), name in zip(placer.fitting.needs, footprint.requests(), strict=True):
            needed = self._requests[name] - (count - 1) * amount
            nodes = without(nodes, kernel.below(free, needed, nodes))
        return nodes
