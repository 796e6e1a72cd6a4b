"""Small pods and nodes, and the captured cluster."""

import json
import time

import kubeqty
from kubeqty.cluster import ClusterState
from tests.cluster import wire
from tests.support import DATA, ROOT

CAPTURE = DATA / "cluster"
NODES = ROOT / "examples" / "cluster" / "nodes.json"
PODS = ROOT / "examples" / "cluster" / "pods.json"
NO_BUDGETS = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList", "items": []}


def read_json(path):
    return json.loads(path.read_bytes())


def nonzero(amounts):
    return {name: amount for name, amount in amounts.items() if amount}


def container(name="app", limits=None, restartPolicy=None, **requests):
    resources = {"requests": requests, "limits": limits}
    return {"name": name, "resources": resources, "restartPolicy": restartPolicy}


def pod(name="web", node="n1", *, uid="u1", status=None, namespace="shop", cpu="1", **spec):
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "uid": uid},
        "spec": {"nodeName": node, "containers": [container(cpu=cpu)], **spec},
        "status": status or {},
    }


def node(name="n1", *, labels=None, uid="u1", spec=None, **allocatable):
    return {
        "kind": "Node",
        "metadata": {"name": name, "uid": uid, "labels": labels},
        "spec": spec or {},
        "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"} | allocatable},
    }


def event(event_type, item):
    return {"type": event_type, "object": item}


def encodings(events):
    """The same watch events in each form that this backend reads."""
    lines = "".join(json.dumps(each) + "\n" for each in events).encode()
    return [events, lines] + [wire.watched(events)] * (kubeqty.BACKEND == "native")


def state_of(*items, errors="raise"):
    """A whole cluster, loaded by every reader. They must agree."""
    events = [item if "type" in item else event("ADDED", item) for item in items]
    first, *others = (
        ClusterState.load(NO_BUDGETS, source, errors=errors) for source in encodings(events)
    )
    assert all(other.report() == first.report() for other in others)
    return first


HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def ready_node(name, zone=None, *, labels=None, spec=None, **allocatable):
    own = {HOST: name} | ({ZONE: zone} if zone else {}) | (labels or {})
    made = node(name, labels=own, spec=spec, **allocatable)
    made["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return made


def born(item, seconds):
    item["metadata"]["creationTimestamp"] = time.strftime(
        "%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)
    )
    return item


def labelled(item, owner=None, **labels):
    """`owner` is the controller, as Kind/name."""
    item["metadata"]["labels"] = labels
    if owner:
        kind, name = owner.split("/")
        item["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return item


def unschedulable(name, message="0/1 nodes are available", **more):
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    status = {"phase": "Pending", "conditions": [refusal | {"message": message}]}
    return pod(name, "", status=status | more.pop("status", {}), **more)


def workload(name="web", replicas=1, *, kind="Deployment", cpu="1", namespace=None, **spec):
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container(cpu=cpu)], **spec},
    }
    counted = {} if kind == "DaemonSet" else {"replicas": replicas}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {**counted, "template": template},
    }


def apart(app, key=HOST, kind="podAntiAffinity", **more):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **more}
    return {kind: {REQUIRED: [term]}}


def spread(app, key=ZONE, skew=1, **more):
    selector = {"matchLabels": {"app": app}}
    hard = {"whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
    return {"maxSkew": skew, "topologyKey": key, **hard, **more}
