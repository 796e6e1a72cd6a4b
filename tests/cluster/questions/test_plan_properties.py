"""Plans for random clusters of three zones, checked by sums that use nothing of the engine."""

import random
from collections import Counter

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.packing import NodeType
from tests.cluster.objects import HOST, ZONE, apart, container, pod, ready_node, spread
from tests.cluster.questions.test_plan import starting, waiting

RULES = ["", "", "apart", "by zone", "by host", "by both"]


def rule_of(name, app):
    keys = {"by zone": [ZONE], "by host": [HOST], "by both": [ZONE, HOST]}.get(name, [])
    spreads = {"topologySpreadConstraints": [spread(app, key) for key in keys]}
    return spreads | ({"affinity": apart(app)} if name == "apart" else {})


def instance(rng):
    items, apps = [], {}
    for number in range(rng.randint(0, 4)):
        items.append(ready_node(f"n{number}", rng.choice("abc"), memory="16Gi"))
        items.append(pod(f"filler{number}", f"n{number}", cpu=rng.choice(["1m", "2", "4"])))
    for app in "uvwxy"[: rng.randint(1, 5)]:
        apps[app] = cpu, memory, rule = (
            rng.choice([100, 500, 1000, 3000]),
            rng.choice([100, 3000, 6000]),
            rng.choice(RULES),
        )
        asks = container(cpu=f"{cpu}m", memory=f"{memory}Mi")
        items += waiting(rng.randint(1, 12), app, containers=[asks], **rule_of(rule, app))
    types = [
        NodeType(
            f"{zone}{cpus}",
            {"cpu": cpus, "memory": f"{4 * cpus}Gi"},
            cpus * rng.choice([1, 1, 2]),
            labels={ZONE: zone, "size": str(cpus)},
        )
        for zone in "abc"
        for cpus in rng.choice([[4], [4], [4, 16]])
    ]
    return items, apps, types


def check(state, apps):
    """Each node holds its pods, and each app's rule holds."""
    nodes, pods = state.nodes, state.pods.values()
    for name, node in nodes.items():
        for resource in "cpu", "memory":
            asked = [
                each.requests[resource]
                for each in pods
                if each.node == name and resource in each.requests
            ]
            assert not asked or sum(asked[1:], asked[0]) <= node.allocatable[resource]
    for app, (_, _, rule) in apps.items():
        homes = [each.node for each in pods if each.labels.get("app") == app]
        assert all(homes)
        if rule == "apart":
            assert len(set(homes)) == len(homes)
        for each in rule_of(rule, app)["topologySpreadConstraints"]:
            key = each["topologyKey"]
            counts = Counter(nodes[home].labels[key] for home in homes)
            every = [counts[node.labels[key]] for node in nodes.values()]
            assert max(every) - min(every) <= 1


@pytest.mark.parametrize("seed", range(60))
def test_a_plan_is_valid_whole_and_bought_once(seed):
    rng = random.Random(seed)
    items, apps, types = instance(rng)
    state = ClusterState.load(items)
    plan = state.plan(types)
    assert plan.placement, [each.reason for each in plan.placement.workloads]
    check(plan.placement.state, apps)
    assert state.plan(rng.sample(types, len(types))).nodes == plan.nodes
    by_name = {each.name: each for each in types}
    state.ingest([starting(name, by_name[each]) for name, each in plan.nodes.items()])
    again = state.plan(types)
    assert again.placement and not again.add
