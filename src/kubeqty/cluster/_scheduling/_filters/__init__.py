"""The scheduler's hard filters, in its order. A node is refused by the first that fails."""

from __future__ import annotations

from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._devices._claim_quota import claim_quota
from kubeqty.cluster._scheduling._devices._claims import device_claims, extended_claims
from kubeqty.cluster._scheduling._devices._filter import devices
from kubeqty.cluster._scheduling._filters._anti_affinity import anti_affinity
from kubeqty.cluster._scheduling._filters._cordon import cordon
from kubeqty.cluster._scheduling._filters._filter import Filter, Fixed, Refusal
from kubeqty.cluster._scheduling._filters._host_ports import host_ports
from kubeqty.cluster._scheduling._filters._node_affinity import named_nodes, node_affinity
from kubeqty.cluster._scheduling._filters._node_name import node_name
from kubeqty.cluster._scheduling._filters._per_node_limit import once_per_node
from kubeqty.cluster._scheduling._filters._pod_affinity import pod_affinity
from kubeqty.cluster._scheduling._filters._resources import ResourcesFit
from kubeqty.cluster._scheduling._filters._spread import topology_spread
from kubeqty.cluster._scheduling._filters._taints import taints
from kubeqty.cluster._scheduling._filters._uncertain import uncertain
from kubeqty.cluster._scheduling._question import Question, Unusable
from kubeqty.cluster._scheduling._volumes._binding import volume_binding
from kubeqty.cluster._scheduling._volumes._claims import volume_claims
from kubeqty.cluster._scheduling._volumes._in_use import volume_in_use
from kubeqty.cluster._scheduling._volumes._limit import volume_limit
from kubeqty.cluster._scheduling._volumes._zone import volume_zone

# Each of these gives the refusals that depend on the node alone.
OF_THE_NODE = (named_nodes, cordon, node_name, taints, node_affinity)
_OF_VOLUMES = (volume_in_use, volume_limit, volume_binding, volume_zone)


def filters_for(question: Question, resources: ResourcesFit) -> list[Filter]:
    """Each function gives none of its filter if that could not refuse the pod."""
    try:
        return _filters_for(question, resources)
    except Unusable as cause:
        return [Fixed([(Refusal(*cause.args), question.simulation.table.every)])]


def _filters_for(question: Question, resources: ResourcesFit) -> list[Filter]:
    has_claims = uses_claims(question.pod)
    volumes = volume_claims(question) if has_claims else []
    filters = [
        _fixed(question),
        *once_per_node(question),
        *host_ports(question),
        resources,
        *[each for make in _OF_VOLUMES if volumes for each in make(question, volumes)],
        *topology_spread(question),
        *pod_affinity(question),
        *anti_affinity(question),
    ]
    if has_claims or question.pod.footprint.other_requests:
        claims = device_claims(question) + extended_claims(question)
        if claims:
            filters += devices(question, claims, filters) + claim_quota(question, claims)
    return filters


def node_filter(question: Question) -> Fixed:
    """The nodes that a DaemonSet would send the pod to."""
    return Fixed([refusal for each in OF_THE_NODE for refusal in each(question)])


def _fixed(question: Question) -> Fixed:
    constraints, cache = question.constraints, question.simulation.cache
    alike = (
        *(question.node_name, question.skips_scheduler),
        *(constraints.tolerations, constraints.node_selector, constraints.node_affinity),
    )
    fixed: Fixed | None = cache.get(alike)
    if fixed is None:
        refusals = [refusal for each in (uncertain, *OF_THE_NODE) for refusal in each(question)]
        fixed = cache[alike] = Fixed(refusals)
    return fixed
