import pytest

from kubeqty._cli._doubts import ADVICE
from kubeqty.cluster import read_workloads
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.packing import NodeType
from tests.cluster.objects import pod, ready_node, state_of, unschedulable, workload

STATE = state_of(ready_node("n1"))
SMALL = NodeType("small", {"cpu": 4})


def custom(version="db.example.com/v1", **spec):
    return {"apiVersion": version, "kind": "Thing", "metadata": {"name": "x"}, "spec": spec}


def test_an_answer_is_true_only_with_no_doubt():
    gated = workload("gated", schedulingGates=[{"name": "wait"}])
    assert not STATE.fit(gated) and STATE.fit(gated).replicas == 4
    placement = STATE.place(workload(), gated)
    assert not placement and [each.unchecked for each in placement.workloads] == [
        [],
        ["schedulingGates"],
    ]
    for answer in (
        STATE.fit(gated, assume=["schedulingGates"]),
        STATE.place(gated, assume="schedulingGates"),
    ):
        assert answer and not answer.unchecked
    assert STATE.place(workload("none", 0, schedulerName="other"))
    with pytest.warns(UserWarning, match="did you mean volumes"):
        STATE.fit({"cpu": 1}, assume=["volumse"])


@pytest.mark.parametrize(
    ("manifest", "is_a_doubt"),
    [
        (custom(replicas=2), True),
        (custom(sets=[{"pod": {"resources": {"limits": {"cpu": 1}}}}]), True),
        (custom(resources=["pods"], size=3), False),
        (custom("snapshot.storage.k8s.io/v1", replicas=2), False),
        (custom("autoscaling/v2", replicas=2), False),
    ],
)
def test_an_unknown_kind_that_asks_for_room(manifest, is_a_doubt):
    expected = ["unknownKind"] if is_a_doubt else []
    both = [manifest, workload()]
    for answer in STATE.place(manifest), STATE.place(read_workloads(both)), STATE.fit(both):
        assert (answer.unchecked, bool(answer)) == (expected, not is_a_doubt)


def test_a_plan_buys_for_another_scheduler_only_once_that_has_given_up():
    refused, waiting = unschedulable("a", schedulerName="x"), pod("b", "", schedulerName="x")
    assert state_of(refused).plan([SMALL]).add and not state_of(waiting).plan([SMALL]).add


def test_a_plan_buys_nothing_below_a_priority():
    state = state_of(
        unschedulable("spare", priority=-11), unschedulable("low", cpu="3", priority=-10)
    )
    assert state.plan([SMALL]) and state.plan([SMALL]).add == {"small": 1}
    plan = state.plan([SMALL], min_priority=0)
    assert not plan.add and "priority is below 0" in plan.placement.workloads[0].reason


def test_the_command_has_advice_for_every_doubt():
    assert ADVICE.keys() == {doubt.value for doubt in Doubt}
