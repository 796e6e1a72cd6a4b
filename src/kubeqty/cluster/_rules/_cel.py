"""A device's CEL selector, as Google's library evaluates it with Kubernetes' own functions."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from kubeqty._parsing._units import INT64_MAX, NANOS_PER_UNIT
from kubeqty._values._quantity import Quantity
from kubeqty.cluster._schema._devices import Attribute, Device

LONGEST = 10 * 1024  # As the API server allows
LARGEST_VALUE = 10**8  # In characters and items
MOST_REMEMBERED = 100_000

_INDEXED = re.compile(r"\bdevice\s*\.\s*(attributes|capacity)\s*\[")
_LITERAL = re.compile(r"""(?=['"]([-\w.]+)['"])""")
_BLANK = r"(?:\s|//.*)*+"
_MACROS = r"bind|all|exists\w*|filter|map|opt\w*Map"
_VARIABLE = re.compile(rf"\b(?:{_MACROS})(?={_BLANK}(?:\({_BLANK})++(\w+))")
_PRODUCT = re.compile(rf"\b(?:map|replace|join)(?={_BLANK}\()")
_NUMBER = "0|[1-9][0-9]{0,18}"
_SEMVER = re.compile(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-([-.\w]+))?(?:\+[-.\w]+)?", re.A)
_LOOSE_SEMVER = re.compile(r"v?0*([0-9]+)(?:\.0*([0-9]+))?(?:\.0*([0-9]+))?(.*)")


class Undecided(Exception):
    """kubeqty cannot tell which devices a claim gets. The text is the name of the doubt."""


class Selector:
    def __init__(self, expression: str) -> None:
        environment = _environment()
        if len(expression) > LONGEST or _largest_value(expression) > LARGEST_VALUE:
            raise Undecided("deviceSelector")
        try:
            # A domain that a device lacks is an empty map, and yet is not `in` the outer one.
            self._program = environment.compile(_INDEXED.sub(r"padded.\1[", expression))
        except RuntimeError:
            raise Undecided("deviceSelector") from None
        self._expression, self._domains = expression, _LITERAL.findall(expression)
        self._known: dict[object, bool | str] = {}

    def __call__(self, driver: str, device: Device) -> bool | str:
        """Text is an error, which fails the pod on every node."""
        alike = driver, device.attributes, device.capacity, device.is_shareable
        found = self._known.get(alike)
        if found is None:
            if len(self._known) > MOST_REMEMBERED:
                self._known = {}
            found = self._known[alike] = self._evaluate(driver, device)
        return found

    def _evaluate(self, driver: str, device: Device) -> bool | str:
        maps: dict[str, dict[str, dict[str, Any]]] = {"attributes": {}, "capacity": {}}
        values = [("attributes", each.name, _value_of(each)) for each in device.attributes]
        values += [("capacity", name, _of_nanos(nanos or 0)) for name, nanos in device.capacity]
        for side, name, value in values:
            domain, _, own = name.rpartition("/")
            maps[side].setdefault(domain or driver, {})[own] = value
        blank: dict[str, Any] = {domain: {} for domain in [driver, *self._domains]}
        whole = {"driver": driver, "allowMultipleAllocations": device.is_shareable, **maps}
        padded = {side: blank | each for side, each in maps.items()}
        try:
            result = self._program.eval(data={"device": whole, "padded": padded}).value()
        except RuntimeError:
            raise Undecided("deviceSelector") from None
        if result is True and any(map(self._compares_to_a_literal, device.attributes)):
            return "a version is compared with text or a number"
        return result if isinstance(result, bool) else f"it gives no bool, but {result}"[:200]

    def _compares_to_a_literal(self, attribute: Attribute) -> bool:
        """To the library that is only unequal."""
        if attribute.version is None:
            return False
        name = re.escape(attribute.name.rpartition("/")[2])
        return bool(re.search(rf"""\b{name}(['"]\s*])?\s*[=!]=\s*['"0-9]""", self._expression))


selector_of = lru_cache(maxsize=64)(Selector)


def _largest_value(expression: str) -> int:
    """The most that it could build. The library bounds its loops, but not its values."""
    variables = Counter(_VARIABLE.findall(expression))
    words, size = Counter(re.findall(r"\w+", expression)), len(expression)
    for name, bound in variables.items():  # Each use of a variable may be a copy of it.
        size *= math.ceil(words[name] / bound) ** bound
    products = min(len(_PRODUCT.findall(expression)), 8)  # Each may multiply two sizes.
    return int(min(size, LARGEST_VALUE + 1) ** (2**products if variables else products + 1))


def plain_value(attribute: Attribute) -> object:
    """It equals that of another attribute only if their types are the same too."""
    return attribute[1:] if attribute.version is None else attribute.version.partition("+")[0]


def _value_of(attribute: Attribute) -> object:
    """A quantity and a version are each a map with one key, whose text is canonical."""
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


@cache
def _environment() -> Any:
    try:
        cel = import_module("cel_expr_python.cel")
    except ImportError:
        raise Undecided("devicesExtra") from None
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
    variables = dict.fromkeys(["device", "padded"], cel.Type.Map(cel.Type.STRING, cel.Type.DYN))
    return cel.NewEnv(variables=variables, extensions=[*standard, own])
