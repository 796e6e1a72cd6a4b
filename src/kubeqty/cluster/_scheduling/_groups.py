"""Sorting stored pods into groups that the filters cannot tell apart."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from kubeqty.cluster._rules._selectors import keys_of
from kubeqty.cluster._rules._status import workload_of
from kubeqty.cluster._scheduling._filters._host_ports import ports_of
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._rows import deciding
from kubeqty.cluster._store._store import PENDING, Store


def label_keys_read(store: Store, pods: Iterable[Pod]) -> set[str]:
    """The keys that the selectors of these pods, of residents or of nominees look at."""
    own = list(pods)
    terms: list[Any] = []
    unbound = {pod.anti_affinity for pod in own + store.pods_on(PENDING).pods()}
    for lazy in unbound.union(each for each, _, _ in store.repellers):
        terms += lazy.value().terms
    for lazy in {pod.constraints for pod in own}:
        terms += lazy.value().pod_affinity + lazy.value().spreads
    keys = {key for term in terms for key in (*keys_of(term.selector), *term.match_keys)}
    return keys.union(*(getattr(term, "mismatch_keys", ()) for term in terms))


def alike(pods: list[Pod], keys: set[str], *, by_workload: bool = False) -> list[list[Pod]]:
    """Largest first, and each sorted. Only the labels with these keys are compared.

    A nominated pod is alone, since it holds room against the others.
    """
    numbers: dict[object, int] = {}
    known: dict[object, int] = {}

    def number_of(lazy: object, describe: Any, pod: Pod) -> int:
        """Equal descriptions get one number, and each section is described once."""
        if lazy not in known:
            known[lazy] = numbers.setdefault(describe(pod), len(numbers))
        return known[lazy]

    def labels(pod: Pod) -> object:
        record = pod.labels.value()
        read = frozenset(item for item in record.labels.items() if item[0] in keys)
        return read, by_workload and workload_of(record)

    groups: dict[object, list[Pod]] = {}
    for pod in sorted(pods, key=lambda pod: pod.key):
        key = (
            *(pod.namespace, pod.node, pod.priority, pod.status.nominated_node and pod.key),
            number_of((pod.resources, pod.constraints), _amounts_and_ports, pod),
            number_of(pod.constraints, _constraints, pod),
            number_of(pod.anti_affinity, _anti_affinity, pod),
            number_of(pod.labels, labels, pod),
        )
        groups.setdefault(key, []).append(pod)
    return sorted(groups.values(), key=lambda group: -len(group))


def _amounts_and_ports(pod: Pod) -> object:
    return "amounts", *pod.footprint.requests().items(), *ports_of(pod)


def _constraints(pod: Pod) -> object:
    record = pod.constraints.value()
    return deciding(record._replace(volumes=tuple(filter(any, record.volumes))))


def _anti_affinity(pod: Pod) -> object:
    return "anti-affinity", pod.anti_affinity.value()
