"""A report's rows: by node, by a node label, by namespace or by workload."""

from collections import Counter
from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from kubeqty import Resources
from kubeqty._cli._options import resource_to_sort_by
from kubeqty.cluster import ClusterState, Nodes, NodeState, Pods, PodState

OF_NODES = ("allocatable", "requested", "limits", "free")
OF_PODS = ("requested", "limits")
OF_WORKLOADS = (*OF_PODS, "pending")
DETAILS = ("created", "provider_id", "addresses", "conditions", "annotations")
NO_LABEL = "<none>"  # Not a valid label value, so it cannot be mistaken for one.
_PRESSURES = {
    "disk pressure": ("DiskPressure", "node.kubernetes.io/disk-pressure"),
    "memory pressure": ("MemoryPressure", "node.kubernetes.io/memory-pressure"),
    "pid pressure": ("PIDPressure", "node.kubernetes.io/pid-pressure"),
}

Rows = dict[str, dict[str, Any]]


class Wish(NamedTuple):
    by: str | None
    selector: str | None
    sort: str | None
    usage: bool
    details: bool = False
    labels: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        kind, _, key = (self.by or "").partition(":")
        return key if kind == "label" else ""


class View(NamedTuple):
    report: dict[str, Any]
    subject: str  # "node", "label:KEY", "namespace" or "workload"
    rows: Rows
    wish: Wish
    state: ClusterState

    @property
    def columns(self) -> tuple[str, ...]:
        return {"namespace": OF_PODS, "workload": OF_WORKLOADS}.get(self.subject, OF_NODES)


def view_of(state: ClusterState, wish: Wish) -> View:
    report: dict[str, Any] = dict(state.report())
    nodes, parts = state.nodes.where(selector=wish.selector), [state.pods]
    if wish.selector is not None:
        parts = [state.pods.where(node=name) for name in nodes]
        entries = {name: report["nodes"][name] for name in nodes}
        report |= {"selector": wish.selector, "nodes": entries, "totals": _totals(entries.values())}
        report["namespaces"] = _pod_rows(parts, "namespace")

    for name, node in nodes.items() if wish.details else ():
        report["nodes"][name] |= {each: getattr(node, each) for each in DETAILS}

    for name, node in nodes.items() if wish.labels else ():
        report["nodes"][name]["labels"] = {key: node.labels.get(key) for key in wish.labels}

    key = {None: "nodes", "namespace": "namespaces"}.get(wish.by, "groups")
    if wish.by == "workload":
        report |= {"group_by": wish.by, key: _pod_rows(parts, wish.by)}
    elif wish.by and key == "groups":
        report |= {"group_by": wish.by, key: _label_rows(report["nodes"], nodes, wish)}
    if wish.usage and wish.by in ("namespace", "workload"):
        _add_usage_of_pods(report[key], parts, wish.by)
    if wish.sort is not None:
        resource = resource_to_sort_by(wish.sort, report["units"])
        rows = report[key].items()
        report[key] = dict(sorted(rows, key=lambda row: _fullness(row[1], resource), reverse=True))
    return View(report, wish.by or "node", report[key], wish, state)


def _label_rows(entries: Rows, nodes: Nodes, wish: Wish) -> Rows:
    members: dict[str, list[NodeState]] = {}
    for node in nodes.values():
        members.setdefault(node.labels.get(wish.label, NO_LABEL), []).append(node)
    return {
        value: {"nodes": len(each)}
        | _totals([entries[node.name] for node in each])
        | (_usage(each) if wish.usage else {})
        for value, each in sorted(members.items())
    }


def _add_usage_of_pods(rows: Rows, parts: list[Pods], by: str) -> None:
    bound: dict[str, list[PodState]] = {}
    for part in parts:
        for pod in part.values():
            workload = pod.workload and f"{pod.namespace}/{pod.workload}"
            if pod.node:
                bound.setdefault(workload if by == "workload" else pod.namespace, []).append(pod)
    for name, row in rows.items():
        row |= _usage(bound.get(name, []))


def _totals(nodes: Collection[dict[str, Any]]) -> dict[str, Any]:
    totals: dict[str, Any] = {column: _sum(node[column] for node in nodes) for column in OF_NODES}
    available = _sum(+Counter(node["free"]) for node in nodes if not states_of(node))
    totals["available"] = {name: available.get(name, 0) for name in totals["free"]}
    devices: dict[tuple[str, str], Any] = {}
    for each in [each for node in nodes for each in node["devices"]]:
        model = each["driver"], each["product"]
        total = devices.setdefault(model, each | {"total": 0, "free": 0})
        total |= {key: total[key] + each[key] for key in ("total", "free")}
    return totals | {"devices": [devices[key] for key in sorted(devices)]}


def with_devices(row: dict[str, Any], *, by_product: bool) -> dict[str, Any]:
    """For a table or CSV, devices are counted as if they were resources, such as dra/DRIVER."""
    if not row.get("devices"):
        return row
    row = row | {column: dict(row[column]) for column in OF_NODES}
    for each in row["devices"]:
        name = f"dra/{each['driver']}" + (f" {each['product']}".rstrip() if by_product else "")
        counts = each["total"], each["total"] - each["free"], 0, each["free"]
        for column, count in zip(OF_NODES, counts, strict=True):
            row[column][name] = row[column].get(name, 0) + count
    return row


def states_of(node: dict[str, Any]) -> list[str]:
    """Why a node is not available."""
    flags = {"cordoned": not node["schedulable"], "not ready": not node["ready"]}
    flags |= {"uncertain": node["uncertain"], "virtual": node["virtual"]}
    return [state for state, holds in flags.items() if holds]


def troubles_of(node: NodeState) -> list[str]:
    """What is wrong with a node. Its conditions and its taints each tell, and one may lag."""
    if not node.ready:
        return ["not ready"]
    signs = {kind for kind, status in node.conditions.items() if status == "True"}
    signs.update([taint["key"] for taint in node.taints])
    return [words for words, own in _PRESSURES.items() if not signs.isdisjoint(own)]


def _pod_rows(parts: list[Pods], by: str) -> Rows:
    found: dict[str, list[dict[str, Any]]] = {}
    for part in parts:
        for name, totals in part.totals(by).items():
            found.setdefault(name, []).append(totals)
    columns = OF_WORKLOADS if by == "workload" else OF_PODS
    return {
        name: {column: _sum(each[column] for each in found[name]) for column in columns}
        for name in sorted(found)
    }


def _usage(members: list[NodeState] | list[PodState]) -> dict[str, Any]:
    """The sum of the samples that there are, and how many members have none."""
    samples = [each.usage for each in members if each.usage is not None]
    total = sum(samples, Resources()).to_scheduler_units()
    return {"usage": total or None, "unsampled": len(members) - len(samples)}


def _sum(amounts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in amounts:
        total.update(each)
    return dict(sorted(total.items()))


def _fullness(row: dict[str, Any], resource: str) -> tuple[Fraction, int]:
    """Rows of pods have no allocatable, and go by their requests alone."""
    requested = row["requested"].get(resource, 0)
    offered = row.get("allocatable", {}).get(resource, 0)
    return Fraction(requested, offered or 1), offered


def name_of(pod: PodState) -> str:
    """That of its workload, if it has one."""
    return f"{pod.namespace}/{pod.workload or pod.name}"
