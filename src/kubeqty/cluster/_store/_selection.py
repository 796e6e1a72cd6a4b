"""Passes over many pods. Whatever depends on labels is worked out once for each distinct set."""

from __future__ import annotations

from collections.abc import Callable, Collection

from kubeqty.cluster._rules._selectors import matches
from kubeqty.cluster._rules._status import status_of
from kubeqty.cluster._schema._common import Selector
from kubeqty.cluster._schema._pods import Labels
from kubeqty.cluster._schema._records import Footprint, Lazy, Pod


def readable(pods: list[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.problem is None]


def in_namespace(pods: list[Pod], namespace: str) -> list[Pod]:
    return [pod for pod in pods if pod.namespace == namespace]


def with_node(pods: list[Pod], has_one: bool) -> list[Pod]:
    return [pod for pod in pods if bool(pod.node) == has_one]


def with_anti_affinity(pods: list[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.anti_affinity.data]


def with_claims(pods: list[Pod]) -> list[Pod]:
    return [pod for pod in pods if pod.claims.data]


def lowest_priority(pods: list[Pod]) -> int:
    lowest = 2**32  # Above any pod's
    for pod in pods:
        if pod.priority < lowest and pod.problem is None:
            lowest = pod.priority
    return lowest


def by_namespace(pods: list[Pod]) -> dict[str, dict[str, Pod]]:
    found: dict[str, dict[str, Pod]] = {}
    for pod in pods:
        members = found.get(pod.namespace)
        if members is None:
            members = found[pod.namespace] = {}
        members[pod.key] = pod
    return found


def by_label(pods: list[Pod], key: str) -> dict[str, dict[str, Pod]]:
    """By its value. Those that lack it are left out."""
    found: dict[str, dict[str, Pod]] = {}
    for pod in pods:
        value = pod.labels.value().labels.get(key)
        if value is not None:
            found.setdefault(value, {})[pod.key] = pod
    return found


def with_status(pods: list[Pod], statuses: Collection[str]) -> list[Pod]:
    return [pod for pod in pods if status_of(pod) in statuses]


def with_labels(pods: list[Pod], selector: Selector) -> list[Pod]:
    verdicts: dict[Lazy[Labels], bool] = {}
    found = []
    last = None
    verdict = False
    for pod in pods:
        if pod.labels is not last:
            last = pod.labels
            if last not in verdicts:
                verdicts[last] = matches(selector, last.value().labels)
            verdict = verdicts[last]
        if verdict:
            found.append(pod)
    return found


def keys_of(pods: list[Pod]) -> list[str]:
    return [pod.key for pod in pods]


def total_of(pods: list[Pod]) -> Footprint:
    total = Footprint()
    for pod in pods:
        total.add(pod.footprint, 1)
    return total


def totals_by_node(pods: list[Pod]) -> dict[str, Footprint]:
    totals: dict[str, Footprint] = {}
    for pod in pods:
        _total_of(totals, pod.node).add(pod.footprint, 1)
    return totals


def totals_by_labels(
    pods: list[Pod], key_of: Callable[[str, Lazy[Labels]], str]
) -> dict[str, Footprint]:
    """`key_of` takes a namespace, and the section with a pod's labels and owners."""
    totals: dict[str, Footprint] = {}
    known: dict[str, dict[Lazy[Labels], Footprint]] = {}
    last = total = None
    for pod in pods:
        if last is None or pod.labels is not last.labels or pod.namespace is not last.namespace:
            last = pod
            of_namespace = known.get(pod.namespace)
            if of_namespace is None:
                of_namespace = known[pod.namespace] = {}
            total = of_namespace.get(pod.labels)
            if total is None:
                total = _total_of(totals, key_of(pod.namespace, pod.labels))
                of_namespace[pod.labels] = total
        assert total is not None
        total.add(pod.footprint, 1)
    return totals


def _total_of(totals: dict[str, Footprint], key: str) -> Footprint:
    total = totals.get(key)
    if total is None:
        total = totals[key] = Footprint()
    return total
