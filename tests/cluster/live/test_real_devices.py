"""DRA devices beside the real scheduler and controllers. Run by `make test-live`."""

from collections import Counter

import pytest

from kubeqty.cluster import snapshot
from tests.cluster.devices import (
    BROKEN,
    GPU,
    LARGE,
    OF_THE_CLASS,
    SMALL,
    counter_sets,
    device_claim,
    device_class,
    from_template,
    gpu,
    offer,
    partition,
    plain_trainer,
    request,
    sharing,
    template,
    trainer,
)
from tests.cluster.storage import made, quota
from tests.support import needs_cel

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for

pytestmark = [pytest.mark.live, needs_cel]


def state_of(managed, kubernetes="1.36"):
    """The server's feature gates stand in for a later release."""
    return snapshot(kubeconfig=managed.kubeconfig, kubernetes=kubernetes)


def roll_out(managed, manifest):
    """One pod at a time, since the scheduler of 1.34.3 may give a device twice in a burst."""
    before = len(managed.items("Pod"))
    for count in range(1, manifest["spec"]["replicas"] + 1):
        managed.apply(manifest | {"spec": manifest["spec"] | {"replicas": count}})
        homes = managed.settled(before + count)
    return homes


def bound_as_foretold(managed, manifest, state=None):
    """How many of its pods each node gets. It asks for more than there is room for."""
    state = state or state_of(managed)
    found, name = state.fit(manifest), manifest["metadata"]["name"]
    homes = roll_out(managed, manifest)
    nodes = Counter(node for pod, node in homes.items() if pod.startswith(name))
    assert nodes.pop(None) and not found.unchecked
    assert found.nodes == nodes
    return nodes


def test_the_planned_nodes_and_their_slices_bind_every_pod(managed):
    managed.apply(device_class(), template(), template(request(2, LARGE), name="pair"))
    for pool, memory in ("small", "24Gi"), ("large", "80Gi"):
        managed.add_node(pool, labels={"pool": pool})
        managed.apply(offer(pool, [gpu(n, memory=memory) for n in range(4)]))
    roll_out(managed, trainer(5, from_template("pair"), "pairs"))
    roll_out(managed, trainer(6, nodeSelector={"pool": "small"}))
    assert Counter(managed.settled(11).values())[None] == 5

    state = state_of(managed, None)
    types = {each.name: each for each in state.node_types("label:pool")}
    plan = state.plan(types.values())
    assert plan and plan.add == {"large": 2, "small": 1}
    for name, type_name in plan.nodes.items():
        managed.add_node(name, labels=types[type_name].labels)
    assert not state_of(managed, None).plan(types.values()).add  # They only lack their slices.
    for name, type_name in plan.nodes.items():
        (listed,) = types[type_name].devices
        memory = listed["capacity"]["memory"]
        managed.apply(offer(name, [gpu(n, memory=memory) for n in range(listed["count"])]))
    wait_for(lambda: all(managed.settled(11).values()))
    assert [each["free"] for each in state_of(managed).report()["totals"]["devices"]] == [4]


def test_an_extended_resource_that_a_class_serves(managed):
    for name, more in ("dra", {}), ("plugin", {GPU: "2"}), ("bare", {}):
        managed.add_node(name, **more)
    managed.apply(device_class(resource=GPU), offer("dra", 5), offer("plugin", 4))
    assert bound_as_foretold(managed, plain_trainer(5, GPU, 2)) == {"dra": 2, "plugin": 1}
    node = state_of(managed).nodes["dra"]
    assert [each["free"] for each in node.devices] == [1] and min(node.free.values()) >= 0


def test_the_taints_of_devices_and_of_rules(managed):
    for name in "n1", "n2":
        managed.add_node(name)
    rule = {"deviceSelector": {"pool": "n2", "device": "gpu-0"}, "taint": BROKEN}
    rule = made("DeviceTaintRule", "rule", spec=rule)
    tolerant = request(tolerations=[{"key": "broken", "operator": "Exists"}])
    managed.apply(rule, device_class(), template(), template(tolerant, name="tolerant"))
    managed.apply(offer("n1", [gpu(0, taints=[BROKEN]), gpu(1), gpu(2)]), offer("n2", 2))
    state = state_of(managed)
    state.ingest([rule])  # This server has rules only in an alpha version, which is not read.
    assert bound_as_foretold(managed, trainer(4), state) == {"n1": 2, "n2": 1}
    nodes = bound_as_foretold(managed, trainer(3, from_template("tolerant"), "repair"))
    assert nodes == {"n1": 1, "n2": 1}


def test_partitions_share_the_counters_of_their_device(managed):
    managed.add_node("n1")
    sizes = {"whole": "80Gi", "left": "40Gi", "right": "40Gi"}
    parts = [partition(f"{of}-{name}", of, size) for of in "ab" for name, size in sizes.items()]
    managed.apply(device_class(), offer("n1", parts, sharedCounters=counter_sets("a", "b")))
    managed.apply(template(request(1, SMALL)), template(request(1, LARGE), name="whole"))
    managed.apply(trainer(1, name="first"))
    managed.settled(1)
    (counted,) = state_of(managed).nodes["n1"].devices
    assert (counted["total"], counted["free"]) == (2, 1)
    assert bound_as_foretold(managed, trainer(2, from_template("whole"), "whole")) == {"n1": 1}
    assert bound_as_foretold(managed, trainer(2, name="half")) == {"n1": 1}


def test_a_quota_on_devices_leaves_pods_that_no_node_would_help(managed):
    managed.add_node("n1", labels={"pool": "gpu"})
    managed.apply(device_class(), offer("n1", 2), template())
    managed.enforce(quota(**{OF_THE_CLASS: "2"}))
    (found,) = state_of(managed).place(trainer(3)).workloads
    managed.apply(trainer(3))
    managed.wait_for_event("train", "exceeded quota")
    wait_for(lambda: len(state_of(managed).pods.where(status="bound")) == found.placed == 2)
    state = state_of(managed)
    plan = state.plan(state.node_types("label:pool"))
    assert not plan.add and OF_THE_CLASS in plan.placement.workloads[0].reason


def test_a_quota_on_devices_also_counts_the_claims_that_the_scheduler_makes(managed):
    managed.add_node("n1")
    managed.apply(device_class(resource=GPU), offer("n1", 4))
    managed.enforce(quota(**{OF_THE_CLASS: "2"}))
    (found,) = state_of(managed).place(plain_trainer(3)).workloads
    managed.apply(plain_trainer(3))
    managed.wait_for_event("train", "exceeded quota")
    wait_for(lambda: len(state_of(managed).pods.where(status="bound")) == 2)
    assert found.placed == 2 and OF_THE_CLASS in found.reason


def test_a_drain_moves_a_shared_claim_with_all_its_users(managed):
    managed.add_node("n1")
    managed.apply(device_class(), offer("n1", 1), device_claim("shared"))
    managed.apply(trainer(2, sharing("shared")))
    homes = managed.settled(2)
    managed.add_node("n2")
    managed.apply(offer("n2", 1))
    answer = state_of(managed).drain("n1")
    managed.cordon("n1")
    assert all(managed.evict(name, "shop") for name in homes)
    wait_for(lambda: Counter(managed.settled(2).values()) == {"n2": 2})
    assert answer and answer.workloads[0].nodes == {"n2": 2}
