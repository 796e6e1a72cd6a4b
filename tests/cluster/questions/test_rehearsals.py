"""A yes must hold in other orders, and with other choices of node."""

import json
import lzma
import random
from collections import Counter

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.cluster._questions import _drain, _place
from kubeqty.cluster._questions._shrinking import _removals
from tests.cluster import devices
from tests.cluster.objects import (
    HOST,
    NO_BUDGETS,
    ZONE,
    apart,
    container,
    labelled,
    ready_node,
    spread,
    state_of,
    workload,
)
from tests.cluster.scheduling.random_cluster import random_node, random_pod
from tests.cluster.storage import running
from tests.support import DATA, needs_cel

TIGHT = ["tight"]
PAIR = [ready_node("a", labels={"pool": "p"}), ready_node("b", labels={"pool": "p"})]


def test_a_yes_that_needs_one_order_is_tight():
    state, large, small = state_of(*PAIR), workload("large", cpu="4"), workload("small", 2, cpu="2")
    placement, trusting = state.place(large, small), state.place(large, small, assume=TIGHT)
    assert not placement and trusting and placement.unchecked == TIGHT
    assert [each.unchecked for each in placement.workloads] == [TIGHT, []]
    assert [each.nodes for each in placement.workloads] == [
        each.nodes for each in trusting.workloads
    ]
    assert placement.state.pods.keys() == trusting.state.pods.keys()
    assert state.place(large, workload("small", 1, cpu="2"))


def test_a_rehearsal_that_would_have_to_preempt_is_tight():
    low = [running(f"low-{node}", node, cpu="1", priority=-1) for node in "ab"]
    placement = state_of(*PAIR, *low).place(workload("large", cpu="3"), workload("small", 3))
    assert (placement.unchecked, placement.evicted) == (TIGHT, [])


def test_a_pod_that_waits_for_another_is_tried_again():
    follower = workload("follower", 2, cpu="100m", affinity=apart("leader", kind="podAffinity"))
    assert state_of(*PAIR).place(follower, workload("leader"))


def test_the_first_of_a_group_may_choose_a_zone_that_is_too_small():
    nodes = [ready_node("a", "a", cpu="8"), ready_node("b", "b", cpu="2")]
    together = workload("ring", 4, affinity=apart("ring", ZONE, "podAffinity"))
    assert state_of(*nodes).place(together).unchecked == TIGHT


def crowded():
    pods = [
        running("large", "c", "ReplicaSet/large", cpu="4"),
        *(running(n, "c", cpu="2") for n in "xy"),
    ]
    return state_of(*PAIR, ready_node("c", labels={"pool": "big"}, cpu="8"), *pods)


def test_a_drain_and_a_removal_are_rehearsed():
    state, cost = crowded(), {"p": 1, "big": 9}
    assert state.drain("c", assume=TIGHT)
    assert {each.name: each.unchecked for each in state.drain("c").workloads}[
        "shop/ReplicaSet/large"
    ] == TIGHT
    assert state.shrink("label:pool", cost=cost, assume=TIGHT).remove == ["c"]
    found = state.shrink("label:pool", cost=cost, keep=["a", "b"])
    assert (found.remove, found.doubts) == ([], TIGHT) and "shop/large" in found.kept["c"]


def test_a_shrink_that_reaches_its_limit_says_to_ask_again(monkeypatch):
    names = [f"n{number}" for number in range(10)]
    nodes = [ready_node(name, labels={"pool": "p"}, cpu="16") for name in names]
    state = state_of(*nodes, *(running(name, name) for name in names))
    monkeypatch.setattr(_removals, "MOST_REHEARSED", 30 * 2000)
    found = state.shrink("label:pool")
    assert 0 < len(found.remove) < 9 and all("ask again" in why for why in found.kept.values())


def refuse_to_rehearse(*_, **__):
    raise AssertionError("it was rehearsed")


PLENTIFUL = {
    "plain": lambda name: {},
    "ports": lambda name: {
        "containers": [container() | {"ports": [{"containerPort": 80, "hostPort": 80}]}]
    },
    "apart": lambda name: {"affinity": apart(name)},
    "zones": lambda name: {"topologySpreadConstraints": [spread(name)]},
    "hosts": lambda name: {"topologySpreadConstraints": [spread(name, HOST)]},
    "devices": lambda name: {"resourceClaims": devices.from_template()},
}


@needs_cel
@pytest.mark.parametrize("rules", PLENTIFUL)
def test_nothing_is_rehearsed_where_room_is_plentiful(rules, monkeypatch):
    names, spec = [f"n{number}" for number in range(60)], PLENTIFUL[rules]
    items = [ready_node(name, "abc"[n % 3], cpu="64") for n, name in enumerate(names)]
    items += [devices.device_class(), devices.template(), *(devices.offer(n, 8) for n in names)]
    monkeypatch.setattr(_place, "rehearsals", refuse_to_rehearse)
    monkeypatch.setattr(_drain, "rehearsals", refuse_to_rehearse)
    replicas = 10 if rules == "ports" else 30
    placement = state_of(*items).place(
        *[workload(n, replicas, namespace="shop", **spec(n)) for n in "xyz"]
    )
    assert placement
    assert rules == "hosts" or placement.state.drain("n0", "n1")


@pytest.mark.parametrize("seed", range(30))
def test_what_is_not_rehearsed_would_hold_in_every_rehearsal(seed, monkeypatch):
    dice = random.Random(seed)
    nodes = [random_node(dice, f"n{number}") for number in range(dice.choice([6, 20, 50]))]
    pods = [
        random_pod(dice, f"p{n}", f"n{dice.randrange(len(nodes))}") for n in range(len(nodes) // 2)
    ]
    state, questions = ClusterState.load(NO_BUDGETS, nodes + pods), []
    for number in range(10):
        templates = [random_pod(dice, "new") for _ in range(dice.randint(1, 3))]
        manifests = [
            workload(f"w{n}", dice.choice([1, 2, 6]), **each["spec"])
            for n, each in enumerate(templates)
        ]
        for manifest, template in zip(manifests, templates, strict=True):
            labelled(manifest["spec"]["template"], **template["metadata"]["labels"])
        questions += [lambda own=manifests: state.place(*own, namespace="shop")]
        questions += [lambda own=number: state.drain(f"n{own % 6}", f"n{own // 2}")]
    answers = [ask() for ask in questions]
    monkeypatch.setattr(_place, "has_spare_room", lambda *_: False)
    monkeypatch.setattr(_drain, "has_spare_room", lambda *_: False)
    assert [ask() for ask in questions] == answers


@pytest.mark.slow
def test_the_recorded_yeses():
    yeses, savings = Counter(), Counter()
    for line in lzma.decompress((DATA / "rehearsals.jsonl.xz").read_bytes()).splitlines():
        case = json.loads(line)
        state = ClusterState.load(NO_BUDGETS, case["state"])
        if case["kind"] == "shrink":
            for assume in ("tight",), ():
                savings[assume] += state.shrink(
                    "label:pool", cost=case["cost"], assume=assume
                ).saving
        else:
            ask = state.drain if case["kind"] == "drain" else state.place
            yeses[case["came_true"] and case["margin"]] += bool(ask(*case["question"]))
    assert yeses[False] == 0  # Of 11 that failed
    assert yeses["ordinary"] >= 49  # Of 54 that came true
    assert savings[()] * 100 >= savings["tight",] * 80
