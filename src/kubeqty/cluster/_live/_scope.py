"""Which pods the server is asked for."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kubeqty._errors import quote
from kubeqty.cluster._rules._selector_text import selector_text

_NAMESPACE = re.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Scope(NamedTuple):
    namespace: str  # Empty for all
    selector: str


def scope_of(namespace: str | None, selector: str | Mapping[str, str] | None) -> Scope | None:
    """None stands for the whole cluster."""
    if namespace is None and selector is None:
        return None
    is_a_name = isinstance(namespace, str) and _NAMESPACE.fullmatch(namespace)
    if namespace is not None and not is_a_name:
        raise ValueError(f"namespace must be the name of one, not {quote(namespace)}")
    return Scope(namespace or "", "" if selector is None else selector_text(selector))
