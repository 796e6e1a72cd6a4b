"""One node, as users see it. Its amounts become objects only when they are first read."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from kubeqty._public import public
from kubeqty._values._resources import Resources, from_counts, from_nano_units
from kubeqty.cluster._rules._accounting import rounded_up
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._store._samples import node_usage
from kubeqty.cluster._store._store import Store
from kubeqty.cluster._views._report import AMOUNTS, amounts_of, taints_of

_set = object.__setattr__  # The class is frozen.


@public
@dataclass(frozen=True)
class NodeState:
    """One node, at the moment it was looked up."""

    allocatable: Resources
    """What the node offers to pods."""
    requested: Resources
    """What its pods request, and under `pods` how many there are."""
    limits: Resources
    """The sum of its pods' limits."""
    free: Resources
    """Allocatable less requested, which may be below zero."""
    labels: dict[str, str]
    """The node's labels."""
    taints: list[dict[str, str]]
    """Each taint's `key`, `value` and `effect`."""
    schedulable: bool
    """False if the node is cordoned."""
    ready: bool
    """Whether its Ready condition is true."""
    uncertain: bool
    """Whether the node, or one of its pods, could not be read."""
    name: str = field(default="", compare=False)
    """The node's name. Two nodes that differ in nothing else are equal."""
    capacity: Resources = field(default_factory=Resources)
    """All that the machine has, before the system's share is set aside."""
    usage: Resources | None = None
    """What the metrics API last measured, or None if there is no sample."""
    virtual: bool = False
    """Whether it is labelled `type=virtual-kubelet`. Such a node does not count as available."""

    if not TYPE_CHECKING:  # A type checker would take any name for a field.

        def __getattr__(self, name: str) -> Any:
            if name not in self.__dataclass_fields__:
                raise AttributeError(f"'NodeState' object has no attribute {name!r}")
            _set(self, name, value := _read(name, self._node, self._taken))
            return value

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of release 0.1.0 has no capacity.
        for name, value in ({"capacity": Resources()} | state).items():
            _set(self, name, value)


def node_state(store: Store, node: Node) -> NodeState:
    state = object.__new__(NodeState)
    _set(state, "_node", node)
    _set(state, "_taken", store.pods_on(node.key).footprint.copy())
    _set(state, "name", node.key)
    _set(state, "virtual", node.is_virtual)
    _set(state, "uncertain", store.is_uncertain(node))
    if store.filed and (used := node_usage(store, node.key)):
        _set(state, "usage", from_nano_units(used))
    return state


def _read(name: str, node: Node, taken: Footprint) -> object:
    if name in AMOUNTS:
        return from_counts(amounts_of(node.allocatable, taken)[AMOUNTS.index(name)])
    if name == "capacity":
        return from_counts(rounded_up(node.capacity))
    if name == "labels":
        return node.labels.copy()
    return taints_of(node) if name == "taints" else getattr(node, name)
