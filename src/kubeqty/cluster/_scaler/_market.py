"""The types that a scaler can order, and how far its bounds let each grow."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import count

from kubeqty._errors import quote, warn
from kubeqty.cluster._questions._planning._new_nodes import Cap, NodeTemplate, spent_on
from kubeqty.cluster._questions._planning._node_types import Pools, pool_of
from kubeqty.cluster._questions._planning._pools import tells_kinds_apart
from kubeqty.cluster._questions._planning._starting import SIZE, likeliest, own_pods, starting_nodes
from kubeqty.cluster._questions._planning._trial import Setting
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._nodes import counts_in_pool
from kubeqty.cluster._scaler._options import Options
from kubeqty.cluster._schema._records import Footprint, Node
from kubeqty.cluster._store._selection import total_of
from kubeqty.cluster._store._store import Store
from kubeqty.packing import NodeType


def learn(pools: Pools, known: dict[str, NodeType]) -> dict[str, NodeType]:
    """What was copied from the nodes takes the place of the type that they were ordered as."""
    learned: dict[str, NodeType] = {}
    for kind, copied in pools.copied.items():
        unlearned = [own for own in known.values() if own.name not in learned]
        alike = [own for own in unlearned if _is_alike(pools.key, own, copied)]
        labels = copied.labels.items()
        old = max(alike, key=lambda own: len(own.labels.items() & labels), default=None)
        if old is None:
            names = (f"{kind.name}/{number}" if number > 1 else kind.name for number in count(1))
            name = next(name for name in names if name not in known and name not in learned)
            learned[name] = replace(copied, name=name)
        elif _devices_of(old) <= _devices_of(copied):  # A pool's only node may have lost its GPUs.
            size = max(old.group_size, copied.group_size)
            copied = replace(copied, group_size=size, max_nodes=old.max_nodes)
            learned[old.name] = replace(copied, name=old.name)
    return learned


def _is_alike(key: str, known: NodeType, copied: NodeType) -> bool:
    labels = known.labels.items()
    differing = [key for key, value in labels if copied.labels.get(key, value) != value]
    if pool_of(key, known) != copied.pool or any(map(tells_kinds_apart, differing)):
        return False
    sizes = [(known.resources.get(name, 0), copied.resources.get(name, 0)) for name in SIZE]
    return all(not old or abs(old - new) * 4 <= old for old, new in sizes)


def _devices_of(node_type: NodeType) -> set[str]:
    offered = {name for name, amount in node_type.resources.items() if is_extended(name) and amount}
    return offered | {entry["driver"] for entry in node_type.devices}


class Market:
    """Each type with its caps, given the nodes that exist and those that are on their way."""

    def __init__(
        self,
        store: Store,
        pools: Pools,
        types: Iterable[NodeType],
        options: Options,
        closed: set[str],
    ) -> None:
        """The `closed` pools are left alone."""
        self._store, self.pools, self._options, self.closed = store, pools, options, closed
        self.templates = {node_type.name: NodeTemplate(node_type) for node_type in types}
        self.starting = starting_nodes(store, list(self.templates.values()), pools.asker)
        self.ordered = Counter[NodeTemplate]()

    def pool_of(self, template: NodeTemplate) -> str:
        return pool_of(self.pools.key, template.type)

    def sizes(self) -> Counter[str]:
        """Of the pools. A starting node may lack the label that names its own."""
        sizes = Counter([pool for pool, _ in self._present()])
        for template, coming in self._coming().items():
            sizes[self.pool_of(template)] += coming
        return sizes

    def set_caps(self) -> None:
        sizes, options = self.sizes(), self._options
        left = {name: most - self._total(name) for name, most in options.limits.items()}
        for template in self.templates.values():
            pool = self.pool_of(template)
            template.caps = {}
            if (most := template.type.max_nodes) is not None:
                size = self._coming()[template] + sum(own is template for _, own in self._typed)
                template.caps[Cap("max_nodes", template.type.name, most - size)] = 1
            for name in left:
                if amount := self._allocatable(template, name):
                    template.caps[Cap("limit", name, left[name])] = amount
            if pool in options.max_nodes:
                template.caps[Cap("max_nodes", pool, options.max_nodes[pool] - sizes[pool])] = 1
            if pool in self.closed:
                template.caps[Cap("backoff", pool, 0)] = 1

    def warn_of_typos(self) -> None:
        """A mistyped name would leave a pool or a resource with no bound."""
        options, templates = self._options, self.templates.values()
        pools = {*map(self.pool_of, templates), *(kind.pool for kind in self.pools.kinds)}
        if not pools:
            warn(f"no node has the {options.by}, and no type is given, so none can be ordered")
        for pool in sorted({*options.min_nodes, *options.max_nodes} - pools):
            warn(f"the pool {quote(pool)} has a minimum or a maximum, but no node and no type")
        for name in options.limits:
            if not any(name in template.room for template in templates):
                warn(f"limits: no node type has the resource {quote(name)}")

    def up_to_minimums(self) -> Counter[NodeTemplate]:
        """Of each pool's cheapest types, in turn."""
        self.set_caps()
        added, sizes = Counter[NodeTemplate](), self.sizes()
        for pool, least in sorted(self._options.min_nodes.items()):
            templates = self._of_pool(pool)
            while sizes[pool] < least:
                spent = spent_on(added.elements())
                able = [own for own in templates if own.allowance(spent)[0]]
                if not able:
                    break
                template = min(able, key=lambda own: (own.cost, added[own], own.type.name))
                added[template] += template.type.group_size
                sizes[pool] += template.type.group_size
        return added

    def may_cost_less(self, node: str, share: Fraction) -> bool:
        """Whether some type, if cut to fit, would hold its pods for this share of its price."""
        kind, pods = self.pools.of_node[node], self._store.pods_on(node).footprint
        own, most = total_of(own_pods(self._store, node)), Fraction(kind.price) * share
        load = {name: pods.request(name) - own.request(name) for name in SIZE}
        cheaper = [template for template in self.templates.values() if template.cost <= most]
        return kind.pool not in self.pools.atomic and any(
            all(load[name] * t.cost <= most * t.room.get(name, 0) for name in SIZE) for t in cheaper
        )

    def setting(self, store: Store) -> Setting:
        self.set_caps()
        starting = {name: own for name, own in self.starting.items() if name in store.nodes}
        return Setting.of(store, list(self.templates.values()), starting, self.ordered)

    def _coming(self) -> Counter[NodeTemplate]:
        return self.ordered + Counter(filter(None, self.starting.values()))

    def _of_pool(self, pool: str) -> list[NodeTemplate]:
        return [template for template in self.templates.values() if self.pool_of(template) == pool]

    def _present(self) -> list[tuple[str, Node]]:
        """The nodes that have started and count towards the bounds, each with its pool."""
        members = [(kind.pool, node) for kind in self.pools.kinds for node in kind.nodes]
        started = [(pool, node) for pool, node in members if not self.starting.get(node.key)]
        return [(pool, node) for pool, node in started if counts_in_pool(node)]

    @cached_property
    def _typed(self) -> list[tuple[Node, NodeTemplate | None]]:
        """Those nodes, each with its type."""
        of_pool = cache(self._of_pool)
        return [(node, likeliest(node, of_pool(pool))) for pool, node in self._present()]

    def _total(self, resource: str) -> int:
        """A node that has yet to report its type's devices may still do so, however late."""
        total = 0
        for node, template in self._typed:
            promised = template.room.get(resource, 0) if template else 0
            total += node.allocatable.get(resource) or promised
        for template, coming in self._coming().items():
            total += coming * self._allocatable(template, resource)
        return total

    def _allocatable(self, template: NodeTemplate, resource: str) -> int:
        """A type's room is net of the daemons. The largest of any node stand for them."""
        room = template.room.get(resource, 0)
        requests = [daemons.request(resource) for daemons in self._daemons] if room else []
        return room + max(requests, default=0)

    @cached_property
    def _daemons(self) -> list[Footprint]:
        return [total_of(own_pods(self._store, kind.nodes[0].key)) for kind in self.pools.kinds]
