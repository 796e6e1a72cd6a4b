"""Where one pod fits, how many times, and why not elsewhere."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts
from kubeqty.cluster._scheduling._demand import Demand
from kubeqty.cluster._scheduling._filters._filter import Refusal
from kubeqty.cluster._scheduling._filters._resources import Shortfall
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._session import Outcome, Session
from kubeqty.cluster._scheduling._unchecked import unchecked_of
from kubeqty.cluster._store._store import Store


@public
@dataclass(frozen=True)
class ClusterFit:
    """The answer of `ClusterState.fit`. It is true if one replica fits."""

    replicas: int
    """How many replicas can be placed, each counting against the next."""
    nodes: dict[str, int]
    """How many of those each node takes, for the nodes that take one."""
    rejected: dict[str, str]
    """Why each other node takes none, in words."""
    unchecked: list[str]
    """What kubeqty did not evaluate, and the cluster would."""
    feasible: list[str] = field(default_factory=list)
    """The nodes where the next replica passes every filter, sorted."""
    reasons: dict[str, list[str]] = field(default_factory=dict)
    """For each other node, the codes of its first failing filter."""
    nearest: tuple[str, Resources] | None = None
    """Of the nodes that lack only room, the one that lacks least, and what it lacks."""

    def __bool__(self) -> bool:
        return self.replicas > 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of release 0.1.0 has only the first four fields.
        vars(self).update({"feasible": sorted(state["nodes"]), "reasons": {}} | state)


def fit_cluster(store: Store, demand: Demand) -> ClusterFit:
    session = Session(store)
    names = [node.key for node in session.scratch.nodes]
    allowed, why_not_more = session.quotas.allowance(demand)
    admission = Refusal("admission", "{}", why_not_more)
    placer = session.placer(demand)
    refusals = [admission] * len(names) if allowed == 0 else list(map(placer.refusal, placer.nodes))
    feasible = [name for name, refusal in zip(names, refusals, strict=True) if refusal is None]
    reasons = {name: each.codes() for name, each in zip(names, refusals, strict=True) if each}
    nearest = _nearest(placer, refusals)

    if feasible and allowed is None:
        placer.fill()
    elif feasible:
        placer = session.place(Outcome(demand, allowed or 0, allowed or 0, "", {}))
    nodes = {names[node]: placer.counts[node] for node in sorted(placer.counts)}
    rejected = {
        names[node]: (refusal or placer.refusal(node) or admission).text()
        for node, refusal in enumerate(refusals)
        if node not in placer.counts
    }
    wanted = session.daemon_count(demand) if demand.wanted is None else max(demand.wanted, 1)
    is_short = placer.placed < (wanted if allowed is None else min(wanted, allowed))
    unchecked = unchecked_of(demand, placer, is_short)
    return ClusterFit(placer.placed, nodes, rejected, unchecked, feasible, reasons, nearest)


def _nearest(placer: Placer, refusals: list[Any]) -> tuple[str, Resources] | None:
    """Nearness is the share of the pod's requests that is missing, summed over its resources."""
    needs = placer.question.pod.footprint.requests()
    whole = 1
    for need in needs.values():
        whole *= need
    weights = {name: whole // need for name, need in needs.items()}
    missing = []
    for node, refusal in enumerate(refusals):
        if type(refusal) is Shortfall:
            share = 0
            for name, short in refusal.subject:
                share += short * weights[name]
            missing.append((share, node))
    scratch = placer.question.scratch
    for _, node in sorted(missing):
        # A node that has none of a device is not near to having enough.
        has_some = 0 not in [scratch.allocatable(name)[node] for name, _ in refusals[node].subject]
        refused = filter(None, [each.refusal(node) for each in placer.filters])
        if has_some and set(map(type, refused)) == {Shortfall}:
            lacks = from_counts(dict(refusals[node].subject))
            return scratch.nodes[node].key, lacks
    return None
