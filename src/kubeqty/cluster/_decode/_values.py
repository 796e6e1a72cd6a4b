"""Python values as users hold them: mappings, the client's models and what is inside those."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from kubeqty._errors import FieldTypeError, QuantityError, quote
from kubeqty._parsing._messages import negative_error
from kubeqty._parsing._scanner import plain_nanos
from kubeqty._parsing._units import INT64_MAX
from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import with_units
from kubeqty._yaml import Unquoted
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._schema._rows import spellings

_MODEL_NAME = re.compile(r"V[0-9]+(?:(?:alpha|beta)[0-9]+)?(\w+)")
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_JSON_TYPES = {dict: "object", list: "array", tuple: "array", type(None): "null", Unquoted: "str"}


def is_model(value: object) -> bool:
    return hasattr(type(value), "openapi_types")


def kind_of_model(value: object) -> str:
    """A model has no kind unless it is given one, but its class is named for it."""
    match = _MODEL_NAME.fullmatch(type(value).__name__) if is_model(value) else None
    return match[1] if match else ""


def members(value: Any) -> Mapping[Any, Any] | None:
    """The keys of a mapping or the attributes of a model, one level deep. None for the rest."""
    if isinstance(value, Mapping):
        return value if type(value) is dict else with_units(value)
    if is_model(value):
        attributes: dict[str, Any] = vars(value)
        return attributes
    return members(value.to_dict()) if hasattr(value, "to_dict") else None


def dig(value: Any, *keys: str) -> Any:
    """What lies at a path of JSON keys, in any of their spellings. None if nothing does."""
    for key in keys:
        mapping = members(value) or {}
        for spelling in spellings(key):
            if (value := mapping.get(spelling)) is not None:
                break
    return value


def expected(what: str, value: object) -> BadField:
    got = _JSON_TYPES.get(type(value), type(value).__name__)
    return BadField("", f"expected `{what}`, got `{got}`")


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise expected("str", value)
    # By way of bytes, which refuses what is not UTF-8 and drops a subclass.
    return value.encode().decode()


def as_scalar(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, int | float):
        return "" if value is None else quote(value)
    return as_text(value)


def as_integer(value: object) -> int:
    if isinstance(value, str) and _INTEGER.fullmatch(value.removesuffix(".0")):
        value = int(value.removesuffix(".0"))
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int):
        raise expected("int", value)
    if abs(value) > INT64_MAX:
        raise BadField("", f"{quote(value)} is past the limit of 2**63 - 1")
    return value


def as_flag(value: object) -> bool:
    flag = value.flag if isinstance(value, Unquoted) else value
    if not isinstance(flag, bool):
        raise expected("bool", value)
    return flag


def as_time(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else as_text(value)


def is_present(value: object) -> bool:
    return bool(value) or not isinstance(value, str | list | tuple | bool)


def nanos_of(resource: str, value: Any) -> int:
    nanos = plain_nanos(value)
    if nanos is not None:
        return nanos
    try:
        # The API server trims spaces before it parses.
        nanos = Quantity(value.strip() if isinstance(value, str) else value).nanos
    except QuantityError as error:
        raise BadField(resource, error) from None
    except TypeError as error:
        raise BadField(resource, FieldTypeError(str(error), value)) from None
    if nanos < 0:
        raise BadField(resource, negative_error(value))
    return nanos
