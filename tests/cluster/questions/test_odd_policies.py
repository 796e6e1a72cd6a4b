"""Storage, budgets and devices with each of their fields empty or malformed."""

import copy
import json

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.cluster._schema._kinds import KINDS
from tests.cluster.every_kind import DATABASE, PLAIN, POLICIES
from tests.cluster.objects import state_of
from tests.support import needs_cel

pytestmark = needs_cel

DOUBTS = {"budgets": "disruptionBudgets", "storage": "volumes", "devices": "resourceClaims"}
ODD = {str: ["", "1e99"], int: [-1, 2**63 - 1, "x"], bool: ["x"], list: [[{}], "x"], dict: [{}, []]}


def spoiled(value):
    """Copies of it that each have one odd part."""
    yield from ODD.get(type(value), ())
    keys = range(len(value))[:1] if isinstance(value, list) else value
    for key in keys if isinstance(value, list | dict) else ():
        for part in spoiled(value[key]) if key not in ("kind", "metadata") else ():
            changed = copy.copy(value)
            changed[key] = part
            yield changed


def answers(state):
    plan = state.plan(state.node_types("label:pool"), DATABASE)
    return [state.fit(DATABASE), state.drain("n1"), plan.placement]


def test_the_sound_cluster_says_yes_to_every_question():
    assert all(answers(state_of(*PLAIN, *POLICIES)))


def without(item):
    return ClusterState.load([*PLAIN, *[each for each in POLICIES if each is not item]])


def title(item):
    return f"{item['kind']}-{item['metadata']['name']}"


@pytest.mark.parametrize("item", POLICIES, ids=title)
def test_an_odd_object_is_read_or_named_as_a_problem_and_raises_nothing(item):
    others, empty = without(item), {key: item[key] for key in ("kind", "metadata")}
    problems = []
    for odd in [empty, *(each for each in spoiled(item) if "kind" in each)]:
        state = others.copy()
        state.ingest(json.dumps(odd).encode(), errors="collect")
        problems += state.report()["problems"]
        answers(state)
    assert {each["object"].split()[0] for each in problems} == {item["kind"]}


@pytest.mark.parametrize(
    "item", [each for each in POLICIES if each["kind"] != "CSIStorageCapacity"], ids=title
)
def test_no_yes_rests_on_an_object_that_could_not_be_read(item):
    state, family = without(item), KINDS[item["kind"]].family
    state.ingest([item | {"spec": "x", "provisioner": []}], errors="collect")
    answer = state.drain("n1") if family == "budgets" else state.fit(DATABASE)
    assert not answer and answer.unchecked == [DOUBTS[family]]
