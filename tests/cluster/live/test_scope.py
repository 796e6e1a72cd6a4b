"""A namespace or a selector goes to the server, which is asked for nothing else."""

import time

import pytest

from kubeqty._cli._commands import run
from kubeqty.cluster import IngestError, Watcher, snapshot

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import wait_for


def test_only_those_pods_are_listed_and_watched(server):
    how = {"namespace": "shop", "selector": {"app": "web", "a/b": ""}, "policies": True}
    with Watcher(kubeconfig=server.kubeconfig, **how) as watcher:
        wait_for(lambda: server.requests["pods watch"])
        state = watcher.snapshot()
    assert {route for route, seen in server.requests.items() if seen} == {
        *("version", "pods", "pods watch")
    }
    for request in server.requests["pods"] + server.requests["pods watch"]:
        assert request["path"] == "/api/v1/namespaces/shop/pods"
        assert request["labelSelector"] == "app=web,a/b="
    assert list(state.pods) == ["shop/web"] and not state.nodes and not state.warnings
    for ask in state.fit, state.place, state.drain, state.plan, state.copy().node_types:
        with pytest.raises(ValueError, match="a namespace or a selector, so it has no nodes"):
            ask({"cpu": 1} if ask == state.fit else [])


def test_the_command_uses_the_scope(server, capsys):
    assert run(["--kubeconfig", str(server.kubeconfig), "pods", "-l", "!a,b in (c)"]) == 0
    (request,) = server.requests["pods"]
    assert (request["path"], request["labelSelector"]) == ("/api/v1/pods", "!a,b in (c)")
    assert not server.requests["nodes"] and not capsys.readouterr().err


@pytest.mark.parametrize(
    "how",
    [
        *({"namespace": each} for each in ("", "..", "a/b", "a?watch=1", "A", 1)),
        *({"selector": each} for each in ("a b", {"a": "b,c=d"}, {"a,b": "c"})),
    ],
)
def test_text_that_would_mean_more_in_a_url_is_refused(server, how):
    with pytest.raises(ValueError, match=next(iter(how))):
        snapshot(kubeconfig=server.kubeconfig, **how)
    assert not server.requests


def test_a_timeout_ends_the_wait(server):
    server.usual["pods"] = {"then": "stall"}
    start = time.monotonic()
    with pytest.raises(IngestError, match=r"not read within 0\.3 seconds"):
        snapshot(kubeconfig=server.kubeconfig, policies=False, request_timeout=0.3)
    assert time.monotonic() - start < 10
