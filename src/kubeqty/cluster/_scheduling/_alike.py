"""Sorting stored pods into groups that the filters cannot tell apart."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable

from kubeqty.cluster._rules._gangs import gang_of
from kubeqty.cluster._rules._selectors import keys_read_by
from kubeqty.cluster._rules._status import workload_of
from kubeqty.cluster._rules._volumes import claim_keys, uses_claims
from kubeqty.cluster._scheduling._filters._anti_affinity import keys_repelled_by
from kubeqty.cluster._scheduling._filters._host_ports import ports_of
from kubeqty.cluster._scheduling._filters._of_the_node import LABELS_READ
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._rows import deciding


def label_keys_read(simulation: Simulation, pods: Iterable[Pod]) -> set[str]:
    """The keys that the filters look at, for these pods or any other."""
    keys = keys_repelled_by(simulation).union(LABELS_READ)
    for constraints, anti_affinity in {(pod.constraints, pod.anti_affinity) for pod in pods}:
        terms = constraints.value().pod_affinity + anti_affinity.value().terms
        for term in terms + constraints.value().spreads:
            keys.update(keys_read_by(term))
    return keys


def alike(pods: list[Pod], keys: set[str], *, by_workload: bool = False) -> list[list[Pod]]:
    """Largest first, and each sorted. Only the labels with these keys are compared.

    A nominated pod is alone, since it holds room against the others. Pods that are grouped
    `by_workload` are about to be placed, so their nodes make no difference.
    """
    numbers: dict[Hashable, int] = {}
    known: dict[Hashable, int] = {}

    def number_of(sections: Hashable, describe: Callable[[Pod], Hashable], pod: Pod) -> int:
        """Equal descriptions get one number, and each section is described once."""
        if sections not in known:
            known[sections] = numbers.setdefault(describe(pod), len(numbers))
        return known[sections]

    def labels(pod: Pod) -> Hashable:
        record = pod.labels.value()
        read = frozenset((key, value) for key, value in record.labels.items() if key in keys)
        return read, by_workload and workload_of(record)

    groups: dict[Hashable, list[Pod]] = {}
    for pod in sorted(pods, key=lambda pod: pod.key):
        key = (
            pod.namespace,
            by_workload or pod.node,
            pod.priority,
            pod.status.nominated_node and pod.key,
            number_of((pod.resources, pod.constraints), _amounts_and_ports, pod),
            number_of((pod.constraints, pod.anti_affinity), _constraints, pod),
            number_of(pod.labels, labels, pod),
            uses_claims(pod) and _claims(pod),
            by_workload and gang_of(pod),
        )
        groups.setdefault(key, []).append(pod)
    return sorted(groups.values(), key=lambda group: -len(group))


def shape_of(pod: Pod) -> Hashable:
    """All that the filters read of a pod but its claims. It decodes no section."""
    sections = pod.labels, pod.constraints, pod.anti_affinity
    return pod.namespace, pod.priority, pod.footprint, *sections


def _amounts_and_ports(pod: Pod) -> Hashable:
    return *pod.footprint.requests().items(), *ports_of(pod)


def _constraints(pod: Pod) -> Hashable:
    return deciding(pod.constraints.value()), pod.anti_affinity.value()


def _claims(pod: Pod) -> Hashable:
    """A pod that has claims of its own is alone."""
    claims = pod.claims.value()
    has_own = claims.extended or any(entry.template for entry in claims.devices)
    has_disks = any(volume.is_inline_disk for volume in claims.volumes)
    return has_own and pod.key, has_disks, *claim_keys(pod), *claims.devices
