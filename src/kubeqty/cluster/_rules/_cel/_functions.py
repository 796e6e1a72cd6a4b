"""The CEL library, with Kubernetes' functions for quantities and versions."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from importlib import import_module
from typing import Any

from kubeqty._parsing._units import INT64_MAX, NANOS_PER_UNIT
from kubeqty._values._quantity import Quantity
from kubeqty.cluster._rules._doubts import Doubt, Undecided
from kubeqty.cluster._schema._devices import Amount, Attribute

_NUMBER = "0|[1-9][0-9]{0,18}"
_SEMVER = re.compile(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-([-.\w]+))?(?:\+[-.\w]+)?", re.A)
_LOOSE_SEMVER = re.compile(r"v?0*([0-9]+)(?:\.0*([0-9]+))?(?:\.0*([0-9]+))?(.*)", re.S)
# An attribute that has none of the four values is a list, which is behind a feature gate.
A_LIST = (None,) * 4


def plain_value(attribute: Attribute) -> object:
    """It equals that of another attribute only if their types are the same too."""
    return attribute[1:] if attribute.version is None else attribute.version.partition("+")[0]


def cel_value(attribute: Attribute | Amount) -> object:
    """A quantity and a version are each a map with one key, whose text is canonical."""
    if isinstance(attribute, Amount):
        return _of_nanos(attribute.value or 0)
    if attribute.version is not None:
        return {"semver": attribute.version.partition("+")[0]}
    return next((each for each in attribute[1:] if each is not None), None)


def _of_nanos(nanos: int) -> dict[str, str]:
    return {"quantity": str(nanos)}


def _nanos(value: dict[str, str] | int) -> int:
    return value * NANOS_PER_UNIT if isinstance(value, int) else int(value["quantity"])


def _quantity(text: str) -> dict[str, str]:
    return _of_nanos(Quantity(text).nanos)


def _is_integer(value: dict[str, str]) -> bool:
    whole, rest = divmod(_nanos(value), NANOS_PER_UNIT)
    return not rest and abs(whole) <= INT64_MAX


def _as_integer(value: dict[str, str]) -> int:
    if not _is_integer(value):
        raise ValueError("the quantity is no integer")
    return _nanos(value) // NANOS_PER_UNIT


def _semver(text: str, normalizes: bool = False) -> dict[str, str]:
    if normalizes and (loose := _LOOSE_SEMVER.fullmatch(text)):
        text = ".".join(each or "0" for each in loose.groups()[:3]) + loose[4]
    _order(made := {"semver": text.partition("+")[0]})
    return made


def _order(value: dict[str, str]) -> Any:
    """What a quantity or a version is compared by. The two cannot be compared with each other."""
    if "quantity" in value:
        return _nanos(value)
    match = _SEMVER.fullmatch(value["semver"])
    if not match:
        raise ValueError(f"{value['semver']} is no semantic version")
    parts = match[4].split(".") if match[4] else []
    early = [(0, int(each), "") if each.isdigit() else (1, 0, each) for each in parts]
    return int(match[1]), int(match[2]), int(match[3]), not early, early


def _compare(one: dict[str, str], other: dict[str, str]) -> int:
    return int((_order(one) > _order(other)) - (_order(one) < _order(other)))


def _is_valid(parse: Callable[..., object]) -> Callable[..., bool]:
    def is_valid(*arguments: object) -> bool:
        try:
            return bool(parse(*arguments))
        except ValueError:
            return False

    return is_valid


# Each has its result and its parameters. A method's name starts with a dot.
_FUNCTIONS: list[tuple[str, str, Callable[..., object]]] = [
    ("quantity", "MAP STRING", _quantity),
    ("isQuantity", "BOOL STRING", _is_valid(_quantity)),
    ("sign", "INT MAP", lambda value: _compare(value, _of_nanos(0))),
    (".add", "MAP MAP MAP", lambda one, other: _of_nanos(_nanos(one) + _nanos(other))),
    (".add", "MAP MAP INT", lambda one, other: _of_nanos(_nanos(one) + _nanos(other))),
    (".sub", "MAP MAP MAP", lambda one, other: _of_nanos(_nanos(one) - _nanos(other))),
    (".sub", "MAP MAP INT", lambda one, other: _of_nanos(_nanos(one) - _nanos(other))),
    (".isInteger", "BOOL MAP", _is_integer),
    (".asInteger", "INT MAP", _as_integer),
    (".asApproximateFloat", "DOUBLE MAP", lambda of: float(Fraction(_nanos(of), NANOS_PER_UNIT))),
    ("semver", "MAP STRING", _semver),
    ("semver", "MAP STRING BOOL", _semver),
    ("isSemver", "BOOL STRING", _is_valid(_semver)),
    ("isSemver", "BOOL STRING BOOL", _is_valid(_semver)),
    (".major", "INT MAP", lambda version: _order(version)[0]),
    (".minor", "INT MAP", lambda version: _order(version)[1]),
    (".patch", "INT MAP", lambda version: _order(version)[2]),
    (".compareTo", "INT MAP MAP", _compare),
    (".isGreaterThan", "BOOL MAP MAP", lambda one, other: _compare(one, other) > 0),
    (".isLessThan", "BOOL MAP MAP", lambda one, other: _compare(one, other) < 0),
]
OWN_FUNCTIONS = {name.lstrip(".") for name, _, _ in _FUNCTIONS}


@cache
def environment() -> Any:
    try:
        cel = import_module("cel_expr_python.cel")
    except ImportError:
        raise Undecided(Doubt.DEVICES_EXTRA) from None
    overloads: dict[str, list[Any]] = {}
    for name, types, function in _FUNCTIONS:
        result, *parameters = (getattr(cel.Type, each) for each in types.split())
        overload = cel.Overload(f"{name} {types}", result, parameters, name[0] == ".", function)
        overloads.setdefault(name.lstrip("."), []).append(overload)
    own = cel.CelExtension("kubernetes", [cel.FunctionDecl(*each) for each in overloads.items()])
    standard = [
        getattr(import_module(f"cel_expr_python.ext.ext_{name}"), f"Ext{name.title()}")()
        for name in ("bindings", "strings", "optional")
    ]
    variables = {"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)}
    return cel.NewEnv(variables=variables, extensions=[*standard, own])
