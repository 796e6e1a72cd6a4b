"""What a user asks to have placed, as admitted pods: amounts, workloads, or stored pods."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kubeqty._errors import quote
from kubeqty._values._resources import holding, read_demand
from kubeqty.cluster._decode._values import dig
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._manifests._template import NEW, REVISION_LABELS, Origin
from kubeqty.cluster._manifests._workload import Workload, claim_of, sections_of
from kubeqty.cluster._questions._applied import applied
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._rules._accounting import footprint_of
from kubeqty.cluster._rules._admission import Admission, tolerating
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._devices import device_keys
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import workload_of
from kubeqty.cluster._rules._volumes import claim_keys
from kubeqty.cluster._schema._common import Selector, Toleration
from kubeqty.cluster._schema._kinds import (
    CLAIM,
    DEVICE_CLAIM,
    KINDS,
    LIMIT_RANGE,
    NAMESPACE,
    QUOTA,
    RUNTIME_CLASS,
)
from kubeqty.cluster._schema._pods import Claims, Labels, PodSections, PodStatus, PodTerm
from kubeqty.cluster._schema._records import DEFAULT_NAMESPACE, Footprint, Pod, lazy_of, pod_of
from kubeqty.cluster._store._coverage import coverage
from kubeqty.cluster._store._groups import in_namespace
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._store._transaction import are_namesakes

_REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"


class DemandMaker:
    """Makes demands on one moment of a state, with the policies that the manifests add to it."""

    def __init__(
        self,
        store: Store,
        policies: Iterable[dict[str, Any]] = (),
        namespace: str | None = None,
        tolerations: tuple[Toleration, ...] = (),
    ) -> None:
        namespace = store.reading.default_namespace if namespace is None else namespace
        if not isinstance(namespace, str) or not namespace or "/" in namespace:
            raise ValueError(f"namespace must be a name, not {quote(namespace)}")
        self.store, self._refused_claims = applied(store, list(policies), namespace)
        self._namespace = namespace
        self._tolerations = tolerations
        self._revisions = 0
        self._taken: set[str] = set()  # A pending pod is bound once, however often it is given.
        self._admission = Admission(
            self.store.objects,
            {name for name in store.objects if coverage(store, KINDS[name]).is_whole},
            store.pages.is_whole("Namespace"),
            store.release,
        )

    def refused_claims(self) -> dict[str, str]:
        """By namespace/Kind/name. Applying the manifests fails, even if no pod uses the claim."""
        found = self._refused_claims.items()
        return {key.replace("/", f"/{kind}/", 1): why for (kind, key), why in found if why}

    def of_amounts(self, amounts: Mapping[str, Any]) -> Demand:
        """A pod that has nothing but these requests, and tolerates the taints of its devices."""
        pod = PodSections(status=PodStatus(self._namespace))
        footprint = footprint_of_amounts(amounts)
        devices = filter(is_extended, footprint.requests())
        own = tuple(Toleration(name, "Exists", "", "NoSchedule") for name in devices)
        return Demand("the demand", pod_of(tolerating(pod, self._tolerations + own), footprint), 1)

    def of_workload(self, workload: Workload, *, lenient: bool = False) -> Demand:
        sections = sections_of(workload)
        count = 0 if workload.replicas is None else workload.replicas
        if isinstance(count, bool) or not isinstance(count, int) or count < 0:
            raise IngestError(f"{quote(count)} is not a count", "", workload.name, "replicas")
        status = sections.status._replace(namespace=sections.status.namespace or self._namespace)
        sections = sections._replace(status=status)
        if sections.is_stored:
            pod = pod_of(sections, footprint_of(self.store.release, sections.resources))
            demand = self.of_stored(pod, workload.name)
        else:
            demand = self._admitted(workload, sections, lenient)
        demand.wanted, demand.is_daemon = count, workload.replicas is None

        spec = workload.pod["spec"]
        containers = spec["containers"] + spec.get("initContainers", [])
        mounts = [mount for each in containers for mount in dig(each, "volumeMounts") or ()]
        if any(dig(mount, "bindMountOptions") for mount in mounts):
            demand.doubts.append(Doubt.NODE_FEATURES)
        return demand

    def of_stored(self, pod: Pod, name: str, footprint: Footprint | None = None) -> Demand:
        """`footprint` replaces the pod's own amounts."""
        held = self.store.pods.get(pod.key)
        in_state = held and held.node == pod.node and not are_namesakes(held, pod.uid)
        asked = pod.copy()
        asked.footprint = footprint or pod.footprint
        if self._tolerations:
            record = pod.constraints.value()
            tolerations = record.tolerations + self._tolerations
            asked.constraints = lazy_of(record._replace(tolerations=tolerations))
        demand = Demand(name, asked, 1, node_name=pod.node)
        if in_state and not pod.node and pod.key not in self._taken:
            demand.pods, demand.stands_for = [asked], held
        self._taken.add(pod.key)
        # A running pod's node was the scheduler's choice, so another like it is filtered too.
        demand.skips_scheduler = bool(pod.node) and not in_state
        runtime = pod.constraints.value().runtime_class
        is_known = self.store.content(RUNTIME_CLASS, runtime) or pod.resources.value().overhead
        if runtime and not is_known and not in_state:
            demand.doubts.append(Doubt.RUNTIME_CLASS)
        return demand

    def _admitted(self, workload: Workload, sections: PodSections, lenient: bool) -> Demand:
        origin = workload._origin | {"has_random_name": not sections.own.name}
        name = sections.own.name or dig(workload.pod, "metadata", "generateName") or "pod"
        own, labels = sections.own._replace(name=name.removesuffix("-")), sections.labels
        sections = sections._replace(own=own, labels=self._with_revision(labels))
        sections = tolerating(sections, self._tolerations)
        sections = sections._replace(claims=_with_templates(sections.claims, workload._origin))
        store, namespace = self.store, sections.status.namespace
        if topology := dig(workload.pod, "metadata", "annotations", _REQUIRED_TOPOLOGY):
            sections = self._sharing(sections, str(topology))
        is_gang = topology or origin.get("is_gang") or "schedulingGroup" in origin.get("doubts", ())
        ranges = in_namespace(store, LIMIT_RANGE, namespace).items()
        ranges_by_name = {key.partition("/")[2]: limits for key, limits in ranges}
        sections, refusal, doubts = self._admission.admit(sections, ranges_by_name, lenient=lenient)
        pod = pod_of(sections, footprint_of(self.store.release, sections.resources))

        doubts += map(Doubt, origin.get("doubts", []))
        if coverage(store, LIMIT_RANGE, namespace).may_hide_some:
            doubts.append(Doubt.LIMIT_RANGE)
        if coverage(store, QUOTA, namespace).may_hide_some:
            doubts.append(Doubt.QUOTA)
        is_used = namespace in store.namespaces or namespace == DEFAULT_NAMESPACE
        is_known = is_used or namespace in store.held(NAMESPACE)
        if not is_known and coverage(store, NAMESPACE).may_hide_some:
            doubts.append(Doubt.NAMESPACE)
        return Demand(
            workload.name,
            pod,
            1,
            is_new=True,
            node_name=pod.node,
            skips_scheduler=bool(pod.node),
            refusal=refusal or self._refusal_of_claims(pod),
            doubts=doubts,
            origin=origin,
            own_gang=f"{namespace}/{workload_of(sections.labels)}" if is_gang else "",
            required_topology=str(topology or ""),
        )

    def _sharing(self, sections: PodSections, key: str) -> PodSections:
        """With an affinity that keeps its pods in one domain of that label."""
        self._revisions += 1
        label = "kueue.x-k8s.io/podset", f"{NEW}{self.store.placements}x{self._revisions}"
        terms = (*sections.constraints.pod_affinity, PodTerm(Selector((label,)), (), key))
        return sections._replace(
            labels=sections.labels._replace(labels=sections.labels.labels | dict([label])),
            constraints=sections.constraints._replace(pod_affinity=terms),
        )

    def _refusal_of_claims(self, pod: Pod) -> str:
        keys = [(CLAIM.name, key) for key in claim_keys(pod)]
        keys += [(DEVICE_CLAIM.name, key) for key in device_keys(pod)]
        return next(filter(None, map(self._refused_claims.get, keys)), "")

    def _with_revision(self, record: Labels) -> Labels:
        """Give the labels that a controller chooses a value that no other pod has."""
        fresh = [key for key in REVISION_LABELS if record.labels.get(key) == NEW]
        if not fresh:
            return record
        value = f"{NEW}{self.store.placements}x{self._revisions}"
        self._revisions += 1
        owners = [o._replace(name=re.sub(f"-{NEW}$", f"-{value}", o.name)) for o in record.owners]
        labels = record.labels | dict.fromkeys(fresh, value)
        return record._replace(labels=labels, owners=tuple(owners))


def _with_templates(claims: Claims, origin: Origin) -> Claims:
    """Such a volume has both a claim's name and a template, for if that claim does not exist."""
    made = origin.get("claims", {})
    volumes = []
    for volume in claims.volumes:
        if volume.claim and volume.name in made:
            name, template = made[volume.name]
            volume = volume._replace(claim=name, template=claim_of(template))
        volumes.append(volume)
    return claims._replace(volumes=tuple(volumes))


def footprint_of_amounts(amounts: Mapping[str, Any]) -> Footprint:
    requests = holding(read_demand(amounts)).to_scheduler_units()
    footprint = Footprint()
    footprint.pods = min(requests.get("pods") or 1, 2**31)
    for name, amount in requests.items():
        footprint.set_request(name, amount)
    return footprint
