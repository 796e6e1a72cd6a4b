"""Writes the API server's protobuf from decoded objects, for tests and benchmarks."""

import json
import zlib

from tests.support import time_of

QUANTITIES = "quantities"
LABELS = "labels"
TIME = "time"
QUANTITY = "quantity"
INT_OR_STRING = "either"
MAP = "<map>"  # In a map's schema, it has that of the values.
INLINE = "<inline>"  # It has the number and the schema of a message that JSON leaves out.
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

# Written out apart from kubeqty's own table, so that each checks the other.
RESOURCES = {"limits": (1, QUANTITIES), "requests": (2, QUANTITIES)}
CONDITION = {"type": 1, "status": 2, "lastTransitionTime": (4, TIME), "reason": 5, "message": 6}
PORT = {"name": 1, "hostPort": 2, "containerPort": 3, "protocol": 4, "hostIP": 5}
CONTAINER = {"name": 1, "image": 2, "ports": (6, PORT), "env": (7, {"name": 1, "value": 2})}
CONTAINER |= {"resources": (8, RESOURCES), "volumeMounts": (9, {"name": 1, "mountPath": 3})}
CONTAINER |= {"livenessProbe": 10, "readinessProbe": 11, "terminationMessagePath": 13}
CONTAINER |= {"imagePullPolicy": 14, "restartPolicy": 24, "restartPolicyRules": (25, {"action": 1})}
STATE = {"waiting": 1, "running": (2, {"startedAt": (1, TIME)}), "terminated": 3}
CONTAINER_STATUS = {
    "name": 1,
    "state": (2, STATE),
    "ready": 4,
    "restartCount": 5,
    "image": 6,
    "imageID": 7,
}
CONTAINER_STATUS |= {"containerID": 8, "allocatedResources": (10, QUANTITIES)}
CONTAINER_STATUS |= {"resources": (11, RESOURCES), "volumeMounts": 12}
EXPRESSION = {"key": 1, "operator": 2, "values": 3}
NODE_TERM = {"matchExpressions": (1, EXPRESSION), "matchFields": (2, EXPRESSION)}
NODE_SELECTOR = {"nodeSelectorTerms": (1, NODE_TERM)}
SELECTOR = {"matchLabels": (1, LABELS), "matchExpressions": (2, EXPRESSION)}
POD_TERM = {"labelSelector": (1, SELECTOR), "namespaces": 2, "topologyKey": 3}
POD_TERM |= {"namespaceSelector": (4, SELECTOR), "matchLabelKeys": 5, "mismatchLabelKeys": 6}
POD_AFFINITY = {
    REQUIRED: (1, POD_TERM),
    PREFERRED: (2, {"weight": 1, "podAffinityTerm": (2, POD_TERM)}),
}
AFFINITY = {"nodeAffinity": (1, {REQUIRED: (1, NODE_SELECTOR)})}
AFFINITY |= {"podAffinity": (2, POD_AFFINITY), "podAntiAffinity": (3, POD_AFFINITY)}
SPREAD = {"maxSkew": 1, "topologyKey": 2, "whenUnsatisfiable": 3, "labelSelector": (4, SELECTOR)}
SPREAD |= {"minDomains": 5, "nodeAffinityPolicy": 6, "nodeTaintsPolicy": 7, "matchLabelKeys": 8}
TOLERATION = {"key": 1, "operator": 2, "value": 3, "effect": 4}
METADATA = {
    "name": 1,
    "generateName": 2,
    "namespace": 3,
    "uid": 5,
    "resourceVersion": 6,
    "generation": 7,
    "creationTimestamp": (8, TIME),
    "deletionTimestamp": (9, TIME),
    "labels": (11, LABELS),
    "annotations": (12, LABELS),
    "ownerReferences": (13, {"kind": 1, "name": 3, "uid": 4, "apiVersion": 5, "controller": 6}),
    "managedFields": 17,
}
CLAIM = {"accessModes": 1, "resources": (2, RESOURCES), "volumeName": 3, "selector": (4, SELECTOR)}
CLAIM |= {"storageClassName": 5, "volumeMode": 6, "volumeAttributesClassName": 9}
CLAIM = {"metadata": (1, METADATA), "spec": (2, CLAIM), "status": (3, {"phase": 1})}
SOURCE = {"hostPath": 1, "emptyDir": (2, {"medium": 1}), "projected": 26, "csi": 28}
SOURCE |= {"gcePersistentDisk": 3, "awsElasticBlockStore": 4, "iscsi": 8, "rbd": 11}
SOURCE |= {"cinder": 13, "azureDisk": 22, "persistentVolumeClaim": (10, {"claimName": 1})}
SOURCE |= {"ephemeral": (29, {"volumeClaimTemplate": (1, CLAIM)})}
VOLUME = {"name": 1, INLINE: (2, SOURCE)}
POD_SPEC = {
    "volumes": (1, VOLUME),
    "containers": (2, CONTAINER),
    "restartPolicy": 3,
    "terminationGracePeriodSeconds": 4,
    "activeDeadlineSeconds": 5,
    "dnsPolicy": 6,
    "nodeSelector": (7, LABELS),
    "serviceAccountName": 8,
    "nodeName": 10,
    "hostNetwork": 11,
    "affinity": (18, AFFINITY),
    "schedulerName": 19,
    "initContainers": (20, CONTAINER),
    "tolerations": (22, TOLERATION),
    "priorityClassName": 24,
    "priority": 25,
    "runtimeClassName": 29,
    "preemptionPolicy": 31,
    "overhead": (32, QUANTITIES),
    "topologySpreadConstraints": (33, SPREAD),
    "hostUsers": 37,
    "schedulingGates": 38,
    "resourceClaims": (39, {"name": 1, "resourceClaimName": 3, "resourceClaimTemplateName": 4}),
    "resources": (40, RESOURCES),
    "workloadRef": (42, {"name": 1, "podGroup": 2, "podGroupReplicaKey": 3}),
    "schedulingGroup": (43, {"podGroupName": 1}),
}
POD_STATUS = {
    "phase": 1,
    "conditions": (2, CONDITION),
    "hostIP": 5,
    "podIP": 6,
    "startTime": (7, TIME),
    "containerStatuses": (8, CONTAINER_STATUS),
    "initContainerStatuses": (10, CONTAINER_STATUS),
    "nominatedNodeName": 11,
    "resourceClaimStatuses": (15, {"name": 1, "resourceClaimName": 2}),
    "extendedResourceClaimStatus": (18, {"resourceClaimName": 2}),
    "allocatedResources": (19, QUANTITIES),
    "resources": (20, RESOURCES),
    "nodeAllocatableResourceClaimStatuses": 21,
}
NODE_SPEC = {
    "providerID": 3,
    "unschedulable": 4,
    "taints": (5, {"key": 1, "value": 2, "effect": 3}),
}
NODE_STATUS = {"capacity": (1, QUANTITIES), "allocatable": (2, QUANTITIES)}
NODE_STATUS |= {"conditions": (4, CONDITION), "images": 8}
NODE_STATUS |= {"addresses": (5, {"type": 1, "address": 2})}
LIMIT = {"type": 1, "max": (2, QUANTITIES), "min": (3, QUANTITIES), "default": (4, QUANTITIES)}
LIMIT |= {"defaultRequest": (5, QUANTITIES), "maxLimitRequestRatio": (6, QUANTITIES)}
SCOPES = {"matchExpressions": (1, {"scopeName": 1, "operator": 2, "values": 3})}
DISK = {"gcePersistentDisk": (1, {"pdName": 1}), "awsElasticBlockStore": (2, {"volumeID": 1})}
DISK |= {"azureDisk": (16, {"diskURI": 2}), "csi": (22, {"driver": 1, "volumeHandle": 2})}
PERSISTENT = {"capacity": (1, QUANTITIES), INLINE: (2, DISK), "accessModes": 3, "volumeMode": 8}
PERSISTENT |= {"claimRef": (4, {"namespace": 2, "name": 3, "uid": 4}), "storageClassName": 6}
PERSISTENT |= {
    "nodeAffinity": (9, {"required": (1, NODE_SELECTOR)}),
    "volumeAttributesClassName": 10,
}
TOPOLOGY = {"matchLabelExpressions": (1, {"key": 1, "values": 2})}
DRIVER = {"name": 1, "topologyKeys": 3, "allocatable": (4, {"count": 1})}
ATTACHMENT = {"attacher": 1, "source": (2, {"persistentVolumeName": 1}), "nodeName": 3}
BUDGET = {"minAvailable": (1, INT_OR_STRING), "maxUnavailable": (3, INT_OR_STRING)}
BUDGET |= {"selector": (2, SELECTOR), "unhealthyPodEvictionPolicy": 4}
HEALTH = {"observedGeneration": 1, "disruptedPods": (2, {MAP: TIME}), "disruptionsAllowed": 3}
HEALTH |= {
    "currentHealthy": 4,
    "desiredHealthy": 5,
    "expectedPods": 6,
    "conditions": (7, CONDITION),
}
VALUES = {MAP: {"value": (1, QUANTITY)}}
DEVICE = {"name": 1, "attributes": (2, {MAP: {"int": 2, "bool": 3, "string": 4, "version": 5}})}
DEVICE |= {
    "capacity": (3, VALUES),
    "consumesCounters": (4, {"counterSet": 1, "counters": (2, VALUES)}),
}
DEVICE |= {"nodeName": 5, "nodeSelector": (6, NODE_SELECTOR), "allNodes": 7, "bindsToNode": 9}
DEVICE |= {"taints": (8, NODE_SPEC["taints"][1]), "allowMultipleAllocations": 12}
SLICE = {"driver": 1, "pool": (2, {"name": 1, "generation": 2, "resourceSliceCount": 3})}
SLICE |= {"nodeName": 3, "nodeSelector": (4, NODE_SELECTOR), "allNodes": 5, "devices": (6, DEVICE)}
SLICE |= {"sharedCounters": (8, {"name": 1, "counters": (2, VALUES)})}
CEL = {"cel": (1, {"expression": 1})}
LATER = {"tolerations": (6, TOLERATION), "capacity": (7, {"requests": (1, QUANTITIES)})}
EXACTLY = {"deviceClassName": 1, "selectors": (2, CEL), "allocationMode": 3, "count": 4}
FIRST = {"name": 1, "deviceClassName": 2, "selectors": (3, CEL), "allocationMode": 4, "count": 5}
REQUEST = {"name": 1, "exactly": (2, EXACTLY | LATER | {"adminAccess": 5})}
REQUEST |= {"firstAvailable": (3, FIRST | LATER)}
CONSTRAINT = {"requests": 1, "matchAttribute": 2, "distinctAttribute": 3}
DEVICES = {"devices": (1, {"requests": (1, REQUEST), "constraints": (2, CONSTRAINT)})}
RESULT = {"request": 1, "driver": 2, "pool": 3, "device": 4, "adminAccess": 5}
ALLOCATION = {"devices": (1, {"results": (1, RESULT)}), "nodeSelector": (3, NODE_SELECTOR)}
RESERVED = {"allocation": (1, ALLOCATION), "reservedFor": (2, {"resource": 3, "name": 4, "uid": 5})}
RULE = {"deviceSelector": (1, {"driver": 2, "pool": 3, "device": 4})}
RULE |= {"taint": (2, NODE_SPEC["taints"][1])}
KINDS = {
    "PodDisruptionBudget": {"spec": (2, BUDGET), "status": (3, HEALTH)},
    "PersistentVolumeClaim": CLAIM,
    "PersistentVolume": {"spec": (2, PERSISTENT), "status": (3, {"phase": 1})},
    "StorageClass": {"provisioner": 2, "volumeBindingMode": 7, "allowedTopologies": (8, TOPOLOGY)},
    "CSINode": {"spec": (2, {"drivers": (1, DRIVER)})},
    "CSIDriver": {"spec": (2, {"storageCapacity": 4, "preventPodSchedulingIfMissing": 11})},
    "CSIStorageCapacity": {"nodeTopology": (2, SELECTOR), "storageClassName": 3}
    | {"capacity": (4, QUANTITY), "maximumVolumeSize": (5, QUANTITY)},
    "VolumeAttachment": {"spec": (2, ATTACHMENT)},
    "ResourceSlice": {"spec": (2, SLICE)},
    "DeviceClass": {"spec": (2, {"selectors": (1, CEL), "extendedResourceName": 4})},
    "DeviceTaintRule": {"spec": (2, RULE)},
    "ResourceClaim": {"spec": (2, DEVICES), "status": (3, RESERVED)},
    "ResourceClaimTemplate": {"spec": (2, {"spec": (2, DEVICES)})},
    "Pod": {"spec": (2, POD_SPEC), "status": (3, POD_STATUS)},
    "Node": {"spec": (2, NODE_SPEC), "status": (3, NODE_STATUS)},
    "Namespace": {"status": (3, {"phase": 1})},
    "LimitRange": {"spec": (2, {"limits": (1, LIMIT)})},
    "ResourceQuota": {
        "spec": (2, {"hard": (1, QUANTITIES), "scopes": 2, "scopeSelector": (3, SCOPES)}),
        "status": (3, {"hard": (1, QUANTITIES), "used": (2, QUANTITIES)}),
    },
    "RuntimeClass": {
        "overhead": (3, {"podFixed": (1, QUANTITIES)}),
        "scheduling": (4, {"nodeSelector": (1, LABELS), "tolerations": (2, TOLERATION)}),
    },
    "PriorityClass": {"value": 2, "globalDefault": 3, "preemptionPolicy": 5},
    "NodeMetrics": {"usage": (4, QUANTITIES)},
    "PodMetrics": {"containers": (4, {"name": 1, "usage": (2, QUANTITIES)})},
}


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(value, schema):
    """A key that the schema lacks gets a number that no reader knows, and keeps its bulk."""
    out = []
    if INLINE in schema:
        inline = {key: item for key, item in value.items() if key not in schema}
        value = {key: item for key, item in value.items() if key in schema} | {INLINE: inline}
    for key, item in value.items():
        entry = schema.get(key, 100 + zlib.crc32(key.encode()) % 100)
        number, inner = entry if isinstance(entry, tuple) else (entry, {})
        if item is None:
            continue
        if inner in (QUANTITIES, LABELS):
            for name, text in sorted(item.items()):
                written = field(1, str(text)) if inner == QUANTITIES else text
                out.append(field(number, field(1, name) + field(2, written)))
        elif inner == TIME:
            out.append(field(number, field(1, int(time_of(item).timestamp()))))
        elif inner == QUANTITY:
            out.append(field(number, field(1, str(item))))
        elif inner == INT_OR_STRING:
            is_text = isinstance(item, str)
            out.append(field(number, field(1, is_text) + field(3 if is_text else 2, item)))
        elif MAP in inner:
            entry = {"key": 1, "value": (2, inner[MAP])}
            out += [field(number, message({"key": k, "value": v}, entry)) for k, v in item.items()]
        elif key == "fieldsV1":
            out.append(field(number, json.dumps(item, separators=(",", ":"))))
        else:
            for each in item if isinstance(item, list) else [item]:
                out.append(field(number, message(each, inner) if isinstance(each, dict) else each))
    return b"".join(out)


def encoded(kind, item):
    schema = {"metadata": (1, METADATA), **KINDS[kind]}
    return message({key: item[key] for key in schema if key in item}, schema)


def envelope(kind, size, version="v1"):
    """What stands before and after a message of this size."""
    start = b"k8s\0" + field(1, field(1, version) + field(2, kind)) + b"\x12" + varint(size)
    return start, field(3, "") + field(4, "")


def body(kind, raw, version="v1"):
    return raw.join(envelope(kind, len(raw), version))


def listed(kind, items):
    raw = b"".join(field(2, encoded(kind, item)) for item in items)
    return body(f"{kind}List", field(1, field(2, "1")) + raw)


def frame(event_type, kind, raw, version="v1"):
    event = field(1, event_type) + field(2, field(1, body(kind, raw, version)))
    return len(event).to_bytes(4, "big") + event


def watched(events):
    return b"".join(
        frame(each["type"], each["object"]["kind"], encoded(each["object"]["kind"], each["object"]))
        for each in events
    )
