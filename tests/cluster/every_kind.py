"""A small cluster that has each kind of storage, budget and device, with most of their fields."""

from tests.cluster import devices, storage
from tests.cluster.objects import ZONE, ready_node
from tests.cluster.storage import made

IN_ZONE = {"matchLabels": {ZONE: "a"}}
_TOPOLOGY = [{"matchLabelExpressions": [{"key": ZONE, "values": ["a"]}]}]
_ATTACHED = {"attacher": storage.DRIVER, "nodeName": "n1"}
_HEALTH = {"observedGeneration": 1, "disruptionsAllowed": 1, "currentHealthy": 2}
_HEALTH |= {"desiredHealthy": 1, "expectedPods": 2}
_NUMA = {"numa": {"int": 0}, "mig": {"bool": True}, "cuda": {"version": "1.2.3"}}
_PARTS = [devices.partition(n, "card", "20Gi", attributes=_NUMA) for n in range(3)]
_EITHER = {"name": "or", "firstAvailable": [{"name": "a", "deviceClassName": devices.DRIVER}]}
_RULE = {"deviceSelector": {"pool": "n1", "device": "gpu-2"}, "taint": devices.BROKEN}

PLAIN = [
    *(ready_node(name, "a", labels={"pool": "p"}) for name in ("n1", "n2")),
    storage.running("web-1", volumes=storage.using("held")),
    devices.holder("train-1", "n1", 0)[0],
]
POLICIES = [
    storage.budget(maxUnavailable="50%"),
    storage.budget("train", "train", minAvailable=1) | {"status": _HEALTH},
    storage.storage_class(allowedTopologies=_TOPOLOGY),
    *storage.bound("held", "a"),
    storage.volume("spare", "a"),
    storage.csi_node("n2", 9),
    made("CSIDriver", storage.DRIVER, spec={"storageCapacity": True}),
    made("CSIStorageCapacity", "a", "shop", nodeTopology=IN_ZONE, storageClassName="disk")
    | {"capacity": "1Ti"},
    made("VolumeAttachment", "a", spec=_ATTACHED | {"source": {"persistentVolumeName": "pv-held"}}),
    devices.device_class(resource=devices.GPU),
    devices.offer("n1", [devices.gpu(0), devices.gpu(1, taints=[devices.BROKEN])]),
    devices.offer("n2", _PARTS, sharedCounters=devices.counter_sets("card")),
    devices.holder("train-1", "n1", 0)[1],
    devices.template(
        devices.request(1, devices.SMALL, tolerations=[{"key": "broken", "operator": "Exists"}]),
        _EITHER,
        constraints=[{"matchAttribute": f"{devices.DRIVER}/numa", "requests": ["gpu", "or"]}],
    ),
    made("DeviceTaintRule", "rule", spec=_RULE),
]
DATABASE = storage.stateful(1, resourceClaims=devices.from_template())
