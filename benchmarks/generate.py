"""A seeded cluster whose pods are as large and varied as a real one's.

A pod takes 8 KB as JSON. About 4 pods have the same resources, and 1.25 have the same labels.
"""

import json
import random
import uuid
from datetime import datetime, timezone
from functools import cache
from itertools import chain

from tests.cluster import wire
from tests.cluster.objects import HOST, REQUIRED, ZONE

TIME = datetime(2026, 1, 5, tzinfo=timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
CPUS = ["10m", "50m", "100m", "200m", "250m", "500m", "750m", "1", "1500m", "2", "4"]
MEMORIES = ["64Mi", "128Mi", "129e6", "500M", "512Mi", "1Gi", "1288490188800m", "2Gi", "4G", "8Gi"]
CONDITIONS = [
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
]
TOKEN = "kube-api-access-TOKEN"
TOKEN_MOUNT = {"name": TOKEN, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
APP, POOL = "app.kubernetes.io/name", "example.com/pool"
REPLICAS = [1, 1, 1, 1, 2, 2, 3, 3, 5, 22]
# By the controller's kind: its share of the workloads, and the label that differs between its pods.
CONTROLLERS = {
    "ReplicaSet": (26, None),
    "StatefulSet": (35, "statefulset.kubernetes.io/pod-name"),
    "Job": (39, "batch.kubernetes.io/job-completion-index"),
}
PODS_IN_A_ROUND = 15_000  # A larger cluster has these workloads again, under other names.

# Each workload is encoded once. These, of fixed length, are then replaced for each pod.
NAME, UID, NODE, CPU = "NAME000", "UID" + "0" * 33, "node-NODE0", "987654m"
CONTAINER_ID, ADDRESS, ROUND = "ID" + "0" * 62, "10.164.111.111", "ROUND"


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
    cpus = CPUS if name == "app" else CPUS[:4]
    requests = {"cpu": cpu or randomly.choice(cpus), "memory": randomly.choice(MEMORIES)}
    if name == "app" and randomly.random() < 0.9:
        requests["memory"] = f"{randomly.randrange(64, 8192)}Mi"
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
    app = f"service-{ROUND}-{number:05}"
    owner = f"{app}-{randomly.randbytes(5).hex()}"
    (kind,) = randomly.choices(list(CONTROLLERS), [share for share, _ in CONTROLLERS.values()])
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
    volumes = [{"name": TOKEN, "projected": {"sources": [token, authority]}}]
    if kind == "StatefulSet":
        claim = {"claimName": f"data-{owner}-{NAME}"}
        volumes.insert(0, {"name": "data", "persistentVolumeClaim": claim})
    spec = {
        "volumes": volumes,
        "initContainers": inits,
        "containers": containers,
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": "default",
        "nodeName": NODE,
        "schedulerName": "default-scheduler",
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
            for key in ("not-ready", "unreachable")
        ],
        "priority": 0,
        "preemptionPolicy": "PreemptLowerPriority",
    }
    spec |= rules(app, randomly.randrange(10))
    status = {
        "phase": "Succeeded" if kind == "Job" and randomly.random() < 0.05 else "Running",
        "conditions": [
            {"type": name, "status": "True", "lastProbeTime": None, "lastTransitionTime": TIME}
            for name in CONDITIONS
        ],
        "hostIP": "198.18.0.1",
        "podIP": ADDRESS,
        "startTime": TIME,
    }
    labels = {APP: app, "controller-revision-hash": owner[-10:], "team": team}
    labels["tier"] = randomly.choice(["web", "batch", "data"])
    if own_label := CONTROLLERS[kind][1]:
        labels[own_label] = f"{owner}-{NAME}" if kind == "StatefulSet" else NAME
    metadata = {
        "name": f"{owner}-{NAME}",
        "generateName": f"{owner}-",
        "namespace": team,
        "uid": UID,
        "resourceVersion": str(1000 + number),
        "creationTimestamp": TIME,
        "labels": labels,
        "ownerReferences": [
            {
                "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
                "kind": kind,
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


def rules(app, lot):
    """Of ten lots, one keeps a workload's pods on different nodes, and one spreads them by zone."""
    own = {"labelSelector": {"matchLabels": {APP: app}}}
    apart = {"podAntiAffinity": {REQUIRED: [own | {"topologyKey": HOST}]}}
    spread = own | {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    return {0: {"affinity": apart}, 1: {"topologySpreadConstraints": [spread]}}.get(lot, {})


def pending_pod(app, number, cpu, memory, **spec):
    owner = {"kind": "ReplicaSet", "name": app, "uid": app, "controller": True}
    metadata = {"name": f"{app}-{number}", "namespace": "waiting", "uid": f"{app}-{number}"}
    containers = [{"name": "app", "resources": {"requests": {"cpu": cpu, "memory": memory}}}]
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {
        "kind": "Pod",
        "metadata": metadata | {"labels": {APP: app}, "ownerReferences": [owner]},
        "spec": {"containers": containers, **spec},
        "status": {"phase": "Pending", "conditions": [refusal]},
    }


def pending_pods(count):
    """In pairs. Half of those ask for more CPU than any node in use has free."""
    randomly = random.Random(1)
    for pair in range(count // 2):
        app = f"new-{pair:03}"
        cpu = randomly.randrange(100, 4000) if pair % 2 else randomly.randrange(60_000, 63_000)
        memory, spec = randomly.randrange(256, 8192), rules(app, randomly.randrange(10))
        for number in range(2):
            pod = pending_pod(app, number, f"{cpu}m", f"{memory}Mi", **spec)
            del pod["kind"]
            yield compact(pod), wire.encoded("Pod", pod)


def node(number):
    name = f"node-{number:05}"
    amounts = {"cpu": "63770m", "ephemeral-storage": "468121348141", "hugepages-1Gi": "0"}
    amounts |= {"hugepages-2Mi": "0", "memory": f"{256972656 + 4 * (number % 16)}Ki", "pods": "110"}
    labels = {HOST: name, ZONE: f"zone-{number % 3}"}
    labels |= {f"example.com/label-{n}": "value" for n in range(6)}
    labels[POOL] = "batch" if number % 10 == 0 else "general"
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


@cache
def workloads(all_different):
    """Each pod of a round, as its workload's JSON and protobuf."""
    randomly, encodings = random.Random(1), []
    while (number := len(encodings)) < PODS_IN_A_ROUND:
        team = f"team-{ROUND}-{40 * number // PODS_IN_A_ROUND:02}"
        template = workload(randomly, number, team, CPU if all_different else None)
        encodings += [(compact(template), wire.encoded("Pod", template))] * randomly.choice(
            REPLICAS
        )
    return encodings


def pods(count, node_count, all_different=False):
    """Yield each bound pod as (JSON, protobuf), in the API server's order."""
    randomly = random.Random(1)
    for number in range(count):
        round_, place = divmod(number, PODS_IN_A_ROUND)
        own = {
            NAME: f"{number:07}",
            ROUND: f"{round_:05}",
            UID: str(uuid.UUID(int=randomly.getrandbits(128))),
            NODE: f"node-{randomly.randrange(node_count):05}",
            TOKEN: f"kube-api-access-{randomly.getrandbits(20):05x}",
            CONTAINER_ID: randomly.randbytes(32).hex(),
            ADDRESS: f"10.164.{randomly.randrange(100, 250)}.{randomly.randrange(100, 250)}",
            TIME: f"2026-01-05T{number % 24:02}:{number % 59:02}:00Z",
            CPU: f"{100001 + number}m",
        }
        yield tuple(_filled_in(encoding, own) for encoding in workloads(all_different)[place])


def _filled_in(encoding, own):
    for placeholder, value in own.items():
        encoding = encoding.replace(placeholder.encode(), value.encode())
    return encoding


def write_cluster(folder, pod_count=15_000, node_count=500, all_different=False):
    """One pod in 150 is pending."""
    pending = pod_count // 150
    every_pod = chain(pods(pod_count - pending, node_count, all_different), pending_pods(pending))
    nodes = [node(number) for number in range(node_count)]
    start = b'{"kind":"%bList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":'
    (folder / "nodes.json").write_bytes(start % b"Node" + compact(nodes) + b"}\n")
    (folder / "nodes.pb").write_bytes(wire.listed("Node", nodes))
    items = []
    with open(folder / "pods.json", "wb") as file:
        file.write(start % b"Pod")
        for as_json, as_protobuf in every_pod:
            file.write((b"," if items else b"[") + as_json)
            items.append(wire.field(2, as_protobuf))
        file.write(b"]}\n")
    before, after = wire.envelope("PodList", sum(map(len, items)))
    with open(folder / "pods.pb", "wb") as file:
        file.writelines([before, *items, after])
    return folder
