"""What was ingested, with running totals that each change keeps up in constant time."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._model._changes import Change, Filed, Page, Position
from kubeqty.cluster._model._fields import is_stored
from kubeqty.cluster._model._policies import METRICS, POLICIES
from kubeqty.cluster._model._records import MOST_PODS, Footprint, Node, Outline, Pod, Problem
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._store._draft import Draft, PodsByKey, is_among, keyed
from kubeqty.cluster._store._pages import Pages

PENDING = ""  # Stands for the node of a pod that has none.
FILED_KINDS = [kind.name for kind in POLICIES + METRICS]

# Pods with one anti-affinity and namespace. The labels are there only for a manifest's pods, whose
# label keys the API server has not merged into their selectors.
Repeller = tuple[Outline, str, Outline | None]


class Tenancy:
    """The pods that name one node, whether or not it exists."""

    def __init__(self, owner: object) -> None:
        self.owner = owner  # Ledgers share a tenancy, until one of them changes it.
        self.footprint = Footprint()
        self.bad_pods = 0
        self.lowest_priority = 2**62  # No pod's is lower, though the lowest may have left.
        # A list is quicker to fill. It gives way to a dict when a pod first leaves.
        self._listed: list[Pod] = []
        self._by_key: dict[str, Pod] | None = None

    def pods(self) -> list[Pod]:
        return self._listed.copy() if self._by_key is None else list(self._by_key.values())

    def copy(self, owner: object) -> Tenancy:
        twin = Tenancy(owner)
        twin._listed, twin.footprint = self.pods(), self.footprint.copy()
        twin.bad_pods, twin.lowest_priority = self.bad_pods, self.lowest_priority
        return twin

    def count(self, pod: Pod, sign: int) -> None:
        if self._by_key is None and sign > 0:
            self._listed.append(pod)
        else:
            if self._by_key is None:
                self._by_key, self._listed = keyed(self._listed), []
            _index(self._by_key, pod, sign)
        if pod.problem is not None:
            self.bad_pods += sign
        else:
            self.footprint.add(pod.footprint, sign)
            self.lowest_priority = min(self.lowest_priority, pod.priority)


VACANT = Tenancy(None)


class Ledger:
    """Hold `lock` to read one that others may change, or read its `moment()`.

    An entry that falls to zero is dropped, so churn leaves no trace.
    """

    def __init__(self, release: Release) -> None:
        self.release = release
        self.lock = threading.RLock()
        self.version = 0
        self.nodes: dict[str, Node] = {}
        self.tenancies: dict[str, Tenancy] = {}
        self.namespaces: dict[str, Footprint] = {}  # Of bound pods
        self.repellers: dict[Repeller, dict[str, int]] = {}  # How many are bound to each node
        self.bad_pods: dict[str, Pod] = {}
        self.filed: dict[str, dict[str, Filed]] = {}  # By kind, for each kind that was read
        self.unfiled_problems: set[Problem] = set()
        self.skipped: dict[str, int] = {}
        self.pages = Pages()
        self.notices: dict[str, str] = {}  # Warnings from live access, by their subject
        self.placements = 0  # How many placements led to this state
        self.cache: dict[Any, Any] = {}  # Of what was worked out since the last change
        self.node_cache: dict[Any, Any] = {}  # The same of the nodes alone. Copies share it.
        self._pods: PodsByKey | None = PodsByKey()
        self._token = object()
        self._shared_kinds: set[str] = set()

    @property
    def pods(self) -> dict[str, Pod]:
        """By key."""
        return self._by_key().index()

    def _by_key(self) -> PodsByKey:
        """A copy makes this only if it is asked for."""
        if self._pods is None:
            pods = PodsByKey()
            for pod in self.all_pods():
                pods.put(pod)
            self._pods = pods
        return self._pods

    def all_pods(self) -> list[Pod]:
        if self._pods is not None:
            return self._pods.values()
        return [pod for tenancy in self.tenancies.values() for pod in tenancy.pods()]

    def tenancy(self, node: str) -> Tenancy:
        return self.tenancies.get(node, VACANT)

    def is_uncertain(self, node: Node) -> bool:
        if self.bad_pods and self.tenancy(node.key).bad_pods:
            return True
        return node.problem is not None

    def uncertain_nodes(self) -> list[str]:
        return [node.key for node in self.nodes.values() if self.is_uncertain(node)]

    def content(self, kind: str, key: str) -> Any:
        filed = self.filed.get(kind, {}).get(key)
        return filed and filed.content

    def copy(self) -> Ledger:
        """Takes time in proportion to the nodes, and not to the pods."""
        twin = Ledger(self.release)
        with self.lock:
            twin.nodes, twin.tenancies = self.nodes.copy(), self.tenancies.copy()
            twin.namespaces = {name: used.copy() for name, used in self.namespaces.items()}
            twin.repellers = {alike: nodes.copy() for alike, nodes in self.repellers.items()}
            twin.bad_pods = self.bad_pods.copy()
            twin.filed, twin.unfiled_problems = self.filed.copy(), self.unfiled_problems.copy()
            twin.skipped, twin.pages = self.skipped.copy(), self.pages.copy()
            twin.notices, twin.placements = self.notices.copy(), self.placements
            twin._pods, twin.node_cache = None, self.node_cache
            self._token = object()  # So that this ledger too copies a tenancy before changing it.
            self._shared_kinds, twin._shared_kinds = set(self.filed), set(self.filed)
        return twin

    def samples(self) -> Ledger:
        """A ledger that has only this one's policies and samples of usage, as they are now."""
        twin = Ledger(self.release)
        with self.lock:
            twin.filed, self._shared_kinds = self.filed.copy(), set(self.filed)
        return twin

    def moment(self) -> Ledger:
        """A copy that no ingest changes, to be read with no lock. Only its caches grow."""
        with self.lock:
            if "moment" not in self.cache:
                self.cache["moment"] = self.copy()
            moment: Ledger = self.cache["moment"]
            return moment

    def apply(self, batches: Iterable[list[Change]], collect: bool) -> Position | Page | None:
        """Apply every change or, if reading them fails, none. Return the last position."""
        draft = Draft(collect)
        for batch in batches:
            draft.add(batch)
        if draft.has_changes():
            with self.lock:
                self._commit(draft)
        return draft.position

    def replace(self, kind: str, listed: Ledger) -> None:
        """Take all objects of one kind from another ledger, in one step. That one is used up."""
        with self.lock:
            self._touch()
            if kind == "Node":
                self.nodes, self.node_cache = listed.nodes, {}
            elif kind == "Pod":
                self._pods, self._token = listed._pods, listed._token
                self.tenancies, self.namespaces = listed.tenancies, listed.namespaces
                self.repellers, self.bad_pods = listed.repellers, listed.bad_pods
            elif kind in listed.filed:
                self.filed[kind] = listed.filed[kind]
                self.pages.listed_whole(kind)
            else:
                self.filed.pop(kind, None)

    def notify(self, subject: str, warning: str) -> None:
        """Set a warning, or with empty text take it back."""
        with self.lock:
            if self.notices.get(subject, "") != warning:
                self._touch()
                self.notices[subject] = warning

    def _touch(self) -> None:
        self.version += 1
        self.cache = {}

    def _commit(self, draft: Draft) -> None:
        pods = self._by_key()
        check_pod_count(len(pods) + len(draft.pods))
        self._touch()
        for (kind, key), uids in draft.deleted.items():
            self._delete(kind, key, uids)
        is_first_load = not pods
        if is_first_load:  # The draft's index then serves as it is.
            self._pods = draft.pods
        for pod in draft.pods.values():
            if not is_first_load:
                if (replaced := pods.get(pod.key)) is not None:
                    self._count(replaced, -1)
                pods.put(pod)
            self._count(pod, 1)
        for (kind, key), record in draft.others.items():
            self._of(kind)[key] = record
        for page in draft.pages:
            self.pages.add(page)
            if page.kind in FILED_KINDS:
                self._of(page.kind)
        self.unfiled_problems |= draft.unfiled_problems
        for kind, count in draft.skipped.items():
            self.skipped[kind] = self.skipped.get(kind, 0) + count

    def _delete(self, kind: str, key: str, uids: set[str]) -> None:
        others: Any = None if kind == "Pod" else self._of(kind)
        held = self._by_key().get(key) if others is None else others.get(key)
        if held is None or not is_among(held.uid, uids):
            return
        if others is None:
            self._by_key().remove(key)
            self._count(held, -1)
        else:
            del others[key]
        if key in self.filed.get(f"{kind}Metrics", ()):  # A namesake must not inherit it.
            del self._of(f"{kind}Metrics")[key]

    def _of(self, kind: str) -> dict[str, Any]:
        """The objects of one kind, to be changed."""
        if kind == "Node":
            self.node_cache = {}
            return self.nodes
        if kind in self._shared_kinds or kind not in self.filed:
            self._shared_kinds.discard(kind)
            self.filed[kind] = self.filed.get(kind, {}).copy()
        return self.filed[kind]

    def _count(self, pod: Pod, sign: int) -> None:
        tenancy = self.tenancies.get(pod.node)
        if tenancy is None:
            tenancy = self.tenancies[pod.node] = Tenancy(self._token)
        elif tenancy.owner is not self._token:
            tenancy = self.tenancies[pod.node] = tenancy.copy(self._token)
        tenancy.count(pod, sign)
        if not tenancy.footprint.pods and not tenancy.bad_pods:
            del self.tenancies[pod.node]
        if pod.problem is not None:
            _index(self.bad_pods, pod, sign)
        elif pod.node:
            total = self.namespaces.get(pod.namespace)
            if total is None:
                total = self.namespaces[pod.namespace] = Footprint()
            total.add(pod.footprint, sign)
            if not total.pods:
                del self.namespaces[pod.namespace]
            if pod.anti_affinity.data:
                self._count_repeller(pod, sign)

    def _count_repeller(self, pod: Pod, sign: int) -> None:
        unmerged = None if is_stored(pod.uid, pod.standing.phase) else pod.labels
        alike = pod.anti_affinity, pod.namespace, unmerged
        nodes = self.repellers.get(alike)
        if nodes is None:
            nodes = self.repellers[alike] = {}
        nodes[pod.node] = count = nodes.get(pod.node, 0) + sign
        if not count:
            del nodes[pod.node]
            if not nodes:
                del self.repellers[alike]


def check_pod_count(count: int) -> None:
    if count > MOST_PODS:
        raise IngestError(f"a state holds up to the limit of {MOST_PODS:,} pods")


def _index(pods: dict[str, Pod], pod: Pod, sign: int) -> None:
    if sign > 0:
        pods[pod.key] = pod
    else:
        del pods[pod.key]
