"""What the builder makes of an object, whatever its encoding. Like objects share their parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from kubeqty.cluster._schema._common import Amounts, Taint
from kubeqty.cluster._schema._nodes import NodeFields, NodeLabels
from kubeqty.cluster._schema._pods import (
    AntiAffinity,
    Binding,
    Claims,
    Constraints,
    Labels,
    OwnFields,
    PodResources,
    PodSections,
    PodStatus,
)

Value = TypeVar("Value")
Derived = TypeVar("Derived")

DEFAULT_NAMESPACE = "default"

# A lane is one of a Footprint's int64 fields. MOST_PODS amounts below this limit cannot overflow
# one, and a larger amount is kept as a Python int.
LANE_LIMIT = 2**38
MOST_PODS = 2**24


# A compiled class cannot be generic. Type checkers read this one, and Cython drops it.
if 0 > 1:

    class Lazy(Generic[Value]):
        data: Any
        _value: Value

        def __init__(self, unfold: Callable[[Any], Value], data: Any) -> None: ...
        def value(self) -> Value: ...  # type: ignore[empty-body]
        def value_once(self) -> Value: ...  # type: ignore[empty-body]
        def derived(  # type: ignore[empty-body]
            self,
            derive: Callable[[Value], Derived],
            short_way: Callable[[Any], Derived | None] | None = None,
        ) -> Derived: ...


class Lazy:  # type: ignore[no-redef]
    """One section of an object, as a walker copied it. It is decoded when a rule first asks.

    Its `data` is false if it has no field.
    """

    __slots__ = ("__weakref__", "_derive", "_derived", "_unfold", "_value", "data")

    def __init__(self, unfold: Callable[[Any], Any], data: Any) -> None:
        self._unfold, self.data = unfold, data
        self._value = self._derived = None
        self._derive: object = None

    def value(self) -> Any:
        if self._value is None:
            self._value = self._unfold(self.data)
        return self._value

    def value_once(self) -> Any:
        """As `value`, but the result is not kept. Most sections are needed only once."""
        return self._unfold(self.data) if self._value is None else self._value

    def derived(self, derive: Callable[[Any], Any], short_way: Any = None) -> Any:
        """What a function makes of the value, kept for the next object like this one.

        The slot is named by the first function that fills it, so no other gets that result. A
        `short_way` is tried first. It takes the `data`, and gives the same result or None.
        """
        if self._derive is derive:
            return self._derived
        derived = None if short_way is None else short_way(self.data)
        if derived is None:
            derived = derive(self.value_once())
        if self._derive is None:
            self._derived, self._derive = derived, derive
        return derived


def lazy_of(record: Value) -> Lazy[Value]:
    """For a section that no walker read."""
    lazy: Lazy[Any] = Lazy(tuple, any(record))  # type: ignore[arg-type]
    lazy._value = record
    return lazy


class Footprint:
    """What one pod takes from a node, or a sum of those, in scheduler units.

    The amounts that nearly every pod has lie in lanes, which are machine words when compiled.
    """

    __slots__ = (
        *("pods", "cpu", "memory", "disk", "cpu_limit", "memory_limit"),
        *(
            "assumed_cpu",
            "assumed_memory",
            "claimants",
            "has_host_ports",
            "other_requests",
            "other_limits",
        ),
    )

    def __init__(self) -> None:
        self.pods = self.cpu = self.memory = self.disk = self.cpu_limit = self.memory_limit = 0
        # What the scheduler's score adds for containers that request none.
        self.assumed_cpu = self.assumed_memory = 0
        self.claimants = 0  # Pods whose resource claims take more, which kubeqty does not count.
        self.has_host_ports = False  # Of one pod, and never of a sum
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

    def forgo(self, name: str, pod: Footprint) -> None:
        """Take away what one pod that was added has of a resource with no lane."""
        self.other_requests = _added(self.other_requests, {name: pod.request(name)}, -1)
        self.other_limits = _added(self.other_limits, {name: pod.limit(name)}, -1)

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

    def taken(self, name: str, is_scored: bool) -> int:
        """The score counts a little CPU and memory for each container that requests none."""
        if not is_scored:
            return self.request(name)
        return self.request(name) + (self.assumed_cpu if name == "cpu" else self.assumed_memory)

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


UNCOUNTED = Footprint()


class Problem(NamedTuple):
    object: str
    field: str
    message: str


class Pod:
    """`footprint` is UNCOUNTED if the pod has finished, or has a `problem`."""

    __slots__ = (
        *("key", "node", "namespace", "priority", "status", "footprint", "problem", "binding"),
        *("_own", "_unfold_own", "resources", "labels", "constraints", "anti_affinity", "claims"),
    )
    kind = "Pod"

    key: str  # namespace/name
    node: str
    namespace: str
    priority: int
    status: PodStatus
    footprint: Footprint
    problem: Problem | None
    binding: Lazy[Binding] | None  # Held so that the walker remembers it, for the node's next pod.
    _own: Any  # This and _unfold_own stand for a Lazy, which would take 56 bytes more.
    _unfold_own: Callable[[Any], OwnFields]
    resources: Lazy[PodResources]
    labels: Lazy[Labels]
    constraints: Lazy[Constraints]
    anti_affinity: Lazy[AntiAffinity]
    claims: Lazy[Claims]

    @property
    def name(self) -> str:
        return self.key[len(self.namespace) + 1 :]

    @property
    def uid(self) -> str:
        return self.own().uid

    def own(self) -> OwnFields:
        """Decoded each time. Its name is left out, since the key has that."""
        return self._unfold_own(self._own)

    def set_status(self, status: PodStatus) -> None:
        """This and `set_own` are only for a pod that is not yet in a store."""
        self.status, self.priority = status, status.priority or 0
        self.namespace = status.namespace or DEFAULT_NAMESPACE

    def set_own(self, name: str, own: Any, unfold_own: Callable[[Any], OwnFields]) -> None:
        self.key = f"{self.namespace}/{name}"
        self._own, self._unfold_own = own, unfold_own

    def copy(self) -> Pod:
        pod = Pod.__new__(Pod)
        pod.key, pod.node, pod.binding = self.key, self.node, self.binding
        pod.namespace, pod.priority, pod.status = self.namespace, self.priority, self.status
        pod.footprint, pod.problem = self.footprint, self.problem
        pod._own, pod._unfold_own = self._own, self._unfold_own
        pod.resources, pod.labels = self.resources, self.labels
        pod.constraints, pod.anti_affinity = self.constraints, self.anti_affinity
        pod.claims = self.claims
        return pod


def pod_of(sections: PodSections, footprint: Footprint) -> Pod:
    pod = Pod.__new__(Pod)
    pod.set_status(sections.status)
    pod.set_own(sections.own.name, sections.own, OwnFields._make)
    pod.node, pod.binding, pod.footprint, pod.problem = sections.binding.node, None, footprint, None
    pod.resources, pod.labels = lazy_of(sections.resources), lazy_of(sections.labels)
    pod.constraints = lazy_of(sections.constraints)
    pod.anti_affinity, pod.claims = lazy_of(sections.anti_affinity), lazy_of(sections.claims)
    return pod


class Standing(NamedTuple):
    """How a node stands. Most nodes of a pool share one."""

    taints: tuple[Taint, ...] = ()
    schedulable: bool = True
    conditions: dict[str, str] = {}  # noqa: RUF012 (it is never changed)
    terminating: bool = False
    is_virtual: bool = False


class Node:
    """A virtual one stands for a service that runs pods, so its room is a made-up figure."""

    __slots__ = (
        *("key", "own", "capacity", "allocatable", "_labels", "problem"),
        *("taints", "schedulable", "conditions", "ready", "terminating", "is_virtual"),
    )
    kind = "Node"

    def __init__(
        self,
        name: str,
        own: Lazy[NodeFields],
        capacity: Amounts,
        allocatable: Amounts,
        labels: Lazy[NodeLabels],
        standing: Standing,
        problem: Problem | None = None,
    ) -> None:
        self.key, self.own, self._labels, self.problem = name, own, labels, problem
        self.capacity, self.allocatable = capacity, allocatable  # In nano-units; in scheduler units
        self.taints, self.schedulable, self.conditions, self.terminating, self.is_virtual = standing
        self.ready = self.conditions.get("Ready") == "True"

    def changed(self, **changes: Any) -> Node:
        """It takes the fields of a Standing."""
        held = self.taints, self.schedulable, self.conditions, self.terminating, self.is_virtual
        standing, amounts = Standing(*held)._replace(**changes), (self.capacity, self.allocatable)
        return Node(self.key, self.own, *amounts, self._labels, standing, self.problem)

    @property
    def uid(self) -> str:
        return self.own.value().uid

    @property
    def created(self) -> int | None:
        """In Unix seconds."""
        return self.own.value().created

    @property
    def labels(self) -> dict[str, str]:
        return self._labels.value().labels

    @property
    def marks(self) -> dict[str, str]:
        return self._labels.value().marks
