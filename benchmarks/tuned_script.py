"""The best script that a user could write for the scheduler's numbers.

msgspec Structs of only the needed fields, the client's parser under functools.cache, requests only,
and no record of each pod.
"""

import functools
from collections import defaultdict

import msgspec
from kubernetes.utils import parse_quantity


class Fields(msgspec.Struct, rename="camel", gc=False):
    pass


class Requirements(Fields):
    requests: dict[str, str] = {}


class Container(Fields):
    name: str
    resources: Requirements | None = None
    restart_policy: str = ""


class ContainerStatus(Fields):
    name: str
    resources: Requirements | None = None
    allocated_resources: dict[str, str] | None = None


class Condition(Fields):
    reason: str = ""


class Spec(Fields):
    containers: list[Container]
    init_containers: tuple[Container, ...] = ()
    node_name: str = ""
    resources: Requirements | None = None
    overhead: dict[str, str] | None = None


class Status(Fields):
    phase: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()


class Pod(Fields):
    spec: Spec
    status: Status


class Metadata(Fields):
    name: str


class NodeStatus(Fields):
    allocatable: dict[str, str] = {}


class Node(Fields):
    metadata: Metadata
    status: NodeStatus


class Pods(Fields):
    items: list[Pod]


class Nodes(Fields):
    items: list[Node]


@functools.cache
def parse(text):
    return int(parse_quantity(text) * 10**9)


def add(total, written):
    for name, text in written.items():
        total[name] = total.get(name, 0) + parse(text)
    return total


def held(container, statuses, pod):
    asked, status = container.resources.requests, statuses.get(container.name)
    if status is None or asked == status.resources.requests == status.allocated_resources:
        return asked
    infeasible = any(each.reason == "Infeasible" for each in pod.status.conditions)
    sources = [
        status.resources.requests,
        status.allocated_resources or {},
        {} if infeasible else asked,
    ]
    names = {name for source in sources for name in source}
    return {name: max((source.get(name, "0") for source in sources), key=parse) for name in names}


def pod_requests(pod):
    spec, status = pod.spec, pod.status
    statuses = {
        each.name: each
        for each in status.container_statuses + status.init_container_statuses
        if each.resources
    }
    total, peaks = {}, []
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            add(total, held(container, statuses, pod))
        else:
            peaks.append(add(total.copy(), container.resources.requests))
    for container in spec.containers:
        add(total, held(container, statuses, pod))
    for peak in peaks:
        total |= {name: amount for name, amount in peak.items() if amount > total.get(name, 0)}
    if spec.resources:
        total |= add({}, spec.resources.requests)
    return add(total, spec.overhead) if spec.overhead else total


def totals(nodes, pods):
    offered = {
        node.metadata.name: add({}, node.status.allocatable)
        for node in msgspec.json.decode(nodes, type=Nodes).items
    }
    requested = defaultdict(lambda: defaultdict(int))
    for pod in msgspec.json.decode(pods, type=Pods).items:
        if pod.spec.node_name and pod.status.phase not in ("Succeeded", "Failed"):
            node = requested[pod.spec.node_name]
            node["pods"] += 1
            for name, nanos in pod_requests(pod).items():
                node[name] -= -nanos // (10**6 if name == "cpu" else 10**9)
    return offered, requested
