"""What the annotations of a Namespace add to each new pod. They are taken to be in force."""

import json

from kubeqty.cluster._rules._admission._common import Refused
from kubeqty.cluster._rules._selectors import LABEL_KEY, LABEL_VALUE
from kubeqty.cluster._schema._common import Toleration
from kubeqty.cluster._schema._policies import DEFAULT_TOLERATIONS, NODE_SELECTORS, Namespace
from kubeqty.cluster._schema._records import Pod


def node_selector_of(namespace: Namespace) -> list[tuple[str, str]]:
    pairs = []
    for annotation in NODE_SELECTORS:
        for written in filter(None, namespace.marks.get(annotation, "").split(",")):
            key, sign, value = map(str.strip, written.partition("="))
            if not (sign and LABEL_KEY.fullmatch(key) and LABEL_VALUE.fullmatch(value)):
                raise Refused(f"its namespace's {annotation} is no list of key=value")
            pairs.append((key, value))
    return pairs


def default_tolerations_of(namespace: Namespace) -> tuple[Toleration, ...]:
    try:
        listed = json.loads(namespace.marks.get(DEFAULT_TOLERATIONS) or "[]") or []
        return tuple(
            Toleration._make(str(written.get(key) or "") for key in Toleration._fields)
            for written in listed
        )
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Refused(f"its namespace's {DEFAULT_TOLERATIONS} is no JSON list of them") from None


def selects_more(namespace: Namespace, pod: Pod) -> bool:
    """Whether the pod is older than an annotation, so that its successor would differ."""
    try:
        return not set(node_selector_of(namespace)) <= set(pod.constraints.value().node_selector)
    except Refused:
        return True
