"""A kind of node that can be added, checked as it is made."""

from __future__ import annotations

import copy
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from kubeqty._errors import QuantityError, in_field, quote
from kubeqty._public import public
from kubeqty._values._resources import Resources, holding, read_demand, read_field

if TYPE_CHECKING:
    from kubeqty._parsing._exact import Amount

MOST_DEVICES = 4096  # Of one node
MOST_COST_DIGITS = 50  # On each side of the decimal point
_DEVICE_KEYS = {"driver", "count", "attributes", "capacity", "consumes", "counters"}


@public
@dataclass(frozen=True, init=False)
class NodeType:
    """A kind of node that can be added. `pack` reads its resources, its cost and its counts."""

    name: str
    """What `add` calls it."""
    resources: Resources
    """What one new node has free for pods."""
    cost: Decimal
    """The price of one node. A float counts as its shortest text, so 0.1 is exactly a tenth."""
    max_nodes: int | None
    """How many may be added, or None for any number."""
    labels: dict[str, str]
    """The labels of a new node."""
    taints: tuple[dict[str, str], ...]
    """The taints of a new node, each with a `key`, an `effect` and perhaps a `value`."""
    group_size: int
    """Nodes come in multiples of this, as the hosts of a TPU slice do."""
    pool: str
    """The cloud's group that such nodes belong to, or ""."""
    devices: list[dict[str, Any]]
    """A new node's DRA devices: each `driver`, with a `count`, `attributes` and a `capacity`."""
    volume_limits: dict[str, int]
    """How many volumes a new node attaches, for each CSI driver that has a limit."""
    cost_is_size: bool = field(compare=False)
    """Whether `cost` is no money, but the weight that `node_types` gives when it has no prices."""
    storage: Resources
    """The capacity that a new node has to itself, for each StorageClass that reports one."""

    def __init__(
        self,
        name: str,
        resources: Mapping[str, Amount],
        cost: float | Decimal | str = 1,
        max_nodes: int | None = None,
        labels: Mapping[str, str] = {},
        taints: Iterable[Mapping[str, str]] = (),
        group_size: int = 1,
        *,
        pool: str = "",
        devices: Iterable[Mapping[str, Any]] = (),
        volume_limits: Mapping[str, int] = {},
        cost_is_size: bool = False,
        storage: Mapping[str, Amount] = {},
    ) -> None:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a node type's name is text, not {quote(name)}")
        where = f"node type {quote(name)}"
        if isinstance(taints, str | Mapping) or not isinstance(taints, Iterable):
            raise TypeError(f"{where}: taints must be a list of mappings, not {quote(taints)}")
        if not isinstance(cost_is_size, bool):
            raise TypeError(f"{where}: cost_is_size is true or false, not {quote(cost_is_size)}")
        vars(self).update(
            name=str(name),
            resources=read_resources(f"{where}: resources", resources),
            cost=read_cost(f"{where}: cost", cost),
            max_nodes=None if max_nodes is None else read_count(f"{where}: max_nodes", max_nodes),
            labels=_texts(f"{where}: labels", labels),
            taints=tuple(_texts(f"{where}: a taint", each) for each in taints),
            group_size=read_count(f"{where}: group_size", group_size, least=1),
            pool=_texts(where, {"pool": pool})["pool"],
            devices=read_devices(f"{where}: devices", devices),
            volume_limits=read_counts(f"{where}: volume_limits", volume_limits),
            cost_is_size=cost_is_size,
            storage=read_resources(f"{where}: storage", storage),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.2.0 wrote none of these, and 0.3.0 no storage.
        vars(self).update(pool="", devices=[], volume_limits={}, cost_is_size=False)
        vars(self).update({"storage": Resources()} | state)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON or YAML. `read_node_types` reads a list of these back."""
        plain = copy.deepcopy(vars(self)) | {"taints": list(map(dict, self.taints))}
        plain |= {"resources": self.resources.to_dict(), "cost": f"{self.cost:f}"}
        if plain.pop("storage"):
            plain["storage"] = self.storage.to_dict()
        return plain

    def __hash__(self) -> int:
        return hash((self.name, self.resources, self.cost))


def distinct(node_types: Iterable[NodeType]) -> list[NodeType]:
    if isinstance(node_types, str | bytes | Mapping) or not isinstance(node_types, Iterable):
        raise TypeError(f"expected a list of NodeType objects, not {quote(node_types)}")
    types: dict[str, NodeType] = {}
    for each in node_types:
        if not isinstance(each, NodeType):
            raise TypeError(f"expected a NodeType, not {quote(each)}")
        if each.name in types:
            raise ValueError(f"the node type {quote(each.name)} is given twice")
        types[each.name] = each
    return list(types.values())


def whole_costs(types: list[NodeType]) -> tuple[list[int], int]:
    """Each cost in the last decimal place that any has, and which place that is."""
    places = max([0, *(-int(each.cost.as_tuple().exponent) for each in types)])
    return [int(Fraction(each.cost) * 10**places) for each in types], places


def total_cost(types: list[NodeType], add: dict[str, int]) -> Decimal:
    """Summed in integers, since Decimal arithmetic rounds to its context."""
    costs, places = whole_costs(types)
    total = sum(cost * add.get(each.name, 0) for each, cost in zip(types, costs, strict=True))
    return Decimal(f"{total}e-{places}")


def read_resources(where: str, written: Any) -> Resources:
    try:
        amounts = read_demand(written)
        for name, amount in amounts.items():
            if amount.saturated:
                read_field(name, written[name])
    except (QuantityError, TypeError) as error:
        raise in_field(where, getattr(error, "input", written), error) from None
    return holding(amounts)


def read_count(where: str, written: Any, least: int = 0) -> int:
    if isinstance(written, bool) or not hasattr(written, "__index__"):
        raise TypeError(f"{where} must be an integer, not {quote(written)}")
    count = operator.index(written)
    if count < least:
        problem = "is negative" if count < 0 else f"must be at least {least}"
        raise ValueError(f"{where} {problem}: {quote(written)}")
    return count


def read_cost(where: str, written: Any) -> Decimal:
    try:
        cost = Decimal(str(written))
    except (InvalidOperation, ValueError):
        raise ValueError(f"{where} must be a decimal number, not {quote(written)}") from None
    exponent = cost.as_tuple().exponent
    if isinstance(exponent, str) or cost < 0:
        problem = "is negative" if cost.is_finite() else "is not finite"
        raise ValueError(f"{where} {problem}: {quote(written)}")
    if max(-exponent, cost.adjusted()) > MOST_COST_DIGITS:
        raise ValueError(f"{where} has more than the limit of {MOST_COST_DIGITS} digits")
    return cost.copy_abs()


def read_devices(where: str, written: Any) -> list[dict[str, Any]]:
    if isinstance(written, str | Mapping) or not isinstance(written, Iterable):
        raise TypeError(f"{where} must be a list of mappings, not {quote(written)}")
    devices: list[dict[str, Any]] = []
    for each in written:
        form = "needs a driver, and may have a count, attributes, a capacity, consumes and counters"
        if not (isinstance(each, Mapping) and each.get("driver")):
            raise ValueError(f"{where}: {quote(each)} {form}")
        for key in each.keys() - _DEVICE_KEYS:
            raise ValueError(f"{where}: {quote(key)} is no key; an entry {form}")
        attributes, capacity = each.get("attributes") or {}, each.get("capacity") or {}
        if not isinstance(attributes, Mapping):
            raise TypeError(f"{where}: attributes must be a mapping, not {quote(attributes)}")
        entry: dict[str, Any] = _texts(where, {"driver": each["driver"]})
        entry["count"] = read_count(f"{where}: count", each.get("count", 1))
        entry["attributes"] = {str(key): _attribute(where, attributes[key]) for key in attributes}
        entry["capacity"] = read_resources(f"{where}: capacity", capacity).to_dict()
        for key in filter(each.get, ("consumes", "counters")):  # Both are amounts, by counter set.
            if not isinstance(sets := each[key], Mapping):
                raise TypeError(f"{where}: {key} must be a mapping, not {quote(sets)}")
            entry[key] = {
                str(n): read_resources(f"{where}: {key}", sets[n]).to_dict() for n in sets
            }
        devices.append(entry)
    if sum(each["count"] for each in devices) > MOST_DEVICES:
        raise ValueError(f"{where} count more than the limit of {MOST_DEVICES:,}")
    return devices


def _attribute(where: str, written: Any) -> Any:
    """Text, an integer, a bool, or {"version": text}. A slice's own forms are taken too."""
    kinds = {"string": str, "int": int, "bool": bool, "version": str}
    if isinstance(written, Mapping) and len(written) == 1:
        ((kind, value),) = written.items()
        if isinstance(value, kinds.get(kind, ())):
            return {kind: str(value)} if kind == "version" else _attribute(where, value)
    if not isinstance(written, str | int):
        raise TypeError(f"{where}: {quote(written)} is no text, integer, bool or {{version: TEXT}}")
    return str(written) if isinstance(written, str) else written


def _texts(where: str, written: Any) -> dict[str, str]:
    if not isinstance(written, Mapping):
        raise TypeError(f"{where} must be a mapping, not {quote(written)}")
    for key, value in written.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"{where} must hold text, not {quote(key)}: {quote(value)}")
    return {str(key): str(value) for key, value in written.items()}


def read_counts(where: str, written: Any) -> dict[str, int]:
    if not isinstance(written, Mapping) or not all(isinstance(key, str) for key in written):
        raise TypeError(f"{where} must be a mapping of names, not {quote(written)}")
    return {str(key): read_count(f"{where}: {key}", count) for key, count in written.items()}
