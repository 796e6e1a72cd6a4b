"""The state's DaemonSet pods, as new nodes will get them."""

from collections.abc import Iterable

from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, add_nodes
from kubeqty.cluster._questions._updates import Update
from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._rules._status import controller_of
from kubeqty.cluster._scheduling._filters._host_ports import ports_of
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask, has, kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._pods import Claims
from kubeqty.cluster._schema._records import Footprint, Pod, lazy_of
from kubeqty.cluster._store._store import Store


class Daemons:
    """They count for their labels and ports. A type's room is already net of their amounts."""

    def __init__(self, simulation: Simulation, asked: list[Pod], settled: Mask) -> None:
        """The `settled` nodes have all the DaemonSet pods that they will get."""
        self._table, self._settled = simulation.table, settled
        selectors = {each for pod in asked for each in _selectors_of(pod)}
        has_ports = any(map(ports_of, asked))
        self._nodes: dict[Pod, Mask] = {}  # For one pod of each DaemonSet, where its like run
        for members in _DAEMON_SETS.of(simulation.store).values():
            pods = members.values()
            pod = min(pods, key=lambda each: (each.status.terminating, each.key))
            labels = pod.labels.value().labels
            is_selected = any(matches(each, labels) for each in selectors)
            if is_selected or pod.anti_affinity.data or (has_ports and ports_of(pod)):
                self._nodes[_unpinned(pod)] = self._table.mask_of(each.node for each in pods)

    def send_to(self, simulation: Simulation, nodes: dict[int, NodeTemplate]) -> None:
        for pod, running in self._nodes.items():
            taking = wanted_nodes(Question(simulation, pod)) & kernel.mask_of(nodes)
            expected = {each for each in set(nodes.values()) if self._runs_on(each, running)}
            for node in kernel.nodes_in(taking):
                own = self._table.mask_of([simulation.table.names[node]])
                if nodes[node] in expected and not own & running:
                    simulation.add_pods(pod, node)

    def _runs_on(self, template: NodeTemplate, running: Mask) -> bool:
        """A pod lacks its DaemonSet's node affinity. The nodes of this type show what that is."""
        alike = self._settled if template.labels else 0
        for key, value in template.labels.items():
            alike &= self._table.domains(key).mask(value)
        return not alike or bool(alike & running)


def weightless(pod: Pod) -> Pod:
    """A copy that has its labels and its ports, and takes no room."""
    copy = pod.copy()
    copy.footprint, copy.claims = Footprint(), lazy_of(Claims())
    copy.footprint.has_host_ports = pod.footprint.has_host_ports
    return copy


def free_room_of_old_daemons(
    store: Store, templates: list[NodeTemplate], updates: list[Update]
) -> None:
    """A type's room is net of the DaemonSets that run. An update takes its share afresh."""
    for demand, _, old in updates:
        if demand.is_daemon and old and not demand.refusal:
            simulation = Simulation(store)
            probes = add_nodes(simulation, {f" {n}": each for n, each in enumerate(templates)})
            nodes = wanted_nodes(Question(simulation, _unpinned(old[0])))
            nodes &= wanted_nodes(demand.question(simulation))
            for probe, template in zip(probes, templates, strict=True):
                if has(nodes, probe):
                    freed = old[0].footprint
                    template.room = {
                        r: room + freed.request(r) for r, room in template.room.items()
                    }


def _selectors_of(pod: Pod) -> Iterable[Selector | None]:
    constraints = pod.constraints.value()
    terms = constraints.pod_affinity + pod.anti_affinity.value().terms
    yield from (term.selector for term in terms)
    yield from (each.selector for each in constraints.spreads)


def _unpinned(pod: Pod) -> Pod:
    """The controller ties each pod to its node, by a term with that node's name."""
    copy, constraints = weightless(pod), pod.constraints.value()
    if affinity := constraints.node_affinity:
        terms = tuple(term._replace(fields=()) for term in affinity.terms if term.expressions)
        unpinned = affinity._replace(terms=terms) if terms else None
        copy.constraints = lazy_of(constraints._replace(node_affinity=unpinned))
    return copy


def _places(pod: Pod) -> list[tuple[str, str]]:
    owner = controller_of(pod.labels.value_once())
    return [(pod.namespace, owner.name)] if owner and owner.kind == "DaemonSet" else []


_DAEMON_SETS = PodGroups(_places)
