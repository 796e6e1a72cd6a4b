"""What a real API server will not do on demand."""

import gzip
import threading
import time

import pytest

import kubeqty
from kubeqty.cluster import IngestError, Watcher, snapshot
from kubeqty.cluster._live import _api, _follower, _retry
from tests.cluster.devices import holder, offer
from tests.cluster.objects import node, pod
from tests.cluster.storage import budget, running
from tests.support import DATA

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for
from tests.cluster.live.stub import line, page, pod_count

ERRORS = DATA / "api-errors"
BUDGETS = "poddisruptionbudgets"


def test_lists_are_paged_compressed_and_filtered(server):
    first = gzip.compress(page(pod("a"), **{"continue": "a&b=c"}))
    server.will("pods", body=first, **{"Content-Encoding": "gzip"})
    assert pod_count(snapshot(kubeconfig=server.kubeconfig)) == 2
    request = server.requests["pods"][1]
    assert request["continue"] == "a&b=c" and int(request["limit"]) > 0
    assert request["fieldSelector"] == "status.phase!=Succeeded,status.phase!=Failed"
    headers = request["headers"]
    assert (headers["Authorization"], headers["Accept-Encoding"]) == ("Bearer s3cret", "gzip")
    assert ("protobuf" in headers["Accept"]) == (kubeqty.BACKEND == "native")


@pytest.mark.parametrize(
    "failure",
    [
        {"status": 410, "body": (ERRORS / "410-continue.json").read_bytes()},
        {"body": page(pod("b"))[:50], "then": "cut"},
        {"body": page(pod("b"))[:50], "then": "stall"},
        {"body": page(pod("b"))[:50]},
        {"body": b""},
        {"body": gzip.compress(b"")[:10] + b"\xff" * 99, "Content-Encoding": "gzip"},
        {"status": 502, "body": b"<html>"},
    ],
    ids=["expired", "cut", "stalled", "short", "empty", "bad gzip", "proxy"],
)
def test_a_failed_list_starts_again(server, failure, monkeypatch):
    monkeypatch.setattr(_api, "READ_SECONDS", 1)
    server.will("pods", body=page(pod("since-deleted"), **{"continue": "next"}))
    server.will("pods", **failure)
    assert pod_count(snapshot(kubeconfig=server.kubeconfig)) == 1
    assert ["continue" in each for each in server.requests["pods"]] == [False, True, False]


def test_retry_after_is_honoured(server):
    server.will("pods", status=429, body=(ERRORS / "429.txt").read_bytes(), **{"Retry-After": "1"})
    assert pod_count(snapshot(kubeconfig=server.kubeconfig)) == 1
    first, second = server.requests["pods"]
    assert second["at"] - first["at"] >= 1


def test_pages_that_repeat_are_refused(server):
    for _ in range(20):
        server.will("nodes", body=page(node(), **{"continue": "again"}))
    with pytest.raises(IngestError, match="circle"):
        snapshot(kubeconfig=server.kubeconfig)


def test_a_snapshot_gives_up(server):
    for _ in range(9):
        server.will("nodes", status=503)
    with pytest.raises(IngestError, match="nodes: the API server answered 503"):
        snapshot(kubeconfig=server.kubeconfig)
    assert len(server.requests["nodes"]) == _retry.ATTEMPTS


@pytest.mark.parametrize("route", ["pods", "pods watch"])
def test_a_refusal_at_the_start_is_an_error(server, route):
    server.will(route, status=403, body=(ERRORS / "403.json").read_bytes())
    with pytest.raises(IngestError, match="403 Forbidden: pods is forbidden"):
        Watcher(kubeconfig=server.kubeconfig).__enter__()
    assert len(server.requests[route]) == 1


def test_a_watch_resumes_from_its_last_event_or_bookmark(server):
    server.will("pods watch", body=line("ADDED", pod("b"), "11") + b'{"type": "ADD', then="cut")
    server.will("pods watch", body=line("BOOKMARK", {"kind": "Pod", "metadata": {}}, "15"))
    server.will("pods watch", body=line("ADDED", pod("c"), "16"), then="stall")
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        wait_for(lambda: pod_count(watcher) == 3 and not watcher.health.stale)
        assert watcher.fit({"cpu": 1}).replicas == 1
    assert [each["resourceVersion"] for each in server.requests["pods watch"]] == ["10", "11", "15"]
    assert len(server.requests["pods"]) == 1
    wait_for(lambda: not any("kubeqty" in each.name for each in threading.enumerate()), 5)
    assert watcher.health.reason == "stopped"


def test_a_relist_replaces_the_state_at_once(server):
    server.will("pods", body=page(pod("old")))
    server.will("pods watch", body=(ERRORS / "watch-too-old.json").read_bytes())
    server.will("pods", body=page(pod("a"), pod("b"), **{"continue": "next"}))
    server.will("pods", body=page(pod("c"), version="20"), then="idle")
    seen = set()
    with Watcher(kubeconfig=server.kubeconfig, policies=False) as watcher:
        wait_for(lambda: watcher.health.stale)
        assert "too old resource version" in watcher.health.reason
        wait_for(lambda: seen.add(pod_count(watcher)) or not watcher.health.stale)
    assert seen == {1, 3} and server.requests["pods watch"][1]["resourceVersion"] == "20"


def test_a_silent_connection_is_noticed(server, monkeypatch):
    monkeypatch.setattr(_api, "READ_SECONDS", 0.3)
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        health = wait_for(lambda: (health := watcher.health).stale and health)
        assert "silent" in health.reason and health.since and pod_count(watcher) == 1
        wait_for(lambda: len(server.requests["pods watch"]) > 1)


def test_a_server_that_went_back_in_time_is_listed_again(server, monkeypatch):
    monkeypatch.setattr(_follower, "WATCH_SECONDS", 1)
    server.will("pods", body=page(pod("a"), pod("lost"), version="99"))
    server.will("pods watch", then="idle")
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        assert wait_for(lambda: pod_count(watcher) == 1, 10)


@pytest.mark.parametrize(("code", "lists"), [(500, 2), (429, 1)])
def test_an_error_event_ends_in_a_new_list(server, code, lists):
    status = {"kind": "Status", "status": "Failure", "code": code, "metadata": {}}
    server.will("pods watch", body=line("ERROR", status, ""))
    with Watcher(kubeconfig=server.kubeconfig):
        wait_for(lambda: len(server.requests["pods watch"]) == 2)
    assert len(server.requests["pods"]) == lists


def trickle(first, count):
    for version in range(first, first + count):
        yield line("MODIFIED", pod(), str(version))
        time.sleep(0.05)


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(_follower, "WATCH_SECONDS", 1)
    monkeypatch.setattr(_follower, "LATE_SECONDS", 0.5)


def test_a_watch_that_outlasts_its_time_has_fallen_behind(server, hurried):
    server.will("pods watch", body=trickle(11, 200))
    with Watcher(kubeconfig=server.kubeconfig):
        wait_for(lambda: len(server.requests["pods"]) == 2, 8)


@pytest.mark.parametrize(("reached", "lists"), [("25", 1), ("900", 2)])
def test_events_that_come_long_after_they_happened_end_in_a_new_list(
    server, hurried, reached, lists
):
    server.will("pods watch", body=trickle(11, 15))
    server.will("pods probe", body=page(version=reached))
    server.will("pods watch", body=trickle(26, 15))
    with Watcher(kubeconfig=server.kubeconfig, policies=False):
        wait_for(lambda: len(server.requests["pods watch"]) == 3)
    assert len(server.requests["pods"]) == lists


@pytest.fixture
def guarded(server):
    """Its one budget blocks a drain of n1. Each watch of budgets ends after a moment."""
    held = budget(minAvailable=1)
    server.usual["nodes"] = {"body": page(node(), node("n2"))}
    server.usual["pods"] = {"body": page(running("web"))}
    server.usual[BUDGETS] = {"body": page(held)}
    server.usual[f"{BUDGETS} watch"] = {"then": "idle"}
    return server


def refuse_budgets(server, status):
    usual = server.usual.copy()
    server.usual |= {BUDGETS: {"status": status}, f"{BUDGETS} watch": {"status": status}}
    return usual


@pytest.mark.parametrize("status", [403, 404])
def test_a_passing_refusal_is_an_outage_and_erases_nothing(guarded, status):
    with Watcher(kubeconfig=guarded.kubeconfig, policies=["budgets"]) as watcher:
        usual = refuse_budgets(guarded, status)
        wait_for(lambda: len(guarded.requests[BUDGETS] + guarded.requests[f"{BUDGETS} watch"]) > 4)
        assert str(status) in watcher.health.reason and watcher.snapshot().drain("n1").blocked
        guarded.usual = usual
        wait_for(lambda: not watcher.health.stale, 5)
        assert watcher.snapshot().drain("n1").blocked and not watcher.warnings


@pytest.mark.parametrize("status", [403, 404])
def test_a_lasting_refusal_is_a_doubt_until_it_ends(guarded, status, monkeypatch):
    monkeypatch.setattr(_follower, "PASSING_REFUSAL_SECONDS", 0.1)
    monkeypatch.setattr(_follower, "POLL_SECONDS", 0.05)
    with Watcher(kubeconfig=guarded.kubeconfig, policies=["budgets"]) as watcher:
        usual = refuse_budgets(guarded, status)
        wait_for(lambda: watcher.warnings and not watcher.health.stale)
        drained = watcher.snapshot().drain("n1")
        assert (drained.blocked, drained.unchecked) == ({}, ["disruptionBudgets"])
        guarded.usual = usual
        wait_for(lambda: not watcher.warnings)
        assert watcher.snapshot().drain("n1").blocked


def test_each_api_version_is_asked_for_and_the_served_one_is_watched(server):
    server.will("resourceslices", status=404)
    server.usual["resourceslices"] = {"body": page(offer("n1", 2))}
    with Watcher(kubeconfig=server.kubeconfig, policies=["devices"]) as watcher:
        assert watcher.nodes["n1"].devices[0]["free"] == 2
    requests = server.requests["resourceslices"] + server.requests["resourceslices watch"]
    assert [each["path"].split("/")[3] for each in requests] == ["v1", "v1beta2", "v1beta2"]


def test_a_claim_of_a_kind_that_is_not_served_is_a_doubt(server):
    server.usual["nodes"] = {"body": page(node(), node("n2"))}
    server.usual["pods"] = {"body": page(holder("train", "n1", 0)[0], running("web", "n2"))}
    state = snapshot(kubeconfig=server.kubeconfig)
    assert state.drain("n1").unchecked == ["resourceClaims"] and state.drain("n2")
