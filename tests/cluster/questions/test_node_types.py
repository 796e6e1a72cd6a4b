"""Types copied from pools whose nodes are unsound, young, or have DRA devices."""

import json

import pytest

from kubeqty.cluster import read_node_types
from kubeqty.packing import NodeType
from tests.cluster import devices
from tests.cluster.devices import DRIVER, device_class, gpu, offer, request, template
from tests.cluster.objects import container, ready_node, state_of, unschedulable
from tests.cluster.questions.test_plan import GPU, GPU_TAINT, GPUS, SMALL, starting, waiting
from tests.support import needs_cel

BY, POOL = "label:pool", {"pool": "gpu"}
TRAINING = {"containers": [container(**{GPU: "1"})], "tolerations": [{"operator": "Exists"}]}
DRA = NodeType("gpu", {"cpu": 4}, labels=POOL, devices=[{"driver": DRIVER, "count": 4}])


def gpu_node(name, gpus="8", taint=None):
    taints = [GPU_TAINT, *[{"key": taint, "effect": "NoSchedule"}] * bool(taint)]
    return ready_node(name, labels=POOL, spec={"taints": taints}, cpu="96", **{GPU: gpus})


@pytest.mark.parametrize("name", ["a-first", "z-last"])
@pytest.mark.parametrize("flaw", [{"gpus": "7"}, {"gpus": "0"}, {"taint": "maintenance"}])
def test_an_unsound_node_does_not_change_its_pools_type(name, flaw):
    sound = [gpu_node("n1"), gpu_node("n2")]
    (found,) = state_of(*sound, gpu_node(name, **flaw)).node_types(BY)
    assert (found.name, found.resources[GPU], found.taints) == ("gpu", 8, (GPU_TAINT,))
    assert [found] == state_of(*sound).node_types(BY)


@pytest.mark.parametrize(
    "taint", ["cloud.google.com/impending-node-termination", "NodeWithImpairedVolumes"]
)
def test_a_condition_that_every_node_has_is_not_copied(taint):
    (found,) = state_of(gpu_node("n1", taint=taint)).node_types(BY)
    assert found.taints == (GPU_TAINT,)


def test_a_node_that_has_yet_to_get_its_pools_taints_takes_none_from_the_type():
    new = gpu_node("n2", taint="karpenter.sh/unregistered")
    new["spec"]["taints"].remove(GPU_TAINT)
    (found,) = state_of(gpu_node("n1"), new).node_types(BY)
    assert found.taints == (GPU_TAINT,)


@pytest.mark.parametrize(("minutes", "added"), [(1, {}), (16, {"small": 1})])
def test_a_young_node_that_awaits_a_readiness_rule_is_starting(minutes, added):
    taints = [{"key": "readiness.k8s.io/network", "effect": "NoSchedule"}]
    state = state_of(starting("n1", SMALL, minutes, ready=True, taints=taints), *waiting(2))
    plan = state.plan([SMALL])
    assert plan.placement and plan.add == added


@pytest.mark.parametrize(
    ("pending", "lacking"),
    [
        (waiting(1, **TRAINING), GPU),
        pytest.param(
            [
                device_class(),
                template(),
                unschedulable(
                    "p", resourceClaims=devices.from_template(), tolerations=TRAINING["tolerations"]
                ),
            ],
            "devices",
            marks=needs_cel,
        ),
    ],
)
def test_a_pools_only_node_has_yet_to_report_its_gpus(pending, lacking):
    state = state_of(starting("n1", GPUS, ready=True), *pending)
    with pytest.warns(UserWarning, match="though one is starting"):
        plan = state.plan(state.node_types(BY))
    (found,) = plan.placement.workloads
    assert not plan.add and f"n1 is starting, and has yet to report any {lacking}" in found.reason


@needs_cel
@pytest.mark.parametrize(("minutes", "added"), [(1, {}), (16, {"gpu": 1})])
def test_a_ready_node_that_lacks_its_slices_is_starting(minutes, added):
    node = starting("n1", DRA, minutes, ready=True)
    plan = state_of(node, device_class(), template(), *devices.waiting(4)).plan([DRA])
    assert plan.placement and plan.add == added


def card(number):
    own = {"uuid": {"string": f"id-{number}"}, "numa": {"int": number // 2}}
    return gpu(number, attributes=own | {"cuda": {"version": "12.4.0"}, "mig": {"bool": False}})


def dra_pool(*more):
    nodes = [ready_node(name, labels=POOL) for name in ("n1", "n2")]
    cards = list(map(card, range(4)))
    return state_of(*nodes, offer("n1", cards[:3]), offer("n2", cards), device_class(), *more)


def test_a_type_has_the_devices_of_a_sound_node_without_their_ids():
    types = dra_pool().node_types(BY)
    shared = {"productName": "H100", "cuda": {"version": "12.4.0"}, "mig": False}
    each = {"driver": DRIVER, "count": 2, "capacity": {"memory": "80Gi"}}
    assert [found.devices for found in types] == [
        [each | {"attributes": shared | {"numa": numa}} for numa in (0, 1)]
    ]
    assert read_node_types(json.dumps([found.to_dict() for found in types]).encode()) == types


@needs_cel
def test_selectors_and_constraints_hold_on_the_devices_of_new_nodes():
    recent = f"device.attributes['{DRIVER}'].cuda.isGreaterThan(semver('12.0.0'))"
    together = [{"matchAttribute": f"{DRIVER}/numa"}]
    for count, placed, added in (2, 7, {"gpu": 2}), (3, 0, {}):
        state = dra_pool(template(request(count, recent), constraints=together))
        plan = state.plan(state.node_types(BY), devices.trainer(7))
        assert (plan.placement.workloads[0].placed, plan.add) == (placed, added)


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("{driver: a}", "must be a list of mappings"),
        ("[{count: 1}]", "needs a driver"),
        ("[{driver: d, cout: 1}]", "'cout' is no key"),
        ("[{driver: a, cuont: 1}]", "may have a count"),
        ("[{driver: a, count: -1}]", "is negative"),
        ("[{driver: a, count: 4097}]", "limit of 4,096"),
        ("[{driver: a, attributes: [x]}]", "attributes must be a mapping"),
        ("[{driver: a, attributes: {x: [1]}}]", "is no text, integer, bool"),
        ("[{driver: a, capacity: {memory: 80GB}}]", "capacity: memory: '80GB'"),
    ],
)
def test_bad_devices_in_a_file_are_refused(listed, message):
    with pytest.raises(ValueError, match=message):
        read_node_types(f"- {{name: a, resources: {{cpu: 1}}, devices: {listed}}}".encode())


def test_gpus_that_are_partitioned_differently_do_not_add_up():
    offers = {"a": {"nvidia.com/mig-1g.10gb": "7"}, "b": {"nvidia.com/mig-3g.40gb": "2"}}
    nodes = [ready_node(name, labels=POOL, **offer) for name, offer in offers.items()]
    (found,) = state_of(*nodes).node_types(BY)
    assert [found.resources[name] for offer in offers.values() for name in offer] == [7, 0]
