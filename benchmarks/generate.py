"""A seeded cluster whose pods are as large and varied as a real one's: 8 KB each as JSON."""

import json
import random
import uuid
from datetime import UTC, datetime

from tests.cluster import wire

TIME = datetime(2026, 1, 5, tzinfo=UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
CPUS = ["10m", "50m", "100m", "200m", "250m", "500m", "750m", "1", "1500m", "2", "4"]
MEMORIES = ["64Mi", "128Mi", "256Mi", "500M", "512Mi", "1Gi", "1288490188800m", "2Gi", "4G", "8Gi"]
CONDITIONS = [
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
]
TOKEN_MOUNT = {"name": "api-access", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}

# Each workload is encoded once. These, of fixed length, are then replaced for each pod.
NAME, UID, NODE, CPU = "NAME000", "UID" + "0" * 33, "node-NODE0", "987654m"
CONTAINER_ID, ADDRESS = "ID" + "0" * 62, "10.164.111.111"


def managed_fields(value):
    """What the API server records about who set each field."""
    if isinstance(value, list):
        keyed = {json.dumps(dict([next(iter(each.items()))])): each for each in value}
        return {f"k:{key}": managed_fields(each) for key, each in keyed.items()}
    if isinstance(value, dict):
        return {".": {}} | {f"f:{key}": managed_fields(each) for key, each in value.items()}
    return {}


def manager(name, fields):
    entry = {"manager": name, "operation": "Update", "apiVersion": "v1", "time": TIME}
    return entry | {"fieldsType": "FieldsV1", "fieldsV1": managed_fields(fields)}


def container(randomly, name, cpu=None, **more):
    requests = {"cpu": cpu or randomly.choice(CPUS), "memory": randomly.choice(MEMORIES)}
    if randomly.random() < 0.3:
        requests["ephemeral-storage"] = randomly.choice(["500Mi", "1Gi", "10Gi"])
    limits = {key: requests[key] for key in ["memory", "cpu"][: randomly.randrange(3)]}
    settings = range(randomly.randrange(9 if name == "app" else 2))
    probe = {
        "httpGet": {"path": "/healthz", "port": 8080},
        "periodSeconds": 10,
        "timeoutSeconds": 1,
    }
    return {
        "name": name,
        "image": f"registry.example/{name}:v{randomly.randrange(40)}",
        "env": [{"name": f"SETTING_{n}", "value": randomly.randbytes(10).hex()} for n in settings],
        "resources": {"limits": limits, "requests": requests} if limits else {"requests": requests},
        "volumeMounts": [TOKEN_MOUNT],
        **({"livenessProbe": probe, "readinessProbe": probe} if name == "app" else {}),
        "terminationMessagePath": "/dev/termination-log",
        "imagePullPolicy": "IfNotPresent",
        **more,
    }


def container_status(randomly, spec):
    return {
        "name": spec["name"],
        "state": {"running": {"startedAt": TIME}},
        "ready": True,
        "restartCount": 0,
        "image": spec["image"],
        "imageID": f"registry.example/image@sha256:{randomly.randbytes(32).hex()}",
        "containerID": f"containerd://{CONTAINER_ID}",
        "allocatedResources": spec["resources"]["requests"],
        "resources": spec["resources"],
        "volumeMounts": [TOKEN_MOUNT],
    }


def workload(randomly, number, team, cpu):
    owner = f"service-{number:06}-{randomly.randbytes(5).hex()}"
    containers = [container(randomly, "app", cpu)]
    containers += [container(randomly, "logs") for _ in range(randomly.random() < 0.3)]
    inits = [container(randomly, "setup") for _ in range(randomly.random() < 0.2)]
    inits += [
        container(randomly, "proxy", restartPolicy="Always") for _ in range(randomly.random() < 0.2)
    ]
    token = {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}
    authority = {
        "configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}
    }
    pending = randomly.random() < 0.02
    spec = {
        "volumes": [{"name": "api-access", "projected": {"sources": [token, authority]}}],
        "initContainers": inits,
        "containers": containers,
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": "default",
        **({} if pending else {"nodeName": NODE}),
        "schedulerName": "default-scheduler",
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
            for key in ("not-ready", "unreachable")
        ],
        "priority": 0,
        "preemptionPolicy": "PreemptLowerPriority",
    }
    if randomly.random() < 0.1:
        selector = {"matchLabels": {"app.kubernetes.io/name": f"service-{number}"}}
        term = {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}
        spec["affinity"] = {"podAntiAffinity": {wire.REQUIRED: [term]}}
    status = {
        "phase": "Pending" if pending else "Succeeded" if randomly.random() < 0.03 else "Running",
        "conditions": [
            {"type": name, "status": "True", "lastProbeTime": None, "lastTransitionTime": TIME}
            for name in CONDITIONS
        ],
        "hostIP": "198.18.0.1",
        "podIP": ADDRESS,
        "startTime": TIME,
    }
    metadata = {
        "name": f"{owner}-{NAME}",
        "generateName": f"{owner}-",
        "namespace": team,
        "uid": UID,
        "resourceVersion": str(1000 + number),
        "creationTimestamp": TIME,
        "labels": {"app.kubernetes.io/name": f"service-{number}", "pod-template-hash": owner[-10:]}
        | {"team": team, "tier": randomly.choice(["web", "batch", "data"])},
        "ownerReferences": [
            {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "name": owner,
                "uid": owner,
                "controller": True,
            }
        ],
    }
    metadata["managedFields"] = [
        manager(
            "kube-controller-manager", {"metadata": {"labels": metadata["labels"]}, "spec": spec}
        ),
        manager("kubelet", {"status": status}),
    ]
    status["initContainerStatuses"] = [container_status(randomly, each) for each in inits]
    status["containerStatuses"] = [container_status(randomly, each) for each in containers]
    return {"metadata": metadata, "spec": spec, "status": status}


def node(number):
    name = f"node-{number:05}"
    amounts = {"cpu": "63770m", "ephemeral-storage": "468121348141", "hugepages-1Gi": "0"}
    amounts |= {"hugepages-2Mi": "0", "memory": f"{256972656 + number}Ki", "pods": "110"}
    labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": f"zone-{number % 3}"}
    labels |= {f"example.com/label-{n}": "value" for n in range(6)}
    labels["example.com/pool"] = "batch" if number % 10 == 0 else "general"
    images = [
        {"names": [f"registry.example/image-{n}@sha256:{n:064}"], "sizeBytes": n} for n in range(36)
    ]
    conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"]
    return {
        "metadata": {"name": name, "uid": str(uuid.UUID(int=number)), "labels": labels},
        "spec": {"taints": [{"key": "batch", "effect": "NoSchedule"}] * (number % 10 == 0)},
        "status": {
            "capacity": amounts,
            "allocatable": amounts,
            "conditions": [
                {"type": kind, "status": str(kind == "Ready"), "reason": f"Kubelet{kind}"}
                for kind in conditions
            ],
            "images": images,
        },
    }


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def pods(count, node_count, all_different=False):
    """Yield each pod as (JSON, protobuf), in the API server's order. A workload has about eight."""
    randomly = random.Random(1)
    encodings, left = (), 0
    for number in range(count):
        if not left:
            team = f"team-{40 * number // count:02}"
            template = workload(randomly, number, team, CPU if all_different else None)
            encodings = compact(template), wire.encoded("Pod", template)
            left = randomly.choice([1, 1, 2, 3, 3, 5, 12, 37])
        left -= 1
        own = {
            NAME: f"{number:07}",
            UID: str(uuid.UUID(int=randomly.getrandbits(128))),
            NODE: f"node-{randomly.randrange(node_count):05}",
            CONTAINER_ID: randomly.randbytes(32).hex(),
            ADDRESS: f"10.164.{randomly.randrange(100, 250)}.{randomly.randrange(100, 250)}",
            TIME: f"2026-01-05T{number % 24:02}:{number % 59:02}:00Z",
            CPU: f"{100001 + number}m",
        }
        yield tuple(_filled_in(encoding, own) for encoding in encodings)


def _filled_in(encoding, own):
    for placeholder, value in own.items():
        encoding = encoding.replace(placeholder.encode(), value.encode())
    return encoding


def write_cluster(folder, pod_count=15_000, node_count=500, all_different=False):
    nodes = [node(number) for number in range(node_count)]
    start = b'{"kind":"%bList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":'
    (folder / "nodes.json").write_bytes(start % b"Node" + compact(nodes) + b"}\n")
    (folder / "nodes.pb").write_bytes(wire.listed("Node", nodes))
    items = []
    with open(folder / "pods.json", "wb") as file:
        file.write(start % b"Pod")
        for as_json, as_protobuf in pods(pod_count, node_count, all_different):
            file.write((b"," if items else b"[") + as_json)
            items.append(wire.field(2, as_protobuf))
        file.write(b"]}\n")
    before, after = wire.envelope("PodList", sum(map(len, items)))
    with open(folder / "pods.pb", "wb") as file:
        file.writelines([before, *items, after])
    return folder
