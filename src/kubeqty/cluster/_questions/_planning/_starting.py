"""Starting nodes: young ones that lack something which time brings."""

from collections import Counter
from functools import partial
from itertools import filterfalse
from typing import Any

from kubeqty.cluster._questions._asker import Asker
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._nodes import counts_in_pool
from kubeqty.cluster._rules._status import stays_on_its_node
from kubeqty.cluster._rules._taints import is_startup
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._schema._nodes import NodeLabels
from kubeqty.cluster._schema._records import Node, Pod, Standing, lazy_of
from kubeqty.cluster._store._selection import total_of
from kubeqty.cluster._store._store import Store

Starting = dict[str, NodeTemplate | None]  # By name, each with its type if that is known


def starting_nodes(store: Store, templates: list[NodeTemplate], asker: Asker[Any]) -> Starting:
    found: Starting = {}
    for name, node in store.nodes.items():
        if not asker.is_young(node) or not counts_in_pool(node):
            continue
        is_idle = runs_only_daemons(store, name)
        template = likeliest(node, templates)
        if template is None:
            if is_idle and (node.taints or not node.ready):
                found[name] = None
        elif _lacks_something(store, node, template, is_idle):
            found[name] = template
    return found


def likeliest(node: Node, templates: list[NodeTemplate]) -> NodeTemplate | None:
    possible = [template for template in templates if could_be(node, template)]
    return max(possible, key=partial(_likeness, node), default=None)


def could_be(node: Node, template: NodeTemplate) -> bool:
    """No label contradicts the type, and any size that the node has reported is enough."""
    if any(node.labels.get(key, value) != value for key, value in template.labels.items()):
        return False
    return not any(0 < node.allocatable.get(name, 0) < template.room.get(name, 0) for name in SIZE)


def once_started(store: Store, node: Node, template: NodeTemplate) -> Node:
    """A type's room is what is left beside the node's own pods."""
    allocatable = Counter(template.room)
    allocatable.update(total_of(own_pods(store, node.key)).requests())
    taints = template.taints
    if not node.schedulable or not runs_only_daemons(store, node.key):
        taints = tuple(dict.fromkeys([*filterfalse(is_startup, node.taints), *taints]))
    labels = lazy_of(NodeLabels(template.labels_of(node.labels), node.marks))
    standing = Standing(taints, node.schedulable, {"Ready": "True"})
    offered = dict(sorted(allocatable.items()))
    return Node(node.key, node.own, node.capacity, offered, labels, standing, node.problem)


def own_pods(store: Store, node: str) -> list[Pod]:
    """The DaemonSet and mirror pods, which every node like this one has."""
    return list(_OWN_PODS.of(store).get(node, {}).values())


def runs_only_daemons(store: Store, node: str) -> bool:
    pods = store.pods_on(node)
    return len(own_pods(store, node)) == pods.footprint.pods + pods.bad_pods


def _likeness(node: Node, template: NodeTemplate) -> tuple[object, ...]:
    shared = len(template.labels.items() & node.labels.items())
    size = [template.room.get(name, 0) for name in SIZE]
    has_devices = not _lacks_devices(node, template)
    return shared, shared - len(template.labels), size, has_devices, template.type.name


def _lacks_something(store: Store, node: Node, template: NodeTemplate, is_idle: bool) -> bool:
    if not node.ready or any(map(is_startup, node.taints)):
        return True
    if is_idle and node.schedulable and set(node.taints).difference(template.taints):
        return True
    # A ready node that shares no label with the type may be of another, which is not known.
    is_its_own = template.labels.items() & node.labels.items()
    lacks_labels = template.labels.keys() - node.labels.keys()
    lacks_devices = _lacks_devices(node, template) or template.slices_lacking(store, node.key)
    return bool(is_its_own and (lacks_labels or lacks_devices))


def _lacks_devices(node: Node, template: NodeTemplate) -> bool:
    devices = [name for name, amount in template.room.items() if amount and is_extended(name)]
    return not all(map(node.allocatable.get, devices))


def _node_if_own(pod: Pod) -> list[str]:
    is_own = not pod.status.terminating and pod.labels.derived(stays_on_its_node)
    return [pod.node] if is_own else []


SIZE = ("cpu", "memory")
_OWN_PODS = PodGroups(_node_if_own)
