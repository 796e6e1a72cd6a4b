"""From decoded values and the official client's models to the schema's objects."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from kubeqty.cluster._errors import BadField
from kubeqty.cluster._readers._schema import Faulty, Metadata, Object, Spec

_ANY_OBJECT = Object[Any]

_SNAKE_CASE = {"api_version", "init_containers", "node_name", "node_selector"}
# The keys in these are names that people chose, and keep their spelling.
_FREE_FORM = {"labels", "nodeSelector", "requests", "limits", "overhead"}
_FREE_FORM |= {"allocatable", "allocatedResources"}


def to_object(value: object) -> Object[Any]:
    """Never fails: a fault is kept for when the object's kind is known, as it may not matter."""
    plain = to_plain(value)
    try:
        result: Object[Any] = convert(plain, _ANY_OBJECT)
    except BadField as bad:
        return _salvage(plain, bad)
    return result


def _salvage(plain: Any, bad: BadField) -> Object[Any]:
    if isinstance(dig(plain, "items"), list):
        header = to_object({**plain, "items": []})
        header.items = [to_object(item) for item in plain["items"]]
        return header
    if dig(plain, "object") is not None and _text(plain, "type"):
        return Object(type=plain["type"], object=to_object(plain["object"]))
    identity = (_text(plain, "metadata", key) for key in ("name", "namespace", "uid"))
    has_containers = dig(plain, "spec", "containers") is not None
    return Faulty(
        kind=_text(plain, "kind"),
        api_version=_text(plain, "apiVersion"),
        metadata=Metadata(*identity, _text(plain, "metadata", "resourceVersion")),  # type: ignore[call-arg]
        spec=Spec(
            containers=[] if has_containers else None, node_name=_text(plain, "spec", "nodeName")
        ),
        plain=plain,
        path=bad.path,
        message=str(bad.cause),
    )


def convert(value: object, expected: Any, path: str = "") -> Any:
    try:
        return msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        message, _, where = str(error).partition(" - at ")
        within = where.partition("`$")[2].removesuffix("`").removeprefix(".")
        message = message.replace(" | null", "").replace("Expected", "expected")
        raise BadField(within, message).within(path) from None


def to_plain(value: Any) -> Any:
    """A client model, or its to_dict(), as the API spells it. Anything else as it is."""
    if isinstance(value, Mapping):
        levels = value, value.get("spec"), dig(value, "template", "spec")
        is_dump = any(isinstance(each, Mapping) and each.keys() & _SNAKE_CASE for each in levels)
        return _camel_case(value) if is_dump else value
    return _camel_case(value.to_dict()) if hasattr(value, "to_dict") else value


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _text(value: object, *keys: str) -> str | None:
    found = dig(value, *keys)
    return found if isinstance(found, str) else None


def _camel_case(value: object) -> object:
    if isinstance(value, list):
        return [_camel_case(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    pairs = ((_camel_key(key), item) for key, item in value.items() if item is not None)
    return {key: item if key in _FREE_FORM else _camel_case(item) for key, item in pairs}


@lru_cache(maxsize=1024)
def _camel_key(key: str) -> str:
    first, *rest = str(key).lstrip("_").split("_")
    return first + "".join(word.title() for word in rest)
