"""What an autoscaler builds on. The metrics API is a stub here, with the documented shapes."""

import asyncio
import json
import os
import queue
import time

import pytest

from kubeqty import Resources
from kubeqty._cli._commands import run
from kubeqty.cluster import Watcher, snapshot
from kubeqty.cluster._live import _follower
from tests.cluster import devices
from tests.cluster.live.stub import page
from tests.cluster.objects import labelled, node, pod, ready_node, state_of, unschedulable, workload
from tests.support import needs_cel

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for
from tests.cluster.live.stub import line, pod_count


def listed(kind, *items):
    return {"body": json.dumps({"kind": f"{kind}List", "metadata": {}, "items": items}).encode()}


def node_usage(cpu):
    return listed("NodeMetrics", {"metadata": {"name": "n1"}, "usage": {"cpu": cpu}})


@pytest.fixture
def events(server):
    """Whatever is put here goes to the watch of pods."""
    feed = queue.Queue()
    server.will("pods watch", body=iter(feed.get, None))
    yield feed
    feed.put(None)


def test_changes(server, events):
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        pods, changes = watcher.pods, watcher.changes(every=0.3)
        first, started = next(changes), time.monotonic()
        events.put(line("ADDED", pod("b"), "11"))
        assert len(next(changes).pods) == len(pods) == 2 and time.monotonic() - started > 0.25
        assert len(first.pods) == 1 and list(watcher.nodes) == ["n1"]
        server.usual["pods watch"] = {"status": 503}
        events.put(None)
        assert len(next(changes).pods) == 2 and watcher.health.stale
    assert list(changes) == []


def test_changes_under_asyncio_leave_the_loop_free(server, events):
    async def follow():
        async with Watcher(kubeconfig=server.kubeconfig) as watcher:
            asyncio.get_running_loop().call_later(0.2, events.put, line("ADDED", pod("b"), "11"))
            seen = []
            async for state in watcher.changes(every=0):
                seen.append(len(state.pods))
                if len(seen) == 2:
                    return seen, watcher

    seen, watcher = asyncio.run(follow())
    assert seen == [1, 2] and watcher.health.reason == "stopped"


def test_usage_is_polled_and_may_go_away(server, monkeypatch):
    monkeypatch.setattr(_follower, "POLL_SECONDS", 0.05)
    server.usual["metrics nodes"] = node_usage("137204519n")
    assert snapshot(kubeconfig=server.kubeconfig, usage=True).report()["nodes"]["n1"]["usage"] == {
        "cpu": 138
    }
    with Watcher(kubeconfig=server.kubeconfig, usage=True) as watcher:
        assert [each[:13] for each in watcher.report()["warnings"]] == ["no PodMetrics"]
        server.usual["metrics nodes"] = node_usage("2")
        wait_for(lambda: watcher.nodes["n1"].usage == Resources({"cpu": 2}))
        server.usual["metrics nodes"] = {"status": 503}
        wait_for(lambda: watcher.nodes["n1"].usage is None)
        assert not watcher.health.stale


def test_policies_that_are_refused_are_a_warning_and_a_doubt(server):
    server.usual["resourcequotas"] = {"status": 403}
    server.usual["limitranges"] = listed("LimitRange")
    server.usual["limitranges watch"] = {"status": 403}
    with Watcher(kubeconfig=server.kubeconfig, policies=True) as watcher:
        warnings = "\n".join(watcher.report()["warnings"])
        assert (
            "no ResourceQuota could be read" in warnings and "each LimitRange is read" in warnings
        )
        assert "ResourceQuota" in watcher.fit(workload()).unchecked and not watcher.health.stale
    server.usual["limitranges"] = server.usual["csinodes"] = {"status": 403}
    (warning,) = snapshot(kubeconfig=server.kubeconfig).warnings
    assert warning.startswith("no CSINode, LimitRange, ResourceQuota could be read (403")


def test_forbidden_quotas_put_a_drain_in_doubt(server):
    server.usual["nodes"] = {"body": page(node(), node("n2"))}
    server.usual["pods"] = {"body": page(labelled(pod(), "ReplicaSet/web"))}
    server.usual["resourcequotas"] = {"status": 403}
    assert snapshot(kubeconfig=server.kubeconfig).drain("n1").unchecked == ["ResourceQuota"]


def test_what_is_switched_off_is_a_doubt_and_what_is_not_served_is_none(server):
    controlled = labelled(pod(), "ReplicaSet/web")
    server.usual["nodes"] = {"body": page(node(), node("n2"))}
    server.usual["pods"] = {"body": page(controlled)}
    unserved = snapshot(kubeconfig=server.kubeconfig)
    assert unserved.fit(workload()) and unserved.drain("n1") and not unserved.warnings
    off = snapshot(kubeconfig=server.kubeconfig, policies=False)
    assert off.fit(workload(), namespace="new").unchecked == [
        "LimitRange",
        "ResourceQuota",
        "Namespace",
    ]
    assert off.drain("n1").unchecked == ["disruptionBudgets"] and not off.drain("n1")
    assert off.fit({"cpu": 1}) and off.drain("n1", assume=["disruptionBudgets"])
    server.requests.clear()
    assert snapshot(kubeconfig=server.kubeconfig, policies=["budgets"]).drain("n1")
    assert set(server.requests) == {"version", "nodes", "pods", "poddisruptionbudgets"}


@pytest.mark.parametrize(
    ("command", "unread"),
    [
        (["pods"], ["resourceslices", "namespaces"]),
        (["report"], ["persistentvolumes", "poddisruptionbudgets", "resourcequotas"]),
        (["fit", "cpu=1"], ["persistentvolumes", "resourceslices", "resourcequotas"]),
    ],
)
def test_a_command_reads_only_the_kinds_that_it_needs(server, command, unread):
    assert run([*command, "--kubeconfig", str(server.kubeconfig)]) == 0
    assert server.requests.keys().isdisjoint(unread)


@needs_cel
def test_the_quotas_are_read_or_in_doubt_for_a_pending_pod_that_lacks_its_claim(server):
    server.usual["nodes"] = {"body": page(ready_node("n1"))}
    server.usual["pods"] = {"body": page(*devices.waiting(1))}
    server.usual["resourceslices"] = {"body": page(devices.offer("n1", 1))}
    server.usual["deviceclasses"] = {"body": page(devices.device_class())}
    server.usual["resourceclaimtemplates"] = {"body": page(devices.template())}
    state = snapshot(kubeconfig=server.kubeconfig, policies=["devices"])
    assert state.plan([]).placement.unchecked == ["ResourceQuota"]
    assert state.fit(state.pods["shop/gpu-0"]).unchecked == ["ResourceQuota"]
    assert snapshot(kubeconfig=server.kubeconfig).plan([])
    for command in ["why"], ["plan", "--by", "label:pool"]:
        server.requests.clear()
        run([*command, "--kubeconfig", str(server.kubeconfig)])
        assert "resourcequotas" in server.requests


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_is_stale_and_leaves_its_parent_alone(server, events):
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        if not (child := os.fork()):
            try:
                is_right = "fork" in watcher.health.reason and pod_count(watcher) == 1
                watcher.__exit__()
                next(watcher.changes())
            except RuntimeError:
                os._exit(0 if is_right else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        events.put(line("ADDED", pod("b"), "11"))
        wait_for(lambda: pod_count(watcher) == 2)
        assert not watcher.health.stale and len(server.requests["pods watch"]) == 1


def test_a_change_that_was_cancelled_in_flight_comes_next_time(server):
    async def cancel_and_ask_again(watcher):
        changes = watcher.changes(every=0)
        with watcher._state._store.lock, pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(anext(changes), 0.05)
        await asyncio.sleep(0.05)
        return await asyncio.wait_for(anext(changes), 5)

    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        assert pod_count(asyncio.run(cancel_and_ask_again(watcher))) == 1


def test_namespaces_that_can_no_longer_be_read_refuse_no_pod(server, monkeypatch):
    monkeypatch.setattr(_follower, "POLL_SECONDS", 0.05)
    server.usual["namespaces"] = listed("Namespace", {"metadata": {"name": "shop"}})
    server.usual["namespaces watch"] = {"status": 403}
    with Watcher(kubeconfig=server.kubeconfig, policies=True) as watcher:
        assert "does not exist" in watcher.fit(workload(namespace="d")).rejected["n1"]
        server.usual["namespaces"] = {"status": 403}
        wait_for(lambda: watcher.fit(workload(namespace="d")).replicas)


@pytest.mark.parametrize("command", ["fit", "place", "plan --by label:kubernetes.io/hostname"])
def test_a_manifest_goes_to_the_contexts_namespace(server, tmp_path, command):
    quota = {"metadata": {"name": "q", "namespace": "team-a"}}
    quota["status"] = {"hard": {"pods": "0"}, "used": {"pods": "0"}}
    server.usual["resourcequotas"] = listed("ResourceQuota", quota)
    server.usual["nodes"] = listed("Node", ready_node("n1"))
    server.write_kubeconfig(server.kubeconfig, {}, namespace="team-a")
    (manifest := tmp_path / "app.json").write_text(json.dumps(workload()))
    arguments = [*command.split(), "-f", str(manifest), "--kubeconfig", str(server.kubeconfig)]
    assert (run(arguments), run([*arguments, "-n", "default"])) == (1, 0)


def test_prometheus(server):
    prometheus = pytest.importorskip("prometheus_client")
    from kubeqty.integrations.prometheus import Collector

    def registered(source):
        registry = prometheus.CollectorRegistry(auto_describe=True)
        registry.register(Collector(source))
        return registry.get_sample_value

    value = registered(state_of(ready_node("n1"), pod(cpu="250m"), unschedulable("big", cpu="64")))
    cpu = {"resource": "cpu", "unit": "core"}
    assert value("kubeqty_node_free", {"node": "n1"} | cpu) == 3.75
    assert value("kubeqty_node_free", {"node": "n1", "resource": "memory", "unit": "byte"}) == 2**33
    assert value("kubeqty_namespace_requested", {"namespace": "shop"} | cpu) == 0.25
    assert value("kubeqty_pending_requested", {"status": "unschedulable"} | cpu) == 64
    assert value("kubeqty_node_usage", {"node": "n1"} | cpu) is None

    value = registered(watcher := Watcher(kubeconfig=server.kubeconfig))
    assert value("kubeqty_stale") == 1
    with watcher:
        assert (value("kubeqty_stale"), value("kubeqty_node_available", {"node": "n1"})) == (0, 0)


def test_a_registry_knows_the_collectors_families():
    prometheus = pytest.importorskip("prometheus_client")
    from kubeqty.integrations.prometheus import Collector

    registry = prometheus.CollectorRegistry()
    registry.register(Collector(state_of(ready_node("n1"))))
    chosen = registry.restricted_registry(["kubeqty_stale"])
    assert b"kubeqty_stale 0.0" in prometheus.generate_latest(chosen)
    with pytest.raises(ValueError, match="Duplicated"):
        registry.register(Collector(state_of(ready_node("n2"))))


def test_a_server_that_emulates_a_release_has_its_rules(server):
    version = {"gitVersion": "v1.37.1", "emulationMajor": "1", "emulationMinor": "35"}
    server.usual["version"] = {"body": json.dumps(version).encode()}
    assert snapshot(kubeconfig=server.kubeconfig).report()["kubernetes"] == "1.35"
