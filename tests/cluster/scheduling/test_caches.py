"""After any events, each Derived and each Tracker holds what it would if it were built afresh."""

import random
import sys
from array import array

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._scheduling._cycle import delete, unschedule
from kubeqty.cluster._scheduling._filters import placer_for
from kubeqty.cluster._scheduling._nodes._index import NamespacePods
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._nodes._table import NodeTable
from kubeqty.cluster._scheduling._plain import PlainPods
from kubeqty.cluster._scheduling._simulation import Simulation, Tracker
from kubeqty.cluster._scheduling._volumes._attachments import Attachments, StoredDisks
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._kinds import CLAIM, KINDS, POLICIES
from kubeqty.cluster._schema._records import Node, Pod
from kubeqty.cluster._store._derived import Derived
from kubeqty.cluster._store._devices import DeviceGroup, Inventory, Pool
from kubeqty.cluster._store._store import NodePods
from kubeqty.cluster._views._node_rows import NodeRows
from kubeqty.cluster._views._pending import Group as PendingGroup
from kubeqty.packing import NodeType
from tests.cluster import devices, storage
from tests.cluster.objects import (
    HOST,
    apart,
    event,
    labelled,
    ready_node,
    state_of,
    unschedulable,
    workload,
)
from tests.cluster.scheduling.random_cluster import APPS, random_node, random_pod
from tests.support import needs_cel

pytestmark = needs_cel
NODES, NAMES = [f"n{number}" for number in range(5)], ["a", "b", "c", "d"]
LISTS = [{"kind": f"{kind}List", "items": []} for kind in POLICIES if kind != "Namespace"]
TYPES = [NodeType("new", {"cpu": "8", "memory": "32Gi"}, volume_limits={storage.DRIVER: 2})]


def pod_with_claims(rng, name, node=""):
    made, claim = random_pod(rng, name, node), rng.choice(NAMES)
    made["metadata"]["namespace"] = "shop"
    made["spec"] |= rng.choice(
        [
            {"volumes": storage.using(claim)},
            {"volumes": storage.scratch(size=rng.choice(["5Gi", "20Gi"]), storageClassName="disk")},
            {"resourceClaims": devices.from_template()},
            {"resourceClaims": devices.sharing(claim)},
        ]
    )
    return made


def any_pod(rng, name, node=""):
    return rng.choice([random_pod, pod_with_claims])(rng, name, node)


def random_objects(rng):
    node, name, size = rng.choice(NODES), rng.choice(NAMES), rng.choice(["10Gi", "30Gi"])
    pod_name = f"p{rng.randrange(16)}"
    nominee = random_pod(rng, pod_name) | {"status": {"nominatedNodeName": node}}
    owned = labelled(random_pod(rng, pod_name, node), rng.choice(["DaemonSet/d", "StatefulSet/p"]))
    owned["metadata"]["name"], owned["status"] = f"p-{name}".replace("a", "1"), {"phase": "Pending"}
    reserved = {"claimRef": {"namespace": "shop", "name": name}}
    return rng.choice(
        [
            *[[any_pod(rng, pod_name, node)] for _ in range(6)],
            [any_pod(rng, pod_name)],
            [nominee],
            [owned],
            [random_node(rng, node)],
            [random_node(rng, node)],
            *[[part] for part in storage.bound(name, rng.choice("ab"))],
            [storage.claim(name, size=size, storageClassName="disk")],
            [storage.volume(f"free-{name}", node, HOST, size, **rng.choice([{}, {}, reserved]))],
            [storage.attachment(f"pv-{name}", node)],
            [storage.csi_node(node, rng.randint(1, 3))],
            [storage.storage_class(provisioner=rng.choice([storage.DRIVER, "other.example.com"]))],
            [storage.capacity(node, size)],
            [storage.budget(name, rng.choice(APPS), maxUnavailable=1)],
            [storage.quota(pods="50")],
            [devices.offer(node, rng.randint(1, 3))],
            [devices.allocated(name, node, rng.randrange(3))],
            [devices.device_claim(name)],
            [devices.device_class(resource=rng.choice([None, devices.GPU]))],
            devices.holder(pod_name, node, rng.randrange(3)),
        ]
    )


def start(rng):
    items = [storage.storage_class(), storage.reporting_driver()]
    items += [devices.device_class(), devices.template()]
    for node in NODES:
        items += [random_node(rng, node), storage.csi_node(node, 2), devices.offer(node, 2)]
        items += [storage.capacity(node, "30Gi"), storage.volume(f"pv-{node}", node, HOST)]
    items += [item for _ in range(40) for item in random_objects(rng)]
    return [event("ADDED", item) for item in [*items, storage.storage_class()]]


def plain(value, like=None):
    """In a form that compares. Of the caches within it, those that `like` has are filled."""
    like = value if like is None else like
    if isinstance(value, NodeTable):
        columns = {name: list(value.column(name)) for name in like._columns}
        domains = {key: value.domains(key).members for key in like._domains}
        held = {
            key: part for key, part in vars(value).items() if key not in ("_columns", "_domains")
        }
        return plain(held), columns, domains
    if isinstance(value, NamespacePods):
        pods, _ = value.pods(), like.pods()
        return pods, {key: value._by_value(key) for key in ("app", *like._held[1])}
    if isinstance(value, StoredDisks):
        return value.by_node, value.free(storage.DRIVER)
    if isinstance(value, NodeRows):
        return list(value.entries().items()), value.totals()
    if isinstance(value, Inventory | Pool):
        return plain({key: part for key, part in vars(value).items() if key != "physical_devices"})
    if isinstance(value, DeviceGroup):
        return value.pool, value.node, value.devices, value.is_complete
    if isinstance(value, NodePods):
        return set(value.pods())
    if isinstance(value, dict):
        return {key: plain(part, like.get(key)) for key, part in value.items()}
    if isinstance(value, list) and all(isinstance(part, Pod | str) for part in value):
        return set(value)
    if isinstance(value, list | tuple | array):
        return [plain(part) for part in value]
    return None if isinstance(value, PendingGroup) else value  # The reports compare those.


def ask_everything(state, rng):
    """The answers, which have had each Derived made."""
    nodes = [name for name in NODES if name in state.nodes]
    return (
        state.report(),
        [state.fit(any_pod(rng, "probe")) for _ in range(4)],
        state.place(storage.stateful(2)),
        state.drain(*nodes[:1]),
        state.plan(TYPES).add if rng.random() < 0.3 else None,
        state.shrink(f"label:{HOST}").remove if nodes and rng.random() < 0.3 else None,
    )


def every_derived(store):
    """Those that a module names, and those that were made for one kind."""
    modules = [module for name, module in sys.modules.items() if name.startswith("kubeqty.")]
    held = [*store.last_derived, *(value for module in modules for value in vars(module).values())]
    return {value for value in held if isinstance(value, Derived)}


@pytest.mark.parametrize("seed", range(8))
def test_what_is_patched_equals_what_is_built(seed):
    rng = random.Random(seed)
    events = start(rng)
    state, versions = ClusterState.load(*LISTS, events), []
    for _ in range(30):
        for _ in range(rng.randint(1, 3)):
            kind = "DELETED" if rng.random() < 0.25 else "MODIFIED"
            state.ingest(more := [event(kind, item) for item in random_objects(rng)])
            events = events + more
        versions.append((state.copy(), events))
        (version, history) = rng.choice([versions[-1], versions[-1], rng.choice(versions)])
        dice = rng.random()
        answers, store = ask_everything(version, random.Random(dice)), version._store.frozen()

        assert answers == ask_everything(ClusterState.load(*LISTS, history), random.Random(dice))
        assert len(every_derived(store)) > 20
        for derived in every_derived(store):
            patched = derived.of(store)
            assert plain(patched) == plain(derived.build(store), patched)


def put_by_questions(rng, step):
    node, name = rng.choice(NODES), rng.choice(NAMES)
    return [
        random_node(rng, f"z{step}"),
        storage.claim(name, storageClassName=rng.choice(["disk", "none"])),
        storage.csi_node(node, rng.randint(1, 2)),
        storage.capacity(node, "20Gi"),
        devices.offer(node, rng.randint(0, 3)),
        devices.allocated(name, node, rng.randrange(2)),
    ]


def record_of(item):
    store = ClusterState.load(item)._store.frozen()
    others = [held for kind in store.objects.values() for held in kind.values()]
    return next(iter([*store.nodes.values(), *store.pods.values(), *others]))


def verdicts(simulation, probe):
    placer = placer_for(Demand("", probe, 1, is_new=True).question(simulation), simulation.nodes)
    refusals = placer.verdicts().refusals(simulation.nodes)
    told = {
        (node, refusal.text(node)) for refusal, nodes in refusals for node in kernel.nodes_in(nodes)
    }
    placer.fill()
    return told, placer.counts


def change(simulation, marks, action, node, choice, new):
    """One random change, through the door that questions use."""
    pods = sorted(simulation.pods_on(node), key=lambda pod: pod.key)
    pod = pods[choice % len(pods)] if pods else None
    if action == 0:
        marks.append(simulation.mark())
    elif action == 1 and marks:
        simulation.undo(marks.pop())
    elif isinstance(new, ApiObject):
        simulation.put(KINDS[new.kind], new.key, new.content if choice % 4 else None)
    elif isinstance(new, Node):
        simulation.add_nodes([new])
    elif action == 2 and pod and pod.node:
        delete(simulation, pod)
    elif action < 6 and pod and pod.node:
        unschedule(simulation, pod, node)
        Scheduler(simulation).place(Outcome(Demand("", pod, 1, [pod]), 1, 1), simulation.nodes)
    else:
        Scheduler(simulation).run([Demand("new", new, 1 + choice % 2, is_new=True)])


@pytest.mark.parametrize("seed", range(12))
def test_trackers_that_last_equal_new_ones(seed, monkeypatch):
    rng, made = random.Random(seed), set()
    store = ClusterState.load(*LISTS, start(rng))._store.frozen()
    monkeypatch.setattr(Tracker, "__init__", noting(Tracker.__init__, made))
    lasting, renewed, marks = Simulation(store), Simulation(store), ([], [])
    for step in range(60):
        item = rng.choice([*[any_pod(rng, f"new{step}")] * 12, *put_by_questions(rng, step)])
        dice = rng.randrange(9), rng.randrange(len(store.nodes)), rng.randrange(99), record_of(item)
        renewed.announce([])  # This drops its trackers.
        change(lasting, marks[0], *dice)
        change(renewed, marks[1], *dice)
        for probe in [record_of(any_pod(rng, "probe")) for _ in range(4)]:
            renewed.announce([])
            assert verdicts(lasting, probe) == verdicts(renewed, probe)
    assert made == set(Tracker.__subclasses__())


def noting(init, made):
    def noted(self, simulation):
        made.add(type(self))
        init(self, simulation)

    return noted


def test_changes_to_a_namespace_add_up_until_it_is_asked_about():
    pods = [storage.running(f"p{number}", "a", cpu="1m", app="other") for number in range(60)]
    state, wary = state_of(*map(ready_node, "abc"), *pods), workload(affinity=apart("web"))
    assert state.fit(wary, namespace="elsewhere")
    for node in "ab":
        state.ingest(storage.running(f"web-{node}", node))
        assert state.fit(wary, namespace="elsewhere")
    assert state.fit(wary, namespace="shop").feasible == ["c"]


@pytest.mark.parametrize("difference", ["labels", "priority"])
def test_a_plain_pod_speaks_only_for_pods_that_are_like_it(difference):
    if difference == "labels":
        other = storage.running("q", "a", app="shy")
        obstacle = storage.running("wary", "b", affinity=apart("shy"), cpu="1m")
    else:
        other = storage.running("q", "a", priority=-1)
        obstacle = unschedulable("next", cpu="3", priority=-1, status={"nominatedNodeName": "b"})
    state = state_of(*map(ready_node, "ab"), storage.running("p", "a"), other, obstacle)
    assert sum(placed.placed for placed in state.drain("a").workloads) == 1


def test_a_pod_is_no_longer_plain_once_a_new_one_repels_it():
    pods = [storage.running(name, "a") for name in "pq"]
    simulation = Simulation(state_of(*map(ready_node, "ab"), *pods)._store.frozen())
    plain_pods, pod = simulation.tracker(PlainPods), simulation.store.pods.get("shop/p")
    assert plain_pods.of(pod)
    simulation.add_pods(record_of(storage.running("wary", "", affinity=apart("web"))), 1)
    assert not plain_pods.of(pod)


def test_a_claim_that_gets_a_class_counts_on_the_node_of_its_user():
    items = [ready_node("a"), storage.csi_node("a", 1), storage.storage_class(), storage.claim()]
    user = storage.running("p", "a", volumes=storage.using("data"))
    simulation = Simulation(state_of(*items, user)._store.frozen())
    assert list(simulation.tracker(Attachments).free(storage.DRIVER)) == [1]
    simulation.put(CLAIM, "shop/data", record_of(storage.claim(storageClassName="disk")).content)
    assert list(simulation.tracker(Attachments).free(storage.DRIVER)) == [0]
