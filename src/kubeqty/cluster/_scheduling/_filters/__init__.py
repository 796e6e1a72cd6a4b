"""The scheduler's hard filters, in its order. A node is refused by the first that fails."""

from __future__ import annotations

from kubeqty.cluster._scheduling._filters._anti_affinity import (
    ExistingAntiAffinity,
    PodAntiAffinity,
)
from kubeqty.cluster._scheduling._filters._cordon import Cordon
from kubeqty.cluster._scheduling._filters._filter import Filter, Question
from kubeqty.cluster._scheduling._filters._host_ports import HostPorts
from kubeqty.cluster._scheduling._filters._node_affinity import NamedNodes, NodeAffinity
from kubeqty.cluster._scheduling._filters._node_name import NodeName, OncePerNode
from kubeqty.cluster._scheduling._filters._pod_affinity import PodAffinity
from kubeqty.cluster._scheduling._filters._resources import ResourcesFit
from kubeqty.cluster._scheduling._filters._spread import spread_filters
from kubeqty.cluster._scheduling._filters._taints import Taints
from kubeqty.cluster._scheduling._filters._uncertain import Uncertain


def filters_for(question: Question) -> list[Filter]:
    """Those that could refuse the pod."""
    every = [
        Uncertain(question),
        *node_filters(question),
        OncePerNode(question),
        HostPorts(question),
        ResourcesFit(question),
        *spread_filters(question),
        PodAffinity(question, with_nominees=True),
        PodAntiAffinity(question),
        ExistingAntiAffinity(question),
        PodAffinity(question, with_nominees=False),
    ]
    return [each for each in every if each]


def node_filters(question: Question) -> list[Filter]:
    """Those that depend on the node alone, and not on its pods."""
    kinds = NamedNodes, Cordon, NodeName, Taints, NodeAffinity
    return [made for kind in kinds if (made := kind(question))]
