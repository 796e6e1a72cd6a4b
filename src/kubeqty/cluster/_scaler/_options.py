"""A scaler's arguments, once they are checked."""

from dataclasses import dataclass, replace
from math import isfinite

from kubeqty._errors import quote
from kubeqty.cluster._manifests._workload import Workload
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate
from kubeqty.cluster._questions._planning._node_types import pool_key, pool_of
from kubeqty.cluster._questions._planning._pools import unpriced
from kubeqty.cluster._schema._common import Amounts
from kubeqty.packing import NodeType
from kubeqty.packing._node_type import read_cost


@dataclass
class Options:
    """The counts and the prices are by pool, and the limits in scheduler units."""

    by: str
    given: list[NodeType]
    prices: dict[str, object] | None
    min_nodes: dict[str, int]
    max_nodes: dict[str, int]
    limits: Amounts
    headroom: list[Workload]
    unneeded_seconds: float
    deletes_emptydirs: bool

    def __post_init__(self) -> None:
        for name, price in (self.prices or {}).items():
            read_cost(f"the cost of {name}", price)
        self.given = [self.priced(NodeTemplate(node_type).type) for node_type in self.given]
        for pool, least in self.min_nodes.items():
            if least > self.max_nodes.get(pool, least):
                raise ValueError(
                    f"min_nodes of {quote(pool)} is {least}, which is above its max_nodes"
                )

    def priced(self, node_type: NodeType) -> NodeType:
        """With its pool, that pool's label, and today's price."""
        key, pool = pool_key(self.by), pool_of(pool_key(self.by), node_type)
        labels = node_type.labels | {key: pool}
        node_type = replace(node_type, pool=node_type.pool or pool, labels=labels)
        if self.prices is None:
            return node_type
        if (price := self.prices.get(node_type.name, self.prices.get(pool))) is None:
            raise unpriced(pool)
        return replace(node_type, cost=read_cost("cost", price), cost_is_size=False)


def read_seconds(name: str, given: float) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float):
        raise TypeError(f"{name} must be a number of seconds, not {quote(given)}")
    if not isfinite(given) or given < 0:
        raise ValueError(f"{name} must be finite and not negative, and is {given}")
    return given
