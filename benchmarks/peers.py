"""Plain loops and simple methods, of the kind that kubeqty replaces.

The loops sum only the app containers' requests, which is less work than the scheduler's rules.
"""

import ctypes
from collections import defaultdict
from functools import partial

from kubernetes.utils import parse_quantity

from benchmarks.table import RESULTS


def with_simdjson(pods):
    """A call of simdjson_peer.cpp, which `make bench` compiles. The padding is added beforehand."""
    function = ctypes.CDLL(str(RESULTS / "simdjson_peer.so")).requested_by_node
    function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_size_t
    function.restype = ctypes.c_char_p
    padded = pods + bytes(64)
    return partial(function, padded, len(pods), len(padded))


def of_dict(pod, total):
    for container in pod["spec"]["containers"]:
        for name, text in container["resources"].get("requests", {}).items():
            total[name] = total.get(name, 0) + parse_quantity(text)
    return total


def of_model(pod, total):
    for container in pod.spec.containers:
        for name, text in (container.resources.requests or {}).items():
            total[name] = total.get(name, 0) + parse_quantity(text)
    return total


def dicts_by_node(pods):
    totals = {}
    for pod in pods:
        total = totals.setdefault(pod["spec"].get("nodeName"), {})
        for container in pod["spec"]["containers"]:
            for name, text in container["resources"].get("requests", {}).items():
                total[name] = total.get(name, 0) + parse_quantity(text)
    return totals


def models_by_node(pods):
    totals = {}
    for pod in pods:
        total = totals.setdefault(pod.spec.node_name, {})
        for container in pod.spec.containers:
            for name, text in (container.resources.requests or {}).items():
                total[name] = total.get(name, 0) + parse_quantity(text)
    return totals


def dicts_by_label(pods, key):
    totals = defaultdict(dict)
    for pod in pods:
        of_dict(pod, totals[pod["metadata"]["labels"].get(key, "")])
    return totals


def first_fit_decreasing(demands, node_types):
    """The cost, in Karpenter's manner: a new node keeps every type that still holds its pods."""
    names = ["cpu", "memory", "pods", "nvidia.com/gpu"]

    def vector(amounts):
        return [int(parse_quantity(amounts.get(name, 0)) * 1000) for name in names]

    def times(need, used, room):
        return min(
            (all_ - held) // one for one, held, all_ in zip(need, used, room, strict=True) if one
        )

    types = sorted((each["cost"], each["name"], vector(each["resources"])) for each in node_types)
    left = {each["name"]: each["max_nodes"] or float("inf") for each in node_types}
    nodes = []  # What each holds, and the types that can, cheapest first
    for need, count in sorted(((vector(each), n) for each, n in demands), reverse=True):
        index = 0
        while count:
            if index == len(nodes):
                nodes.append(
                    [[0] * len(names), [each for each in types if left[each[1]] > 0], None]
                )
            used, able, booked = nodes[index]
            open_ = [each for each in able if each[1] == booked or left[each[1]] > 0]
            rooms = [times(need, used, each[2]) for each in open_]
            if taken := min(count, max(rooms)):
                able = [each for each, room in zip(open_, rooms, strict=True) if room >= taken]
                left[booked] = left.get(booked, 0) + 1
                left[able[0][1]] -= 1
                used = [held + taken * one for held, one in zip(used, need, strict=True)]
                nodes[index], count = [used, able, able[0][1]], count - taken
            assert nodes[index][2], "no type is left for this demand"
            index += 1
    return sum(able[0][0] for _, able, _ in nodes)
