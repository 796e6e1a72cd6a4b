import random

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import NODES, PODS, event, node, pod, ready_node, unschedulable
from tests.cluster.scheduling.random_cluster import random_node, random_pod

prometheus = pytest.importorskip("prometheus_client")
Collector = pytest.importorskip("kubeqty.integrations.prometheus").Collector


def by_the_library(state):
    registry = prometheus.CollectorRegistry()
    registry.register(Collector(state))
    return prometheus.generate_latest(registry)


@pytest.mark.parametrize("name", ['a"b', "a\\b", "a\nb", "é😀", "%s{x}", "a\rb\0"])
def test_text_is_the_librarys_for_awkward_names_and_numbers(name):
    items = [node(name, memory="9E", **{f"x.io/{name}": "12345678"}), unschedulable("big")]
    state = ClusterState.load(NODES, PODS, [*items, pod(node=name, namespace=name, cpu="9")])
    assert Collector(state).text() == by_the_library(state)


def test_text_and_report_follow_every_change():
    rng, state, items = random.Random(1), ClusterState(), {}
    collector = Collector(state)
    for _ in range(150):
        name = f"n{rng.randrange(5)}"
        usage = {"cpu": f"{rng.randrange(9)}"}
        made = rng.choice(
            [
                random_node(rng, name),
                random_pod(rng, f"p{rng.randrange(9)}", rng.choice([name, name, ""])),
                {"kind": "NodeMetrics", "metadata": {"name": name}, "usage": usage},
            ]
        )
        key = made["kind"], made["metadata"].get("namespace"), made["metadata"]["name"]
        is_deleted = rng.random() < 0.25
        items[key] = None if is_deleted else made
        if is_deleted and made["kind"] == "Node":
            items["NodeMetrics", None, name] = None
        state.ingest([event("DELETED" if is_deleted else "ADDED", made)])
        afresh = ClusterState.load(list(filter(None, items.values())))
        assert collector.text() == by_the_library(afresh)
        assert repr(state.report()) == repr(afresh.report())


def test_a_report_that_is_changed_changes_no_other():
    state = ClusterState.load([ready_node("n1", spec={"taints": [{"key": "a"}]}), pod()])
    before, spoilt = repr(state.report()), state.report()
    for part in *spoilt["nodes"]["n1"].values(), *spoilt["totals"].values():
        for each in [*part, part] if isinstance(part, list) else [part]:
            getattr(each, "clear", str)()
    assert repr(state.report()) == before
