"""One pod, asked about in one simulation."""

from kubeqty.cluster._manifests._template import Origin
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._kinds import NAMESPACE, POD
from kubeqty.cluster._schema._pods import PodTerm
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._derived import Derived
from kubeqty.cluster._store._selection import readable
from kubeqty.cluster._store._store import PENDING, Store


class Question:
    """What the filters are told of a pod, and the doubts that they meet."""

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
        origin: Origin | None = None,
    ) -> None:
        """`stands_for` is the store's pending pod, whose nomination does not count against it."""
        self.simulation, self.pod, self.stands_for = simulation, pod, stands_for
        self.node_name, self.is_daemon = node_name, is_daemon
        self.skips_scheduler = skips_scheduler  # Then only the kubelet checks it.
        self.origin = origin or _NO_ORIGIN
        # A manifest's pod, or the successor of one that runs, gets new claims from its templates.
        self.has_no_claims_yet = is_new or bool(pod.node)
        self.nodes = simulation.nodes  # Those that count as being there
        self.replicas = 1  # How many a plan is looking for nodes for
        # The scheduler checks each claim against a reported capacity, and not their sum.
        self.adds_up_storage = True
        self.constraints = pod.constraints.value()
        self.doubts: list[Doubt] = []

    def nominees(self) -> dict[int, dict[Pod, int]]:
        """The pending pods that hold room against this one."""
        simulation = self.simulation
        found: dict[int, dict[Pod, int]] = {}
        if self.skips_scheduler:
            return found
        for pod in NOMINEES.of(simulation.store):
            node = simulation.table.rows.get(pod.status.nominated_node)
            is_waiting = pod is not self.stands_for and not simulation.has_moved(pod)
            if node is not None and is_waiting and pod.priority >= self.pod.priority:
                found.setdefault(node, {})[pod] = 1
        return found

    def is_matched(self, term: PodTerm, own: str, other: Pod) -> bool:
        """Whether a term of a pod in the namespace `own` matches the other pod."""
        labels = other.labels.value().labels
        return matches(term.selector, labels) and self._looks_in(term, own, other.namespace)

    def namespaces_of(self, term: PodTerm) -> frozenset[str]:
        """Where one of this pod's terms looks for pods."""
        own = self.pod.namespace
        if term.namespace_selector is None:
            return frozenset(term.namespaces or [own])
        every = self.simulation.namespaces()
        return frozenset([name for name in every if self._looks_in(term, own, name)])

    def _looks_in(self, term: PodTerm, own: str, namespace: str) -> bool:
        selector = term.namespace_selector
        if selector is None:
            return namespace in (term.namespaces or (own,))
        if namespace in term.namespaces or not any(selector):
            return True
        held = self.simulation.content(NAMESPACE, namespace)
        if held is None and Doubt.NAMESPACE_SELECTOR not in self.doubts:
            self.doubts.append(Doubt.NAMESPACE_SELECTOR)
        # The API server gives every namespace this label.
        labels = {"kubernetes.io/metadata.name": namespace} | (held.labels if held else {})
        return matches(selector, labels)


def _nominees(store: Store) -> list[Pod]:
    pending = readable(store.pods_on(PENDING).pods())
    nominees = [pod for pod in pending if pod.status.nominated_node and not pod.status.terminating]
    return sorted(nominees, key=lambda pod: pod.key)


NOMINEES = Derived([POD], _nominees)
_NO_ORIGIN = Origin()
