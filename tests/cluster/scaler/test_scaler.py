"""The scaler, step by step, with a clock and a cloud that the tests play."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from kubeqty.cluster import ClusterState, Scaler
from kubeqty.packing import NodeType
from tests.cluster.devices import GPU, asking
from tests.cluster.objects import (
    NO_BUDGETS,
    ZONE,
    born,
    labelled,
    ready_node,
    unschedulable,
    workload,
)
from tests.cluster.storage import running, using
from tests.support import DATA

BY, START = "label:pool", 1_700_000_000
CHEAP = NodeType("cheap", {"cpu": 4}, 1, pool="cheap")
DEAR = NodeType("dear", {"cpu": 4}, 2, pool="dear")


def pooled(name, pool, second=-86400, **more):
    return born(
        ready_node(name, labels={"pool": pool} | more.pop("labels", {}), **more), START + second
    )


def unready(node):
    node["status"]["conditions"][0]["status"] = "False"
    return node


def waiting(count, name="web", **spec):
    spec = {"cpu": "3"} | spec
    return [
        labelled(unschedulable(f"{name}-{n}", **spec), f"ReplicaSet/{name}") for n in range(count)
    ]


class Driver:
    """It restarts the scaler from its saved memory before each step."""

    def __init__(self, **options):
        self.options, self.scaler = options, Scaler(BY, **options)

    def __call__(self, second, *items):
        saved = json.loads(json.dumps(self.scaler.to_dict()))
        self.scaler = Scaler(BY, **self.options, saved=saved)
        self.step = self.scaler.step(ClusterState.load(NO_BUDGETS, items), START + second)
        return [(order.type.name, order.count) for order in self.step.add] + self.step.remove


def test_an_order_is_made_once_and_is_matched_to_its_nodes():
    step, pods = Driver(types=[CHEAP]), waiting(2)
    assert step(0, *pods) == [("cheap", 2)] and "ReplicaSet/web" in step.step.add[0].reason
    assert step(30, *pods) == step(60, *pods, unready(pooled("a", "cheap", 50))) == []
    assert step(90, *waiting(3), pooled("a", "cheap", 50)) == [("cheap", 1)]
    step(900, *waiting(3), pooled("a", "cheap", 50))
    assert [(order.type.name, order.count) for order in step.step.cancel] == [("cheap", 1)]


def test_a_node_whose_zone_comes_late_is_not_bought_again():
    types = [replace(CHEAP, name=zone, labels={ZONE: zone}) for zone in "ab"]
    step = Driver(types=types)
    pods = [*waiting(1, "a", nodeSelector={ZONE: "a"}), *waiting(1, "b", nodeSelector={ZONE: "b"})]
    assert step(0, *pods) == [("a", 1), ("b", 1)]
    assert step(30, *pods, pooled("x", "cheap", 20)) == []
    assert step(60, *pods, pooled("x", "cheap", 20, labels={ZONE: "b"})) == []
    assert (
        step(90, *pods, pooled("x", "cheap", 20, labels={ZONE: "b"}), pooled("y", "cheap", 80))
        == []
    )


def test_each_pool_gets_its_turn_before_a_failed_one_is_asked_again():
    types = [CHEAP, replace(DEAR, name="middle", pool="middle", cost="1.5"), DEAR]
    step, asked = Driver(types=types), []
    for second in range(0, 4500, 30):
        asked += [(second, name) for name, _ in step(second, *waiting(1))]
    assert asked[:3] == [(0, "cheap"), (900, "middle"), (1800, "dear")]
    assert asked[3][0] > 2700


def test_a_refused_pool_is_left_alone_for_longer_each_time():
    step, times = Driver(types=[CHEAP]), []
    for second in range(0, 8000, 60):
        if step(second, *waiting(1)):
            times.append(second)
            step.scaler.failed(step.step.add[0])
        else:
            assert [placed.cause for placed in step.step.waiting] == ["backoff"]
    assert times[3] - times[2] > times[2] - times[1] > times[1] >= 900


def test_a_node_that_never_gets_ready_is_replaced_at_once():
    step, dud = Driver(types=[CHEAP], max_nodes={"cheap": 1}), unready(pooled("dud", "cheap", 0))
    assert step(870, dud, *waiting(1)) == []
    assert step(900, dud, *waiting(1)) == [("cheap", 1), "dud"]
    assert step(930, dud, *waiting(1)) == []


def test_a_node_that_was_once_ready_is_no_dud():
    step = Driver()
    assert step(0, pooled("a", "p")) == step(30, unready(pooled("a", "p"))) == []


def test_a_node_goes_once_it_has_been_removable_for_long_enough():
    step, nodes = Driver(), [pooled("a", "p"), pooled("b", "p"), running("x", "a", cpu="3")]
    assert step(0, *nodes) == step(300, *nodes, running("y", "b", cpu="3")) == []
    assert step(330, *nodes) == step(900, *nodes) == []
    assert step(930, *nodes) == ["b"]
    assert step(960, *nodes) == [] and step(990, *nodes, *waiting(1)) == [("p", 1)]


def test_no_node_goes_while_its_pool_has_an_order_open():
    zoned = [replace(CHEAP, name=zone, labels={ZONE: zone}) for zone in "ab"]
    step, idle = Driver(types=zoned), pooled("idle", "cheap", labels={ZONE: "a"})
    pods = waiting(1, nodeSelector={ZONE: "b"})
    assert step(0, idle, *pods) == [("b", 1)] and step(700, idle, *pods) == []


def test_a_stale_watcher_gets_nothing_and_restarts_the_idle_times():
    scaler, state = Scaler(BY), ClusterState.load([pooled("a", "p")])
    watchers = [
        SimpleNamespace(health=SimpleNamespace(stale=stale), snapshot=lambda: state)
        for stale in (False, True)
    ]
    removed = [
        scaler.step(watchers[second == 600], START + second).remove
        for second in (0, 600, 630, 1230)
    ]
    assert removed == [[], [], [], ["a"]]


def test_it_buys_up_to_a_minimum_and_counts_no_control_plane():
    plane = pooled("plane", "cheap", labels={"node-role.kubernetes.io/control-plane": ""})
    step = Driver(types=[CHEAP], min_nodes={"cheap": 2})
    assert step(0, plane) == [("cheap", 2)] and step(30, plane) == []
    nodes = [plane, pooled("a", "cheap", 40), pooled("b", "cheap", 40)]
    assert step(60, *nodes) == step(1000, *nodes) == step(2000, *nodes) == []


def test_a_maximum_spans_the_types_of_a_pool():
    types = [replace(CHEAP, name=zone, labels={ZONE: zone}) for zone in "ab"]
    step = Driver(types=[*types, DEAR], max_nodes={"cheap": 3, "dear": 1})
    assert dict(step(0, *waiting(6))) == {"a": 3, "dear": 1}
    assert [(placed.placed, placed.cause) for placed in step.step.waiting] == [(4, "max_nodes")]


def test_a_limit_bends_the_choice_of_types():
    many = NodeType("many", {"cpu": 4, GPU: 4}, 1, pool="many")
    one = NodeType("one", {"cpu": 4, GPU: 1}, 2, pool="one")
    pods = waiting(
        4, containers=[asking()[0] | {"resources": {"requests": {"cpu": "3", GPU: "1"}}}]
    )
    assert Driver(types=[many, one])(0, *pods) == [("many", 4)]
    step = Driver(types=[many, one], limits={GPU: 4})
    assert step(0, *pods) == [("one", 4)]
    assert step(30, *pods, *waiting(1, "more", containers=asking())) == []
    assert [placed.cause for placed in step.step.waiting] == ["limit"]


def test_headroom_is_bought_and_kept_beside_a_workload_of_its_name():
    step = Driver(headroom=[workload("web", 2, namespace="shop", cpu="2")])
    busy = [pooled("a", "p"), running("web-1-a", "a", "ReplicaSet/web-1", cpu="4")]
    busy[1]["metadata"]["labels"]["pod-template-hash"] = "1"
    assert step(0, *busy) == [("p", 1)]
    nodes = [*busy, pooled("b", "p", 20)]
    assert step(30, *nodes) == step(1000, *nodes) == step(2000, *nodes) == []


def test_a_dear_node_is_replaced_once_the_cheaper_one_is_ready():
    step = Driver(types=[CHEAP], cost={"cheap": 1, "big": 9})
    nodes = [pooled("big", "big", cpu="32"), running("x", "big")]
    assert step(0, *nodes) == [] and step(600, *nodes) == [("cheap", 1)]
    assert step(660, *nodes, unready(pooled("new", "cheap", 650))) == []
    assert step(690, *nodes, pooled("new", "cheap", 650)) == ["big"]


def test_a_pool_is_remembered_with_the_gpus_that_its_last_node_lacked():
    step = Driver()
    assert step(0, pooled("a", "gpu", **{GPU: "1"})) == step(10, pooled("a", "gpu")) == []
    assert step(20, *waiting(1, containers=asking())) == [("gpu", 1)]


def test_it_acts_on_no_doubt():
    step = Driver(types=[CHEAP])
    assert step(0, *waiting(1, volumes=using("unread"))) == []
    assert [placed.cause for placed in step.step.waiting] == ["doubt"]


def test_a_step_that_fails_leaves_the_memory_as_it_was():
    scaler = Scaler(BY, types=[CHEAP])
    with pytest.raises(ValueError, match="no price for the pool 'other'"):
        scaler.step(ClusterState.load([pooled("a", "other")]), START)
    assert scaler.to_dict() == Scaler(BY).to_dict()


def test_the_saved_memory_of_format_version_1_is_read():
    saved = json.loads((DATA / "scaler-memory-1.json").read_bytes())
    assert Scaler(BY, saved=saved).to_dict() == saved
    assert not Scaler(BY, saved=saved).step(ClusterState.load(waiting(2)), START + 30).add


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "pool"}, "must be label:KEY"),
        ({"min_nodes": {"a": 3}, "max_nodes": {"a": 2}}, "above its max_nodes"),
        ({"max_nodes": {"a": -1}}, "is negative"),
        ({"types": [CHEAP, replace(DEAR, cost_is_size=True)]}, "no price for the pool 'dear'"),
        ({"cost": {"a": "free"}}, "must be a decimal number"),
        ({"limits": {"cpu": "1x"}}, "limits"),
        ({"delete_emptydir_data": "false"}, "must be True or False"),
        ({"headroom": {"cpu": 4}}, "headroom: is no pod or workload"),
        ({"startup_seconds": 0}, "more than 0"),
        ({"unneeded_seconds": float("nan")}, "must be finite"),
        ({"saved": "{}"}, "reads version 1"),
        ({"saved": {"version": 2}}, "format version 2"),
        ({"saved": {"version": 1}}, "it lacks"),
        ({"saved": Scaler(BY).to_dict() | {"leaving": {"a": "soon"}}}, "is no number"),
        ({"saved": Scaler(BY).to_dict() | {"orders": [{"type": "a"}]}}, "not what to_dict"),
    ],
)
def test_a_bad_argument_is_refused_at_once(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Scaler(**{"by": BY} | options)


def test_a_node_whose_gpus_are_late_counts_towards_the_limit():
    step = Driver(types=[NodeType("gpu", {"cpu": 4, GPU: 1}, pool="gpu")], limits={GPU: 1})
    pods = waiting(1, containers=asking())
    assert step(0, *pods) == [("gpu", 1)]
    assert step(90, *pods, pooled("a", "gpu", 90)) == step(990, *pods, pooled("a", "gpu", 90)) == []
    assert [placed.cause for placed in step.step.waiting] == ["limit"]


def test_the_maximum_of_a_type_counts_the_nodes_that_have_come():
    step = Driver(types=[replace(CHEAP, max_nodes=2)])
    assert step(0, *waiting(5)) == [("cheap", 2)]
    assert step(60, *waiting(5), pooled("a", "cheap", 50), pooled("b", "cheap", 50)) == []


@pytest.mark.parametrize(("sound", "bought"), [(0, "dear"), (1, "cheap")])
def test_a_pool_whose_nodes_never_get_ready_gives_way_to_another(sound, bought):
    step, pods = Driver(types=[CHEAP, DEAR]), waiting(1)
    assert step(900, unready(pooled("a", "cheap", 0)), *pods) == [("cheap", 1), "a"]
    busy = [pooled("c", "cheap", 950), running("busy", "c", "Job/busy", cpu="3")] * sound
    assert step(960, unready(pooled("b", "cheap", 950)), *busy, *pods) == []
    assert step(1850, unready(pooled("b", "cheap", 950)), *busy, *pods) == [(bought, 1), "b"]


def test_only_the_refused_part_of_an_order_is_bought_elsewhere():
    step = Driver(types=[CHEAP, DEAR])
    assert step(0, *waiting(3)) == [("cheap", 3)]
    step.scaler.failed(replace(step.step.add[0], count=1))
    assert step(30, *waiting(3)) == [("dear", 1)]
    with pytest.raises(TypeError, match="expected an Order"):
        step.scaler.failed("cheap")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": []}, "no node has the label:pool"),
        ({"max_nodes": {"Cheap": 1}}, "the pool 'Cheap' has a minimum or a maximum"),
        ({"limits": {"cpus": 4}}, "no node type has the resource 'cpus'"),
    ],
)
def test_a_name_that_bounds_nothing_gets_a_warning(options, message):
    with pytest.warns(UserWarning, match=message):
        Driver(**{"types": [CHEAP]} | options)(0)
