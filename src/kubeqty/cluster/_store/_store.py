"""What was ingested, with running totals that each change keeps up in constant time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kubeqty._backend import answer_signals
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._schema._changes import ApiObject, Change, UnreadFile
from kubeqty.cluster._schema._kinds import KINDS, NODE, POD, Content, Kind
from kubeqty.cluster._schema._records import MOST_PODS, Footprint, Node, Pod, Problem
from kubeqty.cluster._store._pages import Pages
from kubeqty.cluster._store._reading import Reading
from kubeqty.cluster._store._transaction import SAMPLE_KINDS, PodsByKey, Transaction, keyed

PENDING = ""  # Stands for the node of a pod that has none.
FORBIDDEN = "forbidden"  # As the notice of a kind
OTHER_KINDS = [name for name, kind in KINDS.items() if kind.family]
_PODS_BETWEEN_SIGNALS = 4096
_NONE: dict[str, ApiObject] = {}


class NodePods:
    """The pods that name one node, whether or not it exists."""

    def __init__(self, owner: object) -> None:
        self.owner = owner  # Stores share a node_pods, until one of them changes it.
        self.footprint = Footprint()
        self.bad_pods = 0
        # A list is quicker to fill. It gives way to a dict when a pod first leaves.
        self._listed: list[Pod] = []
        self._by_key: dict[str, Pod] | None = None

    def pods(self) -> list[Pod]:
        return self._listed.copy() if self._by_key is None else list(self._by_key.values())

    def copy(self, owner: object) -> NodePods:
        twin = NodePods(owner)
        twin._listed, twin.footprint = self._listed.copy(), self.footprint.copy()
        twin._by_key = None if self._by_key is None else self._by_key.copy()
        twin.bad_pods = self.bad_pods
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


VACANT = NodePods(None)


class Store:
    """One version of a state. Once it has been copied, or handed to a reader, it must not change.

    An entry that falls to zero is dropped, so churn leaves no trace.
    """

    def __init__(self, reading: Reading) -> None:
        self.reading, self.release = reading, reading.release
        self.pods = PodsByKey()
        self.nodes: dict[str, Node] = {}
        self.pods_by_node: dict[str, NodePods] = {}
        self.namespaces: dict[str, Footprint] = {}  # Of bound pods
        self.bad_pods: dict[str, Pod] = {}
        self.objects: dict[str, dict[str, ApiObject]] = {}  # By kind, for each kind that was read
        self.partial: frozenset[str] = frozenset()  # Those of which only a question added some
        self.unserved: frozenset[str] = frozenset()  # The kinds that a live server does not have
        self.stray_problems: frozenset[Problem] = frozenset()
        self.had_bad_objects = False  # Besides pods. Until it has, nobody need look for them.
        self.skipped: dict[str, int] = {}
        self.pages = Pages()
        self.notices: dict[str, str] = {}  # Warnings from live access, by their subject
        self.placements = 0  # How many placements led to this state
        # These two are for _derived.py. All versions of a state share the second.
        self.derived: dict[object, object] = {}
        self.last_derived: dict[object, object] = {}
        # A copy shares each of these with its original, until it first changes that one.
        self._token = object()
        self._own_namespaces: dict[str, Footprint] = {}
        self._own_kinds: set[str] = set()

    def get(self, kind: str, key: str) -> Any:
        if kind == "Pod":
            return self.pods.get(key)
        return self.nodes.get(key) if kind == "Node" else self.objects.get(kind, {}).get(key)

    def pods_on(self, node: str) -> NodePods:
        return self.pods_by_node.get(node, VACANT)

    def is_uncertain(self, node: Node) -> bool:
        if self.bad_pods and self.pods_on(node.key).bad_pods:
            return True
        return node.problem is not None

    def unread_files(self) -> list[UnreadFile]:
        return sorted([each for each in self.stray_problems if isinstance(each, UnreadFile)])

    def held(self, kind: Kind[Any]) -> dict[str, Any]:
        """Its records, which must not be changed. Pods are by node, and the others by key."""
        if kind is POD:
            return self.pods_by_node
        return self.nodes if kind is NODE else self.objects.get(kind.name, _NONE)

    def content(self, kind: Kind[Content], key: str) -> Content | None:
        """None too for an object that could not be read."""
        held = self.objects.get(kind.name, _NONE).get(key)
        return None if held is None else held.content

    def contents(self, kind: Kind[Content]) -> dict[str, Content]:
        """Of all that could be read."""
        return {key: held.content for key, held in self.held(kind).items() if not held.problem}

    def uid(self, kind: Kind[Any], key: str) -> str:
        """Empty if the object is absent, or came from a manifest."""
        held = self.objects.get(kind.name, _NONE).get(key)
        return "" if held is None else held.uid

    def copy(self) -> Store:
        """Takes time in proportion to the nodes, and not to the pods."""
        twin = self._without_pods()
        twin.pods, twin.pods_by_node = self.pods.copy(), self.pods_by_node.copy()
        twin.namespaces, twin.bad_pods = self.namespaces.copy(), self.bad_pods.copy()
        return twin

    def recounted(self) -> Store:
        """A copy whose totals are made afresh, for when a commit was interrupted."""
        twin = self._without_pods()
        twin._put_pods(self.pods.values())
        return twin

    def after(self, changes: list[Change]) -> Store:
        twin, transaction = self.copy(), self.transaction(self.get, True)
        transaction.add(changes)
        twin.commit(transaction)
        twin.partial = self.partial.union(twin.objects.keys() - self.objects.keys())
        return twin

    def transaction(self, stored: Callable[[str, str], Any], collect: bool) -> Transaction:
        has_samples = not self.objects.keys().isdisjoint(SAMPLE_KINDS.values())
        return Transaction(stored, has_samples, collect)

    def with_kind(self, kind: str, listed: Store, is_unserved: bool) -> Store:
        """A copy with all objects of one kind from another store, or else with none."""
        twin = self.copy()
        twin.unserved = self.unserved | {kind} if is_unserved else self.unserved - {kind}
        twin.had_bad_objects |= listed.had_bad_objects
        if kind == "Node":
            twin.nodes = listed.nodes
        elif kind == "Pod":
            twin.pods, twin._token = listed.pods, listed._token
            twin.pods_by_node, twin.namespaces = listed.pods_by_node, listed.namespaces
            twin.bad_pods = listed.bad_pods
        elif kind in listed.objects:
            twin.objects[kind] = listed.objects[kind]
            twin.pages = twin.pages.with_whole(kind)
        else:
            twin.objects.pop(kind, None)
            twin.pages = twin.pages.without(kind)
        return twin

    def commit(self, transaction: Transaction) -> None:
        for kind, key in transaction.deleted:
            if kind != "Pod":
                self._of(kind).pop(key, None)
            elif (held := self.pods.put(key, None)) is not None:
                self._count(held, -1)
        pods = transaction.pods.values()
        if len(self.pods):
            self._put_pods(pods)
        elif pods:  # The transaction's index then serves as it is.
            self.pods = transaction.pods
            for number, pod in enumerate(pods):
                self._count(pod, 1)
                if not number % _PODS_BETWEEN_SIGNALS:
                    answer_signals()
        for (kind, key), record in transaction.others.items():
            self.had_bad_objects |= record.problem is not None
            self._of(kind)[key] = record
        for page in transaction.pages:
            if page.kind in OTHER_KINDS:
                self._of(page.kind)

    def _without_pods(self) -> Store:
        twin = Store(self.reading)
        twin.nodes = self.nodes
        twin.objects = self.objects.copy()
        twin.last_derived = self.last_derived
        twin.stray_problems, twin.skipped = self.stray_problems, self.skipped
        twin.unserved = self.unserved
        twin.partial, twin.had_bad_objects = self.partial, self.had_bad_objects
        twin.pages, twin.notices, twin.placements = self.pages, self.notices, self.placements
        return twin

    def _put_pods(self, pods: list[Pod]) -> None:
        for number, pod in enumerate(pods, 1):
            if (replaced := self.pods.put(pod.key, pod)) is not None:
                self._count(replaced, -1)
            self._count(pod, 1)
            if not number % _PODS_BETWEEN_SIGNALS:
                answer_signals()

    def _of(self, kind: str) -> dict[str, Any]:
        """The objects of one kind, to be changed."""
        if kind not in self._own_kinds:
            if kind == "Node":
                self.nodes = self.nodes.copy()
            else:
                self.objects[kind] = self.objects.get(kind, {}).copy()
            self._own_kinds.add(kind)
            self.partial -= {kind}
        return self.nodes if kind == "Node" else self.objects[kind]

    def _count(self, pod: Pod, sign: int) -> None:
        node_pods = self.pods_by_node.get(pod.node)
        if node_pods is None:
            node_pods = self.pods_by_node[pod.node] = NodePods(self._token)
        elif node_pods.owner is not self._token:
            node_pods = self.pods_by_node[pod.node] = node_pods.copy(self._token)
        node_pods.count(pod, sign)
        if not node_pods.footprint.pods and not node_pods.bad_pods:
            del self.pods_by_node[pod.node]
        if pod.problem is not None:
            _index(self.bad_pods, pod, sign)
        elif pod.node:
            total = self._own_namespaces.get(pod.namespace)
            if total is None:
                total = self.namespaces.get(pod.namespace, VACANT.footprint).copy()
                self.namespaces[pod.namespace] = self._own_namespaces[pod.namespace] = total
            total.add(pod.footprint, sign)
            if not total.pods:
                del self.namespaces[pod.namespace], self._own_namespaces[pod.namespace]


def changed_keys(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """The keys under which two versions do not share their entry."""
    names = []
    kept = 0
    for name, entry in after.items():
        held = before.get(name)
        kept += held is not None
        if held is not entry:
            names.append(name)
    return names if kept == len(before) else names + [name for name in before if name not in after]


def check_pod_count(count: int) -> None:
    if count > MOST_PODS:
        raise IngestError(f"a state holds up to the limit of {MOST_PODS:,} pods")


def _index(pods: dict[str, Pod], pod: Pod, sign: int) -> None:
    if sign > 0:
        pods[pod.key] = pod
    else:
        del pods[pod.key]
