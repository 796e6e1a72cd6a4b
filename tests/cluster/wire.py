"""Writes the API server's protobuf from decoded objects, for tests and benchmarks."""

import json
import zlib

QUANTITIES, LABELS = "quantities", "labels"
RESOURCES = {"limits": (1, QUANTITIES), "requests": (2, QUANTITIES)}
CONDITION = {"type": 1, "status": 2, "reason": 5}
CONTAINER = {"name": 1, "image": 2, "resources": (8, RESOURCES), "restartPolicy": 24}
CONTAINER_STATUS = {"name": 1, "allocatedResources": (10, QUANTITIES), "resources": (11, RESOURCES)}
EXPRESSION = {"key": 1, "operator": 2, "values": 3}
TERM = {"matchExpressions": (1, EXPRESSION), "matchFields": (2, EXPRESSION)}
REQUIRED = {"requiredDuringSchedulingIgnoredDuringExecution": (1, {"nodeSelectorTerms": (1, TERM)})}
METADATA = {
    "name": 1,
    "namespace": 3,
    "uid": 5,
    "resourceVersion": 6,
    "deletionTimestamp": 9,
    "labels": (11, LABELS),
    "annotations": (12, LABELS),
    "managedFields": 17,
}
POD_SPEC = {
    "containers": (2, CONTAINER),
    "nodeSelector": (7, LABELS),
    "nodeName": 10,
    "affinity": (18, {"nodeAffinity": (1, REQUIRED)}),
    "schedulerName": 19,
    "initContainers": (20, CONTAINER),
    "tolerations": (22, {"key": 1, "operator": 2, "value": 3, "effect": 4}),
    "overhead": (32, QUANTITIES),
    "schedulingGates": 38,
    "resources": (40, RESOURCES),
}
POD_STATUS = {
    "phase": 1,
    "conditions": (2, CONDITION),
    "containerStatuses": (8, CONTAINER_STATUS),
    "initContainerStatuses": (10, CONTAINER_STATUS),
}
NODE_SPEC = {"unschedulable": 4, "taints": (5, {"key": 1, "value": 2, "effect": 3})}
NODE_STATUS = {
    "capacity": (1, QUANTITIES),
    "allocatable": (2, QUANTITIES),
    "conditions": (4, CONDITION),
}
KINDS = {
    "Pod": {"metadata": (1, METADATA), "spec": (2, POD_SPEC), "status": (3, POD_STATUS)},
    "Node": {"metadata": (1, METADATA), "spec": (2, NODE_SPEC), "status": (3, NODE_STATUS)},
}


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(int(value))
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(value, schema):
    """A key that the schema lacks gets a number that no reader knows, and keeps its bulk."""
    out = []
    for key, item in value.items():
        entry = schema.get(key, 100 + zlib.crc32(key.encode()) % 100)
        number, inner = entry if isinstance(entry, tuple) else (entry, {})
        if item is None:
            continue
        if inner in (QUANTITIES, LABELS):
            for name, text in sorted(item.items()):
                written = field(1, str(text)) if inner == QUANTITIES else text
                out.append(field(number, field(1, name) + field(2, written)))
        elif key == "fieldsV1":
            out.append(field(number, json.dumps(item, separators=(",", ":"))))
        else:
            for each in item if isinstance(item, list) else [item]:
                out.append(field(number, message(each, inner) if isinstance(each, dict) else each))
    return b"".join(out)


def encoded(kind, item):
    return message({key: item[key] for key in KINDS[kind] if key in item}, KINDS[kind])


def envelope(kind, size):
    """What stands before and after a message of this size."""
    start = b"k8s\0" + field(1, field(1, "v1") + field(2, kind)) + b"\x12" + varint(size)
    return start, field(3, "") + field(4, "")


def body(kind, raw):
    return raw.join(envelope(kind, len(raw)))


def listed(kind, items):
    raw = b"".join(field(2, encoded(kind, item)) for item in items)
    return body(f"{kind}List", field(1, field(2, "1")) + raw)


def frame(event_type, kind, raw):
    event = field(1, event_type) + field(2, field(1, body(kind, raw)))
    return len(event).to_bytes(4, "big") + event


def watched(events):
    return b"".join(
        frame(each["type"], each["object"]["kind"], encoded(each["object"]["kind"], each["object"]))
        for each in events
    )
