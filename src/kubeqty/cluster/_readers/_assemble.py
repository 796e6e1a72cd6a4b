"""The steps from fields to records that the JSON and protobuf readers share."""

from __future__ import annotations

from typing import Any

from kubeqty._errors import FieldTypeError, QuantityError, negative_error, quote
from kubeqty._quantity import Quantity
from kubeqty.cluster import _accounting
from kubeqty.cluster._errors import BadField, IngestError
from kubeqty.cluster._records import (
    Change,
    Condition,
    Deletion,
    Node,
    Placement,
    Pod,
    Position,
    Problem,
    Taint,
    Term,
    Toleration,
)

DEFAULT_NAMESPACE = "default"
RESIZE_PENDING = "PodResizePending"
LIST_KINDS = ("List", "PodList", "NodeList")


def unusual_amount(resource: str, value: Any) -> int:
    """The nano-units of what the scanner's short way passed over."""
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


def placement(
    selector: dict[str, str],
    terms: list[Term] | None,
    tolerations: list[Toleration],
    scheduler: str,
) -> Placement:
    """In one form, so that pods that are alike compare equal."""
    explicit = {
        Toleration(each.key, each.operator or "Equal", each.value, each.effect)
        for each in tolerations
    }
    return Placement(
        tuple(sorted(selector.items())),
        None if terms is None else tuple(terms),
        tuple(sorted(explicit)),
        scheduler or "default-scheduler",
    )


def node(
    name: str,
    uid: str,
    allocatable: dict[str, int],
    labels: dict[str, str],
    taints: list[Taint],
    unschedulable: bool,
    conditions: list[Condition],
) -> Node:
    ready = any(each.type == "Ready" and _accounting.holds(each) for each in conditions)
    offered = _accounting.rounded_up(allocatable)
    return Node(name, uid, offered, labels, tuple(taints), not unschedulable, ready)


def bad_pod(namespace: str, name: str, uid: str, node_name: str, bad: BadField) -> Pod:
    # Even with no name it is filed, under its node's, because that node must not be trusted.
    key = f"{namespace}/{name or f'(no name, on node {node_name!r})'}"
    return Pod(key, uid, namespace, node_name, Problem(f"Pod {key}", bad.path, str(bad.cause)))


def bad_node(name: str, uid: str, bad: BadField) -> Node | Problem:
    problem = Problem(f"Node {name or '(no name)'}", bad.path, str(bad.cause))
    return Node(name, uid, {}, {}, (), False, False, problem) if name else problem


def no_name() -> BadField:
    return BadField("metadata.name", "is missing")


def add_event(changes: list[Change], event_type: str, change: Change, version: str) -> None:
    if event_type in ("ADDED", "MODIFIED"):
        changes.append(change)
    elif event_type == "DELETED":
        changes.append(Deletion(change) if isinstance(change, (Pod, Node)) else change)
    elif event_type != "BOOKMARK":
        raise IngestError(f"{quote(event_type)} is no type of watch event", field="type")
    if version:
        changes.append(Position(version))
