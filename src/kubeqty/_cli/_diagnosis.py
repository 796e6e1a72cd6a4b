"""What keeps a group of like pods pending, and what would mend it."""

from collections import Counter
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from kubeqty._cli import _fit
from kubeqty._cli._terminal import listed
from kubeqty._cli._views import name_of, troubles_of
from kubeqty.cluster import ClusterFit, ClusterState, PodState

_CORDON = "node.kubernetes.io/unschedulable"
_OF_THE_POD = {"volume_claim", "device_claim", "device_error", "admission"}
_OF_THE_NODE = {"uncertain", "cordoned", "node_name", "taint", "node_affinity"}  # Checked first
_ADD_NODES = "`kubeqty plan --by label:KEY` says which nodes to add"
_CHANGE = "change the pod's constraints, or add a node; `kubeqty plan` says if one would help"
_HELD = {
    "gang": ("there is room for only a part of its gang", f"it needs all its pods; {_ADD_NODES}"),
    "queue": ("there is room, but its own scheduler holds it back", "look at its queue and quota"),
}


class Diagnosis(NamedTuple):
    """Groups are summed up by their cause."""

    cause: str
    remedy: str = ""


class Diagnoses:
    """It keeps what the groups of one state share."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state

    def of(self, pods: list[PodState], found: ClusterFit) -> Diagnosis:
        pod = pods[0]
        if pod.status == "gated":
            remedy = "the scheduler leaves it alone until its scheduling gates are removed"
            return Diagnosis("held by scheduling gates", remedy)
        if found.replicas:
            return self._with_room(pods, found)
        if found.preemption:
            remedy = f"wait; {_fit.eviction(found.preemption)}"
            return Diagnosis("no room until pods of lower priority are evicted", remedy)
        if found.nearest:
            node, lacks = found.nearest
            cause = f"insufficient {' and '.join(lacks)}"
            # To ask for none of something at all is no remedy.
            if all(pod.requests.get(name) != amount for name, amount in lacks.items()):
                return Diagnosis(cause, _fit.remedy(node, lacks))
            return Diagnosis(cause, self._by_node_filters(pod, found).remedy)
        if not found.reasons:
            return Diagnosis("there are no nodes", _CHANGE)
        if all(map(_OF_THE_POD.issuperset, found.reasons.values())):
            remedy = "see to its claim, since no new node would help"
            return Diagnosis(next(iter(found.tally)), remedy)
        return self._by_node_filters(pod, found)

    def _with_room(self, pods: list[PodState], found: ClusterFit) -> Diagnosis:
        if held := self._held.get(name_of(pods[0])):
            return Diagnosis(*held)
        if found.unchecked:
            doubts = ", ".join(found.unchecked)
            return Diagnosis(f"there may be room, but this is in doubt: {doubts}")
        remedy = f"there is room for {found.replicas:,} of them; {_ADD_NODES}"
        cause = "there is now room, and the scheduler has yet to bind them"
        return Diagnosis(cause, remedy if found.replicas < len(pods) else "")

    def _by_node_filters(self, pod: PodState, found: ClusterFit) -> Diagnosis:
        """A selector that refuses other pools is no cause: what refuses the pod's own pool is."""
        tolerant = self._state.fit(pod, tolerate=self._taint_keys)
        remedy = self._way_in(tolerant.feasible) or _CHANGE
        later = [node for node, codes in found.reasons.items() if codes[0] not in _OF_THE_NODE]
        roomy = [node for node in later if not found.reasons[node][0].startswith("insufficient")]
        selected = [
            node for node in found.reasons if tolerant.reasons.get(node) != ["node_affinity"]
        ]
        if nearest := roomy or later or tolerant.feasible or selected:
            words = Counter([found.rejected[node].partition(" (")[0] for node in nearest])
            return Diagnosis(words.most_common(1)[0][0], remedy)
        return self._unknown_label(pod, tolerant) or Diagnosis(next(iter(tolerant.tally)), remedy)

    def _way_in(self, feasible: list[str]) -> str:
        """These nodes would take the pod but for their taints. A sound one comes first."""
        nodes = [self._state.nodes[name] for name in feasible]
        nodes = [node for node in nodes if not (node.uncertain or node.virtual)]
        if not nodes:
            return ""
        node = min(nodes, key=lambda node: bool(troubles_of(node)))
        if troubles := troubles_of(node):
            return f"it would fit {node.name}, so see to that node: {', '.join(troubles)}"
        keys = [] if node.schedulable else [_CORDON]
        keys += [taint["key"] for taint in node.taints if taint["effect"] != "PreferNoSchedule"]
        steps = ["uncordoning" if key == _CORDON else f"tolerating {key}" for key in keys]
        return f"after {' and '.join(dict.fromkeys(steps))}, it fits {node.name}"

    def _unknown_label(self, pod: PodState, tolerant: ClusterFit) -> Diagnosis | None:
        for key, value, examples in self._wishes:
            words = [words for words in tolerant.tally if f" {key}={value} " in words]
            if words or f"{pod.namespace}/{pod.name}" in examples:
                values = sorted(self._labels.get(key, ()))
                remedy = f"no node has {key}={value}; correct the selector, or add such a node"
                if meant := get_close_matches(value, values, 1) or values:
                    remedy = f"no node has {key}={value}; did you mean {listed(meant, 4)}?"
                return Diagnosis([*words, *tolerant.tally][0], remedy)
        return None

    @cached_property
    def _wishes(self) -> list[tuple[str, str, list[str]]]:
        """Each label that pending pods need and no node has, with some of those pods."""
        wishes = []
        for group in self._state.report()["pending"]:
            wanted = [(key, [value]) for key, value in group["node_selector"].items()]
            if len(terms := group["node_affinity"] or []) == 1:
                matches = terms[0].get("matchExpressions", ())
                wanted += [(m["key"], m["values"]) for m in matches if m.get("operator") == "In"]
            for key, values in wanted:
                if self._labels.get(key, set()).isdisjoint(values):
                    wishes.append((key, values[0], group["examples"]))
        return wishes

    @cached_property
    def _labels(self) -> dict[str, set[str]]:
        values: dict[str, set[str]] = {}
        for node in self._state.nodes.values():
            for key, value in node.labels.items():
                values.setdefault(key, set()).add(value)
        return values

    @cached_property
    def _taint_keys(self) -> set[str]:
        keys = {taint["key"] for node in self._state.nodes.values() for taint in node.taints}
        return keys | {_CORDON}

    @cached_property
    def _held(self) -> dict[str, tuple[str, str]]:
        """A plan that can buy nothing tells which workloads wait although a node has room."""
        workloads = self._state.plan([]).placement.workloads
        return {placed.name: _HELD[placed.cause] for placed in workloads if placed.cause in _HELD}
