"""What a real API server will not do on demand."""

import gzip
import json
import queue
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

import kubeqty
from kubeqty.cluster import IngestError, Watcher, snapshot
from kubeqty.cluster._live import _api, _retry, _watcher
from tests.cluster.objects import event, node, pod
from tests.support import DATA

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for, write_kubeconfig

ERRORS = DATA / "api-errors"


def page(*items, version="10", **metadata):
    metadata["resourceVersion"] = version
    return json.dumps({"kind": "List", "metadata": metadata, "items": items}).encode()


def line(event_type, item, version):
    item["metadata"]["resourceVersion"] = version
    return json.dumps(event(event_type, item)).encode() + b"\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        route = url.path.rpartition("/")[2] + " watch" * ("watch" in query)
        self.server.requests[route].append(
            query | {"at": time.monotonic(), "headers": self.headers}
        )
        try:
            reply = self.server.replies[route].get_nowait()
        except queue.Empty:
            usual = {"nodes": {"body": page(node())}, "pods": {"body": page(pod())}}
            reply = usual.get(route, {"then": "stall"})
        self.reply(**reply)

    def reply(self, status=200, body=b"", then="end", **headers):
        self.send_response(status)
        for name, value in {"Transfer-Encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(body), body) if body else b"")
        if then == "end":
            self.wfile.write(b"0\r\n\r\n")
        elif then == "stall":
            self.server.finished.wait()
        elif then == "idle":
            time.sleep(0.7)
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection = then in ("cut", "stall")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(_retry, "FIRST_DELAY", 0.01)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stub:
        stub.replies, stub.requests = defaultdict(queue.Queue), defaultdict(list)
        stub.finished = threading.Event()
        stub.url = f"http://127.0.0.1:{stub.server_port}"
        stub.kubeconfig = write_kubeconfig(tmp_path / "config", stub.url, {"token": "s3cret"})
        stub.will = lambda route, **reply: stub.replies[route].put(reply)
        threading.Thread(target=stub.serve_forever, args=[0.01]).start()
        yield stub
        stub.finished.set()
        stub.shutdown()


def pod_count(state):
    return state.report()["totals"]["requested"]["pods"]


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
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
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
    monkeypatch.setattr(_watcher, "WATCH_SECONDS", 1)
    server.will("pods", body=page(pod("a"), pod("lost"), version="99"))
    server.will("pods watch", then="idle")
    with Watcher(kubeconfig=server.kubeconfig) as watcher:
        assert wait_for(lambda: pod_count(watcher) == 1, 10)


def test_a_rotated_token_is_picked_up(server):
    server.will("pods watch", then="idle")
    server.will("pods watch", status=401)
    with Watcher(kubeconfig=server.kubeconfig):
        write_kubeconfig(server.kubeconfig, server.url, {"token": "rotated"})
        wait_for(lambda: len(server.requests["pods watch"]) == 3)
    assert server.requests["pods watch"][2]["headers"]["Authorization"] == "Bearer rotated"


def test_configuration_errors_quote_no_credential(server, tmp_path):
    from kubernetes import client

    (tmp_path / "broken").write_text("users: [{token: s3cret: x}]")
    write_kubeconfig(tmp_path / "two-lines", server.url, {"token": "s3cret\nx"})
    for options, message in [
        ({}, "no cluster is configured"),
        ({"api_client": client.ApiClient(client.Configuration())}, "no cluster is configured"),
        ({"kubeconfig": tmp_path / "absent"}, "no such kubeconfig"),
        ({"kubeconfig": tmp_path / "broken"}, "line 1"),
        ({"kubeconfig": tmp_path / "two-lines"}, "line break"),
        ({"kubeconfig": server.kubeconfig, "context": "other"}, "other"),
    ]:
        with pytest.raises(IngestError, match=message) as caught:
            snapshot(**options)
        assert "s3cret" not in str(caught.value)
