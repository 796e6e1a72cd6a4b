"""Small claims, volumes, classes and budgets."""

from tests.cluster.objects import HOST, ZONE, labelled, pod, workload

DRIVER = "disk.example.com"


def made(kind, name, namespace=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return {"kind": kind, "metadata": metadata, **fields}


def storage_class(name="disk", mode="WaitForFirstConsumer", *, is_default=True, **more):
    marks = {"storageclass.kubernetes.io/is-default-class": str(is_default).lower()}
    fields = {"provisioner": DRIVER, "volumeBindingMode": mode} | more
    return made("StorageClass", name, annotations=marks, **fields)


def claim_spec(size="10Gi", mode="ReadWriteOnce", **more):
    return {"accessModes": [mode], "resources": {"requests": {"storage": size}}, **more}


def claim(name="data", **spec):
    """As a manifest."""
    return made("PersistentVolumeClaim", name, "shop", spec=claim_spec(**spec))


def volume(name, value=None, key=ZONE, size="10Gi", **spec):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    spec = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], **spec}
    spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}} if value else {}
    spec |= {"csi": {"driver": DRIVER, "volumeHandle": name}}
    return made(
        "PersistentVolume",
        name,
        spec={"storageClassName": "disk"} | spec,
        status={"phase": "Available"},
    )


def bound(name, value=None, key=ZONE, mode="ReadWriteOnce"):
    """A claim and its volume."""
    held = claim(name, mode=mode, volumeName=f"pv-{name}", storageClassName="disk")
    held["metadata"] |= {"uid": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    disk = volume(f"pv-{name}", value, key, claimRef={"namespace": "shop", "name": name})
    return [each | {"status": {"phase": "Bound"}} for each in (held, disk)]


def csi_node(name, limit):
    return made(
        "CSINode", name, spec={"drivers": [{"name": DRIVER, "allocatable": {"count": limit}}]}
    )


def using(*names):
    return [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in names]


def scratch(**spec):
    return [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(**spec)}}}]


def stateful(replicas, name="db", **spec):
    manifest = workload(name, replicas, kind="StatefulSet", namespace="shop", **spec)
    manifest["spec"]["volumeClaimTemplates"] = [
        {"metadata": {"name": "data"}, "spec": claim_spec()}
    ]
    return manifest


def running(name, node="n1", owner="ReplicaSet/web", *, ready=True, app="web", **spec):
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
    status |= spec.pop("status", {})
    return labelled(pod(name, node, uid=name, status=status, **spec), owner, app=app)


def budget(name="web", app="web", **spec):
    """With no status, so that it is worked out."""
    selector = {"matchLabels": {"app": app}}
    return made("PodDisruptionBudget", name, "shop", spec={"selector": selector} | spec)


def quota(**hard):
    return made("ResourceQuota", "q", "shop", spec={"hard": hard})


def attachment(name, node):
    spec = {"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": name}}
    return made("VolumeAttachment", f"{name}-{node}", spec=spec)


def reporting_driver():
    return made("CSIDriver", DRIVER, spec={"storageCapacity": True})


def capacity(name, size, key=HOST, **more):
    """Of the nodes where the label has this name as its value."""
    fields = {"storageClassName": "disk", "capacity": size, **more}
    return made(
        "CSIStorageCapacity", name, "csi", nodeTopology={"matchLabels": {key: name}}, **fields
    )
