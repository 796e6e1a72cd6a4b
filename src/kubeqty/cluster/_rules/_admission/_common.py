"""What the steps of admission share."""

from kubeqty._errors import quote
from kubeqty._values._resources import amount_of, describe
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._schema._pods import Container

STANDARD_RESOURCES = ("cpu", "memory", "ephemeral-storage")


class Refused(Exception):
    """The API server would not create the pod. The text says why."""


def check_known(path: str, word: str, known: tuple[str, ...]) -> None:
    """With a word that is not known, its object cannot be understood at all."""
    if word and word not in known:
        raise BadField(path, f"{quote(word)} is none of {', '.join(known)}")


def is_extended(resource: str) -> bool:
    domain, slash, _ = resource.partition("/")
    return bool(slash) and not domain.endswith("kubernetes.io")


def shown(resource: str, nanos: int) -> str:
    text = describe(resource, nanos)
    return str(amount_of(resource, nanos)) if text.startswith("~") else text


def named(container: Container) -> str:
    return f"container {container.name}".strip()
