"""Reported capacity, migrated volumes, odd devices, and what a namespace adds to its pods."""

import json

import pytest

from kubeqty.cluster import ClusterState, IngestError
from tests.cluster import devices
from tests.cluster.objects import (
    HOST,
    ZONE,
    apart,
    event,
    labelled,
    pod,
    ready_node,
    state_of,
    unschedulable,
    workload,
)
from tests.cluster.storage import (
    attachment,
    bound,
    budget,
    capacity,
    claim,
    csi_node,
    made,
    reporting_driver,
    running,
    scratch,
    stateful,
    storage_class,
    using,
    volume,
)
from tests.support import needs_cel

LVM = [storage_class(), reporting_driver(), claim("other")]
NODE_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"
TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"


def with_scratch(replicas, size, name="web"):
    return workload(name, replicas, cpu="1m", namespace="shop", volumes=scratch(size=size))


def test_reported_capacity_is_spent():
    state = state_of(
        *LVM, ready_node("a"), ready_node("b"), capacity("a", "100Gi"), capacity("b", "50Gi")
    )
    assert state.fit(with_scratch(1, "30Gi")).nodes == {"a": 3, "b": 1}
    assert state.fit(with_scratch(1, "80Gi")).nodes == {"a": 1}
    placement = state.place(with_scratch(1, "80Gi"), with_scratch(2, "30Gi", "other"))
    assert [each.placed for each in placement.workloads] == [1, 1]
    assert "too little storage" in placement.workloads[1].reason
    assert placement.state.fit(with_scratch(1, "20Gi")).nodes == {"a": 1, "b": 1}


def test_the_nodes_of_a_zone_share_its_capacity():
    nodes = [ready_node(name, "z") for name in "ab"]
    state = state_of(*LVM, *nodes, capacity("z", "100Gi", ZONE, maximumVolumeSize="40Gi"))
    assert state.fit(with_scratch(1, "30Gi")).replicas == 3
    assert state.fit(with_scratch(1, "50Gi")).replicas == 0


def test_the_claims_of_one_pod_add_up_though_the_scheduler_passes_the_node():
    claims = [claim(name, size="80Gi") for name in "xy"]
    state = state_of(*LVM, *claims, ready_node("a"), capacity("a", "100Gi"))
    found = state.fit(workload(namespace="shop", volumes=using("x", "y")))
    assert (found.feasible, found.replicas) == (["a"], 0)
    assert "too little storage" in found.rejected["a"]


def test_pods_that_share_a_claim_spend_its_size_once():
    state = state_of(*LVM, claim(size="80Gi"), ready_node("a"), capacity("a", "100Gi"))
    assert state.place(*[workload(name, namespace="shop", volumes=using("data")) for name in "xy"])


def test_a_deleted_ephemeral_volume_gives_its_capacity_back():
    state = state_of(*LVM, ready_node("a"), capacity("a", "100Gi"))
    manifest = with_scratch(1, "80Gi")
    manifest["spec"]["strategy"] = {"type": "Recreate"}
    assert state.place(manifest).state.place(manifest)


@pytest.mark.parametrize(
    ("source", "plugin", "key"),
    [
        ({"awsElasticBlockStore": {"volumeID": "v"}}, "aws-ebs", "topology.ebs.csi.aws.com/zone"),
        ({"gcePersistentDisk": {"pdName": "v"}}, "gce-pd", "topology.gke.io/zone"),
    ],
)
def test_a_migrated_volume_is_matched_by_its_drivers_key(source, plugin, key):
    beta = "failure-domain.beta.kubernetes.io/zone"
    held, disk = bound("data", "z1", beta)
    disk["spec"] |= source | {"csi": None}
    marks = {"storage.alpha.kubernetes.io/migrated-plugins": f"a,kubernetes.io/{plugin}"}
    labels = {"new": {key: "z1"}, "old": {beta: "z1"}, "far": {key: "z2"}, "odd": {beta: "z1"}}
    nodes = [ready_node(name, labels=own) for name, own in labels.items()]
    drivers = [
        made("CSINode", name, annotations=None if name == "old" else marks) for name in labels
    ]
    state = state_of(held, disk, *nodes, *drivers)
    assert state.fit(workload(namespace="shop", volumes=using("data"))).feasible == ["new", "old"]


@pytest.mark.parametrize("late", ["volume", "class"])
def test_a_disk_is_counted_whenever_its_objects_arrive(late):
    items = [
        ready_node("a"),
        csi_node("a", 1),
        *bound("mine"),
        claim("theirs", storageClassName="disk"),
    ]
    if late == "volume":
        first, second = attachment("pv-old", "a"), bound("old")[1]
    else:
        first, second = running("other", "a", volumes=using("theirs")), storage_class()
    state, asked = state_of(*items, first), workload(namespace="shop", volumes=using("mine"))
    assert state.fit(asked).feasible == ["a"]
    state.ingest(second)
    assert state.fit(asked).reasons == {"a": ["volume_limit"]}


def test_a_generated_name_clashes_with_no_claim():
    state = state_of(ready_node("a"), storage_class(), claim("job-scratch"))
    asked = pod("job", "", uid="", volumes=scratch())
    assert "was not made for this pod" in state.fit(asked).rejected["a"]
    asked["metadata"] = {"generateName": "job-", "namespace": "shop"}
    assert state.fit(asked)


def test_an_ephemeral_claims_name_is_in_doubt_where_some_claims_were_not_read():
    page = {"kind": "PersistentVolumeClaimList", "metadata": {"continue": "more"}, "items": []}
    state = ClusterState.load([ready_node("a"), storage_class()], page)
    assert state.fit(pod("job", "", uid="", volumes=scratch())).unchecked == ["volumes"]
    assert state.fit(workload(volumes=scratch()))


def test_each_free_volume_goes_to_the_smallest_claim_that_it_holds():
    sizes = {"a": "10Gi", "b": "20Gi", "c": "30Gi"}
    disks = [volume(name, name, HOST, size) for name, size in sizes.items()]
    local = storage_class(provisioner="kubernetes.io/no-provisioner")
    state = state_of(local, claim("other"), *disks, *map(ready_node, sizes))
    placement = state.place(with_scratch(2, "20Gi"), with_scratch(2, "5Gi", "small"))
    assert [each.nodes for each in placement.workloads] == [{"b": 1, "c": 1}, {"a": 1}]
    assert state.fit(stateful(1)).replicas == 3


def test_a_stored_class_shows_that_its_gate_is_on():
    served = devices.device_class(resource=devices.GPU)
    served["spec"]["selectors"] = []
    items = [ready_node("a"), devices.offer("a", 2)]
    assert (
        not ClusterState.load([*items, served], kubernetes="1.34")
        .fit(devices.plain_trainer())
        .replicas
    )
    served["metadata"]["uid"] = "stored"
    assert (
        ClusterState.load([*items, served], kubernetes="1.34").fit(devices.plain_trainer()).replicas
        == 2
    )


LISTS = [devices.gpu(n, attributes={"links": {"strings": [str(n)]}}) for n in range(2)]
ODD_DEVICES = {
    "a constraint on a list": [
        devices.offer("a", LISTS),
        devices.template(
            devices.request(2), constraints=[{"matchAttribute": f"{devices.DRIVER}/links"}]
        ),
    ],
    "a name twice": [
        *(devices.offer("a", 1, name=name, slices=2) for name in "xy"),
        devices.template(),
    ],
    "no such counters": [
        devices.offer("a", [devices.partition(0, "absent", "1Gi")]),
        devices.template(),
    ],
    "a new mode": [
        devices.offer("a", 1),
        devices.template(devices.request(allocationMode="Later")),
    ],
}


@needs_cel
@pytest.mark.parametrize("case", ODD_DEVICES)
def test_devices_that_are_not_modelled_are_a_doubt(case):
    state = state_of(ready_node("a"), devices.device_class(), *ODD_DEVICES[case])
    assert state.fit(devices.trainer()).unchecked == ["resourceClaims"]


@needs_cel
def test_a_list_that_nothing_reads_is_no_doubt():
    items = [ready_node("a"), devices.device_class(), devices.offer("a", LISTS), devices.template()]
    assert state_of(*items).fit(devices.trainer())
    reads = devices.request(1, f"device.attributes['{devices.DRIVER}'].links == 'x'")
    assert state_of(*items, devices.template(reads)).fit(devices.trainer()).unchecked


def test_a_template_that_an_operator_may_make_is_a_doubt():
    state, job = state_of(ready_node("a"), devices.template(name="another")), devices.trainer()
    domain = {"apiVersion": "resource.nvidia.com/v1beta1", "kind": "ComputeDomain"}
    for name, doubts in ("gpu", ["resourceClaims"]), ("unrelated", []):
        spec = {"channel": {"resourceClaimTemplate": {"name": name}}}
        placement = state.place(job, domain | {"metadata": {"name": "d"}, "spec": spec})
        assert not placement and placement.unchecked == doubts


def test_a_claim_in_an_old_version_is_refused_by_that():
    old = made("ResourceClaim", "c", "shop", apiVersion="resource.k8s.io/v1beta1")
    old["spec"] = {"devices": {"requests": [{"name": "gpu", "deviceClassName": "gpu"}]}}
    with pytest.raises(IngestError, match=r"resource.k8s.io/v1beta1' is not read"):
        state_of(ready_node("a")).place(old, workload())


def in_namespace(**annotations):
    taint = {"taints": [{"key": "team", "effect": "NoSchedule"}]}
    nodes = [ready_node("a", "a"), ready_node("b", "b"), ready_node("t", "a", spec=taint)]
    return [*nodes, made("Namespace", "shop", annotations=annotations)]


@pytest.mark.parametrize("key", [NODE_SELECTOR, "openshift.io/node-selector"])
def test_a_namespace_adds_its_node_selector(key):
    state = state_of(*in_namespace(**{key: f" {ZONE} = a"}))
    assert state.fit(workload(namespace="shop")).feasible == ["a"]
    clash = state.place(workload(namespace="shop", nodeSelector={ZONE: "b"}))
    assert f"namespace shop selects {ZONE}=a" in clash.workloads[0].reason


def test_a_namespace_adds_its_tolerations():
    state = state_of(
        *in_namespace(**{TOLERATIONS: json.dumps([{"key": "team", "operator": "Exists"}])})
    )
    assert state.fit(workload(namespace="shop")).feasible == ["a", "b", "t"]


@pytest.mark.parametrize(
    "annotations", [{NODE_SELECTOR: "a in (b)"}, {TOLERATIONS: "[1]"}, {TOLERATIONS: "{"}]
)
def test_an_annotation_that_cannot_be_read_refuses_the_pod(annotations):
    placement = state_of(*in_namespace(**annotations)).place(workload(namespace="shop"))
    assert next(iter(annotations)) in placement.workloads[0].reason


def test_a_successor_would_get_a_selector_that_its_pod_is_older_than():
    items = in_namespace(**{NODE_SELECTOR: f"{ZONE}=a"})
    assert state_of(*items, running("old", "a")).drain("a").unchecked == ["Namespace"]


def urgent(replicas=1, cpu="4", **spec):
    return workload("urgent", replicas, cpu=cpu, namespace="shop", priority=100, **spec)


def test_victims_do_not_depend_on_a_pod_that_has_left():
    """Of more than 100 nodes, those with the least important pods are compared."""
    names = [f"n{number:03}" for number in range(120)]
    items = [*map(ready_node, names), *(running(n, n, cpu="4", priority=5) for n in names[:-1])]
    items.append(running("least", names[-1], cpu="4", priority=4))
    passing = [running(f"brief-{name}", name, cpu="0", priority=1) for name in names[:-1]]
    state = state_of(*items, *passing)
    assert state.fit(urgent()).preemption
    state.ingest([event("DELETED", each) for each in passing])
    assert state.fit(urgent()).preemption == state_of(*items).fit(urgent()).preemption
    assert state.fit(urgent()).preemption.victims == ["shop/least"]


def test_victims_are_chosen_anew_once_a_zone_is_taken():
    zones = {"a1": "a", "a2": "a", "b1": "b"}
    pods = [running(name, name, cpu="4", priority=n) for n, name in enumerate(zones)]
    state = state_of(*(ready_node(*pair) for pair in zones.items()), *pods)
    assert state.place(urgent(2, affinity=apart("urgent", ZONE))).evicted == ["shop/a1", "shop/b1"]


def test_a_node_becomes_a_candidate_once_an_avoided_pod_has_left_its_zone():
    pods = [running("noisy", "a1", app="noisy", cpu="4"), running("web", "a2", cpu="4")]
    state = state_of(ready_node("a1", "a"), ready_node("a2", "a"), *pods)
    assert state.place(urgent(2, affinity=apart("noisy", ZONE))).evicted == [
        "shop/noisy",
        "shop/web",
    ]


def test_victims_are_chosen_anew_once_their_budget_is_spent():
    pods = [running(name, name, cpu="4") for name in "ab"]
    pods.append(running("c", "c", app="free", cpu="4", priority=1))
    state = state_of(*map(ready_node, "abc"), *pods, budget(maxUnavailable=1))
    assert state.place(urgent(2)).evicted == ["shop/a", "shop/c"]


@pytest.mark.parametrize("difference", [{"priority": -20}, {"namespace": "lab"}])
def test_pods_that_differ_only_in_this_are_not_alike(difference):
    pods = [
        labelled(unschedulable(f"p{n}", **own), "Job/j") for n, own in enumerate([{}, difference])
    ]
    assert len(state_of(ready_node("a"), *pods).pods.alike()) == 2
