"""What a demand asks of a node, and which of its constraints kubeqty cannot evaluate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kubeqty._errors import quote
from kubeqty._values._resources import Resources, read_demand
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._ingest._values import dig
from kubeqty.cluster._manifest import Manifest
from kubeqty.cluster._model._fields import Constraints as Placement
from kubeqty.cluster._model._fields import Toleration
from kubeqty.cluster._placement import OPERATORS
from kubeqty.cluster._rules._accounting import usage
from kubeqty.cluster._rules._releases import DEFAULT, release_named

_ANYWHERE = Placement()
_SCHEDULED_VOLUMES = (
    *("persistentVolumeClaim", "ephemeral"),
    *("awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "rbd"),
)


class Candidate(NamedTuple):
    requests: dict[str, int]
    placement: Placement
    node_name: str = ""
    one_per_node: bool = False
    unchecked: tuple[str, ...] = ()


def read_candidate(demand: Any) -> Candidate:
    if isinstance(demand, Mapping) and not demand.keys() & {"kind", "spec", "containers"}:
        requests = Resources(read_demand(demand)).to_scheduler_units()
        return Candidate(requests | {"pods": requests.get("pods") or 1}, _ANYWHERE)
    return candidate_of(Manifest(demand))


def candidate_of(manifest: Manifest) -> Candidate:
    with manifest.errors_named():
        where = manifest.constraints
        _refuse_unknown_operators(where)
    is_daemon = manifest.kind == "DaemonSet"
    if is_daemon:
        added = _daemon_tolerations(on_host_network=bool(manifest.spec.get("hostNetwork")))
        where = where._replace(tolerations=(*where.tolerations, *added))
    return Candidate(
        usage(manifest.resources, release_named(DEFAULT)).requests(),
        where,
        manifest.binding.node,
        is_daemon,
        tuple(_unchecked(manifest, where)),
    )


def _refuse_unknown_operators(where: Placement) -> None:
    for term in where.node_affinity.terms if where.node_affinity else ():
        for expression in *term.expressions, *term.fields:
            if expression.operator not in OPERATORS:
                message = f"{quote(expression.operator)} is none of {', '.join(OPERATORS)}"
                raise BadField("spec.affinity.nodeAffinity", message)


def _daemon_tolerations(*, on_host_network: bool) -> Iterator[Toleration]:
    """What the DaemonSet controller adds to each pod."""
    effects = dict.fromkeys(["not-ready", "unreachable"], "NoExecute")
    for name in "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable":
        effects[name] = "NoSchedule"
    if on_host_network:
        effects["network-unavailable"] = "NoSchedule"
    for name, effect in effects.items():
        yield Toleration(f"node.kubernetes.io/{name}", "Exists", "", effect)


def _unchecked(manifest: Manifest, where: Placement) -> Iterator[str]:
    spec = manifest.spec
    for rule in "podAffinity", "podAntiAffinity":
        if dig(spec, "affinity", rule, "requiredDuringSchedulingIgnoredDuringExecution"):
            yield rule
    spreads = _listed(spec.get("topologySpreadConstraints"))
    if any(dig(each, "whenUnsatisfiable") != "ScheduleAnyway" for each in spreads):
        yield "topologySpreadConstraints"
    ports = [port for _, each in manifest.containers() for port in _listed(each.get("ports"))]
    if any(spec.get("hostNetwork") or dig(port, "hostPort") for port in ports):
        yield "hostPort"
    volumes = _listed(spec.get("volumes"))
    if dig(manifest.document, "spec", "volumeClaimTemplates") or any(
        dig(volume, source) for volume in volumes for source in _SCHEDULED_VOLUMES
    ):
        yield "volumes"
    yield from (key for key in ("resourceClaims", "schedulingGates") if spec.get(key))
    if spec.get("runtimeClassName") and not manifest.written.overhead:
        yield "runtimeClassName"
    if where.scheduler not in ("", "default-scheduler"):
        yield "schedulerName"


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []
