"""After any changes, the engine answers as it does for a state that is loaded afresh."""

import copy
import random

import pytest

from kubeqty.cluster import ClusterState
from kubeqty.cluster._scheduling import _filters
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from tests.cluster.objects import event
from tests.cluster.scheduling.random_cluster import random_node, random_pod


def store_of(*items):
    return ClusterState.load(list(items))._store.frozen()


def record_of(item):
    store = store_of(item)
    return next(iter([*store.nodes.values(), *store.pods.values()]))


def on(item, node, name=None):
    made = copy.deepcopy(item)
    made["spec"]["nodeName"] = node
    made["metadata"]["name"] = name or item["metadata"]["name"]
    return made


def refusals(placer):
    names = placer.question.simulation.table.names
    return sorted(
        (names[node], refusal.text(node))
        for refusal, nodes in placer.verdicts().refusals(placer.among)
        for node in kernel.nodes_in(nodes)
    )


def placer_for(simulation, probe):
    return _filters.placer_for(Question(simulation, probe), simulation.nodes)


def cluster(rng):
    nodes = {f"n{n}": random_node(rng, f"n{n}") for n in range(6)}
    pods = [random_pod(rng, f"p{n}", rng.choice(list(nodes))) for n in range(10)]
    nominees = [random_pod(rng, f"next{n}") for n in range(2)]
    for each in nominees:
        each["status"] = {"phase": "Pending", "nominatedNodeName": rng.choice(list(nodes))}
    return nodes, pods, nominees


@pytest.mark.parametrize("seed", range(25))
def test_adds_removals_and_undos(seed):
    rng = random.Random(seed)
    nodes, bound, nominees = cluster(rng)
    store = store_of(*nodes.values(), *bound, *nominees)
    simulation, marks = Simulation(store), []
    # Each replica: its record, its manifest and its node
    pods = [
        (
            store.pods.get("{namespace}/{name}".format(**each["metadata"])),
            each,
            each["spec"]["nodeName"],
        )
        for each in bound
    ]
    for step in range(20):
        action, rows, name = rng.randrange(7), simulation.table.rows, rng.choice(list(nodes))
        if action == 0:
            marks.append((simulation.mark(), nodes.copy(), pods.copy()))
        elif action == 1 and marks:
            mark, nodes, pods = marks.pop()
            simulation.undo(mark)
        elif action == 2:
            nodes[f"z{step:02}"] = made = random_node(rng, f"z{step:02}")
            simulation.add_nodes([record_of(made)])
        elif action == 3 and len(nodes) > 1:
            simulation.remove_node(rows[name])
            del nodes[name]
            pods = [each for each in pods if each[2] != name]
        elif action == 4:
            made, count = random_pod(rng, f"new{step}"), rng.randint(1, 2)
            pods += [(record_of(made), made, name)] * count
            simulation.add_pods(pods[-1][0], rows[name], count)
        elif pods:
            record, made, node = pods.pop(rng.randrange(len(pods)))
            simulation.add_pods(record, rows[node], -1)
            if action == 5:
                simulation.add_pods(record, rows[name])
                pods.append((record, made, name))

        replicas = [on(made, node, f"r{n}") for n, (_, made, node) in enumerate(pods)]
        afresh = Simulation(store_of(*nodes.values(), *replicas, *nominees))
        for _ in range(3):
            probe = record_of(random_pod(rng, "probe"))
            ours, theirs = placer_for(simulation, probe), placer_for(afresh, probe)
            assert refusals(ours) == refusals(theirs)
            ours.fill(), theirs.fill()
            assert list(ours.counts.values()) == list(theirs.counts.values())


@pytest.mark.parametrize("seed", range(25))
def test_filters_count_any_pod_out_and_in(seed):
    rng = random.Random(seed)
    nodes, bound, _ = cluster(rng)
    store = store_of(*nodes.values(), *bound)
    for _ in range(10):
        simulation, probe = Simulation(store), record_of(random_pod(rng, "probe"))
        counting, changed = placer_for(simulation, probe), Simulation(store)
        before, gone = refusals(counting), rng.sample(store.pods.values(), 4)
        for each in gone:
            counting.verdicts().count(each, simulation.table.rows[each.node], -1)
            changed.add_pods(each, simulation.table.rows[each.node], -1)
        assert refusals(counting) == refusals(placer_for(changed, probe))
        for each in gone:
            counting.verdicts().count(each, simulation.table.rows[each.node], 1)
        assert refusals(counting) == before


@pytest.mark.parametrize("seed", range(10))
def test_the_table_and_the_indexes_follow_events_in_every_copy(seed):
    rng = random.Random(seed)
    state, items, versions = ClusterState(), {}, []
    for _ in range(40):
        name, node = f"p{rng.randrange(25)}", f"n{rng.randrange(6)}"
        made = random_node(rng, node) if rng.random() < 0.3 else random_pod(rng, name, node)
        key = made["metadata"].get("namespace"), made["metadata"]["name"]
        is_deleted = rng.random() < 0.2
        items[key] = None if is_deleted else made
        state.ingest([event("DELETED" if is_deleted else "MODIFIED", made)])
        versions.append((state.copy(), list(filter(None, items.values()))))
        for version, held in versions[-1], rng.choice(versions):
            probe = random_pod(rng, "probe")
            assert version.fit(probe) == ClusterState.load(held).fit(probe)
