"""Small slices, classes and claims of Dynamic Resource Allocation."""

from tests.cluster.objects import container, unschedulable, workload
from tests.cluster.storage import made, running

DRIVER, GPU = "gpu.example.com", "example.com/gpu"
OF_THE_CLASS = f"{DRIVER}.deviceclass.resource.k8s.io/devices"  # As a quota names them
SMALL = f"device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) <= 0"
LARGE = f"!({SMALL})"
BROKEN = {"key": "broken", "effect": "NoSchedule"}


def selectors(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name=DRIVER, resource=None):
    spec = {"selectors": selectors(f"device.driver == '{DRIVER}'")}
    return made("DeviceClass", name, spec=spec | {"extendedResourceName": resource})


def gpu(number, product="H100", **more):
    attributes = {"productName": {"string": product}} | more.pop("attributes", {})
    capacity = {"memory": {"value": more.pop("memory", "80Gi")}}
    return {"name": f"gpu-{number}", "attributes": attributes, "capacity": capacity, **more}


def partition(name, of, memory, **more):
    """It uses so much of the counter set `of`."""
    uses = [{"counterSet": of, "counters": {"memory": {"value": memory}}}]
    return gpu(name, memory=memory, consumesCounters=uses, **more)


def counter_sets(*names):
    return [{"name": each, "counters": {"memory": {"value": "80Gi"}}} for each in names]


def offer(node, devices, *, name=None, generation=1, slices=1, driver=DRIVER, **spec):
    """A slice of the pool `node`. `devices` is a list, or how many like ones there are."""
    listed = list(map(gpu, range(devices))) if isinstance(devices, int) else devices
    pool = {"name": node, "generation": generation, "resourceSliceCount": slices}
    is_local = not spec.keys() & {"allNodes", "nodeSelector", "perDeviceNodeSelection"}
    spec = {"driver": driver, "pool": pool, "devices": listed, **spec}
    return made("ResourceSlice", name or node, spec=spec | ({"nodeName": node} if is_local else {}))


def request(count=1, *expressions, name="gpu", **more):
    exactly = {"deviceClassName": DRIVER, "count": count, "selectors": selectors(*expressions)}
    return {"name": name, "exactly": exactly | more}


def template(*requests, name="gpu", **more):
    devices = {"requests": list(requests or [request()]), **more}
    return made("ResourceClaimTemplate", name, "shop", spec={"spec": {"devices": devices}})


def device_claim(name, *requests):
    devices = {"requests": list(requests or [request()])}
    return made("ResourceClaim", name, "shop", spec={"devices": devices})


def allocated(name, node, *numbers, users=(), **more):
    """A claim that has these devices of the node."""
    results = [
        {"request": "gpu", "driver": DRIVER, "pool": node, "device": f"gpu-{each}", **more}
        for each in numbers
    ]
    by_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [by_name]}}
    reserved = [{"resource": "pods", "name": each, "uid": each} for each in users]
    status = {"allocation": allocation, "reservedFor": reserved}
    return device_claim(name, request(len(numbers))) | {"status": status}


def from_template(name="gpu"):
    return [{"name": "gpu", "resourceClaimTemplateName": name}]


def sharing(name):
    return [{"name": "gpu", "resourceClaimName": name}]


def trainer(replicas=1, claims=None, name="train", **spec):
    spec = {"resourceClaims": claims or from_template(), "cpu": "100m"} | spec
    return workload(name, replicas, namespace="shop", **spec)


def asking(resource=GPU, count=1):
    """The containers of a pod that has no claim of its own."""
    return [container(limits={resource: str(count)}, cpu="100m", **{resource: str(count)})]


def plain_trainer(replicas=1, resource=GPU, count=1, name="train"):
    return workload(name, replicas, namespace="shop", containers=asking(resource, count))


def holder(name, node, *numbers, owner="ReplicaSet/train"):
    """A running pod, and the claim that was made for it from the template."""
    status = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": f"{name}-gpu"}]}
    spec = {"resourceClaims": from_template(), "cpu": "100m", "status": status}
    claim = allocated(f"{name}-gpu", node, *numbers, users=[name])
    return [running(name, node, owner, app="train", **spec), claim]


def plain_holder(name, node, *numbers, owner="ReplicaSet/train"):
    """A running pod whose request a class serves, and the claim that the scheduler made."""
    status = {"extendedResourceClaimStatus": {"resourceClaimName": f"{name}-extended"}}
    spec = {"containers": asking(count=len(numbers)), "status": status}
    claim = allocated(f"{name}-extended", node, *numbers, users=[name])
    return [running(name, node, owner, app="train", **spec), claim]


def waiting(count, name="gpu"):
    """Pending pods whose claims have yet to be made from this template."""
    spec = {"resourceClaims": from_template(name), "cpu": "100m"}
    return [unschedulable(f"{name}-{number}", **spec) for number in range(count)]
