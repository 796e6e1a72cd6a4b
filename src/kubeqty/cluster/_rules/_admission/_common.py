"""What the steps of admission share."""

from __future__ import annotations

from kubeqty._values._resources import amount_of, describe
from kubeqty.cluster._schema._pods import Container

STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")


class Refused(Exception):
    """The API server would not create the pod. The text says why."""


def is_extended(resource: str) -> bool:
    domain, slash, _ = resource.partition("/")
    return bool(slash) and not domain.endswith("kubernetes.io")


def shown(resource: str, nanos: int) -> str:
    text = describe(resource, nanos)
    return str(amount_of(resource, nanos)) if text.startswith("~") else text


def named(container: Container) -> str:
    return f"container {container.name}".strip()
