"""What the scheduler's own verdicts do not cover: new claims, quotas, drains and plans."""

from dataclasses import replace

import pytest

from kubeqty.cluster import ClusterState, IngestError
from kubeqty.packing import NodeType
from tests.cluster.objects import (
    HOST,
    ZONE,
    apart,
    event,
    pod,
    ready_node,
    state_of,
    unschedulable,
    workload,
)
from tests.cluster.storage import (
    DRIVER,
    bound,
    budget,
    claim,
    csi_node,
    made,
    quota,
    running,
    scratch,
    stateful,
    storage_class,
    using,
    volume,
)

NODES = [ready_node("a1", "a"), ready_node("b1", "b")]
TYPES = [NodeType(zone, {"cpu": 4}, cost, labels={ZONE: zone}) for cost, zone in enumerate("ab", 1)]


def app(replicas=1, **spec):
    return workload("web", replicas, namespace="shop", **spec)


def test_a_stateful_set_reuses_the_claim_of_each_ordinal():
    state = state_of(*NODES, storage_class(), *bound("data-db-0", "b"), *bound("data-db-2", "b"))
    placement = state.place(stateful(4, cpu="1500m"), assume=["tight"])
    homes = {key: each.node for key, each in placement.state.pods.items()}
    assert placement and homes["shop/db-0"] == homes["shop/db-2"] == "b1"
    found = state.fit(stateful(4, cpu="1500m"))
    assert (found.feasible, found.reasons, found.replicas) == (
        ["b1"],
        {"a1": ["volume_affinity"]},
        4,
    )
    assert state.fit(stateful(4, cpu="3")).replicas == 2  # The third has its volume in a full zone.
    # The new claims are now bound too, each in its pod's zone.
    assert placement.state.drain("a1").workloads[0].reason.endswith("1 with insufficient cpu")
    placement.state.ingest([ready_node("b2", "b")])
    assert "1 out of its volume's reach" in placement.state.drain("a1").workloads[0].reason


def test_ordinals_start_where_they_are_told_and_a_template_replaces_a_volume():
    manifest = stateful(1, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "no"}}])
    manifest["spec"]["ordinals"] = {"start": 5}
    reserved = volume("kept", "b", claimRef={"namespace": "shop", "name": "data-db-5"})
    local = storage_class(provisioner="kubernetes.io/no-provisioner")
    assert state_of(*NODES, local, reserved, volume("other", "a")).fit(manifest).feasible == ["b1"]


def test_claims_and_classes_among_the_manifests():
    only_b = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    manifests = [app(2, volumes=using("data")), claim(), storage_class(allowedTopologies=only_b)]
    placement = state_of(*NODES).place(manifests)
    assert placement and placement.workloads[0].nodes == {"b1": 2}
    # Those that the manifests bring do not tell which others the cluster has.
    assert state_of(*NODES).place(manifests, workload("w", volumes=using("other"))).unchecked == [
        "volumes"
    ]
    kept = state_of(*NODES, *bound("data", "a")).place(manifests)
    assert kept and kept.workloads[0].nodes == {"a1": 2}
    paired = [app(volumes=using("data")), claim(volumeName="v"), volume("v", "b")]
    assert state_of(*NODES).place(paired).workloads[0].nodes == {"b1": 1}


@pytest.mark.parametrize(
    ("cluster", "is_sure"),
    [
        ([*NODES, storage_class(mode="Immediate")], True),
        ([*NODES, storage_class(mode="Immediate"), *bound("old", "a")], False),
        ([NODES[0], storage_class(mode="Immediate"), *bound("old", "a")], True),
        (
            [
                *NODES,
                storage_class(
                    mode="Immediate",
                    allowedTopologies=[
                        {"matchLabelExpressions": [{"key": ZONE, "values": ["a", "b"]}]}
                    ],
                ),
            ],
            False,
        ),
        ([*NODES, storage_class(), *bound("old", "a")], True),
        (NODES, False),  # The default class is not known.
    ],
)
def test_a_new_claim_is_a_doubt_only_if_its_zone_cannot_be_foreseen(cluster, is_sure):
    for manifests in [app(volumes=using("data")), claim()], [app(volumes=scratch())], [stateful(1)]:
        placement = state_of(*cluster).place(manifests)
        assert (bool(placement), placement.unchecked) == (is_sure, [] if is_sure else ["volumes"])
        assert state_of(*cluster).place(manifests, assume=["volumes"])


def test_with_no_default_class_a_claim_stays_unbound():
    found = state_of(*NODES, storage_class(is_default=False)).fit(app(volumes=scratch()))
    assert (found.reasons["a1"], found.unchecked) == (["volume_claim"], [])


def test_read_write_once_on_several_nodes_is_a_doubt_of_that_workload():
    state = state_of(*NODES, *bound("data"), *bound("many", mode="ReadWriteMany"))
    spread = apart("web")
    placement = state.place(app(2, volumes=using("data"), affinity=spread), workload("other"))
    assert [each.unchecked for each in placement.workloads] == [["readWriteOnce"], []]
    assert not placement and state.fit(app(volumes=using("data"))).replicas == 8
    assert state.place(app(2, volumes=using("many"), affinity=spread))


def test_read_write_once_pod_serves_one_pod_and_can_be_preempted_for():
    state = state_of(*NODES, *bound("data", mode="ReadWriteOncePod"))
    assert state.fit(app(volumes=using("data"))).replicas == 1
    state.ingest([running("low", "b1", volumes=using("data"), priority=-1)])
    found = state.fit(app(volumes=using("data")))
    assert not found and (found.preemption.node, found.preemption.victims) == ("b1", ["shop/low"])


@pytest.mark.parametrize(
    ("policy", "placed", "words"),
    [
        (quota(**{"requests.storage": "35Gi"}), 3, "25Gi of 35Gi requests.storage left"),
        (quota(persistentvolumeclaims="2"), 2, "persistentvolumeclaims"),
        (quota(**{"disk.storageclass.storage.k8s.io/requests.storage": "20Gi"}), 2, "disk.storage"),
        (quota(**{"fast.storageclass.storage.k8s.io/requests.storage": "0"}), 5, ""),
        (
            made(
                "LimitRange",
                "r",
                "shop",
                spec={"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "5Gi"}}]},
            ),
            1,
            "the maximum of storage is",
        ),
    ],
)
def test_new_claims_are_charged_to_quotas(policy, placed, words):
    state = state_of(*NODES, storage_class(), *bound("data-db-0", "a"))
    (found,) = state.place(stateful(5), policy).workloads
    assert found.placed == placed and words in found.reason


def test_a_claim_that_a_quota_refuses_stops_its_pods():
    manifests = [
        app(volumes=using("data")),
        claim(size="2Ti"),
        quota(**{"requests.storage": "1Ti"}),
    ]
    (found,) = state_of(*NODES, storage_class()).place(manifests).workloads
    assert not found.placed and "the claim data asks for 2Ti" in found.reason


@pytest.mark.parametrize("held", [[], bound("data", "a")], ids=["new", "grown"])
def test_a_refused_claim_that_no_pod_mounts_is_a_no(held):
    state = state_of(*NODES, storage_class(), *held)
    manifests = app(), claim(size="2Ti"), claim("small"), quota(**{"requests.storage": "1Ti"})
    for placement in state.place(*manifests), state.plan(TYPES, *manifests).placement:
        assert not placement and [each.placed for each in placement.workloads] == [1]
        assert list(placement.refused) == ["shop/PersistentVolumeClaim/data"]
    assert state.place(app(), *manifests[2:])


def test_a_drain_keeps_a_pod_by_its_volume_and_starts_an_ephemeral_one_afresh():
    held, disk = bound("tmp-scratch", "a1", HOST)
    held["metadata"]["ownerReferences"] = [{"name": "tmp", "uid": "tmp", "controller": True}]
    pods = [
        running("db", "a1", "StatefulSet/db", volumes=using("data")),
        running("tmp", "a1", volumes=scratch()),
    ]
    state = state_of(*NODES, storage_class(), *bound("data", "a"), held, disk, *pods)
    assert [each.nodes for each in state.drain("a1").workloads] == [{"b1": 1}, {}]
    state.ingest([ready_node("a2", "a"), csi_node("a2", 0)])
    assert "no room for more volumes" in state.drain("a1").workloads[1].reason
    state.ingest([csi_node("a2", 1)])
    assert state.drain("a1")


@pytest.mark.parametrize(("owner", "placed"), [(None, 0), ("other", 0), ("tmp", 1)])
def test_a_bare_pod_cannot_take_over_a_claim_that_has_its_ephemeral_ones_name(owner, placed):
    held, disk = bound("tmp-scratch", "a")
    held["metadata"]["ownerReferences"] = [{"name": owner, "controller": True}] if owner else []
    state = state_of(*NODES, storage_class(), held, disk)
    bare = made("Pod", "tmp", "shop", spec=app(volumes=scratch())["spec"]["template"]["spec"])
    (found,) = state.place(bare).workloads
    assert found.placed == bool(state.fit(bare)) == placed
    assert placed or "the claim tmp-scratch was not made for this pod" in found.reason
    assert state.plan(TYPES, bare).add == {}
    assert state.place(workload("tmp", namespace="shop", volumes=scratch()))


def test_only_the_ordinal_whose_ephemeral_claims_name_is_taken_gets_no_node():
    state = state_of(*NODES, storage_class(), *bound("db-1-scratch", "a"))
    manifest = workload("db", 2, kind="StatefulSet", namespace="shop", volumes=scratch())
    (found,) = state.place(manifest).workloads
    assert found.placed == 1 and "db-1-scratch was not made for this pod" in found.reason
    assert (state.fit(manifest).replicas, state.fit(manifest).unchecked) == (1, [])


def test_attachments_follow_events():
    state = state_of(NODES[0], storage_class(), csi_node("a1", 3))
    asked = app(cpu="1m", volumes=scratch())
    held, disk = bound("data", "a")
    attached = made(
        "VolumeAttachment",
        "x",
        spec={"attacher": DRIVER, "nodeName": "a1", "source": {"persistentVolumeName": "pv-data"}},
    )
    steps = [(held, 3), (running("db", "a1", volumes=using("data")), 2), (disk, 2), (attached, 2)]
    steps += [
        (event("DELETED", steps[1][0]), 2),
        (event("DELETED", attached), 3),
        (csi_node("a1", 1), 1),
    ]
    for change, room in steps:
        state.ingest([change])
        assert state.copy().fit(asked).replicas == room


def test_a_plan_buys_in_the_volumes_zone_and_nothing_for_a_missing_claim():
    pending = [unschedulable(name, volumes=using(name)) for name in ("data", "missing")]
    plan = state_of(*bound("data", "b"), *pending).plan(TYPES)
    assert plan.add == {"b": 1} and not plan
    assert plan.placement.workloads[1].reason.endswith("the claim missing does not exist")
    unknown = state_of(*pending).plan(TYPES)
    assert not unknown.add and unknown.placement.unchecked == ["volumes"]
    assert "in doubt: volumes" in unknown.placement.workloads[0].reason
    assert state_of(*pending).plan(TYPES, assume=["volumes"]).add == {"a": 1}


def test_volume_limits_hold_on_new_nodes():
    limited = replace(TYPES[0], volume_limits={DRIVER: 2})
    plan = state_of(storage_class()).plan([limited], stateful(7, cpu="100m"))
    assert plan and plan.add == {"a": 4}
    assert plan.placement.state.fit(app(cpu="1m", volumes=scratch())).replicas == 1
    state = state_of(ready_node("a1", labels={"pool": "p"}), csi_node("a1", 25))
    assert state.node_types("label:pool")[0].volume_limits == {DRIVER: 25}


def test_what_could_not_be_read_is_a_doubt():
    broken = claim(size="lots")
    state = state_of(*NODES, storage_class(), broken, errors="collect")
    assert state.fit(app(volumes=using("data"))).unchecked == ["volumes"]
    assert state.fit(app(volumes=[{"name": "a", "iscsi": {}}])).unchecked == ["volumes"]
    assert not state.fit(app(cpu="99", volumes=using("data"))).unchecked  # It could change nothing.


def test_a_misspelled_field_of_a_claims_template_is_refused():
    manifest = stateful(1)
    manifest["spec"]["volumeClaimTemplates"][0]["spec"]["storageClasName"] = "fast"
    with pytest.raises(IngestError, match=r"volumeClaimTemplates\[0\].spec.storageClasName"):
        ClusterState().place(manifest)


def test_pending_pods_with_other_claims_are_not_alike():
    pods = [pod(name, "", volumes=using(claimed)) for name, claimed in ("ax", "bx", "cy")]
    assert [len(each) for each in state_of(*pods).pods.alike()] == [2, 1]


@pytest.mark.parametrize(
    ("of_volume", "of_claim", "fault"),
    [
        ({}, {}, ""),
        ({"claimRef": {"namespace": "shop", "name": "data"}}, {"size": "1Ti"}, ""),
        ({"claimRef": {"namespace": "shop", "name": "other"}}, {}, "another claim has or had"),
        ({"claimRef": {"namespace": "shop", "name": "data", "uid": "old"}}, {}, "another claim"),
        ({}, {"size": "1Ti"}, "does not suit it"),
        ({}, {"mode": "ReadWriteMany"}, "does not suit it"),
        ({"storageClassName": ""}, {}, "does not suit it"),  # The claim gets the default class.
        ({"storageClassName": ""}, {"storageClassName": ""}, ""),
    ],
)
def test_a_new_claim_gets_the_volume_that_it_names_only_if_that_is_free(of_volume, of_claim, fault):
    state = state_of(*NODES, storage_class(), volume("v", "b", **of_volume))
    (web,) = state.place(claim(volumeName="v", **of_claim), app(volumes=using("data"))).workloads
    assert web.nodes == ({} if fault else {"b1": 1}) and fault in web.reason


def test_a_volume_that_a_new_claim_names_serves_no_other():
    local = storage_class(provisioner="kubernetes.io/no-provisioner")
    state = state_of(*NODES, local, volume("v", "b"))
    first = claim(volumeName="v"), app(volumes=using("data"))
    second = claim("two", volumeName="v"), workload("two", namespace="shop", volumes=using("two"))
    for others in second, [stateful(1)]:
        assert [each.placed for each in state.place(*first, *others).workloads] == [1, 0]


@pytest.mark.parametrize(("size", "placed"), [("10Gi", 1), ("15Gi", 1), ("16Gi", 0)])
def test_a_quota_charges_a_claim_for_what_it_grows_by(size, placed):
    limit = quota(**{"requests.storage": "15Gi", "persistentvolumeclaims": "1"})
    state = state_of(*NODES, storage_class(), *bound("data", "a"))
    (web,) = state.place(limit, claim(size=size), app(volumes=using("data"))).workloads
    assert web.placed == placed and (placed or "the claim data asks for 6Gi" in web.reason)


def test_the_update_of_a_stateful_set_whose_claims_were_not_read_is_in_doubt():
    old = running("db-0", "a1", "StatefulSet/db", volumes=using("data-db-0"))
    assert state_of(*NODES, storage_class(), old).place(stateful(1)).unchecked == ["volumes"]
    assert state_of(*NODES, storage_class(), old, *bound("data-db-0", "a")).place(stateful(1))


def test_a_plan_buys_no_node_where_a_pod_could_not_attach_its_volume():
    old = running("web-1-a", "a1", "ReplicaSet/web-1", volumes=using("data"), cpu="3")
    old["metadata"]["labels"]["pod-template-hash"] = "1"
    state = state_of(*NODES, storage_class(), *bound("data", "a"), old)
    update = app(cpu="3", volumes=using("data"))
    for manifest in update, workload("other", namespace="shop", cpu="3", volumes=using("data")):
        plan = state.plan(TYPES, manifest)
        assert not plan.add and plan.placement.unchecked == ["readWriteOnce"]
        assert state.plan(TYPES, manifest, assume=["readWriteOnce"]).add == {"a": 1}


def test_a_type_lacks_the_attachments_that_a_daemon_set_takes():
    daemon = running("agent", "a1", "DaemonSet/agent", volumes=using("data"))
    state = state_of(NODES[0], csi_node("a1", 3), *bound("data"), daemon)
    assert state.node_types(f"label:{ZONE}")[0].volume_limits == {DRIVER: 2}


@pytest.mark.parametrize(("key", "value", "doubts"), [(ZONE, "a", []), (HOST, "a1", ["volumes"])])
def test_one_zone_does_not_settle_a_volume_that_binds_at_once_to_a_node(key, value, doubts):
    nodes = ready_node("a1", "a"), ready_node("a2", "a")
    state = state_of(*nodes, storage_class(mode="Immediate"), *bound("other", value, key))
    assert state.place(stateful(1)).unchecked == doubts


def test_a_drain_is_in_doubt_if_a_budget_waits_for_a_pod_that_cannot_attach_its_volume():
    pods = [running(f"web-{n}", "a1", volumes=using("data"), cpu="100m") for n in range(2)]
    cluster = *NODES, *bound("data"), *pods
    assert state_of(*cluster, budget(maxUnavailable=2)).drain("a1")
    assert state_of(*cluster, budget(maxUnavailable=1)).drain("a1").unchecked == ["readWriteOnce"]


def test_only_one_replica_gets_the_volume_that_a_template_names():
    manifest = stateful(2)
    manifest["spec"]["volumeClaimTemplates"][0]["spec"]["volumeName"] = "v"
    state = state_of(*NODES, storage_class(), volume("v"))
    assert state.fit(manifest).replicas == state.place(manifest).workloads[0].placed == 1


@pytest.mark.parametrize(
    ("name", "cause"), [("typo", "its class typo does not exist"), ("", "it has no class")]
)
def test_a_claim_that_nothing_would_provision_says_why(name, cause):
    state = state_of(*NODES, storage_class())
    assert cause in state.place(app(volumes=scratch(storageClassName=name))).workloads[0].reason
