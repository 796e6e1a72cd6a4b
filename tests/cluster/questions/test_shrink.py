import gzip
import pickle
import random
import statistics
from collections import Counter
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import (
    HOST,
    NO_BUDGETS,
    ZONE,
    apart,
    container,
    labelled,
    read_json,
    ready_node,
    spread,
    state_of,
    unschedulable,
)
from tests.cluster.scheduling.random_cluster import APPS, random_node, random_pod
from tests.cluster.storage import bound, budget, running, storage_class, using
from tests.support import DATA

BY = "label:pool"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
SAFE_VOLUMES = f"{SAFE_TO_EVICT}-local-volumes"
SEEDS = range(100)
SCRATCH = [{"name": "tmp", "emptyDir": {}}]
INSTANCES = read_json(DATA / "shrink" / "index.json")


def pooled(name, zone=None, pool="main", **more):
    return ready_node(name, zone, labels={"pool": pool}, **more)


def marked(item, **annotations):
    item["metadata"]["annotations"] = annotations
    return item


def started(minutes):
    return {"startTime": f"{datetime.now(timezone.utc) - timedelta(minutes=minutes):%FT%TZ}"}


def waiting(name, **more):
    return labelled(unschedulable(name, uid=name, **more), "ReplicaSet/new", app="new")


def why_it_stays(*items, **options):
    """Of n1, beside a node in no pool that has room. None if it goes."""
    state = state_of(pooled("n1", "a"), ready_node("spare", "b"), *items)
    return state.shrink(BY, **options).kept.get("n1")


def replayed(state, found):
    """Drain and delete the nodes one at a time, as the answer promises that one can."""
    for name in found.remove:
        drained = state.drain(name)
        assert drained, (name, drained)
        state = drained.state
        left = [("Pod", pod.name, pod.namespace) for pod in state.pods.where(node=name).values()]
        state.ingest(
            {"type": "DELETED", "object": {"kind": kind, "metadata": {"name": n, "namespace": ns}}}
            for kind, n, ns in [*left, ("Node", name, None)]
        )
    return state


def test_the_dearest_nodes_go_and_the_state_is_not_changed():
    nodes = [pooled("a1", pool="dear"), pooled("b1", pool="cheap"), pooled("b2", pool="cheap")]
    state = state_of(*nodes, running("x", "a1", cpu="3"), running("y", "b1", cpu="3"))
    found = state.shrink(BY, cost={"dear": "0.30", "cheap": 0.1})
    assert found and (found.remove, found.saving) == (["a1"], Decimal("0.30"))
    assert found.causes == {"a pod has nowhere to go": ["b1", "b2"]}
    assert found.kept["b2"] == (
        "the pod shop/x, which comes to it when a1 is removed, has nowhere to go: "
        "1 with insufficient cpu"
    )
    assert found.placement and [each.nodes for each in found.placement.workloads] == [{"b2": 1}]
    assert sorted(found.placement.state.nodes) == ["b1", "b2"]
    assert found.placement.state.pods["shop/x"].node == "b2" and state.pods["shop/x"].node == "a1"
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    ("items", "why"),
    [
        ([running("p")], None),
        ([running("p", owner=None)], "the pod shop/p has no controller"),
        ([marked(running("p", owner=None), **{SAFE_TO_EVICT: "true"})], None),
        ([running("p", owner="DaemonSet/logs", cpu="5", volumes=SCRATCH)], None),
        ([running("p", cpu="5")], "the pod shop/p has nowhere to go: 1 with insufficient cpu"),
        ([marked(running("p"), **{SAFE_TO_EVICT: "false"})], f"has {SAFE_TO_EVICT}: false"),
        ([marked(running("p"), **{DO_NOT_DISRUPT: "true"})], f"has {DO_NOT_DISRUPT}: true"),
        ([marked(running("p"), **{DO_NOT_DISRUPT: "false"})], None),
        ([marked(running("p", status=started(181)), **{DO_NOT_DISRUPT: "3h170m"})], "3h170m"),
        ([marked(running("p", status=started(91)), **{DO_NOT_DISRUPT: "1h30m"})], None),
        ([running("p", volumes=SCRATCH)], "keeps local data in the emptyDir volume tmp"),
        ([running("p", volumes=[{"name": "tmp", "emptyDir": {"medium": "Memory"}}])], None),
        ([running("p", volumes=[{"name": "log", "hostPath": {"path": "/l"}}])], "hostPath volume"),
        ([marked(running("p", volumes=SCRATCH), **{SAFE_TO_EVICT: "true"})], None),
        (
            [marked(running("p", volumes=SCRATCH), **{SAFE_VOLUMES: "tmp"})],
            None,
        ),
        ([running("p"), budget(minAvailable=1)], "the budget shop/web needs 1 healthy, and has 1"),
        ([running("p"), running("q"), budget(maxUnavailable=1)], None),
        ([running("p", volumes=using("d")), *bound("d", "a"), storage_class()], "volume's reach"),
        ([running("p", volumes=using("d")), *bound("d"), storage_class()], None),
        ([running("p", volumes=using("d"))], "the pod shop/p is in doubt: volumes"),
        ([running("p", schedulerName="other")], "the pod shop/p is in doubt: schedulerName"),
        ([running("p"), waiting("w", cpu="4")], "the pending pod shop/w needs its room"),
        ([running("p"), waiting("w", cpu="3")], None),
        ([running("p"), waiting("w", cpu="9")], None),
        ([waiting("w", status={"nominatedNodeName": "n1"})], "the pending pod shop/w needs"),
    ],
)
def test_what_keeps_a_node(items, why):
    found = why_it_stays(*items)
    assert found is None if why is None else why in found


def test_options_let_a_node_go_or_keep_it():
    assert not why_it_stays(running("p", volumes=SCRATCH), delete_emptydir_data=True)
    assert not why_it_stays(running("p", volumes=using("d")), assume=["volumes"])
    assert why_it_stays(keep=["n1"]) == why_it_stays(keep="n1") == "it is named to be kept"
    assert why_it_stays(min_nodes={"main": 1}) == "the pool main is at its minimum of 1"
    found = state_of(*[pooled(f"n{n}") for n in range(5)]).shrink(BY, min_nodes={"main": 2})
    assert len(found.remove) == 3


def test_a_node_stays_for_what_it_is():
    starting = pooled("starting")
    starting["status"]["conditions"][0]["status"] = "False"
    starting["metadata"]["creationTimestamp"] = started(1)["startTime"]
    state = state_of(
        *[ready_node("loose"), starting, pooled("unread"), running("p", "unread", cpu="1x")],
        marked(pooled("k"), **{DO_NOT_DISRUPT: "true"}),
        marked(pooled("ca"), **{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}),
        errors="collect",
    )
    found = state.shrink(BY)
    assert not found and found.saving == 0 and found.kept["loose"] == "it has no label:pool"
    assert found.causes == {
        "marked to stay": ["ca", "k"],
        "in no pool": ["loose"],
        "starting": ["starting"],
        "uncertain": ["unread"],
    }


def unreachable(node):
    node["status"]["conditions"][0]["status"] = "Unknown"
    node["spec"]["taints"] = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
    return node


def test_no_pod_is_moved_to_a_node_where_it_would_not_start():
    tolerant = running("p", tolerations=[{"operator": "Exists"}])
    found = state_of(pooled("n1"), unreachable(ready_node("dead")), tolerant).shrink(BY)
    assert not found and found.kept["n1"] == "the pod shop/p would go to dead, which is not ready"


@pytest.mark.parametrize(
    "unsound", [unreachable(pooled("n2")), pooled("n2", spec={"unschedulable": True})]
)
def test_an_unsound_node_goes_before_a_sound_one(unsound):
    assert state_of(pooled("n1"), unsound).shrink(BY, min_nodes={"main": 1}).remove == ["n2"]
    assert state_of(pooled("n1"), unsound, running("p", "n2")).shrink(BY).remove == ["n2"]


def test_a_node_stays_for_a_pod_that_does_not_fit_there_yet():
    local = [waiting("w", cpu="3", volumes=using("d")), *bound("d", "n1", HOST), storage_class()]
    assert why_it_stays(running("p", cpu="3"), *local).endswith("a volume that only it reaches")
    leaving, picky = running("p", cpu="3"), waiting("w", cpu="3", nodeSelector={"pool": "main"})
    leaving["metadata"]["deletionTimestamp"] = started(0)["startTime"]
    assert why_it_stays(leaving, picky) == "the pending pod shop/w needs its room"
    assert why_it_stays(leaving, waiting("w", cpu="9")) is None


@pytest.mark.parametrize(("minutes", "removed"), [(1, []), (16, ["n1"])])
def test_a_pools_only_node_stays_while_it_may_yet_report_its_gpus(minutes, removed):
    node, asks = pooled("n1"), container(**{"example.com/gpu": "1"})
    node["metadata"]["creationTimestamp"] = started(minutes)["startTime"]
    node["spec"]["taints"] = [{"key": "example.com/gpu", "effect": "NoSchedule"}]
    found = state_of(node, waiting("w", containers=[asks])).shrink(BY)
    assert found.remove == removed and (removed or found.causes == {"starting": ["n1"]})


def test_a_budget_misses_the_daemon_that_went_with_its_node():
    daemons = [running(f"d{n}", f"n{n}", "DaemonSet/logs") for n in (1, 2)]
    pods = [*daemons, running("p", "n1"), running("q", "n2"), budget(minAvailable=3)]
    found = state_of(pooled("n1"), pooled("n2"), ready_node("spare"), *pods).shrink(BY)
    assert found.remove == ["n1"] and found.kept["n2"].endswith("needs 3 healthy, and has 3")


def test_a_pod_whose_mark_lasts_for_a_time_is_moved_only_once():
    old = marked(running("p", "n1", status=started(60)), **{DO_NOT_DISRUPT: "30m"})
    nodes = pooled("n1", pool="dear"), pooled("n2", cpu="8"), ready_node("n3")
    found = state_of(*nodes, old).shrink(BY, cost={"dear": 9, "main": 1})
    assert found.remove == ["n1"] and found.kept["n2"].endswith(f"{DO_NOT_DISRUPT}: 30m")


def test_a_name_that_matches_nothing_warns_and_a_bad_minimum_is_refused():
    state = state_of(pooled("n1"))
    for by, options, words in [
        (BY, {"keep": ["n9"]}, "no node 'n9'"),
        (BY, {"min_nodes": {"mian": 1}}, "no node is in the pool 'mian'"),
        ("label:group", {}, "no node has the label:group"),
    ]:
        with pytest.warns(UserWarning, match=words):
            state.shrink(by, **options)
    with pytest.raises(ValueError, match="min_nodes: main"):
        state.shrink(BY, min_nodes={"main": -1})
    for option in "min_nodes", "cost":
        with pytest.raises(TypeError, match=f"{option} must be a mapping"):
            state.shrink(BY, **{option: 2})
    assert not ClusterState.load([ready_node("n", labels={"pool": ""})]).shrink(BY, keep="n")


def test_anti_affinity_and_spread_hold_as_nodes_go():
    nodes = [pooled(f"n{n}", "ab"[n % 2]) for n in range(6)]
    pods = [running(f"p{n}", f"n{n}", affinity=apart("web")) for n in range(3)]
    rule = {"topologySpreadConstraints": [spread("db", minDomains=2)]}
    pods += [running(f"d{n}", f"n{n}", "ReplicaSet/db", app="db", **rule) for n in (4, 5)]
    state = state_of(*nodes, *pods)
    after = replayed(state, state.shrink(BY))
    assert len(after.nodes) == 3 and {node.labels[ZONE] for node in after.nodes.values()} == {*"ab"}


def random_cluster(rng):
    nodes = [random_node(rng, f"n{n}") for n in range(rng.randint(3, 9))]
    for node in nodes:
        node["metadata"]["labels"]["pool"] = node["status"]["allocatable"]["cpu"]
    items = [*nodes, storage_class()]
    for number in range(rng.randint(2, 14)):
        item = random_pod(rng, f"p{number}", rng.choice(nodes)["metadata"]["name"])
        if rng.random() < 0.15:
            item["spec"]["nodeName"], item["status"] = "", unschedulable("")["status"]
        else:
            item["status"] = running("", ready=rng.random() < 0.9)["status"]
        if item["metadata"]["namespace"] == "shop" and rng.random() < 0.15:
            item["spec"]["volumes"] = using(f"d{number}")
            items += bound(f"d{number}", rng.choice(["a", None]))
        items.append(item)
    limits = [{"minAvailable": 1}, {"maxUnavailable": 1}, {"minAvailable": "50%"}]
    items += [budget(app, app, **rng.choice(limits)) for app in rng.sample(APPS, 2)]
    return ClusterState.load(items)


@pytest.mark.filterwarnings("ignore:the pool .* has no healthy node")
@pytest.mark.slow
def test_each_removal_is_a_true_drain_and_no_plan_undoes_it():
    removed = 0
    for seed in SEEDS:
        state = random_cluster(random.Random(seed))
        found, types = state.shrink(BY), state.node_types(BY)
        assert sorted([*found.remove, *found.kept]) == sorted(state.nodes), seed
        after, told = replayed(state, found), found.placement.state
        assert after.nodes.keys() == told.nodes.keys() == found.kept.keys(), seed
        assert {k: p.node for k, p in after.pods.items()} == {
            k: p.node for k, p in told.pods.items()
        }, seed
        assert Counter(after.plan(types).add) <= Counter(state.plan(types).add), seed
        removed += len(found.remove)
    assert removed > len(SEEDS)


@pytest.mark.slow
def test_the_saving_is_near_the_best_known():
    shares = []
    for instance in INSTANCES[:3]:
        paths = [DATA / "shrink" / f"{instance['name']}.{k}.json.gz" for k in ("nodes", "pods")]
        state = ClusterState.load(
            NO_BUDGETS, *[gzip.decompress(path.read_bytes()) for path in paths]
        )
        found = state.shrink(f"label:{instance['pool_label']}", cost=instance["prices"])
        assert found.kept.keys() >= set(instance["pinned"])
        assert len(replayed(state, found).nodes) == len(found.kept)
        shares.append(float(found.saving) / instance["best_known_saving"])
    assert statistics.mean(shares) >= 0.91
