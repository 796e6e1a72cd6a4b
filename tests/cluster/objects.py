"""Small pods and nodes, and the captured cluster."""

import json

import kubeqty
from kubeqty.cluster import ClusterState
from tests.cluster import wire
from tests.support import DATA, ROOT

CAPTURE = DATA / "cluster"
NODES = ROOT / "examples" / "cluster" / "nodes.json"
PODS = ROOT / "examples" / "cluster" / "pods.json"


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
    """Loaded by every reader, which must agree."""
    events = [item if "type" in item else event("ADDED", item) for item in items]
    first, *others = (ClusterState.load(source, errors=errors) for source in encodings(events))
    assert all(other.report() == first.report() for other in others)
    return first
