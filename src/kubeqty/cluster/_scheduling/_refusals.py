"""Why nodes do not take a pod. It is data until someone reads it."""

from collections import Counter
from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

from kubeqty.cluster._scheduling._nodes._kernel import Mask, without


class Reason(Enum):
    """Each has its code in `reasons`, and the words that follow a count of nodes."""

    ADMISSION = "admission", "refused by admission"
    UNCERTAIN = "uncertain", "uncertain"
    CORDONED = "cordoned", "cordoned"
    NODE_NAME = "node_name", "not named by the pod"
    TAINT = "taint", "with an untolerated taint"
    NODE_AFFINITY = "node_affinity", "not matching its node selector or affinity"
    HOST_PORT = "host_port", "with its host port taken"
    INSUFFICIENT = "insufficient", "with insufficient"
    VOLUME_IN_USE = "volume_in_use", "refused since another pod uses its claim"
    VOLUME_LIMIT = "volume_limit", "with no room for more volumes"
    VOLUME_AFFINITY = "volume_affinity", "out of its volume's reach"
    VOLUME_BINDING = "volume_binding", "with no volume for its claim"
    VOLUME_CAPACITY = "volume_capacity", "with too little storage"
    VOLUME_ZONE = "volume_zone", "outside its volume's zone"
    SPREAD = "spread", "refused by its topology spread"
    POD_AFFINITY = "pod_affinity", "not matching its pod affinity"
    POD_ANTI_AFFINITY = "pod_anti_affinity", "refused by its anti-affinity"
    EXISTING_ANTI_AFFINITY = "existing_anti_affinity", "refused by other pods' anti-affinity"
    DEVICES = "devices", "without the devices that it claims"
    ALLOTTED = "full", "full"  # A plan gives each node only so many.
    # These lie with the pod, and so are told with no count of nodes.
    VOLUME_CLAIM = "volume_claim", ""
    DEVICE_CLAIM = "device_claim", ""
    DEVICE_ERROR = "device_error", ""

    def __init__(self, code: str, after_a_count: str) -> None:
        self.code, self.after_a_count = code, after_a_count


class Refusal(NamedTuple):
    """One reason, in the words that `fit` gives for a node."""

    reason: Reason
    words: str
    is_mendable: bool = False  # Whether an eviction could end it
    resource: str = ""  # That is insufficient
    detail: Callable[[int], str] | None = None  # More words, for one node

    @property
    def code(self) -> str:
        return f"{self.reason.code}:{self.resource}" if self.resource else self.reason.code

    def text(self, node: int) -> str:
        return f"{self.words} ({self.detail(node)})" if self.detail else self.words


Refusals = list[tuple[Refusal, Mask]]


class Unusable(Exception):
    """A claim of the pod keeps it from every node."""

    def __init__(self, reason: Reason, words: str) -> None:
        self.refusal = Refusal(reason, words)


def in_order(among: Mask, refusals: Iterable[tuple[Refusal, Mask]]) -> Refusals:
    """Each of these nodes with the first reason that holds for it."""
    found = []
    for refusal, nodes in refusals:
        if refused := nodes & among:
            found.append((refusal, refused))
            among = without(among, refused)
    return found


def refused_by(refusals: Iterable[tuple[Refusal, Mask]]) -> Mask:
    refused = 0
    for _, nodes in refusals:
        refused |= nodes
    return refused


def worded(refusals: Refusals) -> str:
    """As in "3 with insufficient cpu, 1 cordoned"."""
    counts = Counter[tuple[str, str]]()
    for refusal, nodes in refusals:
        if not refusal.reason.after_a_count:
            return refusal.words
        words = f"{refusal.reason.after_a_count} {refusal.resource}".rstrip()
        counts[refusal.code, words] += nodes.bit_count()
    commonest_first = sorted(counts, key=lambda key: (-counts[key], key))
    return ", ".join([f"{counts[code, words]:,} {words}" for code, words in commonest_first])


def nearest_of(refusals: Refusals) -> Refusal:
    """That of the latest filter, since its nodes have passed all the others."""
    order = list(Reason)
    return max(refusals, key=lambda pair: (order.index(pair[0].reason), pair[1].bit_count()))[0]
