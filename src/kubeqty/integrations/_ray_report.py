"""A report of Ray's ClusterResourceState. Sums are kept in Ray's own steps of 0.0001."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

from kubeqty import QuantityError
from kubeqty._errors import in_field, quote
from kubeqty._parsing._exact import read, rescale
from kubeqty._parsing._messages import negative_error

GROUP_ID_SIZE = 18
_GROUP_ID_DIGITS = 2 * GROUP_ID_SIZE
_GROUP_ID = f"([0-9a-fA-F]{{{_GROUP_ID_DIGITS}}})"
GROUP_LABEL = re.compile(f"_PG_{_GROUP_ID}")
_GROUP_RESOURCE = re.compile(rf"(.+)_group_(?:([0-9]+)_)?{_GROUP_ID}")
_GANG_DETAILS = re.compile(r"([0-9a-fA-F]+):(\w+)\|(\w+)")
_HEX_NODE_ID = re.compile("[0-9a-f]{56}")

Steps = dict[str, int]
Shapes = dict[tuple[Any, ...], int]  # Counts by: each name and amount, the group, the constraints.

_STEPS = 10_000
_CAMEL_CASE: dict[str, str] = {}
_STATUSES = ("UNSPECIFIED", "RUNNING", "DEAD", "IDLE", "DRAINING")
_OPERATORS = ("LABEL_OPERATOR_UNSPECIFIED", "LABEL_OPERATOR_IN", "LABEL_OPERATOR_NOT_IN")
_COLUMNS = ("total", "available", "used", "reserved", "reserved_used")
_TOP_LEVEL = (
    *("node_states", "pending_resource_requests", "pending_gang_resource_requests"),
    *("cluster_resource_constraints", "cluster_resource_state_version", "cluster_session_name"),
    *("last_seen_autoscaler_state_version", "placement_group_load"),
)


def cluster_report(state: object) -> dict[str, Any]:
    """Totals, nodes and pending demand from a ClusterResourceState message or its JSON form."""
    if isinstance(state, str | bytes):
        state = json.loads(state)
    if state != {} and all(_get(state, field) is None for field in _TOP_LEVEL):
        raise ValueError(f"{quote(state)} is no ClusterResourceState")

    nodes: dict[str, Any] = {}
    totals: list[Steps] = [{} for _ in _COLUMNS]
    _for_each(state, "node_states", partial(_add_node, nodes, totals))
    pending: Shapes = {}
    _for_each(state, "pending_resource_requests", partial(_add_counted, pending))
    gangs: list[Any] = []
    _for_each(state, "pending_gang_resource_requests", lambda gang: gangs.append(_gang(gang)))
    floor: Shapes = {}
    add_floor = partial(_for_each, field="resource_requests", use=partial(_add_counted, floor))
    _for_each(state, "cluster_resource_constraints", add_floor)
    return {
        "version": 1,
        "totals": dict(zip(_COLUMNS, map(_numbers, totals), strict=True)),
        "nodes": {node_id: nodes[node_id] for node_id in sorted(nodes)},
        "pending": _by_shape(pending),
        "pending_placement_groups": gangs,
        "minimum_size": _by_shape(floor),
    }


def _add_node(nodes: dict[str, Any], totals: list[Steps], node: object) -> None:
    status = _enum(_get(node, "status"), _STATUSES)
    columns = _node_columns({} if status == "DEAD" else node)
    node_id = _node_id(_get(node, "node_id"))
    if node_id in nodes:
        raise ValueError(f"node_id: {node_id} appears twice")
    entry = nodes[node_id] = {"type": _get(node, "ray_node_type_name") or "", "status": status}
    for index in range(len(_COLUMNS)):
        entry[_COLUMNS[index]] = _numbers(columns[index])
        _add(totals[index], columns[index])
    labels = [GROUP_LABEL.fullmatch(label) for label in _map(node, "dynamic_labels")]
    entry["placement_groups"] = sorted([label[1] for label in labels if label])


def _node_columns(node: object) -> tuple[Steps, ...]:
    total, reserved, _ = _split(node, "total_resources")
    available, reserved_idle, _ = _split(node, "available_resources")
    used = {}
    for name, steps in total.items():
        # Reserving takes an amount out of `available`, whether or not anything uses it.
        used[name] = steps - available.setdefault(name, 0) - reserved_idle.get(name, 0)
    reserved_used = {name: steps - reserved_idle.get(name, 0) for name, steps in reserved.items()}
    return total, available, used, reserved, reserved_used


def _split(message: object, field: str) -> tuple[Steps, Steps, str]:
    """Return (plain amounts, amounts in placement groups, one of those groups' ids)."""
    plain, group_id = {}, ""
    whole_group: dict[Any, int] = {}
    by_bundle: dict[Any, int] = {}
    for name, value in _map(message, field).items():
        steps = _steps(value, field, name)
        parts = _group_parts(name) if _may_be_grouped(name) else None
        if parts is None:
            plain[name] = steps
            continue
        resource, index, group_id = parts
        if index is None:
            whole_group[resource, group_id] = steps
        else:
            by_bundle[resource, group_id] = by_bundle.get((resource, group_id), 0) + steps
    grouped: Steps = {}
    by_bundle.update(whole_group)  # Both kinds of name describe the same capacity.
    for (resource, _), steps in by_bundle.items():
        if resource != "bundle":
            grouped[resource] = grouped.get(resource, 0) + steps
    return plain, grouped, group_id


def _may_be_grouped(name: str) -> bool:
    return len(name) > _GROUP_ID_DIGITS and "_group_" in name


@lru_cache(maxsize=1024)
def _group_parts(name: str) -> tuple[Any, ...] | None:
    match = _GROUP_RESOURCE.fullmatch(name)
    return match.groups() if match else None


def _add(total: dict[Any, int], amounts: dict[Any, int]) -> None:
    for name, steps in amounts.items():
        total[name] = total.get(name, 0) + steps


def _add_counted(shapes: Shapes, entry: object) -> None:
    count = _get(entry, "count") or 0
    if not _is_count(str(count)):
        raise ValueError(f"count: {quote(count)} is not a count")
    try:
        _add_request(shapes, int(count), _get(entry, "request") or {})
    except ValueError as error:
        raise _within("request", error) from None


def _is_count(text: str) -> bool:
    for character in text:  # noqa: SIM110 (compiled, this loop makes no object)
        if not character.isdecimal():
            return False
    return True


def _add_request(shapes: Shapes, count: int, request: Any) -> None:
    bundle = _map(request, "resources_bundle")
    shape, group_id = [], ""
    for name in _sorted_names(bundle):
        if _may_be_grouped(name):
            plain, grouped, group_id = _split(request, "resources_bundle")
            _add(plain, grouped)
            shape = [each for name in _sorted_names(plain) for each in (name, plain[name])]
            break
        shape.append(name)
        shape.append(_steps(bundle[name], "resources_bundle", name))
    # These end the amounts, and sort a shape before any that has more.
    shape.append("")
    shape.append(-1)
    shape.append(group_id)
    if type(request) is not dict or len(request) > 1 or not bundle:
        shape += _constraints(request)
    key = tuple(shape)
    shapes[key] = shapes.get(key, 0) + count


def _by_shape(shapes: Shapes) -> list[dict[str, Any]]:
    entries = []
    for shape in sorted(shapes):
        resources = {}
        at = 0
        while shape[at + 1] != -1:
            resources[shape[at]] = _number(shape[at + 1])
            at += 2
        if count := shapes[shape]:
            group, constraints = shape[at + 2] or None, list(shape[at + 3 :])
            entry = {"resources": resources, "count": count}
            entries.append(entry | {"placement_group": group, "constraints": constraints})
    return entries


def _constraints(request: object) -> list[str]:
    found = []
    for constraint in _each(request, "placement_constraints"):
        for kind in "affinity", "anti_affinity":
            rule = _get(constraint, kind) or {}
            if label := _get(rule, "label_name"):
                found.append(f"{kind} {label}={_get(rule, 'label_value') or ''}".removesuffix("="))
    if _get(request, "label_selectors"):
        _for_each(request, "label_selectors", partial(_add_selector, found))
    return found


def _add_selector(found: list[str], selector: object) -> None:
    rules = [
        f"{_get(rule, 'label_key')} "
        f"{_enum(_get(rule, 'operator'), _OPERATORS).removeprefix('LABEL_OPERATOR_').lower()} "
        f"{json.dumps(sorted(_get(rule, 'label_values') or ()))}"
        for rule in _each(selector, "label_constraints")
    ]
    found.append(" and ".join(rules))


def _gang(gang: object) -> dict[str, Any]:
    shapes: Shapes = {}
    add = partial(_add_request, shapes, 1)
    _for_each(gang, "requests", add)
    if not shapes:  # The first selector repeats `requests`, and the others are its fallbacks.
        first = {"bundle_selectors": _each(gang, "bundle_selectors")[:1]}
        _for_each(first, "bundle_selectors", partial(_for_each, field="resource_requests", use=add))
    details = _GANG_DETAILS.fullmatch(str(_get(gang, "details")))
    group_id, strategy, state = details.groups() if details else (None, None, None)
    return {"id": group_id, "strategy": strategy, "state": state, "bundles": _by_shape(shapes)}


def _steps(value: Any, field: str, name: str) -> int:
    amount = value if type(value) is float else -1.0
    whole = int(amount) if 0 <= amount < 1e14 else 0
    if whole == amount:
        return whole * _STEPS
    try:
        return (_float_steps if type(value) is float else _nearest_steps)(value)
    except (QuantityError, TypeError) as error:
        raise in_field(f"{field}.{name}", value, error) from None


def _nearest_steps(value: Any) -> int:
    """The nearest step, which undoes the error of Ray's float sums."""
    if isinstance(value, str):  # JSON's "NaN" and "Infinity", or a number in quotes.
        value = float(value) if value.lstrip("-") in ("NaN", "Infinity") else value
    coefficient, exponent, _ = read(value)
    half_steps, _ = rescale(coefficient * 2 * _STEPS, exponent, away_from_zero=False)
    if half_steps < 0:
        raise negative_error(value)
    return (half_steps + 1) // 2


_float_steps = lru_cache(maxsize=4096)(_nearest_steps)


def _numbers(steps: Steps) -> dict[str, int | float]:
    return {name: _number(steps[name]) for name in _sorted_names(steps)}


def _number(steps: int) -> int | float:
    """JSON has no other way to write a fraction. The float's text is the exact sum."""
    return steps / _STEPS if steps % _STEPS else steps // _STEPS


def _sorted_names(steps: Mapping[str, Any]) -> list[str]:
    names = list(steps)
    if len(names) > 1:
        names.sort()
    return names


def _node_id(value: Any) -> str:
    if isinstance(value, bytes):
        return value.hex()
    try:
        if _HEX_NODE_ID.fullmatch(value):  # As Ray's dashboard writes it. In base64 it is shorter.
            return str(value)
        padded = value + "=" * (-len(value) % 4)
        return base64.b64decode(padded.replace("-", "+").replace("_", "/"), validate=True).hex()
    except (ValueError, TypeError):
        raise ValueError(f"node_id: {quote(value)} is not base64") from None


def _enum(value: Any, names: tuple[str, ...]) -> str:
    return names[value or 0] if (value or 0) in range(len(names)) else str(value)


def _get(message: Any, field: str) -> Any:
    if type(message) is not dict and not isinstance(message, Mapping):
        return getattr(message, field, None)
    members = message if type(message) is dict else dict(message)
    value = members.get(field)
    if value is not None:
        return value
    camel_case = _CAMEL_CASE.get(field)
    if camel_case is None:
        camel_case = _CAMEL_CASE[field] = field[0] + field.title().replace("_", "")[1:]
    return members.get(camel_case)


def _each(message: object, field: str) -> list[Any]:
    """The messages of a repeated field."""
    values = _get(message, field)
    if not values:
        return []
    listed = list(values) if isinstance(values, Iterable) else [None]
    for value in listed:
        if not (type(value) is dict or hasattr(value, "DESCRIPTOR") or isinstance(value, Mapping)):
            raise ValueError(f"{field}: expected a list of messages, not {quote(values)}")
    return listed


def _for_each(message: object, field: str, use: Callable[[Any], object]) -> None:
    """An error gets the message's path, which is not worth making before."""
    for index, value in enumerate(_each(message, field)):
        try:
            use(value)
        except ValueError as error:
            raise _within(f"{field}[{index}]", error) from None


def _within(path: str, error: ValueError) -> ValueError:
    error.args = (f"{path}.{error}",)
    return error


def _map(message: object, field: str) -> Mapping[str, Any]:
    value = _get(message, field) or {}
    if type(value) is not dict and not isinstance(value, Mapping):
        raise ValueError(f"{field}: expected a mapping, not {quote(value)}")
    return value
