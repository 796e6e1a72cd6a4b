"""Quotas charge the claims on devices, whoever makes them."""

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.packing import NodeType
from tests.cluster.devices import (
    DRIVER,
    GPU,
    OF_THE_CLASS,
    allocated,
    device_claim,
    device_class,
    from_template,
    holder,
    offer,
    plain_holder,
    plain_trainer,
    request,
    sharing,
    template,
    trainer,
    waiting,
)
from tests.cluster.objects import ready_node, state_of, unschedulable
from tests.cluster.storage import quota
from tests.support import needs_cel

pytestmark = needs_cel

CLAIMS = "count/resourceclaims.resource.k8s.io"
BY_CLASS = f"deviceclass.resource.kubernetes.io/{DRIVER}"
CLUSTER = [ready_node("n1"), offer("n1", 40), device_class(resource=GPU), template()]
EIGHT = NodeType("eight", {"cpu": 4}, devices=[{"driver": DRIVER, "count": 8}])


def enforced(key, hard, used=0):
    return quota(**{key: str(hard)}) | {
        "status": {"hard": {key: str(hard)}, "used": {key: str(used)}}
    }


def either(*counts):
    ways = [{"name": f"of-{n}", "deviceClassName": DRIVER, "count": n} for n in counts]
    return {"name": "gpu", "firstAvailable": ways}


@pytest.mark.parametrize(
    ("key", "hard", "requests", "placed"),
    [
        (CLAIMS, 2, [request(3)], 2),
        (OF_THE_CLASS, 7, [request(3)], 2),
        (OF_THE_CLASS, 7, [request(1), request(1, name="more")], 3),
        (OF_THE_CLASS, 7, [either(1, 3)], 2),
        (OF_THE_CLASS, 31, [request(0, allocationMode="All")], 0),
        (f"requests.{GPU}", 7, [request(3)], 2),
        (f"requests.{BY_CLASS}", 7, [request(3)], 2),
    ],
)
def test_the_claims_of_a_template(key, hard, requests, placed):
    state = state_of(*CLUSTER, template(*requests), enforced(key, hard))
    (found,) = state.place(trainer(5)).workloads
    assert found.placed == state.fit(trainer()).replicas == placed and key in found.reason


def test_before_classes_serve_resources_a_claim_is_not_charged_as_one():
    state = ClusterState.load([*CLUSTER, enforced(f"requests.{GPU}", 1)], kubernetes="1.34")
    assert state.place(trainer(5))


def test_a_request_and_a_claim_that_are_charged_to_one_key_add_up():
    both = plain_trainer(5)
    both["spec"]["template"]["spec"]["resourceClaims"] = from_template()
    assert state_of(*CLUSTER, enforced(f"requests.{GPU}", 5)).fit(both).replicas == 2


def test_a_shared_claim_is_charged_once():
    manifests = [trainer(5, sharing("one")), device_claim("one", request(2))]
    assert state_of(*CLUSTER, enforced(OF_THE_CLASS, 2)).place(manifests)
    (found,) = state_of(*CLUSTER, enforced(OF_THE_CLASS, 1)).place(manifests).workloads
    assert not found.placed and "the claim one asks for 2" in found.reason


@pytest.mark.parametrize("key", [OF_THE_CLASS, f"requests.{GPU}", f"requests.{BY_CLASS}"])
def test_a_quota_among_the_manifests_counts_each_device_that_is_held_once(key):
    held = [allocated("idle", "n1", 0), *holder("a", "n1", 1), *plain_holder("b", "n1", 2, 3)]
    placement = state_of(*CLUSTER, *held).place(trainer(9, name="new"), quota(**{key: "6"}))
    assert placement.workloads[0].placed == 2


@pytest.mark.parametrize("resource", [GPU, BY_CLASS])
@pytest.mark.parametrize(
    ("key", "placed"),
    [(CLAIMS, 5), (OF_THE_CLASS, 2), (f"requests.{GPU}", 2), (f"requests.{BY_CLASS}", 2)],
)
def test_the_claims_that_the_scheduler_makes(resource, key, placed):
    state, manifest = state_of(*CLUSTER, enforced(key, 5)), plain_trainer(9, resource, 2)
    placement = state.place(manifest)
    assert placement.workloads[0].placed == state.fit(manifest).replicas == placed
    assert key in placement.workloads[0].reason
    assert not placement.state.fit(manifest).replicas


def test_on_a_node_with_a_plugin_the_scheduler_makes_none():
    state = state_of(*CLUSTER, ready_node("plugin", **{GPU: "3"}), enforced(OF_THE_CLASS, 2))
    assert state.fit(plain_trainer()).nodes == {"n1": 2, "plugin": 3}


@pytest.mark.parametrize(("hold", "manifest"), [(holder, trainer), (plain_holder, plain_trainer)])
def test_a_pod_that_goes_gives_its_quota_back(hold, manifest):
    held = hold("a", "n1", 0, owner="StatefulSet/train")
    state = state_of(
        *CLUSTER, ready_node("n2"), offer("n2", 2), *held, enforced(OF_THE_CLASS, 1, 1)
    )
    moved = state.drain("n1")
    assert moved and not moved.state.fit(manifest(name="other")).replicas
    assert state.place(manifest(2) | {"kind": "StatefulSet"}).workloads[0].placed == 1


def test_a_plan_buys_only_for_the_claims_that_a_quota_admits():
    cluster = [device_class(resource=GPU), template(), enforced(OF_THE_CLASS, 16)]
    for plan in (
        state_of(*cluster, *waiting(40)).plan([EIGHT]),
        state_of(*cluster).plan([EIGHT], trainer(40)),
        state_of(*cluster).plan([EIGHT], plain_trainer(40)),
    ):
        workloads = plan.placement.workloads
        assert plan.add == {"eight": 2} and sum(each.placed for each in workloads) == 16
        assert all(OF_THE_CLASS in each.reason for each in workloads if each.placed < each.wanted)


def test_a_pending_pod_whose_claim_was_made_has_been_charged():
    status = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "own"}]}
    served = unschedulable("served", resourceClaims=from_template(), status=status)
    pods = [served, device_claim("own"), *waiting(1)]
    state = state_of(*CLUSTER, *pods, enforced(OF_THE_CLASS, 1, 1))
    assert state.fit(state.pods["shop/served"])
    assert state.fit(state.pods["shop/gpu-0"]).reasons == {"n1": ["admission"]}
