"""The scheduler's hard filters, in its order. A node is refused by the first that fails."""

from kubeqty.cluster._rules._volumes import uses_claims
from kubeqty.cluster._scheduling._devices._claim_quota import claim_quota
from kubeqty.cluster._scheduling._devices._claims import device_claims, extended_claims
from kubeqty.cluster._scheduling._devices._filter import devices
from kubeqty.cluster._scheduling._filter import Filter, Fixed
from kubeqty.cluster._scheduling._filters._anti_affinity import anti_affinity
from kubeqty.cluster._scheduling._filters._host_ports import host_ports
from kubeqty.cluster._scheduling._filters._of_the_node import certain_nodes
from kubeqty.cluster._scheduling._filters._per_node_limit import once_per_node
from kubeqty.cluster._scheduling._filters._pod_affinity import pod_affinity
from kubeqty.cluster._scheduling._filters._resources import ResourcesFit
from kubeqty.cluster._scheduling._filters._spread import topology_spread
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Unusable
from kubeqty.cluster._scheduling._volumes._binding import volume_binding
from kubeqty.cluster._scheduling._volumes._claims import volume_claims
from kubeqty.cluster._scheduling._volumes._in_use import volume_in_use
from kubeqty.cluster._scheduling._volumes._limit import volume_limit
from kubeqty.cluster._scheduling._volumes._zone import volume_zone

_OF_VOLUMES = (volume_in_use, volume_limit, volume_binding, volume_zone)


def placer_for(question: Question, among: Mask) -> Placer:
    resources = ResourcesFit(question)
    try:
        filters = _filters_for(question, resources)
    except Unusable as cause:
        filters = [Fixed([(cause.refusal, question.simulation.table.every)])]
    return Placer(question, among, resources, filters)


def _filters_for(question: Question, resources: ResourcesFit) -> list[Filter]:
    """Each function gives none of its filter if that could not refuse the pod."""
    filters = [certain_nodes(question), *once_per_node(question), *host_ports(question), resources]
    has_claims = uses_claims(question.pod)
    if has_claims and (volumes := volume_claims(question)):
        for make in _OF_VOLUMES:
            filters += make(question, volumes)

    if not question.skips_scheduler:
        filters += topology_spread(question)
        filters += pod_affinity(question)
        filters += anti_affinity(question)

    if has_claims or question.pod.footprint.other_requests:
        claims = device_claims(question) + extended_claims(question)
        if claims:
            filters += devices(question, claims, filters) + claim_quota(question, claims)
    return filters
