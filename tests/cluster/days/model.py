"""The pools, loads, nodes and pods of a simulated day."""

from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from kubeqty.packing import NodeType

EPOCH = 1_700_000_000  # Far from the real clock, which a scaler must not read
STEP, DRAIN, FLAP, TOLERATED, SLOTS = 30, 60, 300, 300, 32  # Seconds, and the pods to a node
ORDERED, REGISTERED, READY, EQUIPPED, SERVING, LOST = range(6)
POOL, KIND, ZONE = "example.com/pool", "example.com/kind", "topology.kubernetes.io/zone"
GPU, TPU, CONTROL = "nvidia.com/gpu", "google.com/tpu", "node-role.kubernetes.io/control-plane"
VOLCANO, POD_GROUP = "scheduling.k8s.io/group-name", "scheduling.x-k8s.io/pod-group"
JOBSET = "jobset.sigs.k8s.io/jobset-name"
CORDON, UNREACHABLE = "node.kubernetes.io/unschedulable", "node.kubernetes.io/unreachable"
UNREADY = ["node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized"]
Json = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    name: str
    kind: str  # A label of nodes, which pods select
    size: tuple[float, float, int]  # CPUs, Gi and accelerators

    def devices(self) -> dict[str, str]:
        return {TPU if self.kind == "tpu" else GPU: str(self.size[2])} if self.size[2] else {}

    def amounts(self) -> dict[str, str]:
        return {"cpu": str(self.size[0]), "memory": f"{self.size[1]}Gi"}


@dataclass(frozen=True)
class Pool(Shape):
    price: float  # An hour
    most: int
    least: int = 0
    start: int = 0  # Nodes in each zone at first. With none, the scaler is given the pool's types.
    zones: str = "a"
    group: int = 1  # A pool of such hosts is one slice, as on GKE.
    burn_in: int = 0  # Seconds under a taint that no type tells of
    out: int = 0  # It is out of stock until this minute.
    silent: bool = False  # Orders then hang, and are not refused.
    duds: tuple[int, ...] = ()  # These purchases, counted from 1, never get ready.
    reclaims: tuple[int, ...] = ()  # The youngest node is lost at each of these minutes.

    def stages(self) -> list[int]:
        """The usual seconds to register, get ready, show accelerators and end the burn-in."""
        return [180, 60, 60, self.burn_in] if self.size[2] else [90, 30, 0, self.burn_in]

    def room(self) -> list[float]:
        return [a - b for a, b in zip((*self.size, SLOTS), (*AGENT.size, 1), strict=True)]

    def node_type(self, zone: str) -> NodeType:
        (cpu, memory, _, slots), name = self.room(), f"{self.name}-{zone}"
        free = {"cpu": str(cpu), "memory": f"{memory}Gi", "pods": str(slots)} | self.devices()
        labels = {POOL: self.name, KIND: self.kind, ZONE: zone}
        taints = [{"key": key, "effect": "NoSchedule"} for key in self.devices()]
        return NodeType(name, free, self.price, None, labels, taints, self.group, pool=self.name)


@dataclass(frozen=True)
class Load(Shape):
    at: dict[int, int]  # By minute: the replicas from then on, or the pods of a new Job
    minutes: int = 0  # How long a Job's pod runs; 0 for a service
    gang: str = ""  # The key that marks its pods as a gang
    together: str = ""  # The node label that a gang must share
    zone: str = ""
    hopeless: bool = False  # It can never run, and is withdrawn after `minutes`.

    def selector(self) -> dict[str, str]:
        return {key: value for key, value in ((KIND, self.kind), (ZONE, self.zone)) if value}

    def template(self, owner: str) -> Json:
        resources = {"requests": self.amounts() | self.devices(), "limits": self.devices()}
        spec: Json = {"containers": [{"name": "main", "image": "x", "resources": resources}]}
        keys = [""] if self is AGENT else self.devices()
        spec["tolerations"] = [{"key": key, "operator": "Exists"} for key in keys]
        if self.together:
            term = {"labelSelector": {"matchLabels": {"app": owner}}, "topologyKey": self.together}
            rule = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
            spec["affinity"] = {"podAffinity": rule}
        metadata = {"labels": {"app": owner}, "annotations": {}}
        if self.gang:
            metadata["annotations" if self.gang == VOLCANO else "labels"][self.gang] = owner
        return {"metadata": metadata, "spec": spec | {"nodeSelector": self.selector()}}

    def deployment(self) -> Json:
        spec = {"replicas": self.at[0], "selector": {"matchLabels": {"app": self.name}}}
        head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": self.name}}
        return head | {"spec": spec | {"template": self.template(self.name)}}


class Scenario(NamedTuple):
    name: str
    hours: int
    pools: list[Pool]  # The control plane has the first one's label.
    loads: list[Load]
    ceilings: tuple[float, float, int, float]  # Money and waiting to their bounds, unused, cramped
    headroom: tuple[Load, ...] = ()  # At most one of each kind
    gpus: int = 0  # The limit on all GPUs, if any
    restarts: int = 0  # The scaler restarts each so many minutes, and after each order.


@dataclass(eq=False)
class Node:
    name: str
    pool: Pool
    zone: str
    due: list[float]  # When each phase begins. It is billed from the first to the last.
    free: list[float]  # CPUs, Gi, accelerators and pod slots
    is_excused: bool = False  # It has run a pod, or had no need to.
    phase: int = ORDERED
    ends: float = inf  # When a drained or lost node is deleted
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[str] = field(default_factory=list)

    def holds(self, load: Load) -> int:
        if set(self.taints) - set(load.devices()) or load.selector().items() - self.labels.items():
            return 0
        return int(min(a // b for a, b in zip(self.free, (*load.size, 1), strict=True) if b))

    def score(self, load: Load) -> float:
        return sum(100 * (self.free[i] - load.size[i]) // self.pool.size[i] for i in (0, 1)) // 2

    def charge(self, load: Load, sign: int) -> None:
        self.free = [a - sign * b for a, b in zip(self.free, (*load.size, 1), strict=True)]


@dataclass(eq=False)
class Pod:
    name: str
    load: Load
    owner: str
    created: float
    node: Node | None = None
    ends: float = inf


AGENT = Load("agent", "", (0.25, 0.5, 0), {})  # The DaemonSet
