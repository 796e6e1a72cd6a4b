"""Taints, and what tolerates them."""

import re
from collections.abc import Iterable

from kubeqty._errors import quote
from kubeqty.cluster._rules._selectors import is_below
from kubeqty.cluster._schema._common import Taint, Toleration

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
BARRING = ("NoSchedule", "NoExecute")
CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
NOT_READY = [
    Taint(f"node.kubernetes.io/{name}", "", "NoExecute") for name in ("not-ready", "unreachable")
]

_STARTUP = re.compile(
    r"node\.kubernetes\.io/(not-ready|unreachable|network-unavailable)"
    r"|node\.(cloudprovider\.kubernetes\.io|cluster\.x-k8s\.io)/uninitialized"
    r"|(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io/.*"
    r"|karpenter\.sh/unregistered|.*/agent-not-ready|readiness\.k8s\.io/.*"
)
_CONDITION = re.compile(
    r"node\.kubernetes\.io/(unschedulable|out-of-service|(memory|disk|pid)-pressure)"
    r"|node\.cloudprovider\.kubernetes\.io/shutdown"
    r"|status-taint\.cluster-autoscaler\.kubernetes\.io/.*"
    r"|(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler|karpenter\.sh/disrupt(ed|ion)"
    r"|cloud\.google\.com/impending-node-termination|NodeWithImpairedVolumes"
)
_WRITTEN = re.compile(r"([^\s=:]+)(?:=([^\s=:]*))?(?::(\w+))?")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


def is_startup(taint: Taint) -> bool:
    """Whether a new node has the taint only until it is ready for pods."""
    return _STARTUP.fullmatch(taint.key) is not None


def is_passing(taint: Taint) -> bool:
    """Whether the taint tells of one node's condition, which a new node would not share."""
    return is_startup(taint) or _CONDITION.fullmatch(taint.key) is not None


def is_tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(
        each.effect in ("", taint.effect) and each.key in ("", taint.key) and _takes(each, taint)
        for each in tolerations
    )


def _takes(toleration: Toleration, taint: Taint) -> bool:
    if toleration.operator in ("Gt", "Lt"):
        low, high = toleration.value, taint.value
        if not (_PLAIN_INTEGER.fullmatch(low) and _PLAIN_INTEGER.fullmatch(high)):
            return False
        return is_below(low, high) if toleration.operator == "Gt" else is_below(high, low)
    if toleration.operator in ("", "Equal"):
        return toleration.value == taint.value
    return toleration.operator == "Exists"


def tolerations_of(taints: str | Iterable[str]) -> tuple[Toleration, ...]:
    """From taints as kubectl writes them. A part that is left out may be anything."""
    tolerations = []
    for written in [taints] if isinstance(taints, str) else taints:
        match = _WRITTEN.fullmatch(written.strip()) if isinstance(written, str) else None
        if not match or match[3] not in (None, *EFFECTS):
            raise ValueError(
                f"tolerate: {quote(written)} is not key, key=value or key=value:Effect, "
                f"with an effect of {', '.join(EFFECTS)}"
            )
        operator = "Exists" if match[2] is None else "Equal"
        tolerations.append(Toleration(match[1], operator, match[2] or "", match[3] or ""))
    return tuple(tolerations)
