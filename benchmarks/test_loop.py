"""5,000 nodes and 150,000 pods, after each 100 pod events and 3 node events."""

import itertools
import time
from functools import partial

import msgspec
import pytest
from prometheus_client import CollectorRegistry, generate_latest

from benchmarks import generate, peers
from benchmarks.generate import APP, POOL, pending_pod, rules
from benchmarks.loop import Loop
from kubeqty.cluster import ClusterState, Scaler, read_workloads
from kubeqty.integrations.prometheus import Collector
from tests.cluster import storage
from tests.cluster.objects import apart, spread, workload

SMALL = pending_pod("small", 0, "500m", "1Gi")
WARY = pending_pod("wary", 0, "500m", "1Gi", **rules("wary", 0), **rules("wary", 1))
DRAINED = "node-00001"


@pytest.fixture(scope="module")
def loop(huge_state):
    return Loop(huge_state)


def test_events_and_copy(race, loop):
    lots = []

    def prepare():
        loop.turn()  # The first change after a copy costs the most.
        lots.append(next(loop.events))

    race("Applying the events", (prepare, lambda: loop.state.ingest(lots.pop())), rounds=15)
    race("`copy()`", loop.asking(ClusterState.copy), rounds=15)


def test_report(race, loop):
    race("`report()`", loop.asking(ClusterState.report), rounds=15)


def test_scrape(race, loop):
    registry, collector = CollectorRegistry(), Collector(loop.state)
    registry.register(collector)
    rivals = {"prometheus-client's formatting": (loop.turn, partial(generate_latest, registry))}
    race("`Collector.text()`", loop.asking(lambda _: collector.text()), rivals, rounds=9)


def test_totals(race, loop, huge):
    class Metadata(msgspec.Struct):
        labels: dict

    class Container(msgspec.Struct):
        resources: dict

    spec = msgspec.defstruct("Spec", [("containers", list[Container])])
    pod = msgspec.defstruct("Pod", [("metadata", Metadata), ("spec", spec)])
    listed = msgspec.defstruct("Pods", [("items", list[pod])])
    pods = msgspec.json.decode((huge / "pods.json").read_bytes(), type=listed).items
    rivals = {"A loop over dicts": partial(peers.dicts_by_label, msgspec.to_builtins(pods), "team")}
    ours = loop.asking(lambda now: now.pods.totals("label:team"))
    race('`pods.totals("label:team")`', ours, rivals, rounds=5)


def test_fit(race, loop):
    assert loop.now.fit(SMALL) and loop.now.fit(WARY)
    race("`fit` of a plain pod", loop.asking(lambda now: now.fit(SMALL).replicas), rounds=15)
    ours = loop.asking(lambda now: now.fit(WARY).replicas)
    race("`fit` with anti-affinity and spread", ours, rounds=15)


def test_why(race, loop):
    def why(now):
        answers = [now.fit(group[0]) for group in now.pods.where(status="pending").alike()]
        return [(each.tally, each.nearest) for each in answers if not each.replicas]

    assert len(why(loop.now)) == 250
    race("Why 500 groups of pods are pending", loop.asking(why), rounds=5)


def test_plan(race, loop):
    types = loop.now.node_types(f"label:{POOL}")
    added = sum(loop.now.plan(types).add.values())
    title = f"`plan` for 1,000 pending pods, adding {added} nodes"
    race(title, loop.asking(lambda now: now.plan(types).add), rounds=5)


def test_scaler(race, loop):
    scaler = Scaler(f"label:{POOL}", delete_emptydir_data=True, assume=["volumes"])
    clock = itertools.count(time.time(), 240)
    race("`Scaler.step`", loop.asking(lambda now: scaler.step(now, next(clock))), rounds=5)


def drain(now, assume=()):
    return sum(each.placed for each in now.drain(DRAINED, assume=assume).workloads)


def test_drain(race, loop):
    race("`drain` of one node", loop.asking(partial(drain, assume=["volumes"])), rounds=15)


def test_place(race, loop):
    def manifest(name, number):
        spec = [
            {"topologySpreadConstraints": [spread(name)]},
            {"affinity": apart(name)},
            {},
            {},
            {},
        ]
        return workload(name, 200, cpu=f"{100 + 10 * number}m", **spec[number % 5])

    application = read_workloads([manifest(f"w{number}", number) for number in range(50)])
    assert loop.now.place(application)
    ours = loop.asking(lambda now: bool(now.place(application)))
    race("`place` of 10,000 pods in 50 workloads", ours, rounds=5)


def claims_and_budgets(state):
    """Each StatefulSet's pod has a volume in its node's zone, and 5,000 workloads have a budget."""
    yield storage.storage_class()
    yield from (storage.csi_node(name, 25) for name in state.nodes)
    zones = {name: node.labels[generate.ZONE] for name, node in state.nodes.items()}
    for pod in state.pods.where(selector=generate.CONTROLLERS["StatefulSet"][1]).values():
        claim, volume = storage.bound(f"data-{pod.name}", zones[pod.node])
        claim["metadata"]["namespace"] = volume["spec"]["claimRef"]["namespace"] = pod.namespace
        yield from (claim, volume)
    apps = sorted({(pod.namespace, pod.labels[APP]) for pod in state.pods.values()})
    for namespace, app in apps[:: len(apps) // 5000][:5000]:
        spec = {"selector": {"matchLabels": {APP: app}}, "maxUnavailable": 1}
        yield storage.made("PodDisruptionBudget", app, namespace, spec=spec)


def test_with_claims_and_budgets(race, loop, huge):
    state = ClusterState.load(huge / "nodes.pb", huge / "pods.pb")
    state.ingest(list(claims_and_budgets(state)))
    whole = Loop(state)
    whole.turn()
    claims = whole.state.kinds["PersistentVolumeClaim"]
    beside, without = f"{round(claims, -3):,} claims and 5,000 budgets", "The same without them"
    assert drain(whole.now) and not whole.now.drain(DRAINED).unchecked

    def fit(now):
        return now.fit(SMALL).replicas

    race(f"`fit`, with {beside}", whole.asking(fit), {without: loop.asking(fit)}, rounds=15)
    rivals = {without: loop.asking(partial(drain, assume=["volumes"]))}
    race("`drain`, with those", whole.asking(drain), rivals, rounds=15)

    scratch = workload("new", 1, cpu="500m", volumes=storage.scratch())
    assert whole.now.fit(scratch)
    ours = whole.asking(lambda now: now.fit(scratch).replicas)
    race("`fit` of a pod with a new volume, with those", ours, rounds=9)

    urgent = pending_pod("urgent", 0, "62", "1Gi", priority=1000)
    assert whole.now.fit(urgent).preemption
    ours = whole.asking(lambda now: now.fit(urgent).preemption)
    race("`fit` that must preempt, with those", ours, rounds=9)
