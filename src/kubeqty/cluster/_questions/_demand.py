"""So many like pods, and the order in which several such are placed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise

from kubeqty.cluster._manifests._template import MEMBER, Origin, numbered
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._gangs import GANG_LABELS, gang_of
from kubeqty.cluster._rules._status import POD_NAME_LABEL, workload_of
from kubeqty.cluster._scheduling._alike import alike, label_keys_read
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._claims import UNNUMBERED
from kubeqty.cluster._scheduling._volumes._sources import WAITING_VOLUMES
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import CLAIM
from kubeqty.cluster._schema._records import Footprint, Pod, lazy_of
from kubeqty.cluster._store._store import Store

MOST_PARTS = 1000
MOST_ORDINALS = 150_000  # No cluster runs more pods.


@dataclass(slots=True, eq=False)
class Demand:
    """So many like pods that want nodes: a manifest's, or some of the state's own."""

    title: str  # Empty for the state's own pods, which are named when someone reads the answer
    pod: Pod
    wanted: int
    pods: list[Pod] = field(default_factory=list)  # The state's, which are bound and not copied
    stands_for: Pod | None = None  # The state's pending pod, of which its one pod is a copy
    node_name: str = ""
    is_new: bool = False  # It comes from a manifest, and so is charged to quotas.
    is_daemon: bool = False  # It wants one pod on each node that it may go to.
    skips_scheduler: bool = False
    refusal: str = ""  # By admission
    doubts: list[Doubt] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
    old_pods: int = 0  # How many pods it replaces, as an update
    existing: dict[int, bool] | None = None  # Of a StatefulSet's old pods, whether each stays
    served_nodes: frozenset[str] = frozenset()  # Where a DaemonSet's old pod stays
    is_stalled: bool = False  # Its refusal is then that of its rollout.
    own_gang: str = ""  # If its pod has no mark to show it
    required_topology: str = ""  # Kueue chooses a domain of this label that takes all its pods.
    first: int = 0  # The place of its first pod among its workload's

    @classmethod
    def of_pod(cls, pod: Pod) -> Demand:
        """For one of the state's pods. An evicted one still has its old node's name."""
        return cls("", pod, 1, [pod])

    @property
    def name(self) -> str:
        if self.title:
            return self.title
        if workload := workload_of(self.pod.labels.value()):
            return f"{self.pod.namespace}/{workload}"
        return f"{self.pod.key} and {len(self.pods) - 1:,} more" if self.pods[1:] else self.pod.key

    @property
    def gang(self) -> str:
        return gang_of(self.pod) or self.own_gang

    def question(self, simulation: Simulation) -> Question:
        return Question(
            simulation,
            self.pod,
            stands_for=self.stands_for or self.pod,
            node_name=self.node_name,
            is_new=self.is_new,
            is_daemon=self.is_daemon,
            skips_scheduler=self.skips_scheduler,
            origin=self.origin,
        )

    def pod_at(self, index: int, *, names_claims: bool = True) -> Pod:
        """One of its new pods, with the labels and the claims that are that one's own."""
        written = self.origin.get("numbered", {}).items()
        own = {key: numbered(value, self.origin, self.first + index) for key, value in written}
        pod, record = self.pod.copy(), self.pod.labels.value()
        if own:
            pod.labels = lazy_of(record._replace(labels=record.labels | own))
        if names_claims and self.origin.get("claims"):
            claims = self.pod.claims.value()
            volumes = [
                volume._replace(claim=numbered(volume.claim, self.origin, self.first + index))
                for volume in claims.volumes
            ]
            pod.claims = lazy_of(claims._replace(volumes=tuple(volumes)))
        return pod

    def _numbered_claims(self) -> list[str]:
        """The keys of the claims that are named for a pod's ordinal, with that left open."""
        names = [name for name, _ in self.origin.get("claims", {}).values() if UNNUMBERED in name]
        if pod_name := self.origin.get("numbered", {}).get(POD_NAME_LABEL):
            volumes = self.pod.claims.value().volumes
            names += [f"{pod_name}-{v.name}" for v in volumes if v.template and not v.claim]
        return [f"{self.pod.namespace}/{name}" for name in names]

    def have_claims(self, store: Store) -> Iterator[bool]:
        """For each ordinal, whether it has a claim already, or a volume that waits for one."""
        claims = self._numbered_claims()
        if not claims:
            return
        for index in range(MOST_ORDINALS):
            keys = [numbered(claim, self.origin, index) for claim in claims]
            yield any(key in store.held(CLAIM) or key in WAITING_VOLUMES.of(store) for key in keys)


def demands_of(pods: list[Pod], keys: set[str]) -> list[Demand]:
    """For the state's own pods. `keys` are the labels that tell them apart."""
    return [Demand("", like[0], len(like), like) for like in alike(pods, keys, by_workload=True)]


def in_parts(
    simulation: Simulation, demands: list[Demand], *, by_claims: bool = True, by_gangs: bool = False
) -> list[list[Demand]]:
    """Some labels differ between a workload's pods. If a selector reads one, they go apart.

    With `by_claims`, so does each pod of a StatefulSet that exists, or whose claims do.
    """
    keys: set[str] = set()
    if any(demand.origin.get("numbered") or demand.origin.get("prefixes") for demand in demands):
        keys = label_keys_read(simulation, [demand.pod for demand in demands])
    keys |= GANG_LABELS if by_gangs else set()
    return [_parts(simulation.store, demand, keys, by_claims) for demand in demands]


def _parts(store: Store, demand: Demand, keys: set[str], by_claims: bool) -> list[Demand]:
    origin, wanted = demand.origin, demand.wanted
    known = {*demand.pod.labels.value().labels, *origin.get("lacks", ())}
    prefixes = tuple(origin.get("prefixes", ()))
    if any(key.startswith(prefixes) for key in keys - known - GANG_LABELS):
        demand = replace(demand, doubts=[*demand.doubts, Doubt.OPERATOR_LABELS])
    read = "".join(value for key, value in origin.get("numbered", {}).items() if key in keys)
    size = wanted
    if read:
        size = 1 if MEMBER in read else origin.get("group_size") or 1
    if wanted > size * MOST_PARTS:
        demand, size = replace(demand, doubts=[*demand.doubts, Doubt.NUMBERED_LABELS]), wanted

    with_claims = set(compress(range(wanted if by_claims else 0), demand.have_claims(store)))
    existing = demand.existing or {}
    alone = with_claims | existing.keys()
    if wanted <= size and not alone:
        return [demand]

    parts = []
    cuts = {*range(0, wanted, size), *alone, *(index + 1 for index in alone), wanted}
    for first, end in pairwise(sorted(cuts)):
        if not existing.get(first):
            pod = demand.pod_at(first, names_claims=first in with_claims)
            parts.append(replace(demand, pod=pod, wanted=end - first, first=first))
            parts[-1].doubts = demand.doubts.copy()
    return parts or [replace(demand, wanted=0)]


class Sizes:
    """Orders pods by priority, as the scheduler's queue does, and then by their share of a node."""

    def __init__(self, offers: Iterable[Amounts]) -> None:
        self._largest: Amounts = {}
        for amounts in {id(offer): offer for offer in offers}.values():  # Like nodes share one.
            for name, amount in amounts.items():
                self._largest[name] = max(amount, self._largest.get(name, 0))
        self._shares: dict[Footprint, list[int]] = {}

    def of(self, pod: Pod) -> tuple[int, list[int]]:
        """The largest sorts first."""
        shares = self._shares.get(pod.footprint)
        if shares is None:
            requests = pod.footprint.requests().items()
            shares = [-(need << 64) // (self._largest.get(name) or 1) for name, need in requests]
            shares = self._shares[pod.footprint] = sorted(shares)
        return -pod.priority, shares

    def largest_first(self, demands: list[Demand]) -> list[Demand]:
        """A DaemonSet reaches a node before any other pod does."""
        return sorted(demands, key=lambda demand: (not demand.is_daemon, self.of(demand.pod)))
