"""Simpler scripts. Each sums only the app containers' requests, which is less work, and wrong."""

import functools
import gc
from collections import defaultdict

import ijson
import msgspec
import orjson
from kubernetes import client
from kubernetes.utils import parse_quantity


class Fields(msgspec.Struct, rename="camel", gc=False):
    pass


class Requirements(Fields):
    requests: dict[str, str] = {}


class Container(Fields):
    resources: Requirements | None = None


class Spec(Fields):
    node_name: str = ""
    containers: list[Container] = []


class Status(Fields):
    phase: str = ""
    allocatable: dict[str, str] = {}


class Pod(Fields):
    spec: Spec
    status: Status


class Metadata(Fields):
    name: str


class Node(Fields):
    metadata: Metadata
    status: Status


class Pods(Fields):
    items: list[Pod]


class Nodes(Fields):
    items: list[Node]


def totals(allocatable, pods):
    """From (name, amounts) for each node and (node, phase, requests...) for each pod."""
    parse = functools.cache(parse_quantity)
    offered = {name: {key: parse(text) for key, text in each.items()} for name, each in allocatable}
    requested = defaultdict(lambda: defaultdict(int))
    for node, phase, containers in pods:
        if node and phase not in ("Succeeded", "Failed"):
            total = requested[node]
            for requests in containers:
                for key, text in requests.items():
                    total[key] += parse(text)
    return offered, requested


def of_objects(nodes, pods):
    return totals(
        ((node.metadata.name, node.status.allocatable) for node in nodes.items),
        (
            (
                pod.spec.node_name,
                pod.status.phase,
                [each.resources.requests or {} for each in pod.spec.containers],
            )
            for pod in pods.items
        ),
    )


def of_dicts(nodes, pods):
    return totals(
        ((node["metadata"]["name"], node["status"]["allocatable"]) for node in nodes),
        (
            (
                pod["spec"].get("nodeName"),
                pod["status"]["phase"],
                [each["resources"].get("requests", {}) for each in pod["spec"]["containers"]],
            )
            for pod in pods
        ),
    )


def with_msgspec(nodes, pods):
    return of_objects(msgspec.json.decode(nodes, type=Nodes), msgspec.json.decode(pods, type=Pods))


def with_orjson(nodes, pods):
    gc.disable()  # It would otherwise spend most of its time in the collector.
    try:
        return of_dicts(orjson.loads(nodes)["items"], orjson.loads(pods)["items"])
    finally:
        gc.enable()


def with_ijson(nodes, pods):
    return of_dicts(ijson.items(nodes, "items.item"), ijson.items(pods, "items.item"))


def with_models(nodes, pods):
    decode = functools.partial(client.ApiClient().deserialize, content_type="application/json")
    return of_objects(decode(nodes.decode(), "V1NodeList"), decode(pods.decode(), "V1PodList"))
