"""Why a node stays, however much room the others have."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from kubeqty.cluster._questions._answers import Cause
from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._doubts import doubts_of_listing, names_of, not_assumed
from kubeqty.cluster._questions._planning._node_types import Pools
from kubeqty.cluster._questions._shrinking._volumes import BoundVolumes, has_unread_volumes
from kubeqty.cluster._rules._controllers import Fate, built_in_controller, fate_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._gangs import gang_of
from kubeqty.cluster._rules._nodes import counts_in_pool, is_control_plane
from kubeqty.cluster._rules._status import controller_of, stays_on_its_node
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._question import NOMINEES
from kubeqty.cluster._schema._pods import DO_NOT_DISRUPT, SAFE_TO_EVICT, SAFE_VOLUMES
from kubeqty.cluster._schema._records import Node, Pod
from kubeqty.cluster._store._store import Store

_NANOS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOS["h"] = 60 * _NANOS["m"]
_DURATION = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOS)})")


class Keep(NamedTuple):
    """Why one node stays."""

    cause: Cause
    words: str
    doubts: tuple[str, ...] = ()  # If only these stand in the way

    @property
    def heading(self) -> str:
        return f"{self.cause.value}: {', '.join(self.doubts)}" if self.doubts else self.cause.value


def in_doubt(subject: str, doubts: Iterable[Doubt]) -> Keep:
    names = tuple(names_of(doubts))
    return Keep(Cause.DOUBT, f"{subject} is in doubt: {', '.join(names)}", names)


class Keeps:
    """The reasons that keep a node, and that no drain need be tried for."""

    def __init__(
        self,
        store: Store,
        pools: Pools,
        asker: Asker[Any],
        min_nodes: Mapping[str, int],
        deletes_emptydirs: bool,
        keep: Collection[str] = (),
    ) -> None:
        self._store, self.pools, self.asker = store, pools, asker
        self._min_nodes, self._deletes_emptydirs, self._keep = min_nodes, deletes_emptydirs, keep
        self._sizes = Counter[str]()  # Of the pools that have a minimum
        for kind in pools.kinds:
            if kind.pool in min_nodes:
                self._sizes[kind.pool] += sum(map(counts_in_pool, kind.nodes))
        self._volumes = BoundVolumes(store)
        self._nominees = {pod.status.nominated_node: pod for pod in NOMINEES.of(store)}
        self._of_nodes: dict[str, Keep | None] = {}

    def of_node(self, node: Node) -> Keep | None:
        if node.key not in self._of_nodes:
            self._of_nodes[node.key] = self._of_node(node)
        return self._of_nodes[node.key]

    def _of_node(self, node: Node) -> Keep | None:
        name, marks = node.key, [key for key, value in node.marks.items() if value == "true"]
        if self.pools.key not in node.labels:
            return Keep(Cause.NO_POOL, f"it has no {self.pools.by}")
        if name in self._keep:
            return Keep(Cause.NAMED, "it is named to be kept")
        if self._store.is_uncertain(node):
            return Keep(Cause.UNCERTAIN, "it is uncertain: it or one of its pods could not be read")
        if is_control_plane(node):
            return Keep(Cause.CONTROL_PLANE, "it is part of the control plane")
        if name in self.pools.starting:
            return Keep(Cause.STARTING, "it is starting")
        if node.is_virtual:
            return Keep(Cause.VIRTUAL, "it is a virtual node, with no machine to give back")
        if marks:
            return Keep(Cause.MARKED, f"it has the annotation {marks[0]}")
        if nominee := self._nominees.get(name):
            return needed_by(nominee.key)
        pods = self._store.pods_on(name).pods()
        found = [(pod.key, keep) for pod in pods if (keep := self._of_pod(pod))]
        return min(found)[1] if found else self._of_state

    def of_successors(self, pods: list[Pod]) -> Keep | None:
        """These have just moved to the node, so a mark that lasts for a time holds anew."""
        for pod in pods:
            if _nanos_in((marks := pod.labels.value().marks).get(DO_NOT_DISRUPT, "")):
                return _marked(pod, DO_NOT_DISRUPT, marks)
        return None

    def of_volumes(self, node: int, staying: Mask) -> Keep | None:
        if volume := self._volumes.reached_only_by(node, staying):
            words = f"a claim is bound to {volume}, a volume that only it reaches"
            return Keep(Cause.VOLUME, words)
        return None

    def of_pool(self, pool: str, removed: int) -> Keep | None:
        """For the next node, once the pool has lost so many."""
        least = self._min_nodes.get(pool, 0)
        if not least or self._sizes[pool] - removed > least:
            return None
        return Keep(Cause.MINIMUM, f"the pool {pool} is at its minimum of {least:,}")

    @cached_property
    def _of_state(self) -> Keep | None:
        if doubts := not_assumed(doubts_of_listing(self._store), self.asker.assume):
            return in_doubt("the list of its pods", doubts)
        if Doubt.VOLUMES not in self.asker.assume and has_unread_volumes(self._store):
            return in_doubt("whether it holds a local volume", [Doubt.VOLUMES])
        return None

    def _of_pod(self, pod: Pod) -> Keep | None:
        if pod.status.terminating:
            return None
        labels = pod.labels.value()
        marks = labels.marks
        if DO_NOT_DISRUPT in marks and self._is_protected(pod, marks[DO_NOT_DISRUPT]):
            return _marked(pod, DO_NOT_DISRUPT, marks)
        if stays_on_its_node(labels) or is_safe_to_evict(pod):
            return None
        owner = controller_of(labels)
        if owner is None:
            return Keep(Cause.NO_CONTROLLER, f"the pod {pod.key} has no controller")
        if marks.get(SAFE_TO_EVICT) in ("false", "on-completion"):
            return _marked(pod, SAFE_TO_EVICT, marks)
        kind = built_in_controller(pod)
        if kind == "Job" or (not kind and fate_of(pod) is Fate.LOST):
            words = f"the pod {pod.key} of the {owner.kind} {owner.name} would lose its work"
            return Keep(Cause.RUNS_TO_COMPLETION, words)
        if gang := gang_of(pod):
            return Keep(Cause.GANG, f"the pod {pod.key} is of use only with the rest of {gang}")
        if pod.claims.data:
            return self._of_local_data(pod, marks.get(SAFE_VOLUMES, "").split(","))
        return None

    def _of_local_data(self, pod: Pod, safe: list[str]) -> Keep | None:
        for volume in pod.claims.value().volumes:
            is_on_disk = volume.empty_dir is not None and volume.empty_dir.medium != "Memory"
            is_lost = volume.host_path or (is_on_disk and not self._deletes_emptydirs)
            if is_lost and volume.name not in safe:
                kind = "hostPath" if volume.host_path else "emptyDir"
                words = f"the pod {pod.key} keeps local data in the {kind} volume {volume.name}"
                return Keep(Cause.HOST_PATH if volume.host_path else Cause.EMPTY_DIR, words)
        return None

    def _is_protected(self, pod: Pod, written: str) -> bool:
        """For good, or for a duration from the pod's start."""
        nanos, started = _nanos_in(written), pod.own().started
        is_early = started is None or (self.asker.now - started) * 10**9 < nanos
        return written == "true" or (nanos > 0 and is_early)


def is_safe_to_evict(pod: Pod) -> bool:
    return pod.labels.value().marks.get(SAFE_TO_EVICT) == "true"


def _nanos_in(written: str) -> float:
    """Of a duration such as 1h30m. Any other text is none."""
    if not written or _DURATION.sub("", written):
        return 0
    return sum(float(count) * _NANOS[unit] for count, unit in _DURATION.findall(written))


def needed_by(pending: str, room: str = "its room") -> Keep:
    return Keep(Cause.NEEDED, f"the pending pod {pending} needs {room}")


def _marked(pod: Pod, key: str, marks: dict[str, str]) -> Keep:
    return Keep(Cause.POD_MARKED, f"the pod {pod.key} has {key}: {marks[key]}")
