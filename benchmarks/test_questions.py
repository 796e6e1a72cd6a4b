"""Questions to a cluster of 5,000 nodes and 150,000 pods. A tenth of those have anti-affinity."""

from functools import partial

import msgspec
import pytest

from benchmarks import generate, peers
from kubeqty.cluster import ClusterState, read_workloads
from tests.cluster.objects import apart, event, spread, unschedulable, workload

LOAD = "loading that cluster from protobuf"


@pytest.fixture(scope="module")
def load(huge):
    return partial(
        ClusterState.load, *[(huge / name).read_bytes() for name in ("nodes.pb", "pods.pb")]
    )


@pytest.fixture(scope="module")
def state(load):
    return load()


def afresh(state, ask):
    """As after a change of pods: a copy knows nothing that was worked out of them."""
    return lambda: ask(state.copy())


def test_views(race, state):
    pods = []
    for text, _ in generate.pods(150_000, 5_000):
        pod = msgspec.json.decode(text)
        containers = [{"resources": each["resources"]} for each in pod["spec"]["containers"]]
        pods.append(
            {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": {"containers": containers}}
        )
    loop = "a loop over dicts with the client's parser"
    rivals = {loop: partial(peers.dicts_by_label, pods, "team")}
    race('totals("label:team")', lambda: state.pods.totals("label:team"), rivals, rounds=5)

    def chosen():
        total = {}
        for pod in pods:
            if pod["metadata"]["labels"].get("tier") in ("web", "batch"):
                peers.of_dict(pod, total)

    selected = partial(state.pods.where, selector="tier in (web,batch)")
    race("A selector, and totals", lambda: selected().totals("namespace"), {loop: chosen}, rounds=5)


def test_one_nodes_pods(race, state, usual):
    small = ClusterState.load(usual / "nodes.pb", usual / "pods.pb")

    def each_node(cluster):
        return [cluster.pods.where(node=f"node-{n:05}").values() for n in range(500)]

    rivals = {"the same in a tenth of the cluster": partial(each_node, small)}
    race("One node's pods", partial(each_node, state), rivals, per=500, rounds=7)


def test_copy_and_nodes(race, state, load):
    race("copy()", state.copy, {LOAD: load}, rounds=5)
    rivals = {"the report": state.report}
    race("nodes.values(), a node", lambda: state.nodes.values(), rivals, per=5000, rounds=7)

    def free():
        return [node.free for node in state.nodes.values()]

    race("nodes.values() and free, a node", free, rivals, per=5000, rounds=7)


def test_fit(race, state):
    constrained = workload(affinity=apart("web"), topologySpreadConstraints=[spread("web")])
    rivals = {
        "asked again, with nothing changed": lambda: state.fit({"cpu": 2}),
        "every node refuses": afresh(state, lambda each: each.fit({"cpu": 200})),
        "with anti-affinity and spread": afresh(state, lambda each: each.fit(constrained)),
    }
    race("fit of a plain pod", afresh(state, lambda each: each.fit({"cpu": 2})), rivals, rounds=9)


def application(replicas):
    def rules(name, n):
        spreading = {"topologySpreadConstraints": [spread(name)]}
        return [spreading, {"affinity": apart(name)}, {}, {}, {}][n % 5]

    return read_workloads(
        [
            workload(f"w{n}", replicas, cpu=f"{100 + 10 * n}m", **rules(f"w{n}", n))
            for n in range(50)
        ]
    )


def test_place(race, state, load):
    def placing(workloads):
        return afresh(state, lambda each: each.place(workloads))

    assert state.place(application(200))
    rivals = {LOAD: load, "ten times the pods": placing(application(2000))}
    race("place, 10,000 pods of 50 workloads", placing(application(200)), rivals, rounds=5)
    race("place, 2,000,000,000 replicas", placing(workload("w", 2 * 10**9)), {LOAD: load}, rounds=5)


def test_plan(race, state, load):
    waiting = state.copy()
    pods = [unschedulable(f"p{n}", cpu=f"{30_000 + 50 * (n % 100)}m") for n in range(10_000)]
    waiting.ingest([event("ADDED", each) for each in pods])
    types = state.node_types("label:example.com/pool")
    plan = waiting.plan(types)
    title = f"plan, {len(plan.placement.workloads)} groups of pods, {len(plan.nodes):,} new nodes"
    race(title, afresh(waiting, lambda each: each.plan(types)), {LOAD: load}, rounds=3)
