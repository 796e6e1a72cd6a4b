"""How a state is read, which is the same for all of its versions."""

from collections.abc import Iterable
from typing import NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._rules._selectors import LABEL_KEY
from kubeqty.cluster._schema._records import DEFAULT_NAMESPACE

MOST_ANNOTATIONS = 256


class Reading(NamedTuple):
    release: Release
    annotations: tuple[str, ...] = ()  # The keys that are kept for each pod and node
    default_namespace: str = DEFAULT_NAMESPACE  # For a manifest that names none
    is_live: bool = False
    is_scoped: bool = False  # Whether it has only some pods, and no nodes


def annotation_keys(given: Iterable[str]) -> tuple[str, ...]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise TypeError(f"annotations must be a list of keys, not {quote(given)}")
    keys = list(given)
    if len(keys) > MOST_ANNOTATIONS:
        raise ValueError(f"annotations takes up to the limit of {MOST_ANNOTATIONS} keys")
    for key in keys:
        if not isinstance(key, str) or not LABEL_KEY.fullmatch(key.lower()):
            raise ValueError(f"{quote(key)} is not a valid key of an annotation")
    return tuple(sorted(set(map(str, keys))))
