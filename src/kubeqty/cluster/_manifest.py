"""One pod, from a stored pod, a client model or a workload manifest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec.structs import replace

from kubeqty._errors import QuantityError, in_field, quote
from kubeqty._resources import Resources, from_scheduler_units, read_demand
from kubeqty._scanner import parse_bytes
from kubeqty.cluster import _accounting
from kubeqty.cluster._defaults import with_defaults
from kubeqty.cluster._errors import BadField, IngestError
from kubeqty.cluster._placement import OPERATORS
from kubeqty.cluster._readers import _objects, _schema
from kubeqty.cluster._readers._assemble import placement
from kubeqty.cluster._readers._decoded import convert, dig, to_plain
from kubeqty.cluster._records import Placement, PodResources, Toleration
from kubeqty.cluster._totals import requests_of

# The path from each kind of object to its pod.
TEMPLATE_PATHS: dict[str, tuple[str, ...]] = {
    "Pod": (),
    "Deployment": ("spec", "template"),
    "StatefulSet": ("spec", "template"),
    "DaemonSet": ("spec", "template"),
    "ReplicaSet": ("spec", "template"),
    "ReplicationController": ("spec", "template"),
    "Job": ("spec", "template"),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}

_POD_FIELDS = {"resources", "initContainers", "nodeSelector", "affinity", "tolerations"}
# By a key's spelling in lower case and without a last "s".
_MEANT = {
    key.lower().removesuffix("s"): f"belongs in the pod's spec, as {key}" for key in _POD_FIELDS
}
_MEANT |= dict.fromkeys(["request", "limit"], "belongs under resources, as requests or limits")
_MEANT["resource"] = "belongs in a container, as resources"

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Candidate(NamedTuple):
    """A pod that asks for a place."""

    requests: dict[str, int]
    placement: Placement
    node_name: str = ""
    one_per_node: bool = False
    unchecked: tuple[str, ...] = ()


class Manifest:
    def __init__(self, source: object) -> None:
        document = to_plain(source)
        if not isinstance(document, Mapping):
            raise TypeError(f"expected a pod or a workload as a mapping, not {quote(source)}")
        self._document = {"spec": document} if "containers" in document else document
        self.kind = str(document.get("kind") or "")
        self.name = f"{self.kind or 'Pod'} {dig(document, 'metadata', 'name') or ''}".strip()
        self._path = self._find_template()
        template = dig(self._document, *self._path)
        self._spec = dig(template, "spec")
        with self._errors_named():
            self._pod = convert(template, _schema.Object[Any])
            self.written = _objects.pod_resources(self._pod)
            # A stored pod has been through the defaults, and has been checked.
            stored = dig(document, "metadata", "uid") or dig(document, "status", "phase")
            self.resources: PodResources = self.written
            if self._path or not stored:
                self._refuse_slips()
                self.resources = with_defaults(self.written)

    @property
    def replicas(self) -> int:
        """How many pods the workload runs at once."""
        spec = dig(self._document, *self._path[:-1]) if self._path else {}
        counts = {}
        for key in "replicas", "parallelism", "completions":
            try:
                if spec.get(key) is not None:
                    counts[key] = parse_bytes(spec[key])
            except (QuantityError, TypeError):
                raise IngestError(
                    f"{quote(spec[key])} is not a count", "", self.name, key
                ) from None
        wanted = counts.get("replicas", counts.get("parallelism", 1))
        return min(wanted, counts.get("completions", wanted))

    def candidate(self) -> Candidate:
        spec = self._pod.spec or _schema.NO_SPEC
        with self._errors_named():
            where = _objects.pod_placement(spec)
            _refuse_unknown_operators(where)
        is_daemon = self.kind == "DaemonSet"
        if is_daemon:
            where = replace(where, tolerations=(*where.tolerations, *self._daemon_tolerations()))
        requests = requests_of(_accounting.usage(self.resources))
        return Candidate(
            requests, where, spec.node_name or "", is_daemon, (*self._unchecked(where),)
        )

    def _find_template(self) -> tuple[str, ...]:
        if self.kind and self.kind not in TEMPLATE_PATHS:
            raise IngestError(f"expected one of {', '.join(TEMPLATE_PATHS)}", "", self.name, "kind")
        # The client's models have no kind unless it was given.
        paths = [TEMPLATE_PATHS[self.kind]] if self.kind else list(TEMPLATE_PATHS.values())
        for path in paths:
            if dig(self._document, *path, "spec", "containers") is not None:
                return path
        if not self.kind:
            raise IngestError("is no pod or workload: it has neither a kind nor spec.containers")
        raise IngestError("is missing", "", self.name, ".".join([*paths[0], "spec.containers"]))

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except BadField as bad:
            field = bad.within(".".join(self._path)).path
            if isinstance(bad.cause, QuantityError):
                raise in_field(f"{self.name}: {field}", bad.cause.input, bad.cause) from None
            raise IngestError(bad.cause, "", self.name, field) from None

    def _containers(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for group in "containers", "initContainers":
            for index, container in enumerate(self._spec.get(group) or ()):
                yield f"spec.{group}[{index}]", container

    def _refuse_slips(self) -> None:
        """A slip of spelling or indentation would otherwise ask for nothing, and fit anywhere."""
        holders = [("spec", self._spec, _POD_FIELDS)]
        holders += [(path, each, {"resources"}) for path, each in self._containers()]
        for path, holder, _ in holders:
            for key in holder.get("resources") or ():
                if key not in ("requests", "limits", "claims"):
                    raise BadField(f"{path}.resources.{key}", "expected requests or limits here")
        for path, holder, allowed in [*holders, ("", dig(self._document, *self._path), set())]:
            for key in holder.keys() - allowed:
                if meant := _MEANT.get(str(key).lower().removesuffix("s")):
                    raise BadField(key, meant).within(path)

    def _daemon_tolerations(self) -> Iterator[Toleration]:
        """What the DaemonSet controller adds to each pod."""
        conditions = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]
        if self._spec.get("hostNetwork"):
            conditions.append("network-unavailable")
        for effect, names in (
            ("NoSchedule", conditions),
            ("NoExecute", ["not-ready", "unreachable"]),
        ):
            for name in names:
                yield Toleration(f"node.kubernetes.io/{name}", "Exists", "", effect)

    def _unchecked(self, where: Placement) -> Iterator[str]:
        spec = self._spec
        for rule in "podAffinity", "podAntiAffinity":
            if dig(spec, "affinity", rule, _REQUIRED):
                yield rule
        spreads = _listed(spec.get("topologySpreadConstraints"))
        if any(dig(each, "whenUnsatisfiable") != "ScheduleAnyway" for each in spreads):
            yield "topologySpreadConstraints"
        ports = [port for _, each in self._containers() for port in _listed(each.get("ports"))]
        if any(spec.get("hostNetwork") or dig(port, "hostPort") for port in ports):
            yield "hostPort"
        if dig(self._document, "spec", "volumeClaimTemplates") or any(
            dig(volume, source)
            for volume in _listed(spec.get("volumes"))
            for source in _SCHEDULED_VOLUMES
        ):
            yield "volumes"
        yield from (key for key in ("resourceClaims", "schedulingGates") if spec.get(key))
        if spec.get("runtimeClassName") and not self.written.overhead:
            yield "runtimeClassName"
        if where.scheduler != _ANYWHERE.scheduler:
            yield "schedulerName"


_ANYWHERE = placement({}, None, [], "")
_SCHEDULED_VOLUMES = (
    *("persistentVolumeClaim", "ephemeral"),
    *("awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "rbd"),
)


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _refuse_unknown_operators(where: Placement) -> None:
    for term in where.node_affinity or ():
        for expression in *term.expressions, *term.fields:
            if expression.operator not in OPERATORS:
                message = f"{quote(expression.operator)} is none of {', '.join(OPERATORS)}"
                raise BadField("spec.affinity.nodeAffinity", message)


def read_candidate(demand: Any) -> Candidate:
    if isinstance(demand, Mapping) and not demand.keys() & {"kind", "spec", "containers"}:
        requests = read_demand(demand).to_scheduler_units()
        return Candidate(requests | {"pods": requests.get("pods") or 1}, _ANYWHERE)
    return Manifest(demand).candidate()


def pod_requests(pod: object) -> Resources:
    """What the scheduler counts for a pod, a client model or a workload manifest's pod."""
    total = _accounting.pod_total(Manifest(pod).resources)
    return from_scheduler_units(_accounting.rounded_up(total.requests))


def pod_limits(pod: object) -> Resources:
    """The pod's limits, by the same rules as pod_requests."""
    total = _accounting.pod_total(Manifest(pod).resources)
    return from_scheduler_units(_accounting.rounded_up(total.limits))
