"""What the builder makes of an object, whatever its encoding. Like objects share their parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._schema._fields import Amounts, PodSections, PodStatus, Taint

DEFAULT_NAMESPACE = "default"

# An amount from here on is kept as a Python int. So MOST_PODS smaller ones cannot overflow a lane.
LANE_LIMIT = 2**38
MOST_PODS = 2**24


class Lazy:
    """One section of an object, as a walker copied it. It is decoded when a rule first asks."""

    __slots__ = ("__weakref__", "_record", "_unfold", "data", "derived")

    def __init__(self, unfold: Callable[[Any], Any], data: Any) -> None:
        self._unfold = unfold
        self.data = data
        self._record: Any = None
        # What its reader worked out, such as a Footprint, kept for the next object like this one.
        self.derived: Any = None

    def value_once(self) -> Any:
        """As `record`, but the result is not kept. Most sections are needed only once."""
        return self._unfold(self.data) if self._record is None else self._record

    def value(self) -> Any:
        if self._record is None:
            self._record = self._unfold(self.data)
        return self._record


def lazy_of(record: Any) -> Lazy:
    """For a section that no walker read. Like any other, it has no data if it has no field."""
    lazy = Lazy(tuple, any(record))
    lazy._record = record
    return lazy


class Footprint:
    """What one pod takes from a node, or a sum of those, in scheduler units.

    The amounts that nearly every pod has lie in lanes, which are machine words when compiled.
    """

    __slots__ = (
        *("pods", "cpu", "memory", "disk", "cpu_limit", "memory_limit"),
        *("assumed_cpu", "assumed_memory", "claimants", "other_requests", "other_limits"),
    )

    def __init__(self) -> None:
        self.pods = self.cpu = self.memory = self.disk = self.cpu_limit = self.memory_limit = 0
        # What the scheduler's score adds for containers that request none.
        self.assumed_cpu = self.assumed_memory = 0
        self.claimants = 0  # Pods whose resource claims take more, which kubeqty does not count.
        self.other_requests: Amounts | None = None
        self.other_limits: Amounts | None = None

    def set_request(self, name: str, amount: int) -> None:
        fits_a_lane = amount < LANE_LIMIT
        if fits_a_lane and name == "cpu":
            self.cpu = amount
        elif fits_a_lane and name == "memory":
            self.memory = amount
        elif fits_a_lane and name == "ephemeral-storage":
            self.disk = amount
        elif amount and name != "pods":
            self.other_requests = _added(self.other_requests, {name: amount}, 1)

    def set_limit(self, name: str, amount: int) -> None:
        fits_a_lane = amount < LANE_LIMIT
        if fits_a_lane and name == "cpu":
            self.cpu_limit = amount
        elif fits_a_lane and name == "memory":
            self.memory_limit = amount
        elif amount:
            self.other_limits = _added(self.other_limits, {name: amount}, 1)

    def add(self, other: Footprint, sign: int) -> None:
        """Add the other, or with a sign of -1 take away one that was added."""
        self.pods += sign * other.pods
        self.cpu += sign * other.cpu
        self.memory += sign * other.memory
        self.disk += sign * other.disk
        self.cpu_limit += sign * other.cpu_limit
        self.memory_limit += sign * other.memory_limit
        self.assumed_cpu += sign * other.assumed_cpu
        self.assumed_memory += sign * other.assumed_memory
        self.claimants += sign * other.claimants
        if other.other_requests is not None:
            self.other_requests = _added(self.other_requests, other.other_requests, sign)
        if other.other_limits is not None:
            self.other_limits = _added(self.other_limits, other.other_limits, sign)

    def copy(self) -> Footprint:
        twin = Footprint()
        twin.add(self, 1)
        return twin

    def request(self, name: str) -> int:
        other = 0 if self.other_requests is None else self.other_requests.get(name, 0)
        if name == "cpu":
            return other + self.cpu
        if name == "memory":
            return other + self.memory
        if name == "pods":
            return self.pods
        return other + self.disk if name == "ephemeral-storage" else other

    def limit(self, name: str) -> int:
        other = 0 if self.other_limits is None else self.other_limits.get(name, 0)
        if name == "cpu":
            return other + self.cpu_limit
        return other + self.memory_limit if name == "memory" else other

    def names_beyond(self, offered: Amounts) -> set[str]:
        """What is requested or limited, and is not offered."""
        names = set()
        if (self.cpu or self.cpu_limit) and "cpu" not in offered:
            names.add("cpu")
        if (self.memory or self.memory_limit) and "memory" not in offered:
            names.add("memory")
        if self.disk and "ephemeral-storage" not in offered:
            names.add("ephemeral-storage")
        if self.pods and "pods" not in offered:
            names.add("pods")
        for others in self.other_requests, self.other_limits:
            if others is not None:
                names |= others.keys() - offered.keys()
        return names

    def requests(self) -> Amounts:
        """Sorted by name, and without zeros."""
        lanes = {"cpu": self.cpu, "ephemeral-storage": self.disk, "memory": self.memory}
        lanes["pods"] = self.pods
        return _joined(lanes, self.other_requests)

    def stated_requests(self) -> Amounts:
        """Without the pod slots, which no manifest states."""
        requests = self.requests()
        del requests["pods"]
        return requests

    def limits(self) -> Amounts:
        return _joined({"cpu": self.cpu_limit, "memory": self.memory_limit}, self.other_limits)


def _added(total: Amounts | None, amounts: Amounts, sign: int) -> Amounts | None:
    """Changes `total`. An amount that falls to zero is dropped, so that churn leaves no trace."""
    if total is None:
        total = {}
    for name, amount in amounts.items():
        total[name] = total.get(name, 0) + sign * amount
        if not total[name]:
            del total[name]
    return total or None


def _joined(lanes: Amounts, others: Amounts | None) -> Amounts:
    if others is not None:
        _added(lanes, others, 1)
        lanes = dict(sorted(lanes.items()))
    return {name: amount for name, amount in lanes.items() if amount}


class Problem(NamedTuple):
    object: str
    field: str
    message: str


class Pod:
    """`footprint` is None if the pod has finished, or has a `problem`."""

    __slots__ = (
        *("key", "uid", "node", "namespace", "priority", "status", "footprint", "problem"),
        *("binding", "resources", "labels", "constraints", "anti_affinity"),
    )
    kind = "Pod"

    key: str  # namespace/name
    uid: str
    node: str
    namespace: str
    priority: int
    status: PodStatus
    footprint: Any
    problem: Problem | None
    binding: Lazy | None  # Held only so that the walker remembers it, for the node's next pod.
    resources: Lazy
    labels: Lazy
    constraints: Lazy
    anti_affinity: Lazy

    @property
    def name(self) -> str:
        return self.key[len(self.namespace) + 1 :]

    def sibling(
        self,
        name: str,
        uid: str,
        binding: Lazy,
        labels: Lazy,
        constraints: Lazy,
        anti_affinity: Lazy,
    ) -> Pod:
        """Another pod with this one's status and resources."""
        pod = Pod.__new__(Pod)
        pod.key, pod.uid = f"{self.namespace}/{name}", uid
        pod.binding, pod.node = binding, binding.derived
        pod.namespace, pod.status, pod.priority = self.namespace, self.status, self.priority
        pod.resources, pod.footprint, pod.problem = self.resources, self.footprint, None
        pod.labels, pod.constraints, pod.anti_affinity = labels, constraints, anti_affinity
        return pod


def new_pod(
    name: str,
    uid: str,
    node: str,
    status: PodStatus,
    footprint: Footprint | None,
    resources: Lazy,
    labels: Lazy,
    constraints: Lazy,
    anti_affinity: Lazy,
) -> Pod:
    pod = Pod.__new__(Pod)
    pod.namespace = status.namespace or DEFAULT_NAMESPACE
    pod.key = f"{pod.namespace}/{name}"
    pod.uid, pod.node, pod.footprint, pod.problem = uid, node, footprint, None
    pod.status, pod.priority = status, status.priority or 0
    pod.binding, pod.resources, pod.labels = None, resources, labels
    pod.constraints, pod.anti_affinity = constraints, anti_affinity
    return pod


def pod_of(sections: PodSections, footprint: Footprint) -> Pod:
    identity, binding, status, *rest = sections
    resources, labels, constraints, anti_affinity = map(lazy_of, rest)
    name, uid, node = identity.name, identity.uid, binding.node
    return new_pod(
        name, uid, node, status, footprint, resources, labels, constraints, anti_affinity
    )


def moved(pod: Pod, name: str, node: str, labels: Lazy | None = None) -> Pod:
    """The pod as it would stand on another node or, with none, if it were pending again."""
    status = pod.status
    if status.nominated_node or status.phase != "Pending":
        status = status._replace(phase="Pending", nominated_node="")
    uid = pod.uid if name == pod.name else ""
    return new_pod(
        *(name, uid, node, status, pod.footprint, pod.resources),
        *(labels or pod.labels, pod.constraints, pod.anti_affinity),
    )


class Node:
    __slots__ = (
        *("key", "uid", "_created", "capacity", "allocatable", "_labels"),
        *("taints", "schedulable", "ready", "problem"),
    )
    kind = "Node"

    def __init__(
        self,
        name: str,
        uid: str,
        created: Lazy,
        capacity: Amounts,
        allocatable: Amounts,
        labels: Lazy,
        taints: tuple[Taint, ...],
        schedulable: bool,
        ready: bool,
        problem: Problem | None = None,
    ) -> None:
        self.key, self.uid, self._created = name, uid, created
        self.capacity, self.allocatable = capacity, allocatable  # In nano-units; in scheduler units
        self._labels, self.taints = labels, taints
        self.schedulable, self.ready, self.problem = schedulable, ready, problem

    def changed(self, taints: tuple[Taint, ...], schedulable: bool, allocatable: Amounts) -> Node:
        return Node(
            *(self.key, self.uid, self._created, self.capacity, allocatable, self._labels),
            *(taints, schedulable, self.ready, self.problem),
        )

    @property
    def created(self) -> int | None:
        """In Unix seconds. Only a plan asks, and to it a node of unknown age is not a new one."""
        try:
            seconds: int | None = self._created.value_once().created
        except BadField:
            return None
        return seconds

    @property
    def is_virtual(self) -> bool:
        """Such a node stands for a service that runs pods, so its room is a made-up figure."""
        return self.labels.get("type") == "virtual-kubelet"

    @property
    def labels(self) -> dict[str, str]:
        labels: dict[str, str] = self._labels.value().labels
        return labels
