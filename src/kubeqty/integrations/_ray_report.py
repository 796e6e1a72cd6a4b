"""A report of Ray's ClusterResourceState. Sums are kept in Ray's own steps of 0.0001."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from kubeqty import QuantityError
from kubeqty._errors import in_field, negative_error, quote
from kubeqty._exact import read, rescale

GROUP_ID_SIZE = 18
_GROUP_ID = f"([0-9a-fA-F]{{{2 * GROUP_ID_SIZE}}})"
GROUP_LABEL = re.compile(f"_PG_{_GROUP_ID}")
_GROUP_RESOURCE = re.compile(rf"(.+)_group_(?:([0-9]+)_)?{_GROUP_ID}")
_GANG_DETAILS = re.compile(r"([0-9a-fA-F]+):(\w+)\|(\w+)")
_HEX_NODE_ID = re.compile("[0-9a-f]{56}")

_STEPS = 10_000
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

    nodes = {}
    totals: dict[str, Counter[str]] = {column: Counter() for column in _COLUMNS}
    for path, node in _each(state, "node_states", ""):
        status = _enum(_get(node, "status"), _STATUSES)
        columns = _node_columns({} if status == "DEAD" else node, path)
        node_id = _node_id(_get(node, "node_id"), path)
        if node_id in nodes:
            raise ValueError(f"{path}node_id: {node_id} appears twice")
        labels = map(GROUP_LABEL.fullmatch, _map(node, "dynamic_labels", path))
        nodes[node_id] = {
            "type": _get(node, "ray_node_type_name") or "",
            "status": status,
            **{column: _numbers(steps) for column, steps in columns.items()},
            "placement_groups": sorted(label[1] for label in labels if label),
        }
        for column, steps in columns.items():
            totals[column].update(steps)

    floors = _each(state, "cluster_resource_constraints", "")
    return {
        "version": 1,
        "totals": {column: _numbers(steps) for column, steps in totals.items()},
        "nodes": dict(sorted(nodes.items())),
        "pending": _by_shape(_counted(state, "pending_resource_requests", "")),
        "pending_placement_groups": [
            _gang(gang, path) for path, gang in _each(state, "pending_gang_resource_requests", "")
        ],
        "minimum_size": _by_shape(
            each for path, floor in floors for each in _counted(floor, "resource_requests", path)
        ),
    }


def _node_columns(node: object, path: str) -> dict[str, dict[str, int]]:
    total, reserved, _ = _split(node, "total_resources", path)
    available, reserved_idle, _ = _split(node, "available_resources", path)
    # Reserving takes an amount out of `available`, whether or not anything uses it.
    used = {
        name: steps - available.get(name, 0) - reserved_idle.get(name, 0)
        for name, steps in total.items()
    }
    reserved_used = {name: steps - reserved_idle.get(name, 0) for name, steps in reserved.items()}
    available = dict.fromkeys(total, 0) | available
    return dict(zip(_COLUMNS, (total, available, used, reserved, reserved_used), strict=True))


def _split(message: object, field: str, path: str) -> tuple[dict[str, int], dict[str, int], str]:
    """Return (plain amounts, amounts in placement groups, one of those groups' ids)."""
    plain, whole_group, group_id = {}, {}, ""
    by_bundle: Counter[tuple[str, str]] = Counter()
    for name, value in _map(message, field, path).items():
        steps = _steps(value, path, field, name)
        match = _GROUP_RESOURCE.fullmatch(name) if "_group_" in name else None
        if not match:
            plain[name] = steps
            continue
        resource, index, group_id = match.groups()
        if index is None:
            whole_group[resource, group_id] = steps
        else:
            by_bundle[resource, group_id] += steps
    grouped: dict[str, int] = {}
    # Both kinds of name describe the same capacity.
    for (resource, _), steps in {**by_bundle, **whole_group}.items():
        if resource != "bundle":
            grouped[resource] = grouped.get(resource, 0) + steps
    return plain, grouped, group_id


def _counted(message: object, field: str, path: str) -> Iterator[tuple[str, object, int]]:
    for where, entry in _each(message, field, path):
        count = _get(entry, "count") or 0
        if not str(count).isdecimal():
            raise ValueError(f"{where}count: {quote(count)} is not a count")
        yield f"{where}request.", _get(entry, "request") or {}, int(count)


def _by_shape(requests: Iterable[tuple[str, object, int]]) -> list[dict[str, Any]]:
    counts: Counter[tuple[Any, ...]] = Counter()
    for path, request, count in requests:
        plain, grouped, group_id = _split(request, "resources_bundle", path)
        for name, steps in grouped.items():
            plain[name] = plain.get(name, 0) + steps
        counts[tuple(sorted(plain.items())), group_id, tuple(_constraints(request, path))] += count
    return [
        {
            "resources": _numbers(dict(amounts)),
            "count": count,
            "placement_group": group_id or None,
            "constraints": list(constraints),
        }
        for (amounts, group_id, constraints), count in sorted(counts.items())
        if count
    ]


def _constraints(request: object, path: str) -> Iterator[str]:
    for _, constraint in _each(request, "placement_constraints", path):
        for kind in "affinity", "anti_affinity":
            rule = _get(constraint, kind) or {}
            if label := _get(rule, "label_name"):
                yield f"{kind} {label}={_get(rule, 'label_value') or ''}".removesuffix("=")
    for where, selector in _each(request, "label_selectors", path):
        yield " and ".join(
            f"{_get(rule, 'label_key')} "
            f"{_enum(_get(rule, 'operator'), _OPERATORS).removeprefix('LABEL_OPERATOR_').lower()} "
            f"{json.dumps(sorted(_get(rule, 'label_values') or ()))}"
            for _, rule in _each(selector, "label_constraints", where)
        )


def _gang(gang: object, path: str) -> dict[str, Any]:
    bundles = _each(gang, "requests", path)
    if not bundles:  # The first selector repeats `requests`, and the others are its fallbacks.
        for where, selector in _each(gang, "bundle_selectors", path)[:1]:
            bundles = _each(selector, "resource_requests", where)
    details = _GANG_DETAILS.fullmatch(str(_get(gang, "details")))
    group_id, strategy, state = details.groups() if details else (None, None, None)
    shapes = _by_shape((where, request, 1) for where, request in bundles)
    return {"id": group_id, "strategy": strategy, "state": state, "bundles": shapes}


def _steps(value: Any, path: str, field: str, name: str) -> int:
    if type(value) is float and value >= 0 and value.is_integer():
        return int(value) * _STEPS
    try:
        if isinstance(value, str):  # JSON's "NaN" and "Infinity", or a number in quotes.
            value = float(value) if value.lstrip("-") in ("NaN", "Infinity") else value
        coefficient, exponent, _ = read(value)
        half_steps, _ = rescale(coefficient * 2 * _STEPS, exponent, away_from_zero=False)
        if half_steps < 0:
            raise negative_error(value)
    except (QuantityError, TypeError) as error:
        raise in_field(f"{path}{field}.{name}", value, error) from None
    return (half_steps + 1) // 2  # The nearest step, which undoes the error of Ray's float sums.


def _numbers(steps: Mapping[str, int]) -> dict[str, int | float]:
    """JSON has no other way to write a fraction. The float's text is the exact sum."""
    return {
        name: count / _STEPS if count % _STEPS else count // _STEPS
        for name, count in sorted(steps.items())
    }


def _node_id(value: Any, path: str) -> str:
    if isinstance(value, bytes):
        return value.hex()
    try:
        if _HEX_NODE_ID.fullmatch(value):  # As Ray's dashboard writes it. In base64 it is shorter.
            return str(value)
        padded = value + "=" * (-len(value) % 4)
        return base64.b64decode(padded.replace("-", "+").replace("_", "/"), validate=True).hex()
    except (ValueError, TypeError):
        raise ValueError(f"{path}node_id: {quote(value)} is not base64") from None


def _enum(value: Any, names: tuple[str, ...]) -> str:
    return names[value or 0] if (value or 0) in range(len(names)) else str(value)


def _get(message: object, field: str) -> Any:
    if isinstance(message, Mapping):
        return message[field] if field in message else message.get(_camel_case(field))
    return getattr(message, field, None)


def _each(message: object, field: str, path: str) -> list[tuple[str, Any]]:
    """The messages of a repeated field, each with its path."""
    values = _get(message, field)
    if not values:
        return []
    if not isinstance(values, Iterable) or not all(
        isinstance(value, Mapping) or hasattr(value, "DESCRIPTOR") for value in values
    ):
        raise ValueError(f"{path}{field}: expected a list of messages, not {quote(values)}")
    return [(f"{path}{field}[{index}].", value) for index, value in enumerate(values)]


def _map(message: object, field: str, path: str) -> Mapping[str, Any]:
    value = _get(message, field) or {}
    if not isinstance(value, Mapping):
        raise ValueError(f"{path}{field}: expected a mapping, not {quote(value)}")
    return value


@cache
def _camel_case(field: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), field)
