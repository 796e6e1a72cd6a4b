"""A pod's required terms of affinity, as the API server stores them."""

from kubeqty.cluster._rules._selectors import with_label_keys
from kubeqty.cluster._schema._pods import PodTerm
from kubeqty.cluster._schema._records import Pod


def affinity_of(pod: Pod) -> list[PodTerm]:
    return _merged(pod.constraints.value().pod_affinity, pod)


def anti_affinity_of(pod: Pod) -> list[PodTerm]:
    return _merged(pod.anti_affinity.value().terms, pod) if pod.anti_affinity.data else []


def _merged(terms: tuple[PodTerm, ...], pod: Pod) -> list[PodTerm]:
    merged = []
    for term in terms:
        if term.match_keys or term.mismatch_keys:
            labels = pod.labels.value().labels
            selector = with_label_keys(term.selector, labels, term.match_keys, term.mismatch_keys)
            term = term._replace(selector=selector)
        merged.append(term)
    return merged
